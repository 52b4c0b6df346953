"""The annotator's pages."""

import time
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from annotate import crowd, rating, sessions
from annotate.models import Annotator, Assignment, Question, Recruitment
from annotate.snippet_files import turns_of
from annotate.views.access import annotator_view, closed, is_script, refuse
from datafiles.source import clean_text

LISTED = 100


@login_not_required
@require_safe
def join(request: HttpRequest, token: str) -> HttpResponse:
    """Changes nothing, as mail scanners open links too."""
    return sessions.start(get_object_or_404(Annotator.objects.select_related("study"), token=token))


@annotator_view
def home(request: HttpRequest, annotator: Annotator) -> HttpResponse:
    upcoming, progress = rating.next_unrated(annotator), rating.progress(annotator)
    if upcoming is None:
        return _finished(request, annotator, progress)
    if not annotator.study.is_open:
        return closed(request)
    if not progress.done:
        return redirect("instructions", annotator.pk)
    return redirect("page", annotator.pk, upcoming.pk)


@annotator_view
def instructions(request: HttpRequest, annotator: Annotator) -> HttpResponse:
    progress = rating.progress(annotator)
    context = {
        "progress": progress,
        "questions": annotator.study.questions.all(),
        "start": _start_url(annotator, practice=None if progress.done else 1),
    }
    return _render(request, annotator, "rate/instructions.html", context)


@annotator_view
def practice(request: HttpRequest, annotator: Annotator, number: int) -> HttpResponse:
    """Nothing is stored, so the answer can travel in the address."""
    items = list(annotator.study.practice.all())
    if not 1 <= number <= len(items):
        raise Http404
    item, question = items[number - 1], annotator.study.questions.all()[0]
    answer = request.GET.get(rating.field_name(1, 1))
    history = turns_of(item.history, "history")
    context = {
        "page": rating.Page(history, [item.response], [question], request.GET.dict()),
        "item": item,
        "number": number,
        "total": len(items),
        "answer": answer,
        "is_right": answer in [str(n) for n in range(item.passing_low, item.passing_high + 1)],
        "next": _start_url(annotator, practice=number + 1),
    }
    return _render(request, annotator, "rate/practice.html", context)


@annotator_view
def overview(request: HttpRequest, annotator: Annotator) -> HttpResponse:
    pages = annotator.assignments.select_related("snippet").order_by("pk")
    context = {"pages": Paginator(pages, LISTED).get_page(request.GET.get("page"))}
    return _render(request, annotator, "rate/overview.html", context)


@csrf_exempt  # the page's key does the token's job, and outlives cookies that were cleared
@annotator_view
def page(request: HttpRequest, annotator: Annotator, page: int) -> HttpResponse:
    assignment = annotator.assignments.filter(pk=page).first()
    if assignment is None:
        return refuse(request, "This snippet is not on your list", "Open your link again.", 404)
    if not annotator.study.is_open:
        return closed(request)
    questions = list(annotator.study.questions.all())
    if request.method != "POST":
        return _show(request, annotator, assignment, questions)
    key = rating.page_key(annotator, assignment, questions)
    if not constant_time_compare(request.POST.get("page", ""), key):
        return refuse(request, "This page is out of date", "Reload it and rate it again.", 409)
    answers = rating.read_answers(assignment, questions, request.POST)
    assignment.comment = clean_text(request.POST.get("comment", "")).strip()[: rating.MAX_COMMENT]
    if answers is None:
        return _show(request, annotator, assignment, questions, is_incomplete=True)
    rating.save_page(annotator, page, answers, _seconds(request), assignment.comment)
    upcoming = rating.next_unrated(annotator)
    if upcoming and is_script(request):  # the next page is the answer: one round trip
        return _show(request, annotator, upcoming, questions)
    url = reverse("page", args=[annotator.pk, upcoming.pk]) if upcoming else _home(annotator)
    if is_script(request):
        return HttpResponse(status=204, headers={"X-Address": url})
    return redirect(url)


def _show(
    request: HttpRequest,
    annotator: Annotator,
    assignment: Assignment,
    questions: list[Question],
    is_incomplete: bool = False,
) -> HttpResponse:
    page = rating.load_page(annotator, assignment, questions)
    if is_incomplete:
        page.answers = request.POST.dict()
    home = _home(annotator)
    address = f"{home}{assignment.pk}/"
    context = {
        "page": page,
        "address": address,
        "key": rating.page_key(annotator, assignment, questions),
        "comment": assignment.comment,
        "progress": rating.progress(annotator, assignment.pk),
        "shown_at": (is_incomplete and request.POST.get("shown_at")) or f"{time.time():.1f}",
        "is_incomplete": is_incomplete,
        "home": home,
    }
    template = "rate/snippet.html" if is_script(request) else "rate/page.html"
    response = _render(request, annotator, template, context)
    response.status_code = 400 if is_incomplete else 200
    response["X-Address"] = address
    return response


def _finished(
    request: HttpRequest, annotator: Annotator, progress: rating.Progress
) -> HttpResponse:
    context: dict[str, Any] = {"progress": progress}
    recruitment = Recruitment.objects.filter(study=annotator.study).first()
    if recruitment and annotator.is_participant:
        has_failed = crowd.has_failed(recruitment, annotator)
        context["code"] = (has_failed and recruitment.failed_code) or recruitment.completion_code
        context["may_take_another"] = crowd.may_take_another(recruitment, annotator)
    return _render(request, annotator, "rate/done.html", context)


def _render(
    request: HttpRequest, annotator: Annotator, template: str, context: dict[str, Any]
) -> HttpResponse:
    return render(request, template, {"annotator": annotator, "study": annotator.study, **context})


def _home(annotator: Annotator) -> str:
    return reverse("home", args=[annotator.pk])


def _start_url(annotator: Annotator, practice: int | None) -> str:
    if practice and practice <= annotator.study.practice.count():
        return reverse("practice", args=[annotator.pk, practice])
    upcoming = rating.next_unrated(annotator)
    return reverse("page", args=[annotator.pk, upcoming.pk]) if upcoming else _home(annotator)


def _seconds(request: HttpRequest) -> float | None:
    """As the script counted them or, without it, since the page was sent."""
    try:
        seconds = float(
            request.POST.get("seconds") or time.time() - float(request.POST["shown_at"])
        )
    except (KeyError, ValueError):
        return None
    return round(seconds, 1) if 0 <= seconds < 86_400 else None
