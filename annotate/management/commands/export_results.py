from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import MisheardCommand, Options
from annotate.models import Study
lazy from annotate.exchange.exporting import exporting


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--out", type=Path, required=True, metavar="DIR")
        parser.add_argument(
            "--baseline", metavar="SYSTEM", help="compare each system with this one only"
        )

    def run(self, options: Options) -> None:
        with exporting(Study.named(options["study"]), options["baseline"]) as export:
            export.write(options["out"])
        count = sum(len(table) for table in export.tables if table is not None)
        self.say(f"Wrote {count:,} ratings and the report to {options['out']}")
