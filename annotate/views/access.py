"""Decorators that turn an id in the URL into a study or an annotator."""

import functools
import logging
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string

from annotate.db import group_commit
from annotate.hosting.errors import notice
from annotate.models import Study
from annotate.rating import saving, sessions
from userfiles import InputError

log = logging.getLogger(__name__)

type View = Callable[..., HttpResponse]


class AfterCommit(HttpResponse):
    """Stands for a response that is made once the save is committed, so that no other waits."""

    def __init__(self, make: Callable[[], HttpResponse]) -> None:
        super().__init__()
        self.make = make


def study_view(view: View) -> View:
    """For admins: `middleware.Gate` has kept everyone else out. A refusal becomes a message."""

    @functools.wraps(view)
    def wrapper(request: HttpRequest, study_id: int, **kwargs: Any) -> HttpResponse:
        study = get_object_or_404(Study, pk=study_id)
        try:
            return view(request, study, **kwargs)
        except InputError as error:
            messages.error(request, str(error))
            return redirect("dashboard", study.pk)

    return wrapper


def study_action(page: str) -> Callable[[View], View]:
    """Only a POST acts. Opening the address, as after signing in again, leads to `page`."""

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def wrapper(request: HttpRequest, study: Study, **kwargs: Any) -> HttpResponse:
            if request.method == "POST":
                return view(request, study, **kwargs)
            messages.warning(request, "Nothing was changed. To make a change, use this page.")
            return redirect(page, study.pk)

        return study_view(wrapper)

    return decorate


def annotator_view(view: View, saves: bool = False) -> View:
    def as_annotator(request: HttpRequest, annotator_id: int, **kwargs: Any) -> HttpResponse:
        annotator = saving.find_annotator(annotator_id, lock=saves and bool(request.POST))
        if annotator is None or not sessions.holds(request, annotator):
            text = "Open the personal link you were sent again, in a new tab, to go on."
            return refuse(request, "Your session has ended", text, 403)
        if request.method == "POST" and not annotator.study.is_open:
            return not_open(request, annotator.study)
        return view(request, annotator, **kwargs)

    @login_not_required
    @functools.wraps(view)
    def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        respond = functools.partial(as_annotator, request, **kwargs)
        try:
            # The form is parsed here, before other writers have to wait.
            response = group_commit.run(respond) if saves and request.POST else respond()
            return response.make() if isinstance(response, AfterCommit) else response
        except DatabaseError, InterfaceError, OSError:
            log.exception("An annotator's request failed")
            text = "Its database is out of reach, or its disk is full."
            return refuse(request, "The server cannot save just now", text, 503)

    wrapper.cleans_its_text = saves  # type: ignore[attr-defined]
    return wrapper


def saving_view(view: View) -> View:
    """A POST is one transaction from the check of the session on, so that no change splits it."""
    return annotator_view(view, saves=True)


def not_open(request: HttpRequest, study: Study) -> HttpResponse:
    if study.status == Study.Status.PAUSED:
        return refuse(request, "This study is paused", "Please come back later.", 423)
    return refuse(request, "This study is closed", "Thank you for your help.", 423)


def refuse(request: HttpRequest, title: str, text: str, status: int) -> HttpResponse:
    """A refused form comes back with all that was entered, ready to be sent again."""
    if is_script(request):
        headers = {"Content-Type": "text/plain; charset=utf-8", "X-Refusal": "1"}
        return HttpResponse(f"{title}. {text}", status=status, headers=headers)
    if request.method != "POST":
        return notice(request, title, text, status)
    context = {"title": title, "text": text, "entered": request.POST.items()}
    return HttpResponse(render_to_string("rate/not_saved.html", context), status=status)


def is_script(request: HttpRequest) -> bool:
    return "HTTP_X_MISHEARD" in request.META
