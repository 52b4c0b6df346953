from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import (
    MisheardCommand,
    Options,
    add_plain,
    file_to_write,
    from_options,
)
from modelrunner.options import Distortion
from modelrunner.speech.wer import measure
from modelrunner.speech.words import rule
lazy from modelrunner.speech.simulator import distort


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dialogs", type=Path, metavar="DIALOGS")
        parser.add_argument("--wer", type=float, required=True, help="the target, such as 0.2")
        parser.add_argument(
            "--pairs", metavar="FILE", help="errors to learn from (default: the sample's)"
        )
        add_plain(parser)
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--out", type=file_to_write, required=True, metavar="FILE")

    def run(self, options: Options) -> None:
        distortion = from_options(Distortion, options, setting="wer-sim")
        file = distort(options["dialogs"], distortion, options["out"])
        rate = measure(file, "wer-sim", rule(distortion.plain))["wer"]
        self.say(f"Wrote {options['out']}, with a WER of {rate:.4f}")
