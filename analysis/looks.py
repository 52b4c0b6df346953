"""What it costs to look at the data again and again, by Pocock's rule of one level for all looks.

A study has at most LOOKS of them, each on GROWTH times the pages of the one before. A statistic
then moves from look to look as a normal walk, whose chance of ever crossing a line is computed.
"""

import functools

import numpy as np
from scipy.special import ndtr

LOOKS = 16
GROWTH = 1.3


def level_for_each(overall: float) -> float:
    """The one-sided level at each look that gives this one over all of them."""
    each, ever = _levels()
    return overall * float(np.interp(np.log(overall), np.log(ever), each / ever))


def level_over_all(nominal: float) -> float:
    """The opposite."""
    each, ever = _levels()
    return nominal * float(np.interp(np.log(max(nominal, 1e-300)), np.log(each), ever / each))


@functools.cache
def _levels() -> tuple[np.ndarray, np.ndarray]:
    lines = np.linspace(8, -1, 46)
    return ndtr(-lines), np.array([_chance_of_crossing(line) for line in lines])


def _chance_of_crossing(line: float) -> float:
    kept, spread = GROWTH**-0.5, (1 - 1 / GROWTH) ** 0.5
    edges = np.linspace(-6, line, 161)
    middles = (edges[1:] + edges[:-1]) / 2
    above = ndtr((kept * middles[:, None] - edges) / spread)  # [now, an edge at the next look]
    mass, crossed = -np.diff(ndtr(-edges)), float(ndtr(-line))
    for _ in range(LOOKS - 1):
        crossed += mass @ above[:, -1]
        mass = mass @ -np.diff(above)
    return crossed
