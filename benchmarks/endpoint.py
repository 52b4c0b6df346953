"""`generate` through a local endpoint that takes a second for each request."""

import tempfile
import time

from benchmarks.measure import dialogs, header, row
from tests.support.endpoint import echo, endpoint
from tests.support.installation import Installation


def main() -> None:
    header("requests", "concurrency", "least possible", "first request to last answer", "command")
    arrivals: list[float] = []

    def slowly(body: dict) -> tuple[int, dict]:
        arrivals.append(time.perf_counter())
        time.sleep(1)
        return echo(body)

    with (
        tempfile.TemporaryDirectory() as folder,
        Installation(folder) as site,
        endpoint(slowly) as server,
    ):
        for snippets, concurrency in [(100, 4), (800, 32)]:
            arrivals.clear()
            start = time.perf_counter()
            site.run(
                *("generate", dialogs("test_freq_audio"), "--model", f"a=openai:m@{server.url}"),
                *(
                    "--snippets",
                    snippets,
                    "--concurrency",
                    concurrency,
                    "--out",
                    f"{snippets}.jsonl",
                ),
            )
            whole = time.perf_counter() - start
            times = len(arrivals) / concurrency, arrivals[-1] + 1 - arrivals[0], whole
            row(len(arrivals), concurrency, *(f"{each:.1f} s" for each in times))
