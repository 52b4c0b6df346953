from argparse import ArgumentParser
from pathlib import Path

from annotate.importing import import_snippets
from annotate.management.base import MisheardCommand, Options
from annotate.snippet_files import read_snippets


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("file", type=Path, help="JSON Lines, CSV or Excel")
        parser.add_argument("--set", help="put all into this set, whatever the file says")

    def run(self, options: Options) -> None:
        snippets = read_snippets(options["file"], options["set"])
        study, changes = import_snippets(options["study"], snippets)
        self.say(*changes, f"Systems: {', '.join(map(str, study.systems.all()))}")
