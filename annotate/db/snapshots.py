"""Reading a study as it stood at one moment, while people go on rating."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error, connection, transaction
from django.db.models import Model

from annotate.db.rows import select
from annotate.db.transactions import turn
from annotate.models import (
    Annotator,
    Assignment,
    Batch,
    Check,
    Judgement,
    Look,
    Practice,
    Question,
    Rating,
    RatingChange,
    Recruitment,
    Response,
    Snippet,
    SnippetSet,
    Study,
    System,
)
from userfiles import InputError

# The tables to copy, each with its way to the study. A table comes before those on its way, so
# that the real ones, with their indexes, lead to its rows.
COPIED: dict[type[Model], str] = {
    RatingChange: "rating__assignment__annotator__study",
    Rating: "assignment__annotator__study",
    Assignment: "annotator__study",
    Batch: "annotator__study",
    Look: "set__study",
    Judgement: "question__study",
    **dict.fromkeys(
        (Annotator, Check, Practice, Question, Recruitment, SnippetSet, System), "study"
    ),
    Study: "pk",
}
# These are most of a study's bytes, and they never change while its sets can be seen.
UNCHANGING = (Snippet, Response)


@contextmanager
def snapshot(study: Study) -> Iterator[None]:
    """Within it, every query on this study sees the same state. Nothing may be written."""
    frozen = _private_copy(study) if connection.vendor == "sqlite" else repeatable_reads()
    with turn(study, "snapshots", shared=True), frozen:
        try:
            study.refresh_from_db(from_queryset=Study.objects.all())
        except Study.DoesNotExist:
            raise InputError(f'the study "{study.name}" has just been deleted') from None
        yield


@contextmanager
def repeatable_reads() -> Iterator[None]:
    """PostgreSQL's own snapshot, unless the caller's transaction has begun."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        if is_outermost:
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield


@contextmanager
def _private_copy(study: Study) -> Iterator[None]:
    """One long read would make every writer wait, so the rows that can change are copied.

    A temporary table hides the real one of the same name from this connection, and SQLite keeps
    it in a file that has no name.
    """
    try:
        select("SAVEPOINT copying")  # a transaction that, unlike ours, takes no write lock
        try:
            for model, path in COPIED.items():
                rows = model._base_manager.filter(**{path: study.pk}).order_by()
                sql, values = rows.query.sql_with_params()
                select(f"CREATE TEMP TABLE {model._meta.db_table} AS {sql}", *values)
        finally:
            with suppress(Error):  # a full disk has ended the transaction already
                select("RELEASE copying")
        for table in (model._meta.db_table for model in COPIED if model is not Rating):
            select(f"CREATE UNIQUE INDEX temp.{table}_id ON {table} (id)")
        select("CREATE INDEX temp.rating_by_assignment ON annotate_rating (assignment_id)")
        yield
    finally:
        for model in COPIED:
            select(f"DROP TABLE IF EXISTS temp.{model._meta.db_table}")
