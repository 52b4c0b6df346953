"""Simulated annotators who go on rating while things fail."""

import os
import random
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.support.installation import SYSTEMS, Installation, snippet_records
from tests.support.rater import Rater, by_text


@dataclass
class Load:
    acknowledged: list[tuple[str, str, str, str]] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)
    failures: list[int] = field(default_factory=list)

    def wait_for_saves(self, count: int) -> None:
        target, deadline = len(self.waits) + count, time.monotonic() + 30
        while len(self.waits) < target:
            assert time.monotonic() < deadline, "rating has stopped"
            time.sleep(0.005)

    def compare(self, site: Installation) -> dict[str, int]:
        rows = site.ratings()
        stored = Counter((r["annotator"], r["snippet"], r["system"], r["rating"]) for r in rows)
        acknowledged = Counter(self.acknowledged)
        return {
            "lost": (acknowledged - stored).total(),
            "doubled or wrong": (stored - acknowledged).total(),
        }


@contextmanager
def rating_load(links: dict[str, str], pause: float) -> Iterator[Load]:
    """Everyone rates until the block ends, retrying as the page does."""
    load, stop = Load(), threading.Event()

    def work(name: str, rater: Rater) -> None:
        while rater.responses and not stop.wait(random.uniform(0, 2 * pause)):
            shown, start = rater.responses, time.perf_counter()
            load.failures.append(rater.save_persistently([by_text(text) for text in shown]))
            load.waits.append(time.perf_counter() - start)
            for text in shown:
                _, number, _, kind = text.split()
                load.acknowledged.append((name, number, SYSTEMS[int(kind)], str(by_text(text))))

    raters = {name: Rater(link).open() for name, link in links.items()}
    with ThreadPoolExecutor(len(raters)) as pool:
        jobs = [pool.submit(work, *each) for each in raters.items()]
        try:
            yield load
        finally:
            stop.set()
    for job in jobs:
        job.result()


def fault_run(
    site: Installation, fault: Callable[[], object], annotators: int, faults: int
) -> dict[str, int]:
    size = 200 + 4 * faults
    links = site.add_study(snippet_records(size), *(f"a{i}=all" for i in range(annotators)))
    site.serve()
    generator = random.Random(0)
    with rating_load(links, pause=0.05) as load:
        for _ in range(faults):
            load.wait_for_saves(generator.randint(10, 80))
            fault()
        load.wait_for_saves(annotators)
    counts = {"acknowledged": len(load.acknowledged), "retries": sum(load.failures)}
    return counts | load.compare(site)


def kill_and_restart(site: Installation) -> None:
    site.kill()
    site.serve()


def restart_database() -> None:
    subprocess.run(os.environ["TEST_DATABASE_RESTART"], shell=True, check=True)
