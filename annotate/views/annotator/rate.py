"""The annotator's pages."""

import time
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.response import SimpleTemplateResponse
from django.urls import reverse
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from annotate.crowd import recruiting
from annotate.exchange.turns import turns_of
from annotate.models import Annotator, Assignment, Recruitment
from annotate.rating import saving, sessions
from annotate.rating.page import Asked, Page, field_name
from annotate.rating.versions import Entry, Outdated, version_of
from annotate.views.access import annotator_view, is_script, not_open, refuse, saving_view
from userfiles.source import clean_text

LISTED = 100


@login_not_required
@require_safe
def join(request: HttpRequest, token: str) -> HttpResponse:
    """Changes nothing, as mail scanners open links too."""
    people = Annotator.objects.select_related("study").filter(study__is_hidden=False)
    if not (annotator := get_object_or_404(people, token=token)).has_link:
        raise Http404
    return sessions.start(annotator)


@annotator_view
def home(request: HttpRequest, annotator: Annotator) -> HttpResponse:
    upcoming, progress = saving.next_unrated(annotator), saving.progress(annotator)
    if upcoming is None:
        return _finished(request, annotator, progress)
    if not annotator.study.is_open:
        return not_open(request, annotator.study)
    if not progress.has_begun:
        return redirect("instructions", annotator.pk)
    return redirect("page", annotator.pk, upcoming.pk)


@annotator_view
def instructions(request: HttpRequest, annotator: Annotator) -> HttpResponse:
    progress = saving.progress(annotator)
    context = {
        "progress": progress,
        "questions": annotator.study.questions.all(),
        "start": _start_url(annotator, practice=None if progress.has_begun else 1),
    }
    return _render(request, annotator, "rate/instructions.html", context)


