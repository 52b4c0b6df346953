"""The snippet browser, the report and downloads.

The analysis is imported lazily: it would triple the time the server takes to start.
"""

import io
import zipfile
from functools import partial
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.http import content_disposition_header

from annotate.models import Study
from annotate.results.browsing import SORTS, Selection, entries, written_twins
from annotate.results.remembering import remembered
from annotate.views.access import study_view
from userfiles import InputError
from userfiles.source import whole_number
lazy from analysis.render import document, html
lazy from analysis.render.blocks import with_interval
lazy from annotate.exchange.exporting import exporting
lazy from annotate.results.reporting import report_on
lazy from annotate.results.table import study_tables

SNIPPETS_A_PAGE = 20


@study_view
def snippets(request: HttpRequest, study: Study) -> HttpResponse:
    sets, questions = study.snippet_sets(), list(study.questions.all())
    if not sets:
        raise InputError("this study has no snippets yet")
    options: dict[str, list[Any]] = {
        "set": sets,
        "system": list(study.systems.filter(name__in=study.system_names())),
        "annotator": list(study.annotators.only("name", "study")),
    }
    selection = Selection(
        study,
        _chosen(request, "question", questions) or min(questions, key=lambda q: q.kind != "scale"),
        **{name: _chosen(request, name, each) for name, each in options.items()},
        only_flagged="flagged" in request.GET,
        search=request.GET.get("search", "").strip(),
        sort=request.GET.get("sort", "number"),
    )
    ids = selection.ids()
    pages = Paginator(ids, SNIPPETS_A_PAGE)
    page = pages.get_page(request.GET.get("page"))
    if number := request.GET.get("number", "").strip()[:9]:
        numbered = study.snippets().filter(number=whole_number(number) or 0)
        if found := set(numbered.values_list("pk", flat=True)).intersection(ids):
            place = min(map(ids.index, found))
            query = request.GET.dict() | {"page": place // SNIPPETS_A_PAGE + 1}
            del query["number"]
            fragment = f"entry-{place % SNIPPETS_A_PAGE + 1}"
            return redirect(reverse("snippets", args=[study.pk], query=query, fragment=fragment))
        messages.warning(request, f"No snippet in this list has the number {number}.")
    context = {
        "study": study,
        "selection": selection,
        "filters": [(name, each, getattr(selection, name)) for name, each in options.items()],
        "has_sets": len(sets) > 1,
        "questions": [each for each in questions if each.kind == "scale"],
        "sorts": {k: v for k, v in SORTS.items() if k != "loss" or written_twins(study)},
        "page": page,
        "entries": entries(selection, list(page)),
    }
    return render(request, "admin/snippets.html", context)


@study_view
def report(request: HttpRequest, study: Study) -> HttpResponse:
    baseline = request.GET.get("baseline") or None
    context = remembered(study, f"report {baseline!r}", partial(_report_page, study, baseline))
    return render(request, "admin/report.html", context | {"study": study, "baseline": baseline})


def _report_page(study: Study, baseline: str | None) -> dict[str, object]:
    with exporting(study, baseline) as export:
        report = export.report
    return {
        "article": html.article(document.compose(report)),
        "files": list(export.files),
        "systems": list(dict.fromkeys(name for r in report.results for name in r.systems)),
        "has_losses": any(result.robustness for result in report.results),
        "figures": list(export.figures),
    }


@study_view
def agreement(request: HttpRequest, study: Study) -> HttpResponse:
    """The dashboard's part of the report. It is fetched apart, so that the rest does not wait."""
    return HttpResponse(remembered(study, "agreement", partial(_agreement_table, study)))


def _agreement_table(study: Study) -> str:
    # Without a snapshot: on SQLite, that of a large study would hold up saves at each visit.
    report = report_on(study, study_tables(study))
    found = [
        (each, each.agreement, each.agreement.fleiss_kappa_bucketed) for each in report.results
    ]
    others: list[Any] = [*report.preferences, *report.labels]
    found += [
        (each, each.agreement, each.agreement.fleiss_kappa) for each in others if each.agreement
    ]
    rows = [
        (each, with_interval(kappa), kappa.reason, with_interval(of.observed, ".0%"))
        for each, of, kappa in found
    ]
    return render_to_string("admin/agreement.html", {"rows": rows})


@study_view
def download(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    with exporting(study, request.GET.get("baseline") or None) as export:
        if name in export.files or (name.startswith("figure-") and name in export.figures):
            return attachment(name, b"".join(export.content(name)))
        if name != "export.zip":
            raise Http404
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
            for part in export.names:
                with writer.open(part, "w", force_zip64=True) as file:
                    file.writelines(export.content(part))
    return attachment(name, archive.getvalue())


def attachment(name: str, data: bytes) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(data, "application/octet-stream", headers=headers)


def _chosen(request: HttpRequest, parameter: str, options: list[Any]) -> Any:
    return next((each for each in options if each.name == request.GET.get(parameter)), None)
