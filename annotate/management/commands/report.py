import importlib
import re
import sys
from argparse import ArgumentParser
from pathlib import Path

from analysis.render import FIGURE_FORMATS, FORMATS, figure_files, render
from analysis.results import Report
from annotate.db.upgrades import prepare_database
from annotate.exchange.export_beside import report_options, scales_for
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
from userfiles.writing import write_bytes, write_text
lazy from analysis.report import build_report
lazy from annotate.results.reporting import study_report

_STATSMODELS_PARTS = ("statsmodels.stats.inter_rater",)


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
        parser.add_argument(
            "--lower-is-better", nargs="*", metavar="QUESTION", help="of all, or of those named"
        )
        parser.add_argument(
            "--judge", type=Path, metavar="FILE", help="a model's scores, as a table"
        )
        parser.add_argument("--out", type=file_to_write, metavar="FILE", help="default: print it")

    def run(self, options: Options) -> None:
        _put_off_scipy_stats()
        choices = {
            "baseline": options["baseline"],
            "exclude": dict.fromkeys(options["exclude"], "left out on request"),
            "judge": options["judge"],
            "lower_is_better": options["lower_is_better"] == [] or options["lower_is_better"] or (),
        }
        if options["ratings"]:
            known = report_options(options["ratings"])
            choices = known | {k: v for k, v in choices.items() if v or k not in known}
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
            _write(report, options["format"], options["out"])
        else:
            self.say(render(report, options["format"]))


def _write(report: Report, format: str, path: Path) -> None:
    """Figures go beside it, under names that LaTeX and Markdown take as they are."""
    prefix = re.sub(r"[^A-Za-z0-9-]", "-", path.stem) + "-"
    if format in FIGURE_FORMATS and (path.is_file() or not path.exists()):
        for name, draw in figure_files(report, prefix).items():
            if name.endswith(FIGURE_FORMATS[format]):
                write_bytes(path.with_name(name), draw())
    write_text(path, render(report, format, prefix))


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
