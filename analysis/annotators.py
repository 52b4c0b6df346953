"""How each annotator rated."""

import itertools
import math

import numpy as np
import pandas as pd

from analysis.intervals import jackknife_interval, with_each_left_out
from analysis.panel import Panel, group_means, ratio
from analysis.results import AnnotatorSummary, Estimate

ENOUGH_RATINGS = 8  # before one answer throughout means anything
ENOUGH_SNIPPETS = 5  # before an annotator's ranking does


def summarise_annotators(panel: Panel) -> tuple[dict[str, AnnotatorSummary], Estimate]:
    """Each annotator's summary, and the effect of screen position over all of them."""
    who, count, rating = panel.annotator, len(panel.annotators), panel.rating
    page, pages = pd.factorize(panel.snippet * count + who)  # one annotator's one snippet
    page_annotator, page_dialog = pages % count, np.zeros(len(pages), int)
    page_dialog[page] = panel.dialog
    ratings, snippets = np.bincount(who), np.bincount(page_annotator)
    means = group_means(who, rating, count)
    is_constant = np.bincount(who, (rating - means[who]) ** 2) == 0
    leniency, agreement = _against_others(panel)
    seconds = pd.Series(group_means(page, panel.seconds, len(pages)))
    median_seconds = seconds.groupby(page_annotator).median().to_numpy()
    products, squares = _position_sums(panel, page)
    slopes = ratio(np.bincount(page_annotator, products), np.bincount(page_annotator, squares))
    summaries = {
        name: AnnotatorSummary(
            ratings=int(ratings[i]),
            snippets=int(snippets[i]),
            mean=float(means[i]),
            leniency=_or_none(leniency[i]),
            agreement=_or_none(agreement[i]),
            median_seconds=_or_none(median_seconds[i]),
            identical_answers=bool(is_constant[i] and ratings[i] >= ENOUGH_RATINGS),
            position_effect=_or_none(slopes[i]),
            system_means=ranking,
        )
        for i, (name, ranking) in enumerate(zip(panel.annotators, _rankings(panel), strict=True))
    }
    products, squares = np.bincount(page_dialog, products), np.bincount(page_dialog, squares)
    if not (known := squares > 0).any():
        return summaries, Estimate(reason="no page has ratings at two recorded screen positions")
    slope = ratio(with_each_left_out(products[known]), with_each_left_out(squares[known]))
    return summaries, jackknife_interval(slope[0], slope[1:], (-math.inf, math.inf))


def ranking_conflict(panel: Panel, summaries: dict[str, AnnotatorSummary]) -> str | None:
    """A sentence on the two systems that annotators order most evenly in opposite ways.

    Only a gap above its standard error counts: any two annotators swap systems that are close.
    """
    ranked = [each for each in summaries.values() if each.snippets >= ENOUGH_SNIPPETS]
    means = pd.DataFrame([each.system_means for each in ranked])
    cell = panel.annotator * len(panel.systems) + panel.system
    spread = (panel.rating - group_means(cell, panel.rating, 0)[cell]).var()
    noise = np.sqrt(2 * round(spread, 9) / np.array([each.snippets for each in ranked])) + 1e-9
    columns = {name: means[name].to_numpy() for name in sorted(means.columns)}
    conflicts = []
    for a, b in itertools.combinations(columns, 2):
        gaps = columns[a] - columns[b]
        above, below = np.sort(gaps[gaps > noise]), np.sort(-gaps[gaps < -noise])
        if len(above) and len(below):
            strength = min(len(above), len(below)), min(above.mean(), below.mean())
            sentence = (
                f"Annotators' rankings conflict: {len(above)} of {len(ranked)} put {a} above {b} "
                f"(by {above.mean():.2f} points), and {len(below)} put it below "
                f"(by {below.mean():.2f})."
            )
            conflicts.append((strength, sentence))
    return max(conflicts)[1] if conflicts else None


def _against_others(panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    others = panel.unit_size[panel.unit] - 1
    same = pd.factorize(panel.unit * len(panel.scale.points) + panel.rating - panel.scale.low)[0]
    above = (panel.rating - panel.unit_mean[panel.unit]) * (others + 1)
    shared, count = others > 0, len(panel.annotators)
    leniency, agreement = (
        group_means(panel.annotator[shared], total[shared] / others[shared], count)
        for total in (above, np.bincount(same)[same] - 1)
    )
    return leniency, agreement


def _position_sums(panel: Panel, page: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By page, the sums for regressing a rating, less its system's mean, on its position."""
    offset = np.nan_to_num(panel.position - group_means(page, panel.position, 0)[page])
    residual = panel.rating - group_means(panel.system, panel.rating, 0)[panel.system]
    return np.bincount(page, offset * residual), np.bincount(page, offset**2)


def _rankings(panel: Panel) -> list[dict[str, float]]:
    shape = len(panel.annotators), len(panel.systems)
    means = group_means(panel.annotator * shape[1] + panel.system, panel.rating, math.prod(shape))
    rankings = []
    for row in means.reshape(shape):
        best_first = np.argsort(-panel.scale.sign * row, kind="stable")[
            : np.isfinite(row).sum()
        ]  # NaN sorts last
        rankings.append({panel.systems[i]: float(row[i]) for i in best_first})
    return rankings


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
