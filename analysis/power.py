"""How many snippets, dialogs and annotators a study needs, and how much overlap."""

import bisect
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from statsmodels.stats.power import ttest_power

from analysis.clusters import Clusters
from analysis.comparisons import Contrasts
from analysis.intervals import NO_SPREAD, Error, jackknife_variance, two_way_error
from analysis.overlap import overlaps
from analysis.panel import FEWEST_IN_A_SAMPLE, Panel, group_means
from analysis.reading.layout import Layout
from analysis.reading.ratings import Scales
from analysis.scale import Scale
from analysis.tables import load, panels, without_excluded
from userfiles import InputError
from userfiles.source import File

MAX_SNIPPETS = 10_000_000


@dataclass(frozen=True)
class Variation:
    """Standard deviations. The defaults suit a five-point scale and a bucketed kappa near 0.45."""

    response: float = 0.72  # between responses, beyond what the system and the snippet explain
    rater: float = 0.70  # between ratings of one response, beyond the annotator's leniency
    kappa: float = 0.77  # of bucketed kappa, for one shared response
    taste: float = 0.2  # the part of `rater` that is an annotator's liking for a system
    dialog: float = 0.25  # the part of `response` that a system's responses in a dialog share


@dataclass(frozen=True)
class Goal:
    difference: float = 0.3
    kappa_width: float = 0.3  # from the interval's low end to its high end
    power: float = 0.8
    systems: int = 4
    ratings_per_snippet: int = 1  # with 1, only the overlap is rated twice
    baseline: bool = False
    snippets_per_dialog: int = 1
    annotators: int | None = None  # None: as few as can do it or, in a crowd, as many as it takes
    crowd: bool = False
    batch: int = 20  # snippets for each member of a crowd

    def __post_init__(self) -> None:
        if not (self.difference > 0 and self.kappa_width > 0 and 0 < self.power < 1):
            raise InputError("the difference and width must be above 0, and the power below 1")
        if self.systems < 2 or self.ratings_per_snippet < 1:
            raise InputError("a study needs two systems and one rating a snippet, or more")
        if min(self.snippets_per_dialog, self.batch) < 1:
            raise InputError("a dialog and a batch each need one snippet or more")
        if self.annotators is not None and self.annotators < max(self.ratings_per_snippet, 2):
            raise InputError("a study needs two annotators, and one for each rating of a snippet")

    @property
    def comparisons(self) -> int:
        return self.systems - 1 if self.baseline else math.comb(self.systems, 2)

    def pages(self, snippets: int, overlap: int) -> int:
        raters = self.ratings_per_snippet
        return snippets * raters if raters > 1 else snippets + overlap

    def dialogs(self, snippets: int) -> int:
        return math.ceil(snippets / self.snippets_per_dialog)

    def people(self, pages: int) -> int:
        needed = math.ceil(pages / self.batch) if self.crowd else 0
        return self.annotators or max(needed, self.ratings_per_snippet, 2)

    def is_a_sample(self, people: int) -> bool:
        return self.crowd or people >= FEWEST_IN_A_SAMPLE


@dataclass(frozen=True)
class Plan:
    snippets: int
    overlap: int
    ratings: int
    power: float
    goal: Goal
    variation: Variation
    dialogs: int
    annotators: int

    def __str__(self) -> str:
        goal, variation = self.goal, self.variation
        whom = (
            "for annotators in general"
            if goal.is_a_sample(self.annotators)
            else "for these annotators; to plan for annotators in general, add --crowd"
        )
        return (
            f"{self.snippets} snippets a set, {self.overlap} of them rated by "
            f"{max(goal.ratings_per_snippet, 2)} annotators: {self.ratings} ratings of "
            f"{goal.systems} systems.\n"
            f"That takes {self.dialogs} dialogs and {self.annotators} annotators, and the result "
            f"speaks {whom}.\n"
            f"A difference of {goal.difference} points is then found {self.power:.0%} of the time "
            f"(5% level, corrected for {goal.comparisons} comparisons), and bucketed kappa's 95% "
            f"interval is at most about {goal.kappa_width} wide.\n"
            f"Standard deviations used: {variation.response:.2f} between responses "
            f"({variation.dialog:.2f} of it by dialog), {variation.rater:.2f} between raters "
            f"({variation.taste:.2f} of it taste for systems), "
            f"{variation.kappa:.2f} for kappa on one response."
        )


def plan_study(goal: Goal = Goal(), variation: Variation = Variation()) -> Plan:
    def is_narrow(overlap: int) -> bool:
        error = variation.kappa / math.sqrt(overlap * goal.systems)
        return 2 * stdtrit(goal.dialogs(overlap) - 1, 0.975) * error <= goal.kappa_width

    def is_enough(snippets: int, plan: Goal = goal) -> bool:
        return power_of(snippets, overlap, plan, variation) >= goal.power

    overlap = _smallest(goal.snippets_per_dialog + 1, is_narrow)
    if goal.annotators and not is_enough(MAX_SNIPPETS):
        start = max(goal.annotators, FEWEST_IN_A_SAMPLE)
        least = _smallest(start, lambda n: is_enough(MAX_SNIPPETS, replace(goal, annotators=n)))
        raise InputError(
            f"annotators differ in taste, so no number of snippets is enough with "
            f"{goal.annotators} of them; that takes {least} or more"
        )
    snippets = _smallest(overlap, is_enough)
    power, pages = power_of(snippets, overlap, goal, variation), goal.pages(snippets, overlap)
    overlap = snippets if goal.ratings_per_snippet > 1 else overlap
    sizes = goal.dialogs(snippets), goal.people(pages)
    return Plan(snippets, overlap, pages * goal.systems, power, goal, variation, *sizes)


