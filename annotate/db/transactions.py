"""Transactions, and locks that end with the process that holds them.

Take them in this order: `turn` for "changes", then for any other topic, then `writing`.
"""

import fcntl
import itertools
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.conf import settings
from django.db import Error, connection, transaction

from annotate.db.rows import select
from annotate.models import Study
from userfiles import InputError

PATIENCE_SECONDS = 20

log = logging.getLogger(__name__)


class Busy(InputError):
    """Another process has held a lock for longer than the caller would wait."""


def must_queue_to_write() -> bool:
    """Whether a transaction begun now would have to wait for every other writer."""
    return connection.vendor == "sqlite" and not connection.in_atomic_block


@contextmanager
def writing(alone: bool = False) -> Iterator[None]:
    """A transaction. Keep it short: on SQLite, or if it is `alone`, all other writers wait."""
    with ExitStack() as stack:
        if must_queue_to_write():  # SQLite makes writers poll; a file lock wakes them at once
            stack.enter_context(lock("write"))
        stack.enter_context(transaction.atomic())
        if connection.vendor == "postgresql":
            _advisory(f"pg_advisory_xact_lock{'' if alone else '_shared'}", "write")
        yield


@contextmanager
def short_step() -> Iterator[None]:
    """One of many transactions in a row, with a pause after it that lets annotators in."""
    start = time.monotonic()
    with writing():
        yield
    time.sleep(min((time.monotonic() - start) / 10, 0.02))


@contextmanager
def turn(
    study: Study, topic: str, shared: bool = False, patience: float | None = None
) -> Iterator[None]:
    """For work on a study that takes several transactions. No restore comes between them."""
    with lock("restore", shared=True), lock(f"{topic}-{study.pk}", shared, patience):
        if not Study.objects.filter(pk=study.pk, secret=study.secret).exists():
            raise InputError(f'the study "{study.name}" has just been deleted')
        yield


@contextmanager
def lock(name: str, shared: bool = False, patience: float | None = None) -> Iterator[None]:
    """Among all who use this database, on any machine. `patience` limits the wait, in seconds."""
    take = _file_lock if connection.vendor == "sqlite" else _session_lock
    with ExitStack() as held:
        for attempt in itertools.count():
            try:
                held.enter_context(take(name, shared, wait=patience is None))
                break
            except BlockingIOError:
                if attempt >= (patience or 0) * 10:
                    raise Busy("another import or change is running; try again after it") from None
                if attempt == 10:
                    log.info("Waiting for another import or change to finish.")
                time.sleep(0.1)
        yield


@contextmanager
def _file_lock(name: str, shared: bool, wait: bool) -> Iterator[None]:
    settings.LOCKS.mkdir(0o700, exist_ok=True)
    with open(settings.LOCKS / name, "ab", buffering=0) as file:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(file, kind if wait else kind | fcntl.LOCK_NB)
        yield


@contextmanager
def _session_lock(name: str, shared: bool, wait: bool) -> Iterator[None]:
    kind = "_shared" if shared else ""
    if _advisory(f"pg_{'' if wait else 'try_'}advisory_lock{kind}", name) is False:
        raise BlockingIOError
    try:
        yield
    finally:
        with suppress(Error):  # a lost connection has taken its locks with it
            _advisory(f"pg_advisory_unlock{kind}", name)


def _advisory(function: str, name: str) -> object:
    return select(f"SELECT {function}(hashtextextended(%s, 0))", f"misheard {name}")[0][0]
