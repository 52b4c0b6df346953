"""95% intervals with the snippet as the sampling unit."""

import math

import numpy as np
from scipy.special import stdtrit

from analysis.results import Estimate

type Bounds = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)
NO_SPREAD = 1e-12


def t_interval(value: float, error: float, freedom: float, bounds: Bounds = UNBOUNDED) -> Estimate:
    value = float(value)
    if freedom < 1:
        return Estimate(value, reason="too few snippets for an interval")
    if not math.isfinite(error):
        return Estimate(value, reason="no interval, as the figure rests on a single snippet")
    if error < NO_SPREAD:
        return Estimate(value, reason="no interval, as the snippets do not vary")
    margin = float(stdtrit(freedom, 0.975) * error)
    return Estimate(value, max(value - margin, bounds[0]), min(value + margin, bounds[1]))


def standard_error(values: np.ndarray) -> float:
    return values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan


def mean_interval(values: np.ndarray, bounds: Bounds = UNBOUNDED) -> Estimate:
    """`values` has one entry a snippet."""
    if not len(values):
        return Estimate(reason="no ratings")
    return t_interval(values.mean(), standard_error(values), len(values) - 1, bounds)


def jackknife_interval(value: float, left_out: np.ndarray, bounds: Bounds) -> Estimate:
    """`left_out` is the figure without each snippet in turn."""
    freedom = len(left_out) - 1
    error = math.sqrt(freedom * left_out.var()) if np.isfinite(left_out).all() else math.nan
    return t_interval(value, error, freedom, bounds)


def with_each_left_out(sums: np.ndarray) -> np.ndarray:
    """From sums by snippet: first their total, then the total without each snippet."""
    total = sums.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - sums])
