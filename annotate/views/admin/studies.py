"""The list of studies, and a study's dashboard."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotate.db.transactions import writing
from annotate.hosting import links
from annotate.models import Assignment, Study
from annotate.results.progress import Tally, progress_rows, set_totals, study_totals
from annotate.views.access import study_view
from annotate.views.admin.forms import UploadForm
from userfiles.source import clean_text

ANNOTATORS_A_PAGE = 50
FLAGS_SHOWN = 30


def index(request: HttpRequest) -> HttpResponse:
    totals = study_totals()
    every = Study.objects.annotate(size=Sum("sets__size", default=0)).order_by("-pk")
    shows_archive = "archived" in request.GET
    context = {
        "studies": [
            (study, totals[study.pk])
            for study in every
            if (study.status == Study.Status.ARCHIVED) == shows_archive
        ],
        "shows_archive": shows_archive,
        "archived": sum(study.status == Study.Status.ARCHIVED for study in every),
        "form": UploadForm(),
    }
    return render(request, "admin/studies.html", context)


@study_view
def dashboard(request: HttpRequest, study: Study) -> HttpResponse:
    sets = study.snippet_sets()
    people = Paginator(study.annotators.all(), ANNOTATORS_A_PAGE).get_page(request.GET.get("page"))
    by_set, total = set_totals(study, sets), Tally()
    for _, tally in by_set:
        total.add(tally)
    flags = Assignment.objects.of(study).flagged()
    context = {
        "study": study,
        "sets": by_set,
        "total": total,
        "reach_note": links.reach_note(),
        "snippets": sum(each.size for each in sets),
        "people": people,
        "rows": progress_rows(study, sets, list(people)),
        "flag_count": flags.count(),
        "flags": flags.select_related("annotator", "snippet__set").order_by("-saved_at")[
            :FLAGS_SHOWN
        ],
    }
    return render(request, "admin/dashboard.html", context)


@study_view
@require_POST
@writing()
def change_annotator(request: HttpRequest, study: Study, annotator_id: int) -> HttpResponse:
    annotator = get_object_or_404(study.annotators, pk=annotator_id)
    match request.POST.get("action"):
        case "renew":
            annotator.renew_link()
            messages.success(request, f"{annotator} has a new link. The old one no longer works.")
        case "revoke":
            annotator.revoke_link()
            messages.success(request, f"The link of {annotator} is revoked. Their ratings stay.")
        case "exclude":
            reason = " ".join(clean_text(request.POST.get("reason", "")).split())
            annotator.set_excluded(reason or "no reason given")
            messages.success(request, f"{annotator} is left out of the results.")
        case "include":
            annotator.set_excluded("")
            messages.success(request, f"{annotator} counts in the results again.")
    return redirect("dashboard", study.pk)
