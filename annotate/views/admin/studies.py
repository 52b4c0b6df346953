"""The list of studies, and a study's dashboard."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotate.db.deleting import remove_annotator
from annotate.db.transactions import writing
from annotate.hosting import links
from annotate.models import Annotator, Assignment, Study
from annotate.results.deciding import look_at_the_end, look_if_due
from annotate.results.progress import Tally, progress_rows, set_totals, study_totals
from annotate.views.access import study_action, study_view
from annotate.views.admin.forms import UploadForm
from annotate.views.admin.stopping import outlook
from userfiles.source import clean_text

ANNOTATORS_A_PAGE = 50
FLAGS_SHOWN = 30


def index(request: HttpRequest) -> HttpResponse:
    every = Study.objects.annotate(size=Sum("sets__size", default=0)).order_by("-pk")
    shows_archive = "archived" in request.GET
    shown = [each for each in every if (each.status == Study.Status.ARCHIVED) == shows_archive]
    context = {
        "studies": list(zip(shown, study_totals(shown), strict=True)),
        "shows_archive": shows_archive,
        "archived": sum(study.status == Study.Status.ARCHIVED for study in every),
        "form": UploadForm(),
    }
    return render(request, "admin/studies.html", context)


@study_view
def dashboard(request: HttpRequest, study: Study) -> HttpResponse:
    look_if_due(study, wait=False)
    look_at_the_end(study)
    sets = study.snippet_sets()
    people = Paginator(study.annotators.all(), ANNOTATORS_A_PAGE).get_page(request.GET.get("page"))
    by_set = set_totals(sets)
    flags = Assignment.objects.of(study).flagged()
    context = {
        "study": study,
        "sets": by_set,
        "outlook": outlook(study, sets),
        "is_stopped": any(each.is_stopped for each in sets),
        "total": sum((tally for _, tally in by_set), Tally()),
        "reach_note": links.reach_note(),
        "snippets": sum(each.size for each in sets),
        "people": people,
        "rows": progress_rows(study, sets, list(people)),
        "flag_count": flags.count(),
        "flags": flags.select_related("annotator", "snippet__set").order_by(
            F("saved_at").desc(nulls_first=True)
        )[:FLAGS_SHOWN],
    }
    return render(request, "admin/dashboard.html", context)


@study_action("dashboard")
def change_annotator(request: HttpRequest, study: Study, annotator_id: int) -> HttpResponse:
    annotator = get_object_or_404(study.annotators, pk=annotator_id)
    if request.POST.get("action") == "remove":
        remove_annotator(annotator)
        messages.success(request, f"{annotator} is removed.")
    else:
        _change(request, annotator)
    return redirect("dashboard", study.pk)


@writing()
def _change(request: HttpRequest, annotator: Annotator) -> None:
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