def power_of(snippets: int, overlap: int, goal: Goal, variation: Variation) -> float:
    """Holm's first step is Bonferroni's, so this errs a little on the safe side."""
    raters, pages = goal.ratings_per_snippet, goal.pages(snippets, overlap)
    dialogs, people = goal.dialogs(snippets), goal.people(pages)
    noise_share = 1 / raters if raters > 1 else 1 - overlap / snippets / 2
    shared = min(variation.dialog, variation.response) ** 2
    response = (variation.response**2 - shared) / snippets + shared / dialogs
    taste = min(variation.taste, variation.rater) ** 2 * goal.is_a_sample(people)
    noise = (variation.rater**2 - taste) * noise_share / snippets
    # What the report would find by dialog, by annotator, and in both.
    unseen = max(
        1 - pages / snippets / people, 0
    )  # the share of the snippets that one person lacks
    both = noise + (response * noise_share + taste * noise_share / snippets) * unseen
    by_dialog = 2 * (response + noise + taste * noise_share / snippets * unseen), dialogs - 1
    error = Error(math.sqrt(by_dialog[0]), dialogs - 1)
    if goal.is_a_sample(people):
        error = two_way_error(by_dialog, (2 * (both + taste / people), people - 1), 2 * both)
    # The far tail of the two-sided test is negligible, and the t distribution fails out there.
    alpha, size = 0.05 / goal.comparisons / 2, error.freedom + 1
    effect = goal.difference / max(error.size, NO_SPREAD) / math.sqrt(size)
    return float(np.nan_to_num(ttest_power(effect, size, alpha, alternative="larger"), nan=1))


def variation_of_pilot(
    ratings: pd.DataFrame | File, scales: Scales = Scale(), layout: Layout = Layout()
) -> Variation:
    """The largest of each deviation over the pilot's sets and questions."""
    tables, _ = without_excluded(load(ratings, scales, layout), {})
    found = filter(None, map(_variation, panels(tables.ratings, scales)))
    if not (usable := [each for each in found if np.isfinite(each).all() and each[2] > 0]):
        raise InputError(
            "a pilot needs two systems on the same snippets, and varied ratings by two annotators "
            "on at least five of them"
        )
    return Variation(*np.max(usable, axis=0).tolist())


def _variation(panel: Panel) -> tuple[float, ...] | None:
    """Taste and the dialog's part keep their defaults, unless the pilot can show them."""
    panel = panel.as_given
    shared = panel.unit_size > 1
    means = pd.Series(panel.unit_mean, [panel.unit_snippet, panel.unit_system]).unstack()
    pairs = list(itertools.combinations(means, 2))
    variances = pd.Series([(means[a] - means[b]).var() for a, b in pairs], dtype=float)
    if not variances.count() or len(np.unique(panel.unit_snippet[shared])) < 5:
        return None
    deviations = panel.rating - panel.unit_mean[panel.unit]
    # Leniency cancels in a difference, and what is left of it here is each annotator's mean.
    lenience = group_means(panel.annotator, deviations, 0)[panel.annotator]
    freedom = max((panel.unit_size - 1).sum() - len(panel.annotators) + 1, 1)
    rater = ((deviations - lenience)[shared[panel.unit]] ** 2).sum() / freedom
    response = variances.mean() / 2 - rater * (1 / panel.unit_size).mean()
    left_out = next(overlaps(panel)).bucketed(panel.scale).kappa()[1:]
    # Scaled to one response and two raters, counting each further rater as one more response.
    by_two = jackknife_variance(left_out) * (panel.unit_size - 1).sum()
    spread = Contrasts(panel).of_whole_systems

    def in_common(clusters: Clusters, without: np.ndarray, within: float = 0) -> float:
        """The variance of a cluster's effect on one system, averaged over pairs of systems."""
        extra = clusters.covariance - without
        gap = extra.trace() * len(extra) - extra.sum()
        return gap / (len(extra) - 1) / (clusters.overlap.trace() - within)

    taste, dialog = Variation.taste**2, Variation.dialog**2
    if panel.is_a_sample:
        taste = in_common(spread.annotators, spread.counted_twice)
    if 5 <= panel.dialog.max() + 1 <= len(panel.snippets) / 2:
        by_snippet = spread.clustered(panel.snippet, 1)
        dialog = in_common(spread.dialogs, by_snippet.covariance, by_snippet.overlap.trace())
    return tuple(math.sqrt(max(each, 0)) for each in (response, rater, by_two, taste, dialog))


def _smallest(start: int, is_enough: Callable[[int], bool]) -> int:
    found = bisect.bisect_left(range(MAX_SNIPPETS), True, start, key=is_enough)
    if found >= MAX_SNIPPETS:
        raise InputError(f"that goal needs more than {MAX_SNIPPETS:,} snippets")
    return found
