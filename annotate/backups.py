"""Backups. Whatever the database, a backup is one SQLite file, so either can restore it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.models import Model
from django.utils import timezone

from annotate import environment, migrating
from annotate.database import ROWS_AT_ONCE, chunks, insert_rows, writing
from annotate.models import Study
from datafiles import InputError
from datafiles.writing import replacing


def backup(path: Path, overwrite: bool = False) -> None:
    if path.exists():
        if connection.vendor == "sqlite" and path.samefile(connection.settings_dict["NAME"]):
            raise InputError(f"{path} is the database itself")
        if not overwrite:
            raise InputError(f"{path} exists; choose another name, or add --overwrite")
    with replacing(path) as scratch:
        scratch.touch(0o600)
        if connection.vendor == "sqlite":
            connection.ensure_connection()
            with closing(sqlite3.connect(scratch)) as copy:
                # Synced afterwards, when writers no longer wait for it.
                copy.executescript("PRAGMA synchronous=OFF; PRAGMA journal_mode=OFF")
                connection.connection.backup(copy)
        else:
            with _opened(scratch) as file, transaction.atomic(), transaction.atomic(file):
                connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                _copy("default", file)


def keep_copy(occasion: str) -> Path:
    folder = settings.HOME / "backups"
    folder.mkdir(0o700, exist_ok=True)
    path = folder / f"before-{occasion}-{timezone.now():%Y%m%d-%H%M%S-%f}.sqlite3"
    backup(path)
    return path


def restore(path: Path, overwrite: bool = False) -> Path | None:
    """Returns where the data that was replaced has been kept, if there was any."""
    has_data = Study.objects.exists() or User.objects.exists()
    if has_data and not overwrite:
        raise InputError(
            "the database already holds studies or accounts; restore into a new MISHEARD_HOME, "
            "or add --overwrite to replace them"
        )
    with tempfile.TemporaryDirectory(dir=settings.HOME) as folder:
        scratch = Path(shutil.copyfile(path, Path(folder, "backup")))  # an old one is migrated
        _check_backup(scratch, path)
        with _opened(scratch) as file:
            kept = keep_copy("restore") if has_data else None
            with writing():
                tables = [model._meta.db_table for model in _models()]
                flush = connection.ops.sql_flush(no_style(), tables, allow_cascade=True)
                Session.objects.all().delete()
                connection.ops.execute_sql_flush(flush)
                _copy(file, "default")
                for statement in connection.ops.sequence_reset_sql(no_style(), _models()):
                    connection.cursor().execute(statement)
    return kept


def _check_backup(scratch: Path, original: Path) -> None:
    try:
        with closing(sqlite3.connect(scratch)) as file:
            file.execute("SELECT 1 FROM annotate_study")
            is_whole = file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    except sqlite3.DatabaseError:
        is_whole = False
    if not is_whole:
        raise InputError(f"{original}: not a Misheard backup, or a damaged one")


@contextmanager
def _opened(path: Path) -> Iterator[str]:
    """The alias of a connection to the file, with its tables up to date."""
    alias = str(path)
    options = environment.sqlite(path) | {"OPTIONS": {"init_command": "PRAGMA journal_mode=MEMORY"}}
    connections.settings[alias] = connections.configure_settings({"default": options})["default"]
    try:
        migrating.migrate(alias)
        yield alias
    finally:
        connections[alias].close()
        del connections[alias], connections.settings[alias]


def _models() -> list[type[Model]]:
    return [User, *apps.get_app_config("annotate").get_models()]


def _copy(source: str, target: str) -> None:
    """In any order: foreign keys are checked when the transaction ends."""
    for model in _models():
        names = [field.name for field in model._meta.concrete_fields]
        rows = model._base_manager.using(source).values_list(*names).iterator(ROWS_AT_ONCE)
        for chunk in chunks(rows):
            insert_rows(model, names, chunk, target)
