"""The longest save of four annotators while 200 participants press Start in another study.

python -m benchmarks.rush
scripts/with_postgres.sh python -m benchmarks.rush
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measure import header, row
from benchmarks.studies import snippets
from tests.support.installation import Installation, snippet_records
from tests.support.load import rating_load
from tests.support.rater import Rater

PARTICIPANTS = 200


def rush(size: int) -> tuple[str, ...]:
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as site:
        links = site.add_study(snippet_records(2_000), *(f"a{i}=all" for i in range(4)))
        site.add_study(snippets(size), name="crowd")
        link = site.run("recruit", "crowd", "--checks", 6).splitlines()[0]
        site.serve()
        visitors = [Rater(link).request(Rater(link).entrance) for _ in range(PARTICIPANTS)]
        with rating_load(links, pause=0.1) as load, ThreadPoolExecutor(PARTICIPANTS) as pool:
            start = time.perf_counter()
            pages = list(pool.map(lambda v: v.request(v.entrance, v.hidden_fields()), visitors))
            seconds = time.perf_counter() - start
        assert all("Instructions" in page.text for page in pages)
        return f"{max(load.waits):.2f} s", str(sum(load.failures)), f"{seconds:.1f} s"


def main() -> None:
    header("the crowd's snippets", "longest save", "failed saves", "last participant starts")
    for size in (2_000, 20_000):
        row(f"{size:,}", *rush(size))


if __name__ == "__main__":
    main()
