"""Short transactions: on SQLite, one long read or write makes every annotator wait."""

import fcntl
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import msgspec
from django.conf import settings
from django.db import connection, connections, transaction
from django.db.models import DateTimeField, JSONField, Model, QuerySet

ROWS_AT_ONCE = 5_000
T = TypeVar("T")
M = TypeVar("M", bound=Model)


@contextmanager
def file_lock(name: str) -> Iterator[None]:
    with open(settings.HOME / f"{name}.lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def must_queue_to_write() -> bool:
    """Whether a transaction begun now would have to wait for every other writer."""
    return connection.vendor == "sqlite" and not connection.in_atomic_block


@contextmanager
def writing() -> Iterator[None]:
    """A transaction. SQLite makes writers poll for their turn; a file lock wakes them at once."""
    with file_lock("write") if must_queue_to_write() else nullcontext(), transaction.atomic():
        yield


def select(sql: str, *values: object) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)  # type: ignore[arg-type]
        return cursor.fetchall()


def execute(sql: str, rows: Sequence[Sequence[Any]]) -> None:
    """Once for each row."""
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(sql, rows)


def model_from(model: type[M], **values: object) -> M:
    """An instance from selected columns, with its other fields deferred."""
    names = [field.attname for field in model._meta.concrete_fields if field.attname in values]
    return model.from_db("default", names, [values[name] for name in names])


def chunks(items: Iterable[T], size: int = ROWS_AT_ONCE) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk


def ids_of(rows: QuerySet) -> list[int]:
    return sorted(rows.order_by().values_list("pk", flat=True))


def id_runs(ids: list[int]) -> Iterator[list[int]]:
    """Sorted ids, in groups that each span a short range."""
    return (list(run) for _, run in itertools.groupby(ids, lambda pk: pk // ROWS_AT_ONCE))


def read_rows(rows: QuerySet, *fields: Any) -> Iterator[tuple[Any, ...]]:
    """(id, *fields) of every row, in many short reads."""
    return read_by_id(rows.model, ids_of(rows), *fields)


def read_by_id(model: type[Model], ids: list[int], *fields: Any) -> Iterator[tuple[Any, ...]]:
    # By id alone: with any other condition, SQLite would scan all its rows anew for each read.
    table = model._base_manager.order_by("pk").values_list("pk", *fields)
    for run in id_runs(ids):
        wanted = set(run)
        yield from [row for row in table.filter(pk__range=(run[0], run[-1])) if row[0] in wanted]


def insert_rows(
    model: type[Model], names: Sequence[str], rows: Iterable[Sequence[Any]], using: str = "default"
) -> None:
    """Several times as fast as bulk_create. Fields that are not named get their defaults."""
    database = connections[using]
    every: dict[str, Any] = {field.name: field for field in model._meta.concrete_fields}
    fields = [every.pop(name) for name in names]
    unnamed = [field for field in every.values() if not field.primary_key]
    defaults = [field.get_db_prep_save(field.get_default(), database) for field in unnamed]
    values = [[*row, *defaults] for row in rows]
    for index, field in enumerate(fields):
        if isinstance(field, JSONField):
            for row in values:
                row[index] = msgspec.json.encode(row[index]).decode()
        elif isinstance(field, DateTimeField):
            for row in values:
                row[index] = field.get_db_prep_save(row[index], database)
    quote = database.ops.quote_name
    columns = [quote(field.column) for field in fields + unnamed]
    with database.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(columns)}) "
            f"VALUES ({', '.join(['%s'] * len(columns))})",
            values,
        )


def delete_rows(rows: QuerySet, step: Callable[[], AbstractContextManager] = writing) -> None:
    for ids in chunks(ids_of(rows), 900):
        with step():
            rows.filter(pk__in=ids).delete()


def in_key_order(value: T) -> T:
    """Stored JSON as every database would give it: PostgreSQL reorders keys."""
    return json.loads(json.dumps(value, sort_keys=True))
