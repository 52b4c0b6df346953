"""llama.cpp as a peer, through its own batched benchmark, which is spared sampling."""

import json
import os
import shutil
import statistics
import sys
from pathlib import Path

from benchmarks.measure import PEERS, Run, peer_environment, timed
from benchmarks.model_jobs import NEW_TOKENS

BATCHES = (32, 64)  # rows at once; the faster counts


def program() -> str | None:
    """From the PATH, or else from conda-forge."""
    name, folder = "llama-batched-bench", PEERS / "llama.cpp"
    if not shutil.which(name) and not folder.exists() and shutil.which("micromamba"):
        timed(["micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", "llama.cpp=*=cpu*"])
    return shutil.which(name) or shutil.which(name, path=folder / "bin")


def convert(source: str, file: Path) -> None:
    python = f"{peer_environment('gguf', 'gguf==0.19.*')}/python"
    script = Path(__file__).with_name("gguf_job.py")
    timed([python, script, source, file, *sys.path])


def rates(file: Path, lengths: dict[int, float]) -> tuple[list[float], float]:
    """Responses a second for each size, given its mean prompt length, and the peak megabytes."""
    found = [
        max(_rate(file, rows, round(length)) for rows in {min(size, n) for n in BATCHES})
        for size, length in lengths.items()
    ]
    return [rate for rate, _ in found], max(run.megabytes for _, run in found)


def _rate(file: Path, rows: int, length: int) -> tuple[float, Run]:
    # The first new token comes with the prompt.
    sizes = ["-npp", length, "-ntg", NEW_TOKENS - 1, "-npl", f"{rows},{rows},{rows}"]
    options = ["-c", rows * 256, "-t", os.cpu_count(), "-ctk", "f32", "-ctv", "f32"]
    run = timed([program(), "-m", file, *sizes, *options, "--output-format", "jsonl"])
    times = [json.loads(line)["t"] for line in run.output.splitlines() if line.startswith("{")]
    return rows / statistics.median(times), run
