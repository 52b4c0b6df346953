"""Agreement among all annotators."""

import itertools
import math
from typing import Literal

import krippendorff
import numpy as np
from statsmodels.stats.inter_rater import fleiss_kappa

from analysis.clusters import SNIPPETS_LIKE_AN_ANNOTATOR, Clusters
from analysis.intervals import (
    Bounds,
    jackknife_interval,
    jackknife_variance,
    t_interval,
    two_way_error,
)
from analysis.overlap import Overlap, overlaps
from analysis.panel import Panel
from analysis.results import Agreement, Disagreement, Estimate

LARGEST_FOR_KRIPPENDORFF = 2_000_000  # it holds units x points x points numbers at once
DISAGREEMENTS_LISTED = 10
ONE_CATEGORY = "all shared responses got the same rating, so chance agreement is already perfect"
ONE_BUCKET = "all ratings of shared responses fall in one bucket"


def agreement(panel: Panel) -> Agreement:
    shared = panel.unit_size > 1
    if not shared.any():
        return Agreement(0, 0, *[Estimate(reason="no response has two or more ratings")] * 7)
    measures = _Measures(panel)
    return Agreement(
        units=measures.units,
        snippets=len(np.unique(panel.unit_snippet[shared])),
        observed=measures.estimate([each.observed for each in measures.overlaps], "", (0, 1)),
        fleiss_kappa=measures.kappa(measures.overlaps, ONE_CATEGORY),
        fleiss_kappa_bucketed=measures.kappa(
            [each.bucketed(panel.scale) for each in measures.overlaps], ONE_BUCKET
        ),
        gwet_ac1=measures.beyond_chance([each.ac1() for each in measures.overlaps], ONE_CATEGORY),
        alpha_nominal=measures.alpha("nominal"),
        alpha_ordinal=measures.alpha("ordinal"),
        alpha_interval=measures.alpha("interval"),
    )


def disagreements(panel: Panel) -> list[Disagreement]:
    """The responses whose ratings vary most."""
    sizes = panel.unit_size
    squares, sums = np.bincount(panel.unit, panel.rating**2), np.bincount(panel.unit, panel.rating)
    variance = (sizes * squares - sums**2) / np.maximum(sizes * (sizes - 1), 1)
    return [
        Disagreement(
            panel.snippets[panel.unit_snippet[unit]],
            panel.systems[panel.unit_system[unit]],
            sorted(panel.rating[panel.unit == unit].tolist()),
        )
        for unit in np.argsort(-variance, kind="stable")[:DISAGREEMENTS_LISTED]
        if variance[unit] > 0
    ]


class _Measures:
    """Each list of values has an array for each of `overlaps`."""

    def __init__(self, panel: Panel) -> None:
        self.overlaps = list(itertools.islice(overlaps(panel), 3 if panel.is_a_sample else 1))
        self.units = int(self.overlaps[0].units.sum())
        if panel.is_a_sample:
            is_shared = panel.unit_size[panel.unit] > 1
            self.cells = np.count_nonzero(np.bincount(panel.dialog_by_annotator[0][is_shared]))
            shares = np.bincount(panel.annotator[is_shared])[:, None] / is_shared.sum()
            noise = np.array([SNIPPETS_LIKE_AN_ANNOTATOR / self.cells])
            self.annotator_freedom = float(Clusters(shares, shares, noise).freedom[0])

    def kappa(self, each_way: list[Overlap], why_not: str) -> Estimate:
        values = [each.kappa() for each in each_way]
        if np.isfinite(values[0][0]) and np.ptp(each_way[0].raters) == 0:
            values[0][0] = fleiss_kappa(each_way[0].unit_counts())
        return self.beyond_chance(values, why_not)

    def alpha(self, level: Literal["nominal", "ordinal", "interval"]) -> Estimate:
        values, whole = [each.alpha(level) for each in self.overlaps], self.overlaps[0]
        size = self.units * whole.counts.shape[1] ** 2
        if np.isfinite(values[0][0]) and size <= LARGEST_FOR_KRIPPENDORFF:
            counts = whole.unit_counts()
            values[0][0] = krippendorff.alpha(value_counts=counts, level_of_measurement=level)
        return self.beyond_chance(values, ONE_CATEGORY)

    def beyond_chance(self, values: list[np.ndarray], why_not: str) -> Estimate:
        if self.units < 2:
            return Estimate(reason="only one response has two or more ratings")
        return self.estimate(values, why_not, (min(-1, values[0][0]), 1))

    def estimate(self, values: list[np.ndarray], why_not: str, bounds: Bounds) -> Estimate:
        value, (by_dialog, *by_people) = values[0][0], (each[1:] for each in values)
        if not np.isfinite(value):
            return Estimate(reason=why_not)
        alone = jackknife_interval(value, by_dialog, bounds)
        if not by_people or alone.low is None:
            return alone
        by_annotator, by_cell = by_people
        people, both = jackknife_variance(by_annotator), (self.cells - 1) * by_cell.var()
        if not math.isfinite(people + both):
            return Estimate(alone.value, reason="no interval, as it rests on too few annotators")
        # A pair's noise goes with each of its two annotators, so `people` is no lower bound here.
        dialogs = jackknife_variance(by_dialog), len(by_dialog) - 1
        own = max(people - both, 0)
        error = two_way_error(dialogs, (own, self.annotator_freedom), 0)
        return t_interval(value, error, bounds)
