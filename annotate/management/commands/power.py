import json
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path

from analysis.reading.layout import ROLES, Layout
from analysis.scale import Scale
from annotate.exchange.export_beside import scales_for
from annotate.management.base import MisheardCommand, Options, add_column, add_scale, from_options
lazy from analysis.power import Goal, Variation, plan_study, variation_of_pilot


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--difference", type=float, default=0.3, help="in points, to be found (default: 0.3)"
        )
        parser.add_argument(
            "--kappa-width",
            type=float,
            default=0.3,
            help="of its whole 95%% interval (default: 0.3)",
        )
        parser.add_argument("--power", type=float, default=0.8, help="default: 0.8")
        parser.add_argument("--systems", type=int, default=4, help="default: 4")
        parser.add_argument(
            "--ratings-per-snippet", type=int, default=1, help="default: 1, and 2 in the overlap"
        )
        parser.add_argument("--snippets-per-dialog", type=int, default=1, help="default: 1")
        parser.add_argument(
            "--annotators", type=int, help="how many you have; six or more count as a sample"
        )
        parser.add_argument("--crowd", action="store_true", help="as many people as it takes")
        parser.add_argument(
            "--batch", type=int, default=20, help="snippets for each of a crowd (default: 20)"
        )
        parser.add_argument(
            "--baseline", action="store_true", help="systems are compared with one only"
        )
        parser.add_argument(
            "--pilot",
            "--ratings",
            type=Path,
            metavar="FILE",
            help="ratings to take the variation from",
        )
        add_scale(parser)
        add_column(parser, ROLES)
        parser.add_argument("--format", choices=["text", "json"], default="text")

    def run(self, options: Options) -> None:
        pilot, variation = options["pilot"], Variation()
        if pilot:
            variation = variation_of_pilot(
                pilot, scales_for(pilot, options["scale"]) or Scale(), Layout.of(options["column"])
            )
        plan = plan_study(from_options(Goal, options), variation)
        self.say(json.dumps(asdict(plan), indent=2) if options["format"] == "json" else plan)
