"""Saving a snippet and getting the next, beside Pearmut."""

import random
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measure import header, row, server_peak
from benchmarks.pearmut import PearmutRater, pearmut
from benchmarks.studies import snippets
from tests.support.chromium import chromium
from tests.support.installation import Installation, write_lines
from tests.support.rater import Rater

ANNOTATORS, SAVES_EACH, DELAY_MS = 16, 120, 100
STUDY = 'name = "study"\nsnippet_files = ["snippets.jsonl"]\n'
ALL_KINDS = """questions = [
    {text = "How good?"},
    {text = "Which tone?", kind = "choice", labels = ["Warm", "Cold"]},
    {text = "What went wrong?", kind = "tags", labels = ["Off topic", "Misheard"]},
    {text = "Why?", kind = "text"},
    {text = "Which is better?", kind = "preference"},
]"""

# From the Enter key to the first frame in which a response has new text.
STOPWATCH = """selector => {
window.stopwatch = new Promise(done => addEventListener("keydown", event => {
    const before = document.querySelector(selector).textContent;
    const look = () => (document.querySelector(selector)?.textContent ?? before) === before
        ? requestAnimationFrame(look) : done(performance.now() - event.timeStamp);
    look();
}, {once: true, capture: true})) }"""


def saves(rater: Any) -> list[float]:
    times = []
    for _ in range(SAVES_EACH):
        start = time.perf_counter()
        rater.save([4, 2, 5, 1])
        times.append(time.perf_counter() - start)
    return times


def load(raters: list[Any], pid: int) -> tuple[float, float, float]:
    """Median milliseconds for one annotator, snippets a second for the rest, and megabytes."""
    alone, start = statistics.median(saves(raters[0])) * 1000, time.perf_counter()
    with ThreadPoolExecutor(ANNOTATORS) as pool:
        list(pool.map(saves, raters[1:]))
    rate = ANNOTATORS * SAVES_EACH / (time.perf_counter() - start)
    return alone, rate, server_peak(pid)


def in_browser(page: Any, rate: Callable[[], object], selector: str) -> float:
    network = {
        "offline": False,
        "latency": DELAY_MS,
        "downloadThroughput": -1,
        "uploadThroughput": -1,
    }
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", network)
    times = []
    for _ in range(11):
        page.wait_for_timeout(400)
        rate()
        page.evaluate(STOPWATCH, selector)
        page.keyboard.press("Enter")
        times.append(page.evaluate("window.stopwatch"))
    return statistics.median(times)


class RaterOfAllKinds(Rater):
    def save(self, ratings: list[int]) -> Rater:
        fields = {"p1q5": random.choice([1, 2, 3])}
        for place in range(1, len(ratings) + 1):
            fields |= {f"r{place}q2": 1, f"r{place}q3t2": 2, f"r{place}q4": "A short remark"}
        return super().save(random.sample(ratings, len(ratings)), **fields)


def ours(
    records: list[dict], shares: list[range], browser: Any, asks_all: bool = False
) -> tuple[float, ...]:
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as site:
        ranges = (f"a{i}={share[0] + 1}-{share[-1] + 1}" for i, share in enumerate(shares))
        write_lines(site.folder / "snippets.jsonl", records)
        (site.folder / "study.toml").write_text(STUDY + ALL_KINDS * asks_all)
        site.run("run", "study.toml")
        rule = ["--until", "ranking", "--difference", 0.05] * asks_all  # too fine to be reached
        *links, last = site.assign("study", *ranges, *rule).values()
        site.serve()
        raters = [(RaterOfAllKinds if asks_all else Rater)(link).open() for link in links]
        figures = load(raters, site.server.pid)
        page = browser.new_page()
        page.goto(last)
        page.get_by_role("link", name="Start").click()

        def rate() -> None:
            if not asks_all:
                return page.keyboard.type("4251")
            for scale in page.locator(".scale").all():
                scale.locator("input").first.focus()
                page.keyboard.type("1")

        return *figures, in_browser(page, rate, ".responses")


def theirs(records: list[dict], shares: list[range], browser: Any) -> tuple[float, ...]:
    tasks = [[records[index] for index in share] for share in shares]
    with tempfile.TemporaryDirectory() as folder, pearmut(Path(folder), tasks) as (port, pid):
        figures = load([PearmutRater(port, number) for number in range(len(shares) - 1)], pid)
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}/annotate?campaign_id=study&user_id=a{len(shares) - 1}")

        def rate() -> None:
            for slider in page.locator("#output_div input[type=range]").all():
                slider.click()
            page.locator("#button_next").focus()

        return *figures, in_browser(page, rate, "#output_div .output_tgt")


TOOLS = {
    "Misheard": ours,
    "Misheard, five kinds and `--until`": partial(ours, asks_all=True),
    "Pearmut": theirs,
}


def main() -> None:
    header(
        "snippets",
        "tool",
        "one annotator, ms",
        "16 annotators, a second",
        "MB",
        "Enter to next, ms",
    )
    with chromium() as browser:
        for size in (200, 10_000):
            records, each = list(snippets(size)), max(size // ANNOTATORS, 200)
            starts = (number * each % size for number in range(ANNOTATORS + 2))
            shares = [range(start, start + each) for start in starts]
            for name, tool in TOOLS.items():
                alone, rate, megabytes, shown = tool(records, shares, browser)
                row(
                    f"{size:,}",
                    name,
                    f"{alone:.1f}",
                    f"{rate:.0f}",
                    f"{megabytes:.0f}",
                    f"{shown:.0f}",
                )