@annotator_view
def practice(request: HttpRequest, annotator: Annotator, number: int) -> HttpResponse:
    """Nothing is stored, so the answer can travel in the address."""
    items = list(annotator.study.practice.all())
    if not 1 <= number <= len(items):
        raise Http404
    item, question = items[number - 1], saving.questions_of(annotator.study)[0]
    answer = request.GET.get(field_name(1, 1))
    history = turns_of(item.history, "history")
    context = {
        "page": Page(
            history,
            [item.response],
            [question],
            request.GET.dict(),
            annotator.study.renders_markdown,
        ),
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
    listed = Paginator(annotator.assignments.select_related("snippet").order_by("pk"), LISTED)
    context: dict[str, Any] = {"assignments": listed.get_page(request.GET.get("page"))}
    if annotator.is_participant:  # someone who has begun another batch can still get their code
        context["code"] = recruiting.code_for(
            Recruitment.objects.get(study=annotator.study), annotator
        )
    return _render(request, annotator, "rate/overview.html", context)


@csrf_exempt  # the page's key does the token's job, and outlives cookies that were cleared
@saving_view
def page(request: HttpRequest, annotator: Annotator, assignment_id: int) -> HttpResponse:
    if not (assignment := saving.find_assignment(annotator, assignment_id)):
        return refuse(request, "This snippet is not on your list", "Open your link again.", 404)
    if not annotator.study.is_open:
        return not_open(request, annotator.study)
    questions, form = saving.questions_of(annotator.study), request.POST
    if request.method != "POST":
        return _show(request, annotator, assignment, questions)
    if not constant_time_compare(form.get("page", ""), saving.page_key(assignment, questions)):
        return refuse(request, "This page is out of date", "Reload it and rate it again.", 409)
    comment = clean_text(form.get("comment", "")).strip()[: saving.MAX_COMMENT]
    entry = Entry.of(form.dict(), saving.read_answers(assignment, questions, form) or {}, comment)
    if not entry.answers and not (comment and "skip" in form):
        missing = "say what is wrong" if "skip" in form else "rate every response"
        if is_script(request):
            return refuse(request, "This cannot be saved", f"Please {missing} first.", 400)
        return _show(request, annotator, assignment, questions, missing)
    try:
        saving.save(assignment, entry, _seconds(request))
    except Outdated:
        return _conflict(request, assignment, questions, entry)
    upcoming = saving.next_unrated(annotator)
    if not is_script(request):
        return redirect(_address(annotator, upcoming))
    if upcoming:  # the next page is the answer: one round trip
        return _show(request, annotator, upcoming, questions)
    return HttpResponse(status=204, headers={"X-Address": _address(annotator, None)})


def _show(
    request: HttpRequest,
    annotator: Annotator,
    assignment: Assignment,
    questions: list[Asked],
    missing: str = "",
) -> HttpResponse:
    page, address = saving.load_page(assignment, questions), _address(annotator, assignment)
    context = {
        "page": page,
        "address": address,
        "key": saving.page_key(assignment, questions),
        "version": version_of(assignment, len(page.answers)),
        "comment": assignment.comment,
        "progress": saving.progress(annotator, assignment.pk),
        "shown_at": f"{time.time():.1f}",
        "missing": missing,
    }
    if missing:  # it comes back as it was sent
        page.answers = request.POST.dict()
        context |= {name: request.POST.get(name, "") for name in ("version", "comment", "shown_at")}
    response: HttpResponse
    if is_script(request):  # rendered after the view returns, when others can write again
        response = SimpleTemplateResponse("rate/page.html#snippet", context)
    else:
        response = _render(request, annotator, "rate/page.html", context)
    response.status_code = 400 if missing else 200
    response["X-Address"] = address
    return response


def _conflict(
    request: HttpRequest, assignment: Assignment, questions: list[Asked], entry: Entry
) -> HttpResponse:
    """Shows both, and lets their author choose."""
    annotator, page = assignment.annotator, saving.load_page(assignment, questions)
    version = version_of(assignment, len(page.answers))

    def ratings(answers: Mapping[str, Any], position: int) -> list[str]:
        names = (field_name(position, number) for number in range(1, len(questions) + 1))
        return [answers.get(name) or "none" for name in names]

    entered = request.POST if entry.answers else {}
    context = {
        "place": saving.progress(annotator, assignment.pk).place,
        "last_turn": page.history[-1]["text"],
        "rows": [
            (text, ratings(page.answers, position), ratings(entered, position))
            for position, text in enumerate(page.responses, 1)
        ],
        "comments": (assignment.comment, entry.comment),
        "again": (request.POST.dict() | {"version": version}).items(),
    }
    template = "rate/conflict.html" + "#choice" * is_script(request)
    response = _render(request, annotator, template, context)
    response.status_code, response["X-Version"] = 409, version
    return response


def _finished(
    request: HttpRequest, annotator: Annotator, progress: saving.Progress
) -> HttpResponse:
    context: dict[str, Any] = {"progress": progress, "no_more": "no-more" in request.GET}
    recruitment = Recruitment.objects.filter(study=annotator.study).first()
    if recruitment and annotator.is_participant:
        context["code"] = recruiting.code_for(recruitment, annotator)
        context["may_take_another"] = recruiting.may_take_another(recruitment, annotator)
    return _render(request, annotator, "rate/done.html", context)


def _render(
    request: HttpRequest, annotator: Annotator, template: str, context: dict[str, Any]
) -> HttpResponse:
    return render(request, template, {"annotator": annotator, "study": annotator.study, **context})


def _address(annotator: Annotator, assignment: Assignment | None) -> str:
    if assignment is None:
        return reverse("home", args=[annotator.pk])
    return reverse("page", args=[annotator.pk, assignment.pk])


def _start_url(annotator: Annotator, practice: int | None) -> str:
    if practice and practice <= annotator.study.practice.count():
        return reverse("practice", args=[annotator.pk, practice])
    return _address(annotator, saving.next_unrated(annotator))


def _seconds(request: HttpRequest) -> float | None:
    """As the script counted them or, without it, since the page was sent."""
    try:
        seconds = float(
            request.POST.get("seconds") or time.time() - float(request.POST["shown_at"])
        )
    except KeyError, ValueError:
        return None
    return round(seconds, 1) if 0 <= seconds < 86_400 else None
