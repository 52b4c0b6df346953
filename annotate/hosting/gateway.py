"""Between gunicorn's event loop and the WSGI application.

The loop receives each request whole and sends each response, so a bad connection takes no thread.
Django's own ASGI handler would do the same, at a third of the speed.
"""

import asyncio
import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import IO, Any

from asgiref.wsgi import WsgiToAsgiInstance
from django.conf import settings
from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.core.handlers.wsgi import WSGIRequest
from django.db import Error, close_old_connections
from django.http import HttpResponse

from annotate.hosting.middleware import MAX_FORM_BYTES, body_limit

# Each kind of request has threads of its own, so that slow ones never stand before a save.
THREADS = {"rating": 8, "arrivals": 2, "admin": 4}


class Gateway:
    def __init__(self, application: Callable[..., Any]) -> None:
        self.application = application
        self.lanes = {name: ThreadPoolExecutor(size, name) for name, size in THREADS.items()}

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] == "http":
            exchange = _Exchange(self.application, self.lanes[_lane(scope["path"])], receive, send)
            with suppress(_ClientLeft):
                await exchange(scope, exchange.receive_within_limit, send)


def _lane(path: str) -> str:
    if path.startswith(f"{settings.PATH_PREFIX}/"):
        path = path.removeprefix(settings.PATH_PREFIX)
    if path.startswith("/admin/"):
        return "admin"
    return "arrivals" if path.startswith("/crowd/") or path.endswith("/more/") else "rating"


class _ClientLeft(Exception):
    pass


class _Exchange(WsgiToAsgiInstance):
    """asgiref's adapter would run all requests on one thread, which waits for slow readers."""

    def __init__(
        self, application: Any, threads: ThreadPoolExecutor, receive: Any, send: Any
    ) -> None:
        super().__init__(application)
        self.threads, self.receive, self.send = threads, receive, send
        self.received = 0
        self.limit: int | None = None

    @property
    def size(self) -> int:
        """Of the body, as far as it is known."""
        declared = next((v for name, v in self.scope["headers"] if name == b"content-length"), 0)
        return max(int(declared), self.received)

    async def receive_within_limit(self) -> dict[str, Any]:
        """A body past the limit is not read on. `middleware.Gate` then refuses it by its size."""
        if self.size > MAX_FORM_BYTES:
            self.limit = self.limit or await self._in_thread(self._limit_of_sender)
            if self.size > self.limit:
                return {"type": "http.request"}
        message = await self.receive()
        if message["type"] != "http.request":
            raise _ClientLeft
        self.received += len(message["body"])
        return message

    async def run_wsgi_app(self, body: IO[bytes]) -> None:
        try:
            environ = self.build_environ(self.scope, body)
        except ValueError:  # such as bytes in the query that are not ASCII
            self.start_response("400 Bad Request", [])
            content = b""
        else:
            environ["CONTENT_LENGTH"] = str(self.size)  # a proxy may have sent it in chunks
            content = await self._in_thread(self._respond, environ)
        await self.send(self.response_start)
        await self.send({"type": "http.response.body", "body": content})

    def _respond(self, environ: dict[str, Any]) -> bytes:
        with closing(self.wsgi_application(environ, self.start_response)) as response:
            return b"".join(response)

    def _limit_of_sender(self) -> int:
        request = WSGIRequest(self.build_environ(self.scope | {"query_string": b""}, io.BytesIO()))
        for middleware in (SessionMiddleware, AuthenticationMiddleware):
            middleware(lambda _: HttpResponse()).process_request(request)
        close_old_connections()
        try:
            return body_limit(request)
        except Error:  # the application meets that too, and says so
            return MAX_FORM_BYTES

    def _in_thread[T](self, work: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self.threads, work, *arguments)
