"""Creating and upgrading the database."""

import logging
from pathlib import Path

from django.core.management import call_command
from django.db import connections
from django.db.migrations.executor import MigrationExecutor

from annotate import backups
from annotate.database import file_lock
from datafiles import InputError

log = logging.getLogger(__name__)


def prepare_database() -> None:
    database = connections["default"]
    file = database.settings_dict["NAME"]
    if isinstance(file, Path) and not file.exists():
        file.touch(0o600)
    if not _pending("default"):
        return
    with file_lock("migrate"):
        has_tables = "annotate_study" in database.introspection.table_names()
        if database.vendor == "sqlite" and has_tables and _pending("default"):
            log.info("Upgrading the database. A copy is in %s", backups.keep_copy("upgrade"))
        migrate("default")


def migrate(alias: str) -> None:
    if _pending(alias):
        call_command("migrate", database=alias, verbosity=0, skip_checks=True)


def _pending(alias: str) -> bool:
    executor = MigrationExecutor(connections[alias])
    loader = executor.loader
    if any(key[0] == "annotate" and key not in loader.graph for key in loader.applied_migrations):
        raise InputError("this data was written by a newer Misheard; upgrade to open it")
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))
