import importlib
import sys
from argparse import ArgumentParser
from pathlib import Path

from analysis.render import FORMATS, render
from annotate.db.upgrades import prepare_database
from annotate.exchange.study_file import scales_for
from annotate.management.base import (
    MisheardCommand,
    Options,
    add_layout,
    add_scale,
    file_to_write,
    layout_of,
)
from annotate.models import Study
from userfiles import InputError
from userfiles.writing import write_text
lazy from analysis.report import build_report
lazy from annotate.results.reporting import study_report

_STATSMODELS_PARTS = ("statsmodels.stats.inter_rater", "statsmodels.stats.multitest")


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("study", nargs="?")
        source.add_argument("--ratings", type=Path, metavar="FILE", help="CSV, Excel or JSON")
        add_scale(parser)
        add_layout(parser)
        parser.add_argument("--format", choices=FORMATS, default="text")
        parser.add_argument(
            "--baseline", metavar="SYSTEM", help="compare each system with this one only"
        )
        parser.add_argument(
            "--exclude", action="append", default=[], metavar="NAME", help="for this report only"
        )
        parser.add_argument("--out", type=file_to_write, metavar="FILE", help="default: print it")

    def run(self, options: Options) -> None:
        _put_off_scipy_stats()
        choices = {
            "baseline": options["baseline"],
            "exclude": dict.fromkeys(options["exclude"], "left out on request"),
        }
        if options["ratings"]:
            report = build_report(
                options["ratings"],
                scales_for(options["ratings"], options["scale"]),
                layout=layout_of(options),
                **choices,
            )
        else:
            if options["scale"]:
                raise InputError("a study has its own scales; --scale goes with --ratings")
            if any(options[name] for name in ("column", "systems", "annotators", "questions")):
                raise InputError("options for columns go with --ratings")
            prepare_database()
            report = study_report(Study.named(options["study"]), **choices)
        if options["out"]:
            write_text(options["out"], render(report, options["format"]))
        else:
            self.say(render(report, options["format"]))


def _put_off_scipy_stats() -> None:
    """statsmodels imports it, the report never uses it, and it is 40% of a small report's time."""
    sys.set_lazy_imports_filter(lambda importer, *_: importer in _STATSMODELS_PARTS)
    sys.set_lazy_imports("all")
    try:
        for name in _STATSMODELS_PARTS:
            importlib.import_module(name)
    finally:
        sys.set_lazy_imports("normal")
        sys.set_lazy_imports_filter(None)
