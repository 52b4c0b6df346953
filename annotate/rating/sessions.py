"""An annotator's session: a cookie that their link is swapped for.

Each annotator has a cookie of their own, so one browser can hold several studies. It follows from
the link's token, so renewing or revoking the link ends it, and from the study's secret, so every
server on the database accepts it.
"""

import hmac

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.crypto import constant_time_compare

from annotate.models import Annotator, Study

COOKIE = "misheard-rater-"
LIFETIME_SECONDS = 90 * 24 * 3600


def sign(study: Study, text: str) -> str:
    return hmac.new(study.secret.encode(), text.encode(), "sha256").hexdigest()[:40]


def start(annotator: Annotator) -> HttpResponse:
    response = redirect("home", annotator.pk)
    response.set_cookie(
        f"{COOKIE}{annotator.pk}",
        _proof(annotator),
        max_age=LIFETIME_SECONDS,
        path=settings.SESSION_COOKIE_PATH,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def holds(request: HttpRequest, annotator: Annotator) -> bool:
    cookie = request.COOKIES.get(f"{COOKIE}{annotator.pk}", "")
    return annotator.has_link and constant_time_compare(cookie, _proof(annotator))


def participants_in(request: HttpRequest, study: Study) -> list[Annotator]:
    """The study's participants who have a session in this browser."""
    ids = [name.removeprefix(COOKIE) for name in request.COOKIES if name.startswith(COOKIE)]
    ids = [pk for pk in ids if pk.isascii() and pk.isdigit() and len(pk) < 18]
    candidates = study.annotators.participants().filter(pk__in=ids)
    return [each for each in candidates if holds(request, each)]


def _proof(annotator: Annotator) -> str:
    return sign(annotator.study, repr(("session", annotator.token)))
