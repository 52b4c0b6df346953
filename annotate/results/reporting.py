"""A study's report."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from django.db.models import Count, Q

from analysis import results
from analysis.report import build_report
from annotate.crowd.recruiting import has_started
from annotate.db.rows import in_key_order, read_rows
from annotate.db.snapshots import snapshot
from annotate.models import Annotator, Assignment, Recruitment, Response, Study
from annotate.results.table import ratings_table
from modelrunner.record import describe
from modelrunner.speech.words import rule


def study_report(study: Study, **options: Any) -> results.Report:
    """`options` go to `build_report`."""
    with snapshot(study):
        return report_on(study, ratings_table(study), **options)


def report_on(study: Study, table: pd.DataFrame, **options: Any) -> results.Report:
    wer: dict[str, dict[str, float]] = {}
    for _, name, number, rate in read_rows(
        study.snippets().exclude(wer=None), "set__name", "number", "wer"
    ):
        wer.setdefault(name, {})[str(number)] = rate
    report = build_report(
        table, study.scales(), wer=wer, study=_describe(study, bool(wer)), **options
    )
    _quote_disagreements(study, report)
    return report


def _describe(study: Study, has_wer: bool) -> results.Study:
    assignments = Assignment.objects.of(study).counting()
    counts = assignments.aggregate(
        assigned=Count("pk"),
        rated=Count("saved_at"),
        snippets_rated=Count("snippet", distinct=True, filter=Q(saved_at__isnull=False)),
    )
    snippets = sum(each.size for each in study.snippet_sets())
    recruitment = Recruitment.objects.filter(study=study).first() if has_started(study) else None
    if recruitment:  # what nobody has claimed yet is still to do
        wanted = recruitment.ratings_per_snippet
        claims = assignments.values_list("snippet").annotate(count=Count("pk"))
        counts["assigned"] += wanted * snippets - sum(min(count, wanted) for _, count in claims)
    records = _distinct(run["record"] for each in study.sets.all() for run in each.generation)
    return results.Study(
        title=study.name,
        wording={question.name: question.text for question in study.questions.all()},
        generation=records,
        wer_rule=rule(study.has_plain_wer).description if has_wer else "",
        provenance=describe(records),
        completeness=results.Completeness(snippets=snippets, **counts),
        collected_here=not study.has_outside_ratings,
        recruitment=_on_recruitment(recruitment) if recruitment else "",
    )


def _distinct(records: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return list({str(record): record for record in map(in_key_order, records)}.values())


def _on_recruitment(terms: Recruitment) -> str:
    assignments = Assignment.objects.of(terms.study).counting().saved()
    people = (
        assignments.filter(annotator__kind=Annotator.Kind.PARTICIPANT)
        .values("annotator")
        .distinct()
        .count()
    )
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
