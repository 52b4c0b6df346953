"""How many snippets, and how much overlap, a study needs."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from statsmodels.stats.power import ttest_power

from analysis.agreement import Overlap
from analysis.panel import Panel
from analysis.reading.layout import Layout
from analysis.reading.ratings import Scales
from analysis.report import load, panels, without_excluded
from analysis.scale import Scale
from analysis.scores import paired_scores
from userfiles import InputError
from userfiles.source import File

MAX_SNIPPETS = 10_000_000


@dataclass(frozen=True)
class Variation:
    """Standard deviations. The defaults suit a five-point scale and a bucketed kappa near 0.45."""

    response: float = 0.72  # between responses, beyond what the system and the snippet explain
    rater: float = 0.70  # between ratings of one response
    kappa: float = 0.77  # of bucketed kappa, for one shared response


@dataclass(frozen=True)
class Goal:
    difference: float = 0.3
    kappa_width: float = 0.3  # from the interval's low end to its high end
    power: float = 0.8
    systems: int = 4
    ratings_per_snippet: int = 1  # with 1, only the overlap is rated twice
    baseline: bool = False

    def __post_init__(self) -> None:
        if not (self.difference > 0 and self.kappa_width > 0 and 0 < self.power < 1):
            raise InputError("the difference and width must be above 0, and the power below 1")
        if self.systems < 2 or self.ratings_per_snippet < 1:
            raise InputError("a study needs two systems and one rating a snippet, or more")

    @property
    def comparisons(self) -> int:
        return self.systems - 1 if self.baseline else math.comb(self.systems, 2)


@dataclass(frozen=True)
class Plan:
    snippets: int
    overlap: int
    ratings: int
    power: float
    goal: Goal
    variation: Variation

    def __str__(self) -> str:
        goal, variation = self.goal, self.variation
        return (
            f"{self.snippets} snippets a set, {self.overlap} of them rated by "
            f"{max(goal.ratings_per_snippet, 2)} annotators: {self.ratings} ratings of "
            f"{goal.systems} systems.\n"
            f"A difference of {goal.difference} points is then found {self.power:.0%} of the time "
            f"(5% level, corrected for {goal.comparisons} comparisons), and bucketed kappa's 95% "
            f"interval is at most about {goal.kappa_width} wide.\n"
            f"Standard deviations used: {variation.response:.2f} between responses, "
            f"{variation.rater:.2f} between raters, "
            f"{variation.kappa:.2f} for kappa on one response."
        )


def plan_study(goal: Goal = Goal(), variation: Variation = Variation()) -> Plan:
    def is_narrow(overlap: int) -> bool:
        error = variation.kappa / math.sqrt(overlap * goal.systems)
        return 2 * stdtrit(overlap - 1, 0.975) * error <= goal.kappa_width

    overlap = _smallest(2, is_narrow)
    snippets = _smallest(overlap, lambda n: power_of(n, overlap, goal, variation) >= goal.power)
    if goal.ratings_per_snippet > 1:
        overlap, pages = snippets, snippets * goal.ratings_per_snippet
    else:
        pages = snippets + overlap
    power = power_of(snippets, overlap, goal, variation)
    return Plan(snippets, overlap, pages * goal.systems, power, goal, variation)


def power_of(snippets: int, overlap: int, goal: Goal, variation: Variation) -> float:
    """Holm's first step is Bonferroni's, so this errs a little on the safe side."""
    raters = goal.ratings_per_snippet
    noise_share = 1 / raters if raters > 1 else 1 - overlap / snippets / 2
    spread = math.sqrt(2 * (variation.response**2 + variation.rater**2 * noise_share))
    effect = goal.difference / spread
    # The far tail of the two-sided test is negligible, and the t distribution fails out there.
    alpha = 0.05 / goal.comparisons / 2
    return float(np.nan_to_num(ttest_power(effect, snippets, alpha, alternative="larger"), nan=1))


def variation_of_pilot(
    ratings: pd.DataFrame | File, scales: Scales = Scale(), layout: Layout = Layout()
) -> Variation:
    """The largest of each deviation over the pilot's sets and questions."""
    table, _ = without_excluded(load(ratings, scales, layout), {})
    found = [_variation(panel) for panel in panels(table, scales).values()]
    if not (usable := [each for each in found if np.isfinite(each).all() and each[2] > 0]):
        raise InputError(
            "a pilot needs two systems on the same snippets, and varied ratings by two annotators "
            "on at least five of them"
        )
    return Variation(*np.max(usable, axis=0).tolist())


def _variation(panel: Panel) -> tuple[float, float, float]:
    shared = panel.unit_size > 1
    differences = [pair[-1].var(ddof=1) for pair in paired_scores(panel) if len(pair[-1]) > 1]
    if not differences or len(np.unique(panel.unit_snippet[shared])) < 5:
        return math.nan, math.nan, math.nan
    deviations = panel.rating - panel.unit_mean[panel.unit]
    rater = (deviations**2).sum() / (panel.unit_size - 1).sum()
    response = np.mean(differences) / 2 - rater * (1 / panel.unit_size).mean()
    overlap = Overlap(panel.unit_counts[shared], panel.unit_snippet[shared])
    left_out = overlap.bucketed(panel.scale).kappa()[1:]
    # Scaled to one response and two raters, counting each further rater as one more response.
    by_two = (len(left_out) - 1) * left_out.var() * (panel.unit_size - 1).sum()
    return math.sqrt(max(response, 0)), math.sqrt(rater), math.sqrt(by_two)


def _smallest(start: int, is_enough: Callable[[int], bool]) -> int:
    found = bisect.bisect_left(range(MAX_SNIPPETS), True, start, key=is_enough)
    if found >= MAX_SNIPPETS:
        raise InputError(f"that goal needs more than {MAX_SNIPPETS:,} snippets")
    return found
