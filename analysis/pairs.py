"""Cohen's kappa for each two annotators who share responses."""

import numpy as np
from scipy import sparse
from statsmodels.stats.inter_rater import cohens_kappa

from analysis.intervals import jackknife_interval, with_each_left_out
from analysis.panel import Panel, ratio
from analysis.results import AnnotatorPair, Estimate

MAX_PAIRS = 200


def annotator_pairs(panel: Panel) -> list[AnnotatorPair] | None:
    most = int(panel.unit_size.max())
    if most * (most - 1) // 2 > MAX_PAIRS:
        return None
    # [annotators, units], with points counted from 1 so that none is a zero.
    cells = (panel.annotator, panel.unit)
    points = sparse.csr_array((panel.rating - panel.scale.low + 1, cells))
    sharing = sparse.triu(points @ points.T, k=1)
    if sharing.nnz > MAX_PAIRS:
        return None
    pairs = []
    for a, b in sorted(zip(sharing.row.tolist(), sharing.col.tolist(), strict=True)):
        of_a, of_b = points[[a]].toarray()[0], points[[b]].toarray()[0]
        both = (of_a > 0) & (of_b > 0)
        confusion, kappa = _cohen(
            of_a[both] - 1,
            of_b[both] - 1,
            panel.dialog[panel.unit_start[both]],
            len(panel.scale.points),
        )
        names = panel.annotators[a], panel.annotators[b]
        pairs.append(AnnotatorPair(*names, int(both.sum()), kappa, confusion.tolist()))
    return pairs


def _cohen(
    a: np.ndarray, b: np.ndarray, dialog: np.ndarray, points: int
) -> tuple[np.ndarray, Estimate]:
    confusion = _cross_count(a, b, points, points)
    if np.ptp(a) == 0 or np.ptp(b) == 0:
        return confusion, Estimate(reason="one of the two gave all shared responses one rating")
    used, dialog = np.unique(dialog, return_inverse=True)
    of_a, of_b = (with_each_left_out(_cross_count(dialog, x, len(used), points)) for x in (a, b))
    units = of_a.sum(axis=1)
    observed = ratio(with_each_left_out(np.bincount(dialog, a == b)), units)
    chance = ratio((of_a * of_b).sum(axis=1), units**2)
    with np.errstate(all="ignore"):  # of its standard errors, which we do not use
        value = cohens_kappa(confusion, return_results=False)
    return confusion, jackknife_interval(value, ratio(observed - chance, 1 - chance)[1:], (-1, 1))


def _cross_count(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)
