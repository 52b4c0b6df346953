"""Reading and writing many rows. On SQLite, one long read makes every annotator wait."""

import functools
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from django.db import connection, connections
from django.db.models import DateTimeField, JSONField, Model, QuerySet

ROWS_AT_ONCE = 5_000
IDS_AT_ONCE = 900  # in one query's list


def select(sql: str, *values: object) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)  # type: ignore[arg-type]
        return cursor.fetchall()


def execute(sql: str, rows: Sequence[Sequence[Any]]) -> None:
    """Once for each row."""
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(sql, rows)


def model_from[M: Model](model: type[M], **values: object) -> M:
    """An instance from selected columns, with its other fields deferred."""
    names = [field.attname for field in model._meta.concrete_fields if field.attname in values]
    return model.from_db("default", names, [values[name] for name in names])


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
    model: type[Model],
    names: Sequence[str],
    rows: Iterable[Sequence[Any]],
    using: str = "default",
    **shared: object,
) -> None:
    """Several times as fast as bulk_create. Other fields get `shared` values, or their defaults."""
    database = connections[using]
    every: dict[str, Any] = {field.name: field for field in model._meta.concrete_fields}
    fields = [every.pop(name) for name in names]
    unnamed = [field for field in every.values() if not field.primary_key]
    defaults = [
        field.get_db_prep_save(shared.get(field.name, field.get_default()), database)
        for field in unnamed
    ]
    values = [[*row, *defaults] for row in rows]
    for index, field in enumerate(fields):
        if isinstance(field, JSONField):
            for row in values:
                if row[index] is not None:
                    row[index] = msgspec.json.encode(row[index]).decode()
        elif isinstance(field, DateTimeField):
            prepared = functools.cache(
                functools.partial(field.get_db_prep_save, connection=database)
            )
            for row in values:
                row[index] = prepared(row[index])
    quote = database.ops.quote_name
    columns = [quote(field.column) for field in fields + unnamed]
    with database.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(columns)}) "
            f"VALUES ({', '.join(['%s'] * len(columns))})",
            values,
        )


def delete_rows(model: type[Model], ids: Iterable[int], condition: str = "TRUE") -> None:
    """Without cascading, and only those that meet the SQL `condition` as they are deleted."""
    for some in itertools.batched(ids, IDS_AT_ONCE):
        places = ", ".join(["%s"] * len(some))
        execute(
            f"DELETE FROM {model._meta.db_table} WHERE id IN ({places}) AND {condition}", [some]
        )


def in_key_order[T](value: T) -> T:
    """Stored JSON as every database would give it: PostgreSQL reorders keys."""
    return json.loads(json.dumps(value, sort_keys=True))
