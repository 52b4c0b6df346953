"""Pages that say why something cannot be shown."""

import sys
from typing import Any

from django.db import DatabaseError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string


def is_database_failure(error: BaseException | None) -> bool:
    """No fault of the code: an outage, a full disk or, with no finer class, a damaged file."""
    return isinstance(error, OperationalError | InterfaceError) or type(error) is DatabaseError


def notice(request: HttpRequest, title: str, text: str, status: int = 200) -> HttpResponse:
    # Rendered without the request, so that it needs neither a session nor the database.
    return HttpResponse(
        render_to_string("notice.html", {"title": title, "text": text}), status=status
    )


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "If you run this server and reach it at this address, set MISHEARD_URL to the address."
    return notice(request, "This request was not understood", text, 400)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "If you were sent a link, check that it is whole, or ask for a new one."
    return notice(request, "There is no such page", text, 404)


def server_error(request: HttpRequest) -> HttpResponse:
    text = "What was saved before is safe. Please try again in a moment."
    if is_database_failure(sys.exception()):
        text = f"It is out of reach, or its disk is full. {text}"
        return notice(request, "The server cannot use its database", text, 503)
    return notice(request, "The server has a problem", text, 500)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    text = (
        "Allow cookies, go back, reload the page and try again. If you run this server behind a "
        "tunnel or proxy, set MISHEARD_URL to its public address."
    )
    return notice(request, "The form has expired", text, 403)


def locked_out(request: HttpRequest, *args: Any) -> HttpResponse:
    return notice(request, "Too many attempts", "Wait ten minutes, then sign in again.", 429)
