"""Saves that arrive together share one transaction, and so one wait for the disk.

PostgreSQL does this by itself. SQLite would sync for each save in turn, and put the readers of
the others to sleep meanwhile.
"""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from annotate.db.transactions import must_queue_to_write, writing


@dataclass
class _Job:
    work: Callable[[], Any]
    result: Any = None
    was_tried: bool = False
    is_committed: bool = False


_waiting: deque[_Job] = deque()
_leader = threading.Lock()


def run[T](work: Callable[[], T]) -> T:
    """Whole or not at all, and durable on return. `work` may run in another thread, or twice."""
    job = _Job(work)
    if must_queue_to_write():
        _waiting.append(job)
        with _leader:
            if not job.was_tried:
                _run_waiting()
    if job.is_committed:
        return job.result
    with writing():  # alone, so that one job's failure is not everyone's
        return work()


def _run_waiting() -> None:
    group = [_waiting.popleft() for _ in range(len(_waiting))]
    for job in group:
        job.was_tried = True
    try:
        with writing():
            for job in group:
                job.result = job.work()
    except Exception:
        if len(group) == 1:
            raise
    else:
        for job in group:
            job.is_committed = True
