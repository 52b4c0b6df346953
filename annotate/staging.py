"""Imports that are all or nothing without one long transaction.

Rows are written in short steps but stay out of sight until a last step raises a mark:
`SnippetSet.size` for snippets, and `Study.last_import` for ratings. Rows above the marks are
cleared when an import fails, or by the next one if it was killed. A lease on the study keeps
two imports apart.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from django.db import DatabaseError
from django.db.models import F, Q
from django.utils import timezone

from annotate.database import delete_rows, writing
from annotate.models import Assignment, Rating, Snippet, Study
from datafiles import InputError

LEASE = timedelta(seconds=20)


class Stage:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.row = Study.objects.filter(pk=study.pk)
        self.until: datetime | None = None

    @contextmanager
    def step(self) -> Iterator[None]:
        with writing():
            # Counted from now, and compared by value: a lease that ran out unclaimed still holds.
            until = timezone.now() + LEASE
            if not self.row.filter(importing_until=self.until).update(importing_until=until):
                raise InputError(f"another import into {self.study.name} took over; try again")
            yield
        self.until = until
        time.sleep(0.02)  # lets waiting annotators in

    def begin(self) -> None:
        deadline = timezone.now() + LEASE + timedelta(seconds=1)
        while (now := timezone.now()) < deadline:
            free = self.row.filter(Q(importing_until=None) | Q(importing_until__lt=now))
            was_killed = free.exclude(importing_until=None).exists()
            if free.update(importing_until=now + LEASE):
                self.until = now + LEASE
                self.study.refresh_from_db()
                if was_killed:
                    self.clear()
                return
            time.sleep(0.25)
        raise InputError(f"another import into {self.study.name} is running; try again after it")

    def end(self) -> None:
        self.row.filter(importing_until=self.until).update(importing_until=None)

    def clear(self) -> None:
        study, step = self.study, self.step
        study.refresh_from_db()
        unfinished = Q(import_number__gt=study.last_import)
        delete_rows(Rating.objects.filter(unfinished, question__study=study), step)
        delete_rows(Assignment.objects.filter(unfinished, annotator__study=study), step)
        delete_rows(Snippet.objects.filter(set__study=study, number__gt=F("set__size")), step)
        with step():
            study.sets.filter(size=0).delete()
            study.systems.filter(response=None).delete()
            study.annotators.filter(token=None, assignments=None).delete()


@contextmanager
def staged(study: Study) -> Iterator[Stage]:
    stage = Stage(study)
    stage.begin()
    try:
        yield stage
    except BaseException:
        with suppress(DatabaseError, InputError):  # the lease then stays, as after a kill
            stage.clear()
            stage.end()
        raise
    stage.end()
