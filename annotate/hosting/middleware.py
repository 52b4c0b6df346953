"""What every request passes through."""

import ipaddress
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse

from annotate.hosting.errors import notice
from userfiles.source import MAX_FILE_BYTES

MAX_FORM_BYTES = 2**20


class Gate:
    """Only admins may see a view, unless it is marked `login_not_required`."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self._refuse_large_body(request) or self.get_response(request)
        response["Cache-Control"] = "no-store"
        return response

    def process_view(
        self, request: HttpRequest, view: Any, args: Any, kwargs: Any
    ) -> HttpResponse | None:
        if getattr(view, "login_required", True) and not request.user.is_staff:
            return redirect_to_login(request.get_full_path())
        typed = (
            [request.GET]
            if getattr(view, "cleans_its_text", False)
            else [request.GET, request.POST]
        )
        if any("\0" in text for form in typed for _, texts in form.lists() for text in texts):
            text = "What you sent holds a NUL character. Type it again instead of pasting it."
            return notice(request, "This cannot be stored", text, 400)
        return None

    def _refuse_large_body(self, request: HttpRequest) -> HttpResponse | None:
        size = int(request.META.get("CONTENT_LENGTH") or 0)
        if size <= MAX_FORM_BYTES or size <= (limit := body_limit(request)):
            return None
        return notice(request, "That is too large", f"The limit is {limit // 2**20} MB.", 413)


def body_limit(request: HttpRequest) -> int:
    """Only admins upload files."""
    return MAX_FILE_BYTES if request.user.is_staff else MAX_FORM_BYTES


def client_address(request: HttpRequest) -> str:
    """Behind a proxy on this machine, the address it appended: the client can forge others."""
    peer = request.META.get("REMOTE_ADDR") or "127.0.0.1"
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    try:
        if settings.PUBLIC_ORIGIN and ipaddress.ip_address(peer).is_loopback:
            return str(ipaddress.ip_address(forwarded))
    except ValueError:
        pass
    return peer
