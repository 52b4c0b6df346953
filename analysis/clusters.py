"""Standard errors for figures from ratings that share dialogs and annotators.

Every score and slope is a weighted sum of ratings, so its error is a sum of the ratings' pulls on
it. The pulls of one cluster are added up before they are squared. docs/statistics.md has the
formulas.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from analysis.intervals import Error, two_way_error
from analysis.panel import Panel

# Degrees of freedom need a guess at how much a cluster's members have in common. These are the
# sizes at which that weighs as much as their own noise. With clusters of one size they drop out.
SNIPPETS_LIKE_A_DIALOG = 5
SNIPPETS_LIKE_AN_ANNOTATOR = 15
# Snippets times the squared gap between two systems' shares of each annotator. Above this, usual
# differences in leniency add a quarter to the variance. Dealing responses at random gives about 1.
UNLIKE_ANNOTATORS = 4

ONE_DIALOG = "no interval, as all its snippets come from one dialog"
ONE_ANNOTATOR = "no interval, as it rests on one annotator out of many"
ONE_PERSON_EACH = (
    "not compared, as different people rated the systems and one system had a single annotator, "
    "whose leniency cannot be told from its quality"
)


class Figure(NamedTuple):
    """Arrays have an entry for each rating that the figure rests on."""

    value: float
    ratings: np.ndarray
    share: np.ndarray  # of the figure's weight
    pull: np.ndarray  # the weight times the residual
    snippets: int


def mean_of(panel: Panel, units: np.ndarray, values: np.ndarray | None = None) -> Figure:
    """The mean over `units` of each one's mean rating, or of other `values`, one a rating."""
    ratings, sizes = panel.ratings_of(units), panel.unit_size[units]
    observed = (panel.rating if values is None else values)[ratings]
    share = np.repeat(1 / (sizes * len(units)), sizes)
    value = float((np.add.reduceat(observed, sizes.cumsum() - sizes) / sizes).mean())
    return Figure(value, ratings, share, share * (observed - value), len(units))


def slope_of(panel: Panel, units: np.ndarray, x: np.ndarray) -> Figure:
    """Of the least-squares line through the units' mean ratings."""
    mean = mean_of(panel, units)
    offset = np.repeat(x - x.mean(), panel.unit_size[units])
    spread = mean.share @ offset**2
    value = float(mean.pull @ offset / spread)
    pull = offset * (mean.pull - mean.share * offset * value) / spread
    return Figure(value, mean.ratings, mean.share * offset**2 / spread, pull, len(units))


class Spread:
    """How some figures vary together. It gives the error of any weighted sum of them."""

    def __init__(self, panel: Panel, figures: Sequence[Figure]) -> None:
        self.panel = panel
        self.values = np.array([each.value for each in figures])
        self.snippets = np.array([each.snippets for each in figures])
        self.figure = np.repeat(np.arange(len(figures)), [len(each.ratings) for each in figures])
        self.ratings = np.concatenate([each.ratings for each in figures])
        self.share = np.concatenate([each.share for each in figures])
        self.pull = np.concatenate([each.pull for each in figures])
        self.dialogs = self.clustered(panel.dialog, SNIPPETS_LIKE_A_DIALOG)
        self.annotators = self.clustered(panel.annotator, SNIPPETS_LIKE_AN_ANNOTATOR)

    def error(self, weights: dict[int, float]) -> Error:
        """Of the sum of the figures with these places, each times its weight."""
        return self._error(weights)._replace(is_repeated=self.panel.is_repeated)

    def _error(self, weights: dict[int, float]) -> Error:
        places, signs = np.array(list(weights)), np.array(list(weights.values()))
        if (self.dialogs.count[places] < 2).any():
            is_one_snippet = (self.snippets[places] < 2).any()
            return Error(math.nan, 0, "" if is_one_snippet else ONE_DIALOG)
        by_dialog, freedom = self.dialogs.variance(places, signs)
        has_other_people = self._has_other_people(places, signs)
        if not (has_other_people or self.panel.is_a_sample):
            return Error(math.sqrt(by_dialog), freedom)
        if (self.annotators.count[places] < 2).any():
            return Error(math.nan, 0, ONE_PERSON_EACH if has_other_people else ONE_ANNOTATOR)
        both = _of_sum(self.counted_twice, places, signs)
        return two_way_error((by_dialog, freedom), self.annotators.variance(places, signs), both)

    def clustered(self, cluster: np.ndarray, size_of_effect: int) -> Clusters:
        """`cluster` has a code for each of the panel's ratings."""
        shape = (cluster.max() + 1, len(self.values))
        cell = cluster[self.ratings] * shape[1] + self.figure
        shares, pulls = (
            np.bincount(cell, each, math.prod(shape)).reshape(shape)
            for each in (self.share, self.pull)
        )
        return Clusters(shares, pulls, size_of_effect / self.snippets)

    @cached_property
    def counted_twice(self) -> np.ndarray:
        """The noise that is in the variance by dialog and in that by annotator.

        It is what remains in the table of dialogs by annotators once its rows' and columns' sums
        are taken out. The square is expanded, so that the table's empty cells cost nothing.
        """
        rows, columns = self.dialogs, self.annotators
        cell, row, column = self.panel.dialog_by_annotator
        shape = (len(row), len(self.values))
        cells = sparse.coo_array((self.pull, (cell[self.ratings], self.figure)), shape).tocsr()
        crossed = np.empty((shape[1], shape[1]))
        for i in range(shape[1]):
            fitted = rows.pulls[row, i] * columns.shares[column, i]
            crossed[i] = (fitted + rows.shares[row, i] * columns.pulls[column, i]) @ cells
        mixed = (rows.pulls.T @ rows.shares) * (columns.shares.T @ columns.pulls)
        mixed += mixed.T.copy()
        fits = (rows.pulls.T @ rows.pulls) * columns.overlap + mixed
        fits += (columns.pulls.T @ columns.pulls) * rows.overlap
        scale = rows.inflation * columns.inflation
        return ((cells.T @ cells).toarray() - crossed - crossed.T + fits) * np.outer(scale, scale)

    def _has_other_people(self, places: np.ndarray, signs: np.ndarray) -> bool:
        """Whether annotators' leniency fails to cancel in a difference."""
        if len(places) < 2:
            return False
        overlap = self.annotators.overlap
        gap = _of_sum(overlap, places, signs)
        are_strangers = gap > 0.75 * signs**2 @ overlap[places, places]
        return are_strangers or gap * self.snippets[places].min() > UNLIKE_ANNOTATORS


