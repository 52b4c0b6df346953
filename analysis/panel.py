"""The ratings of one set and question, as arrays of codes."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from analysis.scale import Scale


class Panel:
    """A unit is one response: (snippet, system). Arrays have one entry a rating, unless `unit_`."""

    def __init__(self, table: pd.DataFrame, scale: Scale) -> None:
        """`table` comes from `tidy_ratings`, so a unit's ratings are next to each other."""
        self.scale = scale
        self.snippet, self.snippets = _codes(table["snippet"])
        self.system, self.systems = _codes(table["system"])
        self.annotator, self.annotators = _codes(table["annotator"])
        self.rating = table["rating"].to_numpy()
        self.position = table["position"].to_numpy()
        self.seconds = table["seconds"].to_numpy()
        is_first = np.diff(self.snippet * len(self.systems) + self.system, prepend=-1) != 0
        self.unit = is_first.cumsum() - 1
        self.unit_snippet, self.unit_system = self.snippet[is_first], self.system[is_first]
        self.unit_size = np.bincount(self.unit)
        self.unit_mean = np.bincount(self.unit, self.rating) / self.unit_size

    @cached_property
    def unit_counts(self) -> sparse.csr_array:
        """[units, points]: how many gave each point. Sparse, as a scale may have 101."""
        cells = (self.unit, self.rating - self.scale.low)
        shape = (len(self.unit_size), len(self.scale.points))
        return sparse.csr_array((np.ones(len(self.unit)), cells), shape=shape)


def group_means(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """NaN for a group with no values."""
    return ratio(np.bincount(groups, values, count), np.bincount(groups, minlength=count))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where `bottom` is zero, give or take rounding."""
    return top / np.where(np.abs(bottom) < 1e-12, np.nan, bottom)


def _codes(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, used = pd.factorize(column.cat.codes.to_numpy(), sort=True)
    return codes, column.cat.categories[used].tolist()
