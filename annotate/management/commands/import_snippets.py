from argparse import ArgumentParser
from pathlib import Path

from annotate.importing import import_snippets
from annotate.management.base import MisheardCommand, Options
from annotate.snippet_files import read_snippets


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("file", type=Path, help="JSON Lines, CSV or Excel")

    def run(self, options: Options) -> None:
        study, changes = import_snippets(options["study"], read_snippets(options["file"]))
        self.say(*changes, f"Systems: {', '.join(map(str, study.systems.all()))}")
