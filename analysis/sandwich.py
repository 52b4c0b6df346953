"""Errors for the parameters of a fit, from the spread of the sums that the fit sets to zero."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from analysis.clusters import ONE_ANNOTATOR, ONE_DIALOG, Figure, Spread
from analysis.intervals import Error, two_way_error
from analysis.panel import Panel


class Sandwich:
    def __init__(
        self, panel: Panel, sums: Sequence[Figure], inverse: np.ndarray, dispersion: float
    ) -> None:
        """There is one of `sums` for each parameter, and `inverse` is that of the information.

        No variance is taken to be less than the fit's own, `dispersion` times `inverse`: where
        a few observations alone join two groups of systems, the fit leaves them no residual.
        """
        self.least = (dispersion * inverse).tolist()
        self.panel, self.spread = panel, Spread(panel, sums)
        parts = [self.spread.dialogs.covariance]
        if panel.is_a_sample:
            parts += [self.spread.annotators.covariance, self.spread.counted_twice]
        self.covariances = [(inverse @ each @ inverse).tolist() for each in parts]

    def error(self, weights: Mapping[int, float]) -> Error:
        """Of the sum of the parameters with these places, each times its weight."""
        return self._error(weights)._replace(is_repeated=self.panel.is_repeated)

    def _error(self, weights: Mapping[int, float]) -> Error:
        dialogs, people = self.spread.dialogs, self.spread.annotators
        if min(dialogs.count[place] for place in weights) < 2:
            return Error(math.nan, 0, ONE_DIALOG)
        least, by_dialog, *rest = (
            max(sum(a * b * each[i][j] for i, a in weights.items() for j, b in weights.items()), 0)
            for each in [self.least, *self.covariances]
        )
        freedom = min(dialogs.freedom[place] for place in weights)
        if not rest:
            return Error(math.sqrt(max(by_dialog, least)), freedom)
        if min(people.count[place] for place in weights) < 2:
            return Error(math.nan, 0, ONE_ANNOTATOR)
        by_person = rest[0], min(people.freedom[place] for place in weights)
        error = two_way_error((by_dialog, freedom), by_person, rest[1])
        return error._replace(size=max(error.size, math.sqrt(least)))
