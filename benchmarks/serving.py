"""Saving a snippet and getting the next, beside Pearmut."""

import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.measure import header, row, server_peak
from benchmarks.pearmut import PearmutRater, pearmut
from benchmarks.studies import snippets
from tests.support.chromium import chromium
from tests.support.installation import Installation
from tests.support.rater import Rater

ANNOTATORS, SAVES_EACH, DELAY_MS = 16, 120, 100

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


def ours(records: list[dict], shares: list[range], browser: Any) -> tuple[float, ...]:
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as site:
        ranges = (f"a{i}={share[0] + 1}-{share[-1] + 1}" for i, share in enumerate(shares))
        *links, last = site.add_study(records, *ranges).values()
        site.serve()
        figures = load([Rater(link).open() for link in links], site.server.pid)
        page = browser.new_page()
        page.goto(last)
        page.get_by_role("link", name="Start").click()
        return *figures, in_browser(page, lambda: page.keyboard.type("4251"), ".responses")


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
            for name, tool in [("Misheard", ours), ("Pearmut", theirs)]:
                alone, rate, megabytes, shown = tool(records, shares, browser)
                row(
                    f"{size:,}",
                    name,
                    f"{alone:.1f}",
                    f"{rate:.0f}",
                    f"{megabytes:.0f}",
                    f"{shown:.0f}",
                )
