"""Preferences: do intervals cover on simulated votes, and is the report faster than evalica?"""

import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np

from analysis.kinds.preferences import preferences
from benchmarks.intervals import SEED, STUDIES, covers
from benchmarks.measure import DATA, header, peer_environment, row, timed
from tests.support.installation import ROOT
from tests.support.simulation import World, crowd, simulate_votes

STRENGTHS = [0.6, 0, 0.3, 0]
TASTES = World(taste=0.4)
DESIGNS = {
    "two annotators, 240 snippets": (lambda _: [range(1, 145), range(97, 241)], World()),
    "a crowd of 15 with tastes, three votes a snippet": (lambda g: crowd(g, [1] * 15, 150), TASTES),
    "a crowd of 30 in which a few do most": (
        lambda g: crowd(g, 1 / np.arange(1, 31) ** 1.5, 150),
        TASTES,
    ),
    "a crowd of 15 with tastes, and 12 dialogs": (
        lambda g: crowd(g, [1] * 15, 150),
        replace(TASTES, dialog=0.4, dialogs=12),
    ),
}
BOOTSTRAP = """
import sys, evalica, pandas as pd
votes = pd.read_csv(sys.argv[1])
sides = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
evalica.bootstrap(
    evalica.bradley_terry, votes["left"], votes["right"], votes["winner"].map(sides),
    n_resamples=1000, bootstrap_method="percentile", random_state=0,
)
"""


def analysed(table):
    """Without the reader's checks, which would take most of the time."""
    systems = table["left"].astype("category")
    table = table.assign(
        system=systems,
        right=table["right"].astype(systems.dtype),
        rating=table["winner"].map({"left": 1, "tie": 2, "right": 3}),
        **dict.fromkeys(["set", "question", "same_as"], ""),
        **dict.fromkeys(["position", "seconds"], np.nan),
    ).astype(dict.fromkeys(["snippet", "annotator", "dialog"], "category"))
    return preferences(table, False, {}, None, False)


def figures(result):
    own = result.systems["system-0"]
    return [own.strength, own.win_rate, result.pairs[0].difference]


def check(name: str, studies: int) -> list[str]:
    (design, world), generator = DESIGNS[name], np.random.default_rng(SEED)
    everyone = [*np.arange(1, 240_001).reshape(-1, 12)] * 2
    population = simulate_votes(generator, everyone, STRENGTHS, replace(world, dialogs=None))
    truths, found = [each.value for each in figures(analysed(population))], []
    for _ in range(studies):
        unequal, equal = (
            analysed(simulate_votes(generator, design(generator), strengths, world))
            for strengths in (STRENGTHS, [0] * 4)
        )
        covered = map(covers, figures(unequal), truths, strict=True)
        found.append([*covered, any(each.better for each in equal.pairs)])
    return [name, *(f"{share:.1%}" for share in np.mean(found, axis=0))]


def race() -> None:
    file = DATA / "preferences" / "crowd-comparisons.csv"
    if not file.exists():
        return print(f"\nThe timing needs LLMFAO's {file.name} in {file.parent}.")
    peer = peer_environment("evalica", "evalica")
    columns = ("--column", "snippet=prompt", "--column", "annotator=worker")
    header("8,931 votes on 59 systems", "median of 3")
    for name, command in {
        "`report --ratings`": [
            sys.executable,
            ROOT / "manage.py",
            "report",
            "--ratings",
            file,
            *columns,
        ],
        "evalica's 1,000-draw bootstrap": [f"{peer}/python", "-c", BOOTSTRAP, file],
    }.items():
        row(name, statistics.median_low(timed(command) for _ in range(3)))


def main(studies: int = STUDIES) -> None:
    header("design", "strength", "win rate", "difference", "false, any pair")
    with ProcessPoolExecutor(2) as pool:
        for cells in pool.map(check, DESIGNS, [studies] * len(DESIGNS)):
            row(*cells)
    race()
