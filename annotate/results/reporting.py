"""A study's report."""

from dataclasses import replace
from typing import Any

import pandas as pd

from analysis import results
from analysis.report import build_report
from analysis.tables import Tables
from annotate.db.rows import read_rows
from annotate.db.snapshots import snapshot
from annotate.models import Response, Study
from annotate.results.deciding import decisions_of
from annotate.results.facts import facts_of
from annotate.results.table import judge_table, study_tables


def study_report(study: Study, **options: Any) -> results.Report:
    """`options` go to `build_report`."""
    with snapshot(study):
        return report_on(study, study_tables(study), **options)


def report_on(study: Study, tables: Tables, **options: Any) -> results.Report:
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
    facts = facts_of(study, _counted(tables, list(options.get("exclude", ()))), wer)
    worse = study.questions.filter(kind="preference", lower_is_better=True)
    if (lower := options.get("lower_is_better", ())) is not True and tables.votes is not None:
        voted_on = set(tables.votes["question"].unique())
        options["lower_is_better"] = [
            *lower,
            *(each.name for each in worse if each.name in voted_on),
        ]
    options["decisions"] = decisions_of(study)
    if options.get("judge") is None:
        options["judge"] = judge_table(study)
    report = build_report(
        tables, scales, wer=wer, condition_wer=by_condition, study=facts, **options
    )
    _quote_disagreements(study, report)
    return report


def _counted(tables: Tables, excluded: list[str]) -> pd.DataFrame:
    """A row for each response that was answered about, in the answers that count."""
    columns = ["set", "snippet", "system", "annotator", "position", "same_as", "excluded"]
    parts = [each[columns] for each in (tables.ratings, tables.answers) if each is not None]
    if tables.votes is not None:
        votes = tables.votes.assign(position=None, same_as="")
        parts += [votes.assign(system=votes[side])[columns] for side in ("left", "right")]
    table = pd.concat(parts, ignore_index=True) if len(parts) > 1 else parts[0]
    is_out = (table["excluded"] != "") | table["annotator"].isin(excluded)
    return table[~is_out] if is_out.any() else table


def _quote_disagreements(study: Study, report: results.Report) -> None:
    listed = [(result.set, each) for result in report.results for each in result.disagreements]
    responses = Response.objects.filter(
        snippet__set__study=study, snippet__number__in={int(each.snippet) for _, each in listed}
    )
    rows = responses.values_list("snippet__set__name", "snippet__number", "system__name", "text")
    texts = {(name, str(number), system): text for name, number, system, text in rows}
    for set_name, each in listed:
        each.response = texts[set_name, each.snippet, each.system]
