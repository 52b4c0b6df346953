"""Timing a process, and printing rows of a Markdown table."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from modelrunner.dialogs.reading import SAMPLE
from tests.support.installation import ROOT

DATA = ROOT.parent / "shared" / "data"
PEERS = ROOT / "benchmarks" / ".peers"


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def timed(command: Sequence[object], **options: Any) -> Run:
    # Through GNU time: a child of this process would inherit its peak memory.
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        arguments = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)]
        done = subprocess.run(arguments, capture_output=True, text=True, **options)
        seconds = time.perf_counter() - start
        assert done.returncode == 0, done.stderr
        return Run(seconds, int(peak.read()) / 1024, done.stdout)


def server_peak(pid: int) -> float:
    """Megabytes: the peaks of a running process and its workers, added up."""
    pids = [pid, *(child.pid for child in psutil.Process(pid).children())]
    statuses = "".join(Path(f"/proc/{each}/status").read_text() for each in pids)
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def dialogs(name: str) -> str:
    """A Topical-Chat file if fetch_data or ../shared has it, and otherwise the sample."""
    home = os.path.expanduser(os.environ.get("MISHEARD_HOME", "~/.misheard"))
    found = (f"{folder}/topical-chat/{name}.json" for folder in (DATA, home))
    return next(filter(os.path.exists, found), str(SAMPLE))


def peer_environment(name: str, requirement: str) -> str:
    """The bin folder of an environment that holds one peer."""
    folder = PEERS / name
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "-q", requirement], check=True)
        (folder / "installed").touch()
    return str(folder / "bin")
