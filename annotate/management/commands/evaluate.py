import json
from argparse import ArgumentParser
from pathlib import Path

lazy from tabulate import tabulate

from annotate.management.base import (
    MisheardCommand,
    Options,
    add_distortion,
    add_fields,
    from_options,
)
from modelrunner.options import Distortion, Runtime, Sampling
from modelrunner.tf2.metrics import METRICS, format_metrics
lazy from modelrunner.tf2.evaluation import Evaluation, evaluate


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("checkpoint")
        parser.add_argument("dialogs", nargs="+", type=Path, metavar="DIALOGS")
        add_distortion(parser, "gold")
        parser.add_argument(
            "--seeds", type=int, default=5, help="of the simulator, with --wer (default: 5)"
        )
        parser.add_argument(
            "--examples", type=int, default=0, help="a random part of each file (default: all)"
        )
        parser.add_argument("--history-turns", type=int, default=1, help="0 is all (default: 1)")
        parser.add_argument(
            "--no-f1", action="store_false", dest="f1", help="skip generating responses"
        )
        parser.add_argument("--format", choices=["text", "json"], default="text")
        add_fields(parser, Sampling)
        add_fields(parser, Runtime, "concurrency")

    def run(self, options: Options) -> None:
        sets = evaluate(
            options["checkpoint"],
            options["dialogs"],
            from_options(Distortion, options),
            options["seeds"],
            from_options(Evaluation, options, sampling=from_options(Sampling, options)),
            from_options(Runtime, options),
        )
        if options["format"] == "json":
            return self.say(json.dumps(sets, indent=2))
        rows = [
            [name, split, figures["examples"], *format_metrics(figures)]
            for name, splits in sets.items()
            for split, figures in splits.items()
        ]
        header = ["set", "last turn", "examples", *METRICS.values()]
        self.say(tabulate(rows, header, disable_numparse=True))
