"""Scores from pages that each show only some of the systems.

Two systems then share few snippets, but every page compares those that it has. A least-squares
fit with a term for each page joins those comparisons, and cancels snippets' ease and leniency.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from analysis.clusters import Figure
from analysis.panel import Panel, group_means
from analysis.sandwich import Sandwich


class WithinPages:
    def __init__(self, panel: Panel, page: np.ndarray) -> None:
        weight, sizes = (
            1 / panel.unit_size[panel.unit],
            np.bincount(page),
        )  # each snippet counts once
        counts = sparse.csr_array((np.sqrt(weight / sizes[page]), (page, panel.system)))
        information = np.diag(np.bincount(panel.system, weight)) - (counts.T @ counts).toarray()
        inverse = np.linalg.pinv(information, rcond=1e-11, hermitian=True)

        def centred(values: np.ndarray) -> np.ndarray:
            return values - group_means(page, values, 0)[page]

        self.values = inverse @ np.bincount(panel.system, weight * centred(panel.rating))
        pull, sums = weight * centred(panel.rating - self.values[panel.system]), []
        for units in panel.units_by_system.values():
            own = panel.ratings_of(units)
            sums.append(Figure(0, own, weight[own] / len(units), pull[own], len(units)))
        by_unit = np.bincount(panel.unit, pull)
        spare = len(by_unit) - len(panel.snippets) - len(panel.systems) + 1
        self.error = Sandwich(panel, sums, inverse, by_unit @ by_unit / max(spare, 1)).error


def within_pages(panel: Panel) -> WithinPages | None:
    """If each page has all of its snippet's responses, two or more, and they connect all."""
    page = np.unique(panel.snippet * len(panel.annotators) + panel.annotator, return_inverse=True)[
        1
    ]
    responses = np.bincount(panel.unit_snippet)
    if responses.min() < 2 or (np.bincount(page)[page] != responses[panel.snippet]).any():
        return None
    cells = sparse.csr_array(
        (np.ones(len(panel.unit_system)), (panel.unit_snippet, panel.unit_system))
    )
    return WithinPages(panel, page) if connected_components(cells.T @ cells)[0] == 1 else None
