"""Running gunicorn."""

import errno
import gc
import os
import random
import re
import resource
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.db import connections
from django.urls import reverse
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.util import parse_address

from annotate.hosting.gateway import Gateway
from userfiles import InputError

GRACE_SECONDS = 2
OPEN_FILES = 65_536  # each connection is one, and the usual limit is 1,024
IS_LINUX = sys.platform == "linux"


class _ErrorsOnly(Logger):
    access_log_enabled = False  # or gunicorn prepares a line for each request, and drops it


class Server(BaseApplication):
    def __init__(self, application: Any, bind: str, workers: int | None = None) -> None:
        self.application = application
        cores = len(os.sched_getaffinity(0)) if IS_LINUX else os.cpu_count() or 1
        self.options: dict[str, Any] = {
            "bind": bind,
            "workers": workers or min(cores, 4),
            "worker_class": "asgi",
            "asgi_lifespan": "off",
            "post_worker_init": _allow_for_dead_connections,
            "keepalive": 75,  # spares an annotator a new connection for each snippet
            "graceful_timeout": GRACE_SECONDS,
            "timeout": 120,  # also how long a body may stall
            "preload_app": True,
            "control_socket_disable": True,
            "logger_class": _ErrorsOnly,
            "logconfig_dict": settings.LOGGING,
        }
        if IS_LINUX:
            self.options |= {
                "reuse_port": True,  # the kernel deals out connections; else one worker gets most
                # A worker's threads take turns anyway, and doing so across cores costs a fifth.
                "pre_fork": _choose_core,
                "post_fork": lambda _, worker: os.sched_setaffinity(0, {worker.core}),
            }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        reverse("studies")  # imports the views once, before the workers fork
        connections.close_all()
        gc.freeze()
        gc.set_threshold(20_000)  # a long-lived process needs it sooner than a command
        return Gateway(self.application)


def _allow_for_dead_connections(worker: Any) -> None:
    """gunicorn waits for ever for a first request, so the kernel must notice who has vanished."""
    for listener in worker.sockets:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if IS_LINUX:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 120)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS has a lower limit than it states
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))


def _choose_core(server: Any, worker: Any) -> None:
    cores = sorted(os.sched_getaffinity(0))
    random.shuffle(cores)  # other servers on this machine choose too
    worker.core = min(cores, key=[other.core for other in server.WORKERS.values()].count)


@contextmanager
def reserving(bind: str) -> Iterator[None]:
    """Fail with a clear message before links are printed, and keep other servers off the port."""
    if not re.fullmatch(r"\S+:\d{1,5}", bind):
        raise InputError(f'"{bind}" is not an address and port like 127.0.0.1:8000')
    family = socket.AF_INET6 if bind.startswith("[") else socket.AF_INET
    # The workers of a server that was just killed hold the port until they notice.
    deadline = time.monotonic() + GRACE_SECONDS + 2
    with socket.socket(socket.AF_UNIX) as claim:
        while True:
            try:
                with socket.create_server(parse_address(bind), family=family) as probe:
                    if IS_LINUX:  # with reuse_port, two that start together would share it
                        claim.bind(f"\0misheard {probe.getsockname()}")
                break
            except (OSError, OverflowError) as error:
                if getattr(error, "errno", 0) != errno.EADDRINUSE or time.monotonic() > deadline:
                    raise InputError(f"cannot listen on {bind} ({error}); change --bind") from error
            time.sleep(0.1)
        yield
