"""Removing rows that nobody can see: a deleted study's, or those of a change cut short."""

import itertools
import logging
from contextlib import suppress

from django.db import Error, connection
from django.db.models import Q, QuerySet

from annotate.db.rows import ROWS_AT_ONCE, delete_rows, ids_of, select
from annotate.db.transactions import Busy, lock, short_step
from annotate.models import (
    Annotator,
    Assignment,
    Judgement,
    Rating,
    RatingChange,
    Response,
    Snippet,
    Study,
)

log = logging.getLogger(__name__)


def sweep() -> None:
    """In every study that no running process is at work on. It can always wait for next time."""
    try:
        _sweep()
    except (Error, OSError) as error:
        log.warning("Rows left by an earlier failure could not be removed yet: %s", error)


def _sweep() -> None:
    with lock("restore", shared=True):
        untidy = Study.stored.filter(Q(is_hidden=True) | Q(has_staged_rows=True))
        for pk in ids_of(untidy):
            with suppress(Busy), lock(f"changes-{pk}", patience=0):
                for study in untidy.filter(pk=pk):  # its change may have finished since
                    (purge if study.is_hidden else clear_staged_rows)(study)


def clear_staged_rows(study: Study) -> None:
    if not study.has_staged_rows:
        return
    is_staged = Q(stage__gt=study.last_stage)
    # An annotator's save may take a staged rating's row over at any moment.
    _delete(Rating.stored.of(study).filter(is_staged), "stage > 0")
    _delete(Assignment.stored.of(study).filter(is_staged))
    _delete(Annotator.stored.filter(is_staged, study=study))
    _delete_snippets(Snippet.objects.staged().filter(set__study=study))
    with short_step():
        study.sets.filter(size=0).delete()
        study.systems.filter(response=None).delete()
        study.has_staged_rows = False
        study.save(update_fields=["has_staged_rows"])


def purge(study: Study) -> None:
    with lock(f"snapshots-{study.pk}"):  # an export that began earlier still reads its snippets
        _delete(RatingChange.objects.filter(rating__question__study=study))
        _delete(Rating.stored.of(study))
        _delete(Assignment.stored.of(study))
        _delete(Judgement.objects.filter(question__study=study))
        _delete_snippets(Snippet.objects.filter(set__study=study))
        with short_step():
            Study.stored.filter(pk=study.pk).delete()
    clear_journal()


def clear_journal() -> None:
    """SQLite's journal file keeps the pages of the last transactions as they were before."""
    if connection.vendor == "sqlite":
        with lock("write"):
            select("PRAGMA journal_mode=DELETE")
            select("PRAGMA journal_mode=PERSIST")


def _delete_snippets(snippets: QuerySet[Snippet]) -> None:
    _delete(Response.objects.filter(snippet__in=snippets))
    _delete(snippets)


def _delete(rows: QuerySet, condition: str = "TRUE") -> None:
    for ids in itertools.batched(ids_of(rows), ROWS_AT_ONCE):
        with short_step():
            delete_rows(rows.model, ids, condition)
