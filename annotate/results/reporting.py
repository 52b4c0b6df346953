"""A study's report."""

from dataclasses import replace
from typing import Any

import pandas as pd

from analysis import results
from analysis.report import build_report
from annotate.db.rows import read_rows
from annotate.db.snapshots import snapshot
from annotate.models import Response, Study
from annotate.results.facts import facts_of
from annotate.results.table import ratings_table


def study_report(study: Study, **options: Any) -> results.Report:
    """`options` go to `build_report`."""
    with snapshot(study):
        return report_on(study, ratings_table(study), **options)


def report_on(study: Study, table: pd.DataFrame, **options: Any) -> results.Report:
    wer: dict[str, dict[str, float]] = {}
    by_condition: dict[str, dict[str, dict[str, float]]] = {}
    measured = study.snippets().exclude(wer=None, rates__isnull=True)
    for _, name, number, rate, rates in read_rows(measured, "set__name", "number", "wer", "rates"):
        if rate is not None:
            wer.setdefault(name, {})[str(number)] = rate
        for condition, each in sorted((rates or {}).items()):
            if each is not None:
                by_condition.setdefault(name, {}).setdefault(condition, {})[str(number)] = each
    scales = study.scales()
    if study.has_outside_ratings:  # their points may have had other labels
        scales = {name: replace(scale, labels=()) for name, scale in scales.items()}
    is_out = (table["excluded"] != "") | table["annotator"].isin(list(options.get("exclude", ())))
    facts = facts_of(study, table[~is_out] if is_out.any() else table, wer)
    report = build_report(
        table, scales, wer=wer, condition_wer=by_condition, study=facts, **options
    )
    _quote_disagreements(study, report)
    return report


def _quote_disagreements(study: Study, report: results.Report) -> None:
    listed = [(result.set, each) for result in report.results for each in result.disagreements]
    responses = Response.objects.filter(
        snippet__set__study=study, snippet__number__in={int(each.snippet) for _, each in listed}
    )
    rows = responses.values_list("snippet__set__name", "snippet__number", "system__name", "text")
    texts = {(name, str(number), system): text for name, number, system, text in rows}
    for set_name, each in listed:
        each.response = texts[set_name, each.snippet, each.system]
