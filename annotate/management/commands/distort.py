from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import MisheardCommand, Options, from_options
from modelrunner.settings import Distortion
from modelrunner.wer import measure


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dialogs", type=Path, metavar="DIALOGS")
        parser.add_argument("--wer", type=float, required=True, help="the target, such as 0.2")
        parser.add_argument(
            "--pairs", metavar="FILE", help="errors to learn from (default: the sample's)"
        )
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--out", type=Path, required=True, metavar="FILE")

    def run(self, options: Options) -> None:
        from modelrunner.simulator import distort

        distortion = from_options(Distortion, options, setting="wer-sim")
        file = distort(options["dialogs"], distortion, options["out"])
        self.say(f"Wrote {options['out']}, with a WER of {measure(file, 'wer-sim')['wer']:.4f}")
