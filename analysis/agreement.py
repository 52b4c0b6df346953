"""Agreement among all annotators.

Each coefficient is written over sums by snippet, so that its value without each snippet, which
the jackknife needs, costs one pass. Entry 0 of every array is the value with all snippets.
"""

from typing import Literal

import krippendorff
import numpy as np
from scipy import sparse
from statsmodels.stats.inter_rater import fleiss_kappa

from analysis.intervals import Bounds, jackknife_interval, with_each_left_out
from analysis.panel import Panel, ratio
from analysis.results import Agreement, Disagreement, Estimate
from analysis.scale import Scale

LARGEST_FOR_KRIPPENDORFF = 2_000_000  # it holds units x points x points numbers at once
DISAGREEMENTS_LISTED = 10
ONE_CATEGORY = "all shared responses got the same rating, so chance agreement is already perfect"
ONE_BUCKET = "all ratings of shared responses fall in one bucket"


def agreement(panel: Panel) -> Agreement:
    shared = panel.unit_size > 1
    if not shared.any():
        return Agreement(0, 0, *[Estimate(reason="no response has two or more ratings")] * 7)
    overlap = Overlap(panel.unit_counts[shared], panel.unit_snippet[shared])
    return Agreement(
        units=int(shared.sum()),
        snippets=overlap.by_snippet.shape[0],
        observed=_estimate(overlap.observed, "", (0, 1)),
        fleiss_kappa=_kappa(overlap, ONE_CATEGORY),
        fleiss_kappa_bucketed=_kappa(overlap.bucketed(panel.scale), ONE_BUCKET),
        gwet_ac1=_beyond_chance(overlap, overlap.ac1(), ONE_CATEGORY),
        alpha_nominal=_alpha(overlap, "nominal"),
        alpha_ordinal=_alpha(overlap, "ordinal"),
        alpha_interval=_alpha(overlap, "interval"),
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


class Overlap:
    """Units with two or more ratings."""

    def __init__(self, counts: sparse.csr_array, snippet: np.ndarray) -> None:
        self.counts = counts  # [units, categories]
        self.snippet = np.unique(snippet, return_inverse=True)[1]
        everyone = np.arange(len(snippet))
        self.by_snippet = sparse.csr_array((np.ones(len(snippet)), (self.snippet, everyone)))
        self.raters = counts.sum(axis=1)
        self.agreeing_pairs = counts.power(2).sum(axis=1) - self.raters
        units = self._sum(np.ones(len(snippet)))
        pairs = self.raters * (self.raters - 1)
        self.observed = ratio(self._sum(self.agreeing_pairs / pairs), units)
        self.shares = ratio(self._sum(counts.multiply(1 / self.raters[:, None])), units[:, None])
        self.totals = self._sum(counts)  # [1 + snippets, categories]

    def bucketed(self, scale: Scale) -> Overlap:
        bucket = np.sign(np.array(scale.points) - scale.midpoint).astype(int) + 1
        return Overlap(self.counts @ sparse.csr_array(np.eye(3)[bucket]), self.snippet)

    def kappa(self) -> np.ndarray:
        chance = (self.shares**2).sum(axis=1)
        return ratio(self.observed - chance, 1 - chance)

    def ac1(self) -> np.ndarray:
        chance = (self.shares * (1 - self.shares)).sum(axis=1) / (self.shares.shape[1] - 1)
        return ratio(self.observed - chance, 1 - chance)

    def alpha(self, level: str) -> np.ndarray:
        total = self.totals.sum(axis=1)
        if level == "nominal":
            observed = total - self._sum(self.agreeing_pairs / (self.raters - 1))
            expected = total**2 - (self.totals**2).sum(axis=1)
        else:
            # Ordinal alpha is interval alpha on mid-ranks, and those move as snippets go.
            ranks = self.totals.cumsum(axis=1) - self.totals / 2
            values = ranks if level == "ordinal" else np.indices(ranks.shape)[1]
            values = values - ratio((values * self.totals).sum(axis=1), total)[:, None]
            observed = self._squared_differences(values)
            expected = total * (self.totals * values**2).sum(axis=1)
        return 1 - (total - 1) * ratio(observed, expected)

    def _squared_differences(self, values: np.ndarray) -> np.ndarray:
        """Half the sum over coincidences, with each row of `values` scoring the categories."""
        weight = 1 / (self.raters - 1)
        coincidences = (self.counts.T @ self.counts.multiply(weight[:, None])).toarray()
        laplacian = np.diag(coincidences.sum(axis=1)) - coincidences
        everything = ((values @ laplacian) * values).sum(axis=1)
        cells = self.counts.tocoo()
        value = values[1 + self.snippet[cells.row], cells.col]
        sums, squares = (np.bincount(cells.row, cells.data * value**n) for n in (1, 2))
        own = self.by_snippet @ (weight * (self.raters * squares - sums**2))
        return everything - np.concatenate([[0], own])

    def _sum(self, by_unit: np.ndarray | sparse.sparray) -> np.ndarray:
        sums = self.by_snippet @ by_unit
        return with_each_left_out(sums.toarray() if sparse.issparse(sums) else sums)


def _kappa(overlap: Overlap, why_not: str) -> Estimate:
    values = overlap.kappa()
    if np.isfinite(values[0]) and np.ptp(overlap.raters) == 0:
        values[0] = fleiss_kappa(overlap.counts.toarray())
    return _beyond_chance(overlap, values, why_not)


def _alpha(overlap: Overlap, level: Literal["nominal", "ordinal", "interval"]) -> Estimate:
    values = overlap.alpha(level)
    units, points = overlap.counts.shape
    if np.isfinite(values[0]) and units * points**2 <= LARGEST_FOR_KRIPPENDORFF:
        counts = overlap.counts.toarray().astype(int)
        values[0] = krippendorff.alpha(value_counts=counts, level_of_measurement=level)
    return _beyond_chance(overlap, values, ONE_CATEGORY)


def _beyond_chance(overlap: Overlap, values: np.ndarray, why_not: str) -> Estimate:
    if len(overlap.raters) < 2:
        return Estimate(reason="only one response has two or more ratings")
    return _estimate(values, why_not, (min(-1, values[0]), 1))


def _estimate(values: np.ndarray, why_not: str, bounds: Bounds) -> Estimate:
    if not np.isfinite(values[0]):
        return Estimate(reason=why_not)
    return jackknife_interval(values[0], values[1:], bounds)
