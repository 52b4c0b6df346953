"""Table 7: each system's score, the differences between systems, and scores by WER."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from scipy.special import stdtr
from statsmodels.stats.multitest import multipletests

from analysis.intervals import NO_SPREAD, mean_interval, standard_error, t_interval
from analysis.panel import Panel
from analysis.results import ByWer, Comparison, Estimate, SystemScore, WerBand

WER_BANDS = {"0": 0, "up to 0.15": 0.15, "0.15 to 0.3": 0.3, "above 0.3": math.inf}


def system_scores(panel: Panel) -> dict[str, SystemScore]:
    scale, scores = panel.scale, {}
    is_above = np.array(scale.points) > scale.midpoint
    for name, units in _units_by_system(panel).items():
        counts, sizes = panel.unit_counts[units], panel.unit_size[units]
        scores[name] = SystemScore(
            mean=mean_interval(panel.unit_mean[units], (scale.low, scale.high)),
            snippets=len(units),
            ratings=int(sizes.sum()),
            share_appropriate=mean_interval(counts @ is_above / sizes, (0, 1)),
            counts=counts.sum(axis=0).astype(int).tolist(),
            shares=(counts.T @ (1 / sizes) / len(units)).tolist(),
        )
    return scores


def comparisons(panel: Panel, baseline: str | None = None) -> list[Comparison]:
    """Every pair of systems, or each against the baseline, corrected as one family."""
    made = [
        _compare(a, b, of_a, of_b, differences)
        for a, b, of_a, of_b, differences in paired_scores(panel, baseline)
    ]
    if tested := [comparison for comparison in made if comparison.p is not None]:
        corrected = multipletests([comparison.p for comparison in tested], method="holm")[1]
        for comparison, p_holm in zip(tested, corrected.tolist(), strict=True):
            comparison.p_holm = p_holm
    return made


def paired_scores(
    panel: Panel, baseline: str | None = None
) -> Iterator[tuple[str, str, np.ndarray, np.ndarray, np.ndarray]]:
    """Two systems, their scores by snippet, and their differences on the snippets they share."""
    units = _units_by_system(panel)
    if baseline is None:
        pairs = list(itertools.combinations(units, 2))
    else:
        pairs = [(name, baseline) for name in units if name != baseline and baseline in units]
    for a, group in itertools.groupby(pairs, key=lambda pair: pair[0]):
        of_a = panel.unit_mean[units[a]]
        by_snippet = np.full(len(panel.snippets), np.nan)
        by_snippet[panel.unit_snippet[units[a]]] = of_a
        for _, b in group:
            of_b = panel.unit_mean[units[b]]
            differences = by_snippet[panel.unit_snippet[units[b]]] - of_b
            yield a, b, of_a, of_b, differences[~np.isnan(differences)]


def winner(systems: list[str], made: list[Comparison]) -> str | None:
    """The system that the tests put above every other, if there is one."""
    wins = [comparison.better for comparison in made]
    return next((name for name in systems if 0 < wins.count(name) == len(systems) - 1), None)


def by_wer(panel: Panel, wer_of_snippet: dict[str, float]) -> ByWer | None:
    wer = np.array([wer_of_snippet.get(name, np.nan) for name in panel.snippets])
    if not (wer > 0).any():
        return None
    band = np.searchsorted(list(WER_BANDS.values()), wer)  # NaN falls in none
    unit_band, unit_wer = band[panel.unit_snippet], wer[panel.unit_snippet]
    bounds, units = (panel.scale.low, panel.scale.high), _units_by_system(panel)
    bands = [
        WerBand(
            label,
            int((band == index).sum()),
            {
                name: mean_interval(panel.unit_mean[own[unit_band[own] == index]], bounds)
                for name, own in units.items()
            },
        )
        for index, label in enumerate(WER_BANDS)
        if index in band
    ]
    slopes = {name: _slope(unit_wer[own], panel.unit_mean[own]) for name, own in units.items()}
    return ByWer(bands, slopes)


def _slope(wer: np.ndarray, scores: np.ndarray) -> Estimate:
    known = ~np.isnan(wer)
    tenths = np.minimum(wer[known], 1) * 10  # a one-word turn can reach any rate
    if len(np.unique(tenths)) < 2:
        return Estimate(reason="the snippets do not differ in WER")
    x, y, freedom = tenths - tenths.mean(), scores[known] - scores[known].mean(), len(tenths) - 2
    slope = x @ y / (x @ x)
    error = math.sqrt(((y - slope * x) ** 2).sum() / max(freedom, 1) / (x @ x))
    return t_interval(slope, error, freedom)


def _compare(
    a: str, b: str, of_a: np.ndarray, of_b: np.ndarray, differences: np.ndarray
) -> Comparison:
    shared = len(differences)
    paired = 2 * shared >= min(len(of_a), len(of_b))
    if paired:
        value, error, freedom = differences.mean(), standard_error(differences), shared - 1.0
    else:  # Welch's test
        value = of_a.mean() - of_b.mean()
        variances = np.array([standard_error(of_a), standard_error(of_b)]) ** 2
        error, freedom = math.sqrt(variances.sum()), min(len(of_a), len(of_b)) - 1.0
        if error > NO_SPREAD:
            freedom = error**4 / (variances**2 / [len(of_a) - 1, len(of_b) - 1]).sum()
    p: float | None
    if freedom < 1:
        p = None
    elif error > NO_SPREAD:
        p = float(2 * stdtr(freedom, -abs(value) / error))
    else:  # the same difference everywhere leaves t undefined: a sign test
        p = 0.5**freedom if abs(value) > NO_SPREAD else 1.0
    return Comparison(a, b, t_interval(value, error, freedom), p, paired, shared)


def _units_by_system(panel: Panel) -> dict[str, np.ndarray]:
    return {name: np.flatnonzero(panel.unit_system == i) for i, name in enumerate(panel.systems)}
