import importlib.util
import sys
from argparse import ArgumentParser
from pathlib import Path

from analysis.render import FORMATS, render
from annotate.management.base import MisheardCommand, Options, add_scale
from annotate.migrating import prepare_database
from annotate.models import Study
from annotate.study_file import scales_for
from datafiles import InputError
from datafiles.writing import write_text


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("study", nargs="?")
        source.add_argument("--ratings", type=Path, metavar="FILE", help="CSV or Excel")
        add_scale(parser)
        parser.add_argument("--format", choices=FORMATS, default="text")
        parser.add_argument(
            "--baseline", metavar="SYSTEM", help="compare each system with this one only"
        )
        parser.add_argument(
            "--exclude", action="append", default=[], metavar="NAME", help="for this report only"
        )
        parser.add_argument("--out", type=Path, metavar="FILE", help="default: print it")

    def run(self, options: Options) -> None:
        _put_off_scipy_stats()
        choices = {
            "baseline": options["baseline"],
            "exclude": dict.fromkeys(options["exclude"], "left out on request"),
        }
        if options["ratings"]:
            from analysis.report import build_report

            report = build_report(
                options["ratings"], scales_for(options["ratings"], options["scale"]), **choices
            )
        else:
            from annotate.reporting import study_report

            if options["scale"]:
                raise InputError("a study has its own scales; --scale goes with --ratings")
            prepare_database()
            report = study_report(Study.named(options["study"]), **choices)
        if options["out"]:
            write_text(options["out"], render(report, options["format"]))
        else:
            self.say(render(report, options["format"]))


def _put_off_scipy_stats() -> None:
    """statsmodels imports it, the report never uses it, and it is 40% of a small report's time."""
    import scipy

    if "scipy.stats" in sys.modules or not (spec := importlib.util.find_spec("scipy.stats")):
        return
    assert spec.loader
    spec.loader = importlib.util.LazyLoader(spec.loader)
    scipy.stats = sys.modules["scipy.stats"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scipy.stats)
