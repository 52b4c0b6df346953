from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import MisheardCommand, Options
lazy from annotate.exchange.rebuilding import import_study


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, help="as written by export_results, or export.zip")
        parser.add_argument("--name", help="default: the name it had")

    def run(self, options: Options) -> None:
        study = import_study(options["folder"], options["name"])
        self.say(
            f'Rebuilt "{study}". Links that worked are replaced by new ones, which assign lists.'
        )