class Clusters:
    """Figures' sums over one kind of cluster. The arrays given are [clusters, figures]."""

    def __init__(self, shares: np.ndarray, pulls: np.ndarray, noise: np.ndarray) -> None:
        self.shares, self.pulls = shares, pulls
        self.count = (shares > 1e-14).sum(axis=0)
        self.overlap = shares.T @ shares
        # The guessed variance of each cluster's mean, and the part that its residual keeps: a
        # large cluster draws the figure towards itself.
        self.guess = 1 + noise / np.maximum(shares, 1e-14)
        whole = (shares**2 * self.guess).sum(axis=0)
        self.kept = np.maximum(1 - 2 * shares + whole / self.guess, 1e-14)
        self.inflation = 1 / np.sqrt(np.maximum(1 - self.overlap.diagonal(), 1e-14))

    @cached_property
    def covariance(self) -> np.ndarray:
        corrected = self.pulls / np.sqrt(self.kept)
        return corrected.T @ corrected

    @cached_property
    def freedom(self) -> np.ndarray:
        """Bell and McCaffrey's, for each figure: one less than the clusters, if they are equal."""
        h, guess = self.shares, self.guess
        a = h**2 / self.kept
        b = a - a.sum(axis=0) * h / 2
        diagonal = guess * (a - 2 * b * h)
        bb, hh, bh = ((guess * x * y).sum(axis=0) for x, y in ((b, b), (h, h), (b, h)))
        squares = 2 * (bb * hh + bh**2) + (diagonal**2 - (2 * guess * b * h) ** 2).sum(axis=0)
        found = diagonal.sum(axis=0) ** 2 / np.maximum(squares, 1e-300)
        return np.clip(found.round(9), 1, np.maximum(self.count - 1, 1))

    def variance(self, places: np.ndarray, signs: np.ndarray) -> tuple[float, float]:
        """With its degrees of freedom."""
        variance, freedom = _of_sum(self.covariance, places, signs), self.freedom[places]
        own = signs**2 * self.covariance[places, places]
        if variance <= 1e-12 * own.sum():  # all that is left is rounding
            return 0.0, float(freedom.min())
        apart = signs**2 @ self.overlap[places, places]
        if _of_sum(self.overlap, places, signs) < apart / 2:  # mostly the same clusters
            return variance, float(freedom.min())
        return variance, float(own.sum() ** 2 / (own**2 / freedom).sum())  # Welch's


def _of_sum(covariance: np.ndarray, places: np.ndarray, signs: np.ndarray) -> float:
    return float(signs @ covariance[places[:, None], places] @ signs)
