"""The options of `assign` and `recruit` for stopping early."""

from argparse import ArgumentParser

from annotate.management.base import Options
from annotate.models import Study
from annotate.results import rule

_OF_THE_RULE = ("until", "difference", "question", "responses_per_page")


def add_rule(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("stopping early")
    group.add_argument(
        "--until",
        type=str.lower,
        choices=[*rule.GOALS, "off"],
        help="stop each set once that is known",
    )
    group.add_argument(
        "--difference", type=float, help="the least that matters (default: 0.3 on five points)"
    )
    group.add_argument("--question", help="the one that decides (default: the first)")
    group.add_argument(
        "--responses-per-page", type=int, metavar="N", help="show a balanced subset of the systems"
    )
    group.add_argument("--go-on", action="store_true", help="although it is decided")


def apply_rule(study: Study, options: Options) -> None:
    if any(options[name] is not None for name in _OF_THE_RULE):
        rule.set_rule(study, *(options[name] for name in _OF_THE_RULE))
    if options["go_on"]:
        rule.go_on(study)
