from argparse import ArgumentParser
from pathlib import Path

from annotate.db.backups import restore
from annotate.management.base import MisheardCommand, Options


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--overwrite", action="store_true", help="replace all data, keeping a copy of it"
        )

    def run(self, options: Options) -> None:
        kept = restore(options["file"], options["overwrite"])
        self.say("Restored." + (f" The data it replaced is in {kept}" if kept else ""))
