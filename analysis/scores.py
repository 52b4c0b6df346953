"""Table 7: each system's score, and scores by WER."""

import math

import numpy as np

from analysis.clusters import Figure, Spread, mean_of, slope_of
from analysis.intervals import UNBOUNDED, Bounds, t_interval
from analysis.panel import Panel
from analysis.results import ByWer, Estimate, SystemScore, WerBand

WER_BANDS = {"0": 0, "up to 0.15": 0.15, "0.15 to 0.3": 0.3, "above 0.3": math.inf}


def system_scores(panel: Panel) -> dict[str, SystemScore]:
    scale, units = panel.scale, panel.units_by_system
    is_above = (panel.rating > scale.midpoint).astype(float)
    means = _means(panel, units)
    above = _estimates(
        panel, {s: mean_of(panel, own, is_above) for s, own in units.items()}, (0, 1)
    )
    scores = {}
    for name, own in units.items():
        counts, sizes = panel.unit_counts[own], panel.unit_size[own]
        scores[name] = SystemScore(
            mean=means[name],
            snippets=len(own),
            ratings=int(sizes.sum()),
            share_appropriate=above[name],
            counts=counts.sum(axis=0).astype(int).tolist(),
            shares=(counts.T @ (1 / sizes) / len(own)).tolist(),
        )
        scores[name].model, scores[name].condition = panel.cells.get(name, (None, None))
    return scores


def by_wer(panel: Panel, wer_of_snippet: dict[str, float]) -> ByWer | None:
    wer = np.array([wer_of_snippet.get(name, np.nan) for name in panel.snippets])
    if not (wer > 0).any():
        return None
    band = np.searchsorted(list(WER_BANDS.values()), wer)  # NaN falls in none
    unit_band, units = band[panel.unit_snippet], panel.units_by_system
    bands = [
        WerBand(
            label,
            int((band == index).sum()),
            _means(panel, {name: own[unit_band[own] == index] for name, own in units.items()}),
        )
        for index, label in enumerate(WER_BANDS)
        if index in band
    ]
    tenths = np.minimum(wer[panel.unit_snippet], 1) * 10  # a one-word turn can reach any rate
    known = {name: own[~np.isnan(tenths[own])] for name, own in units.items()}
    lines = {
        name: slope_of(panel, own, tenths[own])
        for name, own in known.items()
        if len(own) > 2 and np.ptp(tenths[own]) > 0
    }
    missing = dict.fromkeys(units, Estimate(reason="too few snippets differ in WER"))
    return ByWer(bands, missing | _estimates(panel, lines, UNBOUNDED))


def _means(panel: Panel, units: dict[str, np.ndarray]) -> dict[str, Estimate]:
    figures = {name: mean_of(panel, own) for name, own in units.items() if len(own)}
    bounds = panel.scale.low, panel.scale.high
    return dict.fromkeys(units, Estimate(reason="no ratings")) | _estimates(panel, figures, bounds)


def _estimates(panel: Panel, figures: dict[str, Figure], bounds: Bounds) -> dict[str, Estimate]:
    if not figures:
        return {}
    spread = Spread(panel, list(figures.values()))
    return {
        name: t_interval(figure.value, spread.error({place: 1}), bounds)
        for place, (name, figure) in enumerate(figures.items())
    }
