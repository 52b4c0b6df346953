"""The ratings of one set and question, as arrays of codes."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from analysis.scale import Scale

FEWEST_IN_A_SAMPLE = 6  # annotators. Fewer are the instrument, and intervals speak for them


class Panel:
    """A unit is one response: (snippet, system). Arrays have one entry a rating, unless `unit_`."""

    def __init__(
        self, table: pd.DataFrame, scale: Scale, is_crowd: bool = False, is_repeated: bool = False
    ) -> None:
        """`table` comes from `tidy_ratings`, so a unit's ratings are next to each other."""
        self.scale, self.table = scale, table
        self.is_repeated = is_repeated  # see looks.py
        self.snippet, self.snippets = _codes(table["snippet"])
        self.system, self.systems = _codes(table["system"])
        self.annotator, self.annotators = _codes(table["annotator"])
        self.is_a_sample = is_crowd or len(self.annotators) >= FEWEST_IN_A_SAMPLE
        self.dialog = _dialogs(table["dialog"], self.snippet)
        self.rating = table["rating"].to_numpy()
        self.position = table["position"].to_numpy()
        self.seconds = table["seconds"].to_numpy()
        is_first = np.diff(self.snippet * len(self.systems) + self.system, prepend=-1) != 0
        self.unit = is_first.cumsum() - 1
        self.unit_snippet, self.unit_system = self.snippet[is_first], self.system[is_first]
        self.unit_start = np.flatnonzero(is_first)
        self.unit_size = np.bincount(self.unit)
        self.unit_mean = np.bincount(self.unit, self.rating) / self.unit_size

    @cached_property
    def as_given(self) -> Panel:
        """Without the copies of ratings that count for a second condition."""
        is_own = (self.table["same_as"] == "").to_numpy()
        if is_own.all() or not is_own.any():
            return self
        return Panel(self.table[is_own], self.scale, self.is_a_sample)

    @cached_property
    def cells(self) -> dict[str, tuple[str, str]]:
        """The model and condition of each system that has a condition."""
        first = [self.unit_start[units[0]] for units in self.units_by_system.values()]
        models, conditions = (self.table[each].iloc[first] for each in ("model", "condition"))
        found = zip(self.systems, models, conditions, strict=True)
        return {system: (model, condition) for system, model, condition in found if condition}

    def findings(self, set_name: str, question: str) -> dict[str, Any]:
        """The fields of `results.Findings`."""
        return {
            "set": set_name,
            "question": question,
            "snippets": len(self.snippets),
            "dialogs": int(self.dialog.max()) + 1,
            "ratings": len(self.as_given.rating),
            "allows_for_annotators": self.is_a_sample,
        }

    def ratings_of(self, units: np.ndarray) -> np.ndarray:
        sizes = self.unit_size[units]
        starts = self.unit_start[units] - (sizes.cumsum() - sizes)
        return np.repeat(starts, sizes) + np.arange(sizes.sum())

    @cached_property
    def units_by_system(self) -> dict[str, np.ndarray]:
        order = np.argsort(self.unit_system, kind="stable")
        ends = np.bincount(self.unit_system).cumsum()[:-1]
        return dict(zip(self.systems, np.split(order, ends), strict=True))

    @cached_property
    def dialog_by_annotator(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each rating's cell in that table, and each cell's dialog and annotator."""
        cell, cells = pd.factorize(self.dialog * len(self.annotators) + self.annotator)
        return cell, *np.divmod(cells, len(self.annotators))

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


def _dialogs(column: pd.Series, snippet: np.ndarray) -> np.ndarray:
    """A snippet with no known dialog is one of its own."""
    codes = column.cat.codes.to_numpy().astype(int)
    return pd.factorize(np.where(column == "", -1 - snippet, codes))[0]


def _codes(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, used = pd.factorize(column.cat.codes.to_numpy(), sort=True)
    return codes, column.cat.categories[used].tolist()
