"""Kill every long command at random moments.

python -m benchmarks.kills [KILLS]
scripts/with_postgres.sh python -m benchmarks.kills [KILLS]
"""

import random
import sys
import tempfile

from benchmarks.measure import header, row
from tests.support.installation import Installation
from tests.support.kills import COMMANDS, KillRun

SNIPPETS = 4_000
STATES = ("before", "after", "between")


def main(kills: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as site:
        run, generator = KillRun(site, SNIPPETS), random.Random(0)
        header("killed", *STATES)
        for job in COMMANDS:
            counts = run.outcomes(job, kills, generator)
            row(job, *(counts[state] for state in STATES))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
