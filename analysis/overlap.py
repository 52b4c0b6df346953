"""Agreement coefficients, with every cluster of ratings left out in turn.

Each coefficient is written over sums, so that all of those values cost one pass. Entry 0 of every
array is the value with nothing left out.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from analysis.panel import Panel, ratio
from analysis.scale import Scale

CELLS_TRIED = 5_000  # they give the noise, and so many of them give it well enough


class Overlap:
    """Units with two or more ratings. Those whose ratings are alike share a row of `counts`."""

    def __init__(self, counts: sparse.csr_array, units: np.ndarray, lost: sparse.csr_array) -> None:
        self.counts = counts  # [rows, categories]
        self.units = units  # how many have each row
        self.lost = lost  # [clusters, rows]: how many fewer do without that cluster
        self.raters = counts.sum(axis=1)
        self.agreeing_pairs = counts.power(2).sum(axis=1) - self.raters
        left = self._sum(np.ones(len(units)))
        pairs = self.raters * (self.raters - 1)
        self.observed = ratio(self._sum(self.agreeing_pairs / pairs), left)
        self.shares = ratio(self._sum(counts.multiply(1 / self.raters[:, None])), left[:, None])
        self.totals = self._sum(counts)  # [1 + clusters, categories]

    def bucketed(self, scale: Scale) -> Overlap:
        bucket = np.sign(np.array(scale.points) - scale.midpoint).astype(int) + 1
        return Overlap(self.counts @ sparse.csr_array(np.eye(3)[bucket]), self.units, self.lost)

    def unit_counts(self) -> np.ndarray:
        """A row for each unit, as other libraries take them."""
        return self.counts[np.repeat(np.arange(len(self.units)), self.units)].toarray().astype(int)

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
            # Ordinal alpha is interval alpha on mid-ranks, and those move as clusters go.
            ranks = self.totals.cumsum(axis=1) - self.totals / 2
            values = ranks if level == "ordinal" else np.indices(ranks.shape)[1]
            values = values - ratio((values * self.totals).sum(axis=1), total)[:, None]
            observed = self._squared_differences(values)
            expected = total * (self.totals * values**2).sum(axis=1)
        return 1 - (total - 1) * ratio(observed, expected)

    def _squared_differences(self, values: np.ndarray) -> np.ndarray:
        """Half the sum over coincidences, with each row of `values` scoring the categories."""
        weight = 1 / (self.raters - 1)
        weighted = self.counts.multiply((self.units * weight)[:, None])
        coincidences = (self.counts.T @ weighted).toarray()
        laplacian = np.diag(coincidences.sum(axis=1)) - coincidences
        everything = ((values @ laplacian) * values).sum(axis=1)
        lost = self.lost.tocoo()
        cells = self.counts[lost.col].tocoo()
        value = values[1 + lost.row[cells.row], cells.col]
        sums, squares = (np.bincount(cells.row, cells.data * value**n, lost.nnz) for n in (1, 2))
        each = lost.data * weight[lost.col] * (self.raters[lost.col] * squares - sums**2)
        return everything - np.bincount(1 + lost.row, each, len(values))

    def _sum(self, by_row: np.ndarray | sparse.sparray) -> np.ndarray:
        total, lost = self.units @ by_row, self.lost @ by_row
        return np.concatenate(
            [[total], total - (lost.toarray() if sparse.issparse(lost) else lost)]
        )


def overlaps(panel: Panel) -> Iterator[Overlap]:
    """Leaving out each dialog; then each annotator; then one annotator's part of one dialog."""
    units = np.flatnonzero(panel.unit_size > 1)
    point = panel.rating - panel.scale.low
    # A sum of random keys names the ratings of a unit, whatever their order.
    keys = np.random.default_rng(0).integers(2**63, size=len(panel.scale.points), dtype=np.uint64)
    unit_key = np.add.reduceat(keys[point], panel.unit_start)
    row, example = _distinct(unit_key[units])
    counts, have = panel.unit_counts[units[example]], np.bincount(row)
    dialog = pd.factorize(panel.dialog[panel.unit_start[units]])[0]
    yield Overlap(counts, have, sparse.csr_array((np.ones(len(row)), (dialog, row))))

    ratings = panel.ratings_of(units)
    before = np.repeat(row, panel.unit_size[units])
    stays = panel.unit_size[panel.unit[ratings]] > 2  # the unit, without this rating
    after, example = _distinct(unit_key[panel.unit[ratings[stays]]] - keys[point[ratings[stays]]])
    gone = ratings[stays][example]
    one_each = sparse.csr_array(sparse.eye_array(len(keys)))[point[gone]]
    counts = sparse.vstack([counts, panel.unit_counts[panel.unit[gone]] - one_each], format="csr")
    rows = np.concatenate([before, len(have) + after])
    signs = np.concatenate([np.ones(len(before)), -np.ones(len(after))])
    have = np.concatenate([have, np.zeros(len(gone), int)])
    for cluster in (panel.annotator, panel.dialog_by_annotator[0]):
        codes, distinct = pd.factorize(cluster[ratings])
        places = (np.concatenate([codes, codes[stays]]), rows)
        lost = sparse.csr_array((signs, places), shape=(len(distinct), len(have)))
        if cluster is not panel.annotator and len(distinct) > CELLS_TRIED:
            lost = lost[np.random.default_rng(0).permutation(len(distinct))[:CELLS_TRIED]]
        yield Overlap(counts, have, lost)


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A code for each key, and a place where each code occurs."""
    codes, distinct = pd.factorize(keys)
    example = np.zeros(len(distinct), int)
    example[codes] = np.arange(len(codes))
    return codes, example
