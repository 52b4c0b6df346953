"""Bradley-Terry strengths, with errors that allow for shared dialogs and annotators."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from analysis.clusters import Figure
from analysis.panel import Panel
from analysis.sandwich import Sandwich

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
        spare = (chance * (1 - chance)).sum() * max(1 - self.rank / len(votes), 1e-9)
        self.error = Sandwich(panel, sums, inverse, residual @ residual / max(spare, 1e-300)).error
