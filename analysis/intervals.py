"""95% intervals and p-values from standard errors."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from analysis.looks import level_for_each, level_over_all
from analysis.results import Estimate

type Bounds = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)
NO_SPREAD = 1e-12


class Error(NamedTuple):
    size: float
    freedom: float
    reason: str = ""  # why there is none
    allows_for_annotators: bool = False
    is_repeated: bool = False  # the study could have stopped at any of its looks


def two_way_error(dialogs: tuple[float, float], people: tuple[float, float], both: float) -> Error:
    """From the variance by each kind of cluster, with its freedom, and the part in `both`."""
    (by_dialog, dialog_freedom), (by_person, person_freedom) = dialogs, people
    variance = max(by_dialog + by_person - both, by_dialog, by_person)
    if variance < NO_SPREAD**2:
        return Error(0, min(dialog_freedom, person_freedom), "", True)
    # Satterthwaite's rule. The shared noise rests on so many cells that it counts as known.
    freedom = variance**2 / (by_dialog**2 / dialog_freedom + by_person**2 / person_freedom)
    return Error(math.sqrt(variance), max(freedom, min(dialog_freedom, person_freedom)), "", True)


def t_interval(value: float, error: Error, bounds: Bounds = UNBOUNDED) -> Estimate:
    value = float(value)
    if error.freedom < 1:
        return Estimate(value, reason=error.reason or "too few snippets for an interval")
    if not math.isfinite(error.size):
        return Estimate(value, reason="no interval, as the figure rests on a single dialog")
    if error.size < NO_SPREAD:
        return Estimate(value, reason="no interval, as the snippets do not vary")
    tail = level_for_each(0.025) if error.is_repeated else 0.025
    margin = float(stdtrit(error.freedom, 1 - tail) * error.size)
    return Estimate(value, max(value - margin, bounds[0]), min(value + margin, bounds[1]))


def p_value(value: float, error: Error) -> float | None:
    if error.freedom < 1:
        return None
    if error.size >= NO_SPREAD:
        tail = float(stdtr(error.freedom, -abs(value) / error.size))
    else:  # the same difference everywhere leaves t undefined: a sign test
        tail = 0.5 ** (error.freedom + 1) if abs(value) > NO_SPREAD else 0.5
    return min(2 * (level_over_all(tail) if error.is_repeated else tail), 1.0)


def jackknife_variance(left_out: np.ndarray) -> float:
    """`left_out` is the figure without each cluster in turn."""
    return (len(left_out) - 1) * left_out.var() if np.isfinite(left_out).all() else math.nan


def jackknife_interval(value: float, left_out: np.ndarray, bounds: Bounds) -> Estimate:
    reason = "too few dialogs for an interval"
    error = Error(math.sqrt(jackknife_variance(left_out)), len(left_out) - 1, reason)
    return t_interval(value, error, bounds)


def with_each_left_out(sums: np.ndarray) -> np.ndarray:
    """From sums by cluster: first their total, then the total without each cluster."""
    total = sums.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - sums])
