"""Bringing a database's tables up to date."""

from django.core.management import call_command
from django.db import connections, transaction
from django.db.migrations.executor import MigrationExecutor

from userfiles import InputError


def migrate(alias: str) -> None:
    if not is_out_of_date(alias):
        return
    # In one transaction: by itself, Django may record a migration only after committing it.
    with connections[alias].constraint_checks_disabled(), transaction.atomic(alias):
        call_command("migrate", database=alias, verbosity=0, skip_checks=True)


def is_out_of_date(alias: str) -> bool:
    executor = MigrationExecutor(connections[alias])
    loader = executor.loader
    if any(key[0] == "annotate" and key not in loader.graph for key in loader.applied_migrations):
        raise InputError("this data was written by a newer Misheard; upgrade to open it")
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))
