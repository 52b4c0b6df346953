"""Bradley-Terry strengths, with errors that allow for shared dialogs and annotators."""

import math

import numpy as np
from scipy import sparse
from scipy.special import expit

from analysis.clusters import ONE_ANNOTATOR, ONE_DIALOG, Figure, Spread
from analysis.intervals import Error, two_way_error
from analysis.panel import Panel

_STEPS = 100
_ENDLESS = 25  # in logs: a fit that gets this far has no finite end


class Fit:
    """A logistic regression of each vote's outcome, with a tie as a half.

    `terms` is [votes, parameters], with 1 for the first system and -1 for the second.
    """

    def __init__(
        self, panel: Panel, votes: np.ndarray, terms: sparse.csr_array, outcome: np.ndarray
    ) -> None:
        self.panel, self.values = panel, np.zeros(terms.shape[1])
        self.is_finite = False
        for _ in range(_STEPS):  # Newton's. The pseudo-inverse keeps strengths centred on 0
            chance = expit(terms @ self.values)
            information = (terms.T @ terms.multiply((chance * (1 - chance))[:, None])).toarray()
            inverse = np.linalg.pinv(information, rcond=1e-11, hermitian=True)
            step = inverse @ (terms.T @ (outcome - chance))
            self.values += step / max(np.abs(step).max(), 1)
            if np.abs(step).max() < 1e-10 or np.abs(self.values).max() > _ENDLESS:
                self.is_finite = bool(np.abs(self.values).max() < _ENDLESS / 2)
                break
        self.rank = np.linalg.matrix_rank(information, hermitian=True)
        # Each parameter's equation is a sum over its votes, whose spread by cluster is known.
        columns, residual, sums = terms.tocsc(), outcome - chance, []
        for start, end in zip(columns.indptr, columns.indptr[1:], strict=False):
            own, signs = columns.indices[start:end], columns.data[start:end]
            share, snippets = np.full(len(own), 1 / len(own)), panel.snippet[votes[own]]
            sums.append(
                Figure(0, votes[own], share, signs * residual[own], len(np.unique(snippets)))
            )
        self.spread = spread = Spread(panel, sums)
        parts = [spread.dialogs.covariance]
        if panel.is_a_sample:
            parts += [spread.annotators.covariance, spread.counted_twice]
        self.covariances = [inverse @ each @ inverse for each in parts]

    def error(self, first: int, second: int | None = None) -> Error:
        """Of one parameter, or of its difference from another."""
        places = [first] if second is None else [first, second]
        dialogs, people = self.spread.dialogs, self.spread.annotators
        if min(dialogs.count[each] for each in places) < 2:
            return Error(math.nan, 0, ONE_DIALOG)
        by_dialog, *rest = (
            max(
                each[first, first]
                + (0 if second is None else each[second, second] - 2 * each[first, second]),
                0,
            )
            for each in self.covariances
        )
        freedom = min(dialogs.freedom[each] for each in places)
        if not rest:
            return Error(math.sqrt(by_dialog), freedom)
        if min(people.count[each] for each in places) < 2:
            return Error(math.nan, 0, ONE_ANNOTATOR)
        by_person = rest[0], min(people.freedom[each] for each in places)
        return two_way_error((by_dialog, freedom), by_person, rest[1])
