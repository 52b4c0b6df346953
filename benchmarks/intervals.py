"""Do intervals cover, do tests hold their level, and is `power` right? On simulated ratings."""

import gc
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from analysis import scores
from analysis.agreement import agreement
from analysis.panel import Panel
from analysis.power import Goal, plan_study, variation_of_pilot
from analysis.reading.ratings import tidy_ratings
from analysis.results import Estimate
from analysis.scale import Scale
from benchmarks.measure import header, row
from tests.support.simulation import PAPER, THREE_RATERS, Design, simulate

STUDIES = 1_000
EFFECTS = [0.4, 0, 0, 0]


def panels(design: Design, effects: list[float], count: int, seed: int) -> Iterator[Panel]:
    """Many studies are drawn as one long one, and checked by the reader in one go."""
    size = max(map(max, design))
    laps = [
        np.concatenate([np.array(numbers) + lap * size for lap in range(count)])
        for numbers in design
    ]
    table = tidy_ratings(simulate(np.random.default_rng(seed), laps, effects)).table
    for rows in np.array_split(np.arange(len(table)), count):
        yield Panel(table.iloc[rows], Scale())


def covers(estimate: Estimate, truth: float) -> bool:
    return estimate.low is not None and estimate.low <= truth <= estimate.high


def figures(panel: Panel) -> list[Estimate]:
    mean = scores.system_scores(panel)["system-0"].mean
    difference = scores.comparisons(panel, "system-1")[0].difference
    return [mean, difference, agreement(panel).fleiss_kappa_bucketed]


def check(design: Design, ratings_per_snippet: int) -> list[str]:
    gc.freeze()  # statsmodels collects garbage on every correction, which would take minutes
    [population] = panels([range(1, 200_001)] * 2, EFFECTS, 1, seed=0)
    truths = [estimate.value for estimate in figures(population)]
    covered = [
        list(map(covers, figures(p), truths, strict=True))
        for p in panels(design, EFFECTS, STUDIES, 1)
    ]
    false_alarms = [
        any(c.better for c in scores.comparisons(p)) for p in panels(design, [0] * 4, STUDIES, 2)
    ]
    pilot = simulate(np.random.default_rng(3), [range(1, 3_001)] * 2, EFFECTS)
    goal = Goal(truths[1], kappa_width=0.36, ratings_per_snippet=ratings_per_snippet)
    plan = plan_study(goal, variation_of_pilot(pilot))
    half = (plan.snippets + plan.overlap) // 2
    planned = [range(1, half + 1), range(half - plan.overlap + 1, plan.snippets + 1)]
    if ratings_per_snippet > 1:
        planned = [range(1, plan.snippets + 1)] * ratings_per_snippet
    found = [
        scores.comparisons(p)[0].better is not None for p in panels(planned, EFFECTS, STUDIES, 4)
    ]
    shares = [*np.mean(covered, axis=0), np.mean(false_alarms), plan.power, np.mean(found)]
    return [f"{share:.1%}" for share in shares]


def main() -> None:
    header(
        "design",
        "mean",
        "difference",
        "bucketed kappa",
        "false positives",
        "power, planned",
        "power, simulated",
    )
    with ProcessPoolExecutor(2) as pool:
        results = pool.map(check, [PAPER, THREE_RATERS], [1, 3])
    for name, result in zip(["the paper's", "three raters on everything"], results, strict=True):
        row(name, *result)
