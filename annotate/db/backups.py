"""Backups. Whatever the database, a backup is one SQLite file, so either can restore it."""

import itertools
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import DatabaseError, connection, connections, transaction
from django.db.models import Model
from django.utils import timezone

from annotate.db import leftovers, schema
from annotate.db.rows import ROWS_AT_ONCE, insert_rows, select
from annotate.db.snapshots import repeatable_reads
from annotate.db.transactions import lock, writing
from annotate.hosting import environment
from annotate.models import Study
from userfiles import InputError
from userfiles.writing import replacing


def backup(path: Path, overwrite: bool = False) -> None:
    if path.exists():
        if connection.vendor == "sqlite" and path.samefile(connection.settings_dict["NAME"]):
            raise InputError(f"{path} is the database itself")
        if not overwrite:
            raise InputError(f"{path} exists; choose another name, or add --overwrite")
    leftovers.sweep()  # a deleted study must not live on in a backup
    _write_copy(path)


def keep_copy(occasion: str) -> Path:
    folder = settings.HOME / "backups"
    folder.mkdir(0o700, exist_ok=True)
    path = folder / f"before-{occasion}-{timezone.now():%Y%m%d-%H%M%S-%f}.sqlite3"
    _write_copy(path)
    return path


def restore(path: Path, overwrite: bool = False) -> Path | None:
    """Returns where the data that was replaced has been kept, if there was any."""
    _refuse_to_replace(overwrite)
    with _nameless_database("restored", settings.HOME) as scratch:
        with path.open("rb") as original:  # an old one is migrated, so it is read from a copy
            shutil.copyfileobj(original, scratch)
        scratch.flush()
        _check_backup("restored", path)
        schema.migrate("restored")
        # No save comes between the safety copy and the end, so each is in one or the other.
        with lock("restore", patience=600), writing(alone=True), connection.cursor() as cursor:
            tables = [model._meta.db_table for model in _models()] + [Session._meta.db_table]
            if connection.vendor == "postgresql":  # against single statements too
                cursor.execute(f"LOCK TABLE {', '.join(tables)} IN EXCLUSIVE MODE")
            _refuse_to_replace(overwrite)
            kept = keep_copy("restore") if _has_data() else None
            for table in tables:  # TRUNCATE would shut out readers, and could deadlock with them
                cursor.execute(f"DELETE FROM {table}")
            _copy_rows("restored", "default")
            if connection.vendor == "postgresql":
                _advance_sequences()
    return kept


def _advance_sequences() -> None:
    """Never back: a sequence stays where it was put, even if the transaction is undone."""
    for table in (model._meta.db_table for model in _models()):
        sequence = f"pg_get_serial_sequence('{table}', 'id')"
        select(f"SELECT setval({sequence}, GREATEST(MAX(id), nextval({sequence}))) FROM {table}")


def _has_data() -> bool:
    return Study.objects.exists() or User.objects.exists()


def _refuse_to_replace(overwrite: bool) -> None:
    if _has_data() and not overwrite:
        raise InputError(
            "the database already holds studies or accounts; restore into a new MISHEARD_HOME, "
            "or add --overwrite to replace them"
        )


def _write_copy(path: Path) -> None:
    with replacing(path, 0o600) as file, _nameless_database("copy", path.parent) as scratch:
        try:
            if connection.vendor == "sqlite":
                # Through a second connection, as ours may be in a transaction.
                with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=30)) as live:
                    live.backup(connections["copy"].connection)
            else:
                schema.migrate("copy")
                with repeatable_reads(), transaction.atomic("copy"):
                    _copy_rows("default", "copy")
        except (sqlite3.Error, DatabaseError) as error:
            raise InputError(f"{path}: not written ({error})") from error
        shutil.copyfileobj(scratch, file)


def _check_backup(alias: str, original: Path) -> None:
    file = connections[alias].connection
    try:
        file.execute("SELECT 1 FROM annotate_study").fetchall()
        is_whole = file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    except sqlite3.DatabaseError:
        is_whole = False
    if not is_whole:
        raise InputError(f"{original}: not a Misheard backup, or a damaged one")


@contextmanager
def _nameless_database(alias: str, folder: Path) -> Iterator[IO[bytes]]:
    """An empty file and a connection to it. It holds secrets, so no kill may leave it behind."""
    with tempfile.NamedTemporaryFile(dir=folder, delete_on_close=False) as file:
        options = environment.sqlite(Path(file.name))
        options["OPTIONS"] = {"init_command": "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF"}
        configured = connections.configure_settings({"default": options})
        connections.settings[alias] = configured["default"]
        try:
            connections[alias].ensure_connection()
            Path(file.name).unlink()
            yield file
        finally:
            connections[alias].close()
            del connections[alias], connections.settings[alias]


def _models() -> list[type[Model]]:
    return [User, *apps.get_app_config("annotate").get_models(include_auto_created=True)]


def _copy_rows(source: str, target: str) -> None:
    """In any order: foreign keys are checked when the transaction ends."""
    for model in _models():
        names = [field.name for field in model._meta.concrete_fields]
        rows = model._base_manager.using(source).values_list(*names).iterator(ROWS_AT_ONCE)
        for some in itertools.batched(rows, ROWS_AT_ONCE):
            insert_rows(model, names, some, target)
