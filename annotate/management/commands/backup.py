from argparse import ArgumentParser

from annotate.db.backups import backup
from annotate.management.base import MisheardCommand, Options, file_to_write


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=file_to_write)
        parser.add_argument(
            "--overwrite", action="store_true", help="replace the file if it exists"
        )

    def run(self, options: Options) -> None:
        backup(options["file"], options["overwrite"])
        self.say(f"Wrote {options['file']}. It holds private links: keep it private.")
