from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import MisheardCommand, Options, add_layout, layout_of
from annotate.models import Study
lazy from annotate.exchange.rating_import import import_ratings


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("file", type=Path, help="CSV, Excel or JSON")
        parser.add_argument("--set", help="for a file with no set column")
        add_layout(parser)
        parser.add_argument(
            "--dates", choices=["day-first", "month-first"], help="for dates like 01/02/2027"
        )

    def run(self, options: Options) -> None:
        study, layout = Study.named(options["study"]), layout_of(options)
        imported = import_ratings(study, options["file"], options["set"], layout, options["dates"])
        self.note(imported.reading)
        self.say(imported)
