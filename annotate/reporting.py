"""A study's ratings as a table, and its report."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import CharField, Count, Q, QuerySet
from django.db.models.functions import Cast

from analysis import results
from analysis.ratings import COLUMNS
from analysis.report import build_report
from annotate.crowd import has_started
from annotate.database import id_runs, ids_of, in_key_order, read_by_id, read_rows
from annotate.models import Assignment, Rating, Recruitment, Response, Study
from datafiles.tables import map_distinct


def ratings_table(study: Study) -> pd.DataFrame:
    """The rows of ratings.csv. Attention checks are not among them."""
    ratings = _ratings(study)
    saved = Cast("saved_at", CharField())  # parsing a million dates would take longest of all
    pages = Assignment.objects.filter(annotator__study=study)
    pages = _frame(pages, "annotator", "snippet", "seconds", time=saved)
    snippets = _frame(study.snippets(), "set", "number")
    systems = dict(read_by_id(Response, np.unique(ratings["response"]).tolist(), "system"))
    ratings["system"] = ratings["response"].map(systems).astype(float)
    pages["time"] = map_distinct(pages["time"].astype(object).str[:19], _iso_time)
    table = ratings.dropna(subset="system").join(pages, on="assignment", how="inner")
    table = table.join(snippets, on="snippet", how="inner")
    table = table.sort_values(
        ["set", "number", "system", "annotator", "question"], ignore_index=True
    )
    people = _frame(study.annotators.all(), "name", "excluded_because")
    table["excluded"] = map_distinct(table["annotator"], people["excluded_because"].to_dict().get)
    for column in ("set", "system", "annotator", "question"):
        rows = getattr(study, f"{column}s")
        table[column] = map_distinct(table[column], dict(rows.values_list("pk", "name")).get)
    table["snippet"], table["position"] = table["number"], table["position"].astype("Int64")
    return table[COLUMNS]


def study_report(study: Study, table: pd.DataFrame | None = None, **options: Any) -> results.Report:
    """`options` go to `build_report`."""
    table = ratings_table(study) if table is None else table
    wer: dict[str, dict[str, float]] = {}
    for _, name, number, rate in read_rows(
        study.snippets().exclude(wer=None), "set__name", "number", "wer"
    ):
        wer.setdefault(name, {})[str(number)] = rate
    report = build_report(table, study.scales(), wer=wer, study=_describe(study), **options)
    _quote_disagreements(study, report)
    return report


def _ratings(study: Study) -> pd.DataFrame:
    """Read a few whole pages at a time, so that a page being saved is either all in or all out."""
    fields = ("assignment", "response", "question", "value", "position")
    parts = [np.empty((0, len(fields)))]
    pages = Assignment.objects.filter(annotator__study=study)
    visible = Rating.objects.filter(
        question__in=list(study.questions.all()), import_number__lte=study.last_import
    )
    for ids in id_runs(ids_of(pages)):
        rows = list(
            visible.filter(assignment__gte=ids[0], assignment__lte=ids[-1]).values_list(*fields)
        )
        parts.append(np.array(rows, float).reshape(-1, len(fields)))
    table = pd.DataFrame(np.concatenate(parts), columns=[*fields[:3], "rating", "position"])
    return table.astype(dict.fromkeys(table.columns[:4], int))


def _frame(rows: QuerySet, *fields: str, **computed: Any) -> pd.DataFrame:
    values = read_rows(rows, *fields, *computed.values())
    return (
        pd.DataFrame(values, columns=["id", *fields, *computed]).astype({"id": int}).set_index("id")
    )


def _iso_time(text: object) -> str:
    return f"{text.replace(' ', 'T')}Z" if isinstance(text, str) else ""


def _describe(study: Study) -> results.Study:
    pages = Assignment.objects.of(study).counting()
    counts = pages.aggregate(
        assigned=Count("pk"),
        rated=Count("saved_at"),
        snippets_rated=Count("snippet", distinct=True, filter=Q(saved_at__isnull=False)),
    )
    snippets = sum(each.size for each in study.snippet_sets())
    recruitment = Recruitment.objects.filter(study=study).first() if has_started(study) else None
    if recruitment:  # what nobody has claimed yet is still to do
        wanted = recruitment.ratings_per_snippet
        claims = pages.values_list("snippet").annotate(count=Count("pk"))
        counts["assigned"] += wanted * snippets - sum(min(count, wanted) for _, count in claims)
    return results.Study(
        title=study.name,
        wording={question.name: question.text for question in study.questions.all()},
        generation=_distinct(run["record"] for each in study.sets.all() for run in each.generation),
        completeness=results.Completeness(snippets=snippets, **counts),
        collected_here=not study.has_outside_ratings,
        recruitment=_on_recruitment(recruitment) if recruitment else "",
    )


def _distinct(records: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return list({str(record): record for record in map(in_key_order, records)}.values())


def _on_recruitment(terms: Recruitment) -> str:
    pages = Assignment.objects.of(terms.study).counting().saved()
    people = pages.filter(annotator__is_participant=True).values("annotator").distinct().count()
    sentence = (
        f"Of the annotators, {people} came through a public link and rated batches of up to "
        f"{terms.batch} snippets, for a target of {terms.ratings_per_snippet} ratings of each."
    )
    if terms.checks:
        sentence += (
            f" A batch held {terms.checks} attention checks. By a rule fixed in advance, whoever "
            f"failed more than {terms.allowed_failures} was excluded and replaced."
        )
    return f"{sentence} Ratings from batches that were left unfinished are included."


def _quote_disagreements(study: Study, report: results.Report) -> None:
    listed = [(result.set, each) for result in report.results for each in result.disagreements]
    responses = Response.objects.filter(
        snippet__set__study=study, snippet__number__in={int(each.snippet) for _, each in listed}
    )
    rows = responses.values_list("snippet__set__name", "snippet__number", "system__name", "text")
    texts = {(name, str(number), system): text for name, number, system, text in rows}
    for set_name, each in listed:
        each.response = texts[set_name, each.snippet, each.system]
