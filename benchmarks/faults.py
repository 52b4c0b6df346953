"""Kill things while simulated annotators rate, and check every acknowledged rating.

python -m benchmarks.faults
scripts/with_postgres.sh python -m benchmarks.faults
"""

import os
import tempfile

from tests.support.installation import Installation
from tests.support.load import fault_run, kill_and_restart, restart_database


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as site:
        print("50 kills of the server:", fault_run(site, lambda: kill_and_restart(site), 64, 50))
        assert "Traceback" not in site.log.read_text()
    if "TEST_DATABASE_RESTART" in os.environ:
        with tempfile.TemporaryDirectory() as folder, Installation(folder) as site:
            print("5 crashes of PostgreSQL:", fault_run(site, restart_database, 64, 5))


if __name__ == "__main__":
    main()
