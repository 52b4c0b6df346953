"""The simulated crowd on a large study.

python -m benchmarks.crowd
scripts/with_postgres.sh python -m benchmarks.crowd
"""

import tempfile

from tests.support.crowd import crowd_run
from tests.support.installation import Installation


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as site:
        outcomes, ratings = crowd_run(site, 1_100)
    for (kind, outcome), count in sorted(outcomes.items()):
        print(f"{kind:8} {outcome:12} {count}")
    print("snippets by their number of accepted ratings:", dict(ratings))


if __name__ == "__main__":
    main()
