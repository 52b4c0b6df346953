from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import (
    MisheardCommand,
    Options,
    add_distortion,
    add_fields,
    from_options,
)
from modelrunner.options import Distortion, Training
lazy from modelrunner.tf2.training import train


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dialogs", nargs="+", type=Path, metavar="DIALOGS")
        parser.add_argument("--out", type=Path, required=True, metavar="DIR")
        parser.add_argument(
            "--valid",
            nargs="+",
            type=Path,
            default=[],
            metavar="FILE",
            help="scored after each epoch",
        )
        add_distortion(parser, "gold")
        parser.add_argument(
            "--save-seconds",
            type=float,
            default=300,
            help="between saves for resuming (default: 300)",
        )
        parser.add_argument(
            "--trust-model", action="store_true", help="allow a base with pickled weights"
        )
        add_fields(parser, Training)

    def run(self, options: Options) -> None:
        train(
            options["dialogs"],
            options["out"],
            from_options(Distortion, options),
            from_options(Training, options),
            options["valid"],
            options["save_seconds"],
            options["trust_model"],
        )
        self.say(f"The checkpoint is in {options['out']}")
