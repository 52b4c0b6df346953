"""Whole commands on small and large inputs, with annotators rating beside the large ones."""

import re
import statistics
import tempfile
import time
from collections.abc import Iterator

from benchmarks.measure import Run, dialogs, header, peer_environment, row, server_peak, timed
from benchmarks.studies import snippets, write_ratings
from modelrunner.dialogs.reading import read_dialogs
from tests.support.installation import Installation, snippet_records, write_lines
from tests.support.load import rating_load
from tests.support.rater import signed_in

BOOTSTRAP = """
import sys, time, numpy as np, pandas as pd
from statsmodels.stats.inter_rater import fleiss_kappa
counts = pd.read_csv(sys.argv[1]).groupby(["snippet", "system", "rating"]).size()
counts = counts.unstack(fill_value=0).to_numpy().reshape(-1, 4, 5)
generator, start = np.random.default_rng(0), time.perf_counter()
for _ in range(1000):
    fleiss_kappa(counts[generator.integers(len(counts), size=len(counts))].reshape(-1, 5))
print(time.perf_counter() - start)
"""


def run(site: Installation, *arguments: object) -> Run:
    return timed([*site.program, *arguments], env=site.environment, cwd=site.folder)


def at_size(site: Installation, size: int) -> Iterator[tuple[str, object]]:
    """`size` snippets, ten times as many ratings, and twice as many turns."""
    name = f"study-{size}"
    pairs = write_ratings(site.folder / "pairs.csv", size * 5 // 4, size // 100, 250)
    peer = peer_environment("statsmodels", "statsmodels==0.15.*")
    ours = run(site, "report", "--ratings", pairs)
    theirs = timed([f"{peer}/python", "-c", BOOTSTRAP, pairs])
    theirs = theirs._replace(seconds=float(theirs.output))
    yield "`report --ratings`", ours
    yield "statsmodels' bootstrap loop", f"{theirs}: {theirs.seconds / ours.seconds:.1f}× ours"
    file = write_lines(site.folder / "large.jsonl", snippets(size))
    ratings = write_ratings(site.folder / "ratings.csv", size, size // 100, 250)
    links = site.add_study(
        snippet_records(3_000), *(f"a{i}=all" for i in range(4)), name=f"beside-{size}"
    )
    password = site.admin_password()
    site.serve()
    with rating_load(links, pause=0.25) as load:
        yield "`import_snippets`", run(site, "import_snippets", name, file)
        yield "`import_ratings`", run(site, "import_ratings", name, ratings)
        yield "`export_results`", run(site, "export_results", name, "--out", name)
        yield "`backup` of all that", run(site, "backup", f"backup-{size}")
        admin, start = signed_in(site, password), time.perf_counter()
        admin.request(re.search(r"/admin/\d+/", admin.text)[0] + "report/")  # the newest study
        yield "the admin's report page", f"{time.perf_counter() - start:.2f} s"
    site.kill()
    yield (
        "longest save of 4 annotators beside those five",
        (f"{max(load.waits):.2f} s, {sum(load.failures)} errors"),
    )
    turns = [
        m.text for part in ("freq", "rare") for m in read_dialogs(dialogs(f"valid_{part}")).messages
    ]
    messages = [{"role": str(i % 2), "content": turns[i % len(turns)]} for i in range(2 * size)]
    file = write_lines(
        site.folder / "d.jsonl",
        ({"messages": messages[i : i + 20]} for i in range(0, 2 * size, 20)),
    )
    yield "`distort --wer 0.3`", run(site, "distort", file, "--wer", 0.3, "--out", "d")


def start_up(site: Installation) -> None:
    site.add_study(snippet_records(100))
    site.admin_password()
    paper = write_ratings(site.folder / "paper.csv", 100, 2, 60)

    def serve() -> Run:
        start = time.perf_counter()
        site.serve()
        started = Run(time.perf_counter() - start, server_peak(site.server.pid), "")
        site.kill()
        return started

    header("command", "median of 5")
    for name, job in {
        "`--help`": lambda: run(site, "--help"),
        "`assign`": lambda: run(site, "assign", "study", "ana=1-60", "ben=41-100"),
        "`serve`, until it answers": serve,
        "`report`, the paper's size": lambda: run(site, "report", "--ratings", paper),
    }.items():
        row(name, statistics.median_low(job() for _ in range(5)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as site:
        start_up(site)
        for size in (10_000, 100_000):
            header(f"{size:,} snippets, {size * 10:,} ratings, {size * 2:,} turns", "measured")
            for cells in at_size(site, size):
                row(*cells)
