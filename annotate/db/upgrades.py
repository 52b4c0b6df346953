"""Creating the database, or upgrading it, before a command uses it."""

import logging
from pathlib import Path

from django.db import connection

from annotate.db import schema
from annotate.db.transactions import lock
lazy from annotate.db import backups

log = logging.getLogger(__name__)


def prepare_database() -> None:
    file = connection.settings_dict["NAME"]
    if isinstance(file, Path) and not file.exists():
        file.touch(0o600)
    if not schema.is_out_of_date("default"):
        return
    with lock("migrate"):
        has_tables = "annotate_study" in connection.introspection.table_names()
        if connection.vendor == "sqlite" and has_tables and schema.is_out_of_date("default"):
            log.info("Upgrading the database. A copy is in %s", backups.keep_copy("upgrade"))
        schema.migrate("default")
