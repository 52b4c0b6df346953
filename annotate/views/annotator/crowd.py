"""The public link of a crowd study."""

import re

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotate.crowd import recruiting
from annotate.hosting.errors import notice
from annotate.models import Annotator, Recruitment
from annotate.models.material import new_token
from annotate.rating import sessions
from annotate.results.deciding import look_if_due
from annotate.views.access import annotator_view, not_open
from userfiles import InputError


@login_not_required
def enter(request: HttpRequest, token: str) -> HttpResponse:
    """A GET claims nothing. Work is handed out when the form is sent."""
    offered = Recruitment.objects.select_related("study").filter(study__is_hidden=False)
    recruitment = get_object_or_404(offered, token=token)
    study, platform_id = recruitment.study, request.GET.get("PROLIFIC_PID", "").strip().lower()
    submission = request.GET.get("SESSION_ID", "").strip()
    if not platform_id or not re.fullmatch(r"[\w.-]{1,100}", submission, re.ASCII):
        submission = ""
    if not re.fullmatch(r"[a-z0-9_.@-]{0,100}", platform_id):
        text = "Your participant id is not filled in. Open the study from Prolific again."
        return notice(request, "This link is incomplete", text, 400)
    for participant in sessions.participants_in(request, study):
        if platform_id in ("", participant.platform_id):
            return _come_back(request, recruitment, participant, submission)
    if not study.is_open:
        return not_open(request, study)
    form = request.POST
    look_if_due(study)
    if form.get("visit") and (form.get("consent") or not recruitment.consent):
        token = sessions.sign(study, repr(("participant", form["visit"], platform_id)))
        try:
            return sessions.start(recruiting.join(recruitment, platform_id, token, submission))
        except recruiting.Full:
            return _full(request)
        except InputError:  # the study was deleted or restored meanwhile
            raise Http404 from None
        except recruiting.AlreadyStarted:
            return _already_started(request)
    if platform_id and study.annotators.filter(platform_id=platform_id).exists():
        return _already_started(request)
    if not recruiting.has_room(recruitment, platform_id):
        return _full(request)
    return _entrance(request, recruitment)


@annotator_view
def another_batch(request: HttpRequest, annotator: Annotator) -> HttpResponse:
    if request.method != "POST":
        return redirect("home", annotator.pk)
    return _take_another(get_object_or_404(Recruitment, study=annotator.study), annotator)


def _come_back(
    request: HttpRequest, recruitment: Recruitment, participant: Annotator, submission: str
) -> HttpResponse:
    """A further submission is paid by itself, so it gets a batch of its own."""
    is_new = recruiting.is_new_submission(participant, submission) and recruitment.study.is_open
    if not is_new or not recruiting.may_take_another(recruitment, participant):
        return redirect("home", participant.pk)
    if request.method != "POST":
        return _entrance(request, recruitment)
    return _take_another(recruitment, participant, submission)


def _take_another(
    recruitment: Recruitment, participant: Annotator, submission: str = ""
) -> HttpResponse:
    try:
        look_if_due(recruitment.study)
        recruiting.take_another(recruitment, participant, submission)
    except recruiting.Full:  # their last page has their code
        return redirect(reverse("home", args=[participant.pk], query={"no-more": 1}))
    except InputError:
        raise Http404 from None
    return redirect("home", participant.pk)


def _entrance(request: HttpRequest, recruitment: Recruitment) -> HttpResponse:
    return render(request, "crowd/enter.html", {"recruitment": recruitment, "visit": new_token()})


def _full(request: HttpRequest) -> HttpResponse:
    text = (
        "Thank you for your interest. All the work has been handed out for now. If you came from "
        "Prolific, please return your submission there."
    )
    return notice(request, "This study is full", text)


def _already_started(request: HttpRequest) -> HttpResponse:
    text = (
        "To keep your answers private, go on in the browser where you began, or use the personal "
        "link shown with your instructions."
    )
    return notice(request, "You have already started this study", text, 403)
