from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import MisheardCommand, Options
from annotate.models import Study


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument(
            "file", type=Path, help="CSV or Excel, long or with a column per system"
        )
        parser.add_argument("--set", help="for a file with no set column")

    def run(self, options: Options) -> None:
        from annotate.rating_import import import_ratings

        added, known = import_ratings(
            Study.named(options["study"]), options["file"], options["set"]
        )
        self.say(f"{added:,} ratings added, {known:,} already there")
