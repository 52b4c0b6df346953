"""Differences between systems, and the ranking that they support."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from analysis.blocks import WithinPages, within_pages
from analysis.clusters import Spread, mean_of
from analysis.intervals import NO_SPREAD, Error, p_value, t_interval
from analysis.panel import Panel
from analysis.results import Comparison, Rank, SystemScore


class Tested(Protocol):
    p: float | None
    p_holm: float | None


class Contrast(NamedTuple):
    value: float
    error: Error
    paired: bool
    shared: int  # snippets
    is_within_pages: bool = False


class Contrasts:
    """Weighted sums of systems' scores, such as one less another."""

    def __init__(self, panel: Panel) -> None:
        self.panel, self.units = panel, panel.units_by_system
        self.places = {name: place for place, name in enumerate(panel.systems)}

    def of(self, weights: Mapping[str, float]) -> Contrast:
        """On the snippets that they share, unless those are under half of one system's."""
        sizes = [len(self.units[name]) for name in weights]
        shared, spread = len(self.panel.snippets), None
        if min(sizes) < shared:
            snippets = [self.panel.unit_snippet[self.units[name]] for name in weights]
            is_shared = np.bincount(np.concatenate(snippets)) == len(weights)
            shared = int(is_shared.sum())
            if 2 * shared < min(sizes) and (fit := self.within_pages):
                own = {self.places[name]: weight for name, weight in weights.items()}
                total = sum(weight * fit.values[place] for place, weight in own.items())
                return Contrast(round(float(total), 12), fit.error(own), True, shared, True)
            if min(sizes) <= 2 * shared < 2 * max(sizes):
                kept = (self.units[n][is_shared[s]] for n, s in zip(weights, snippets, strict=True))
                spread = Spread(self.panel, [mean_of(self.panel, own) for own in kept])
        places = range(len(weights)) if spread else [self.places[name] for name in weights]
        spread = spread or self.of_whole_systems
        signs = dict(zip(places, weights.values(), strict=True))
        total = sum(sign * spread.values[place] for place, sign in signs.items())
        value = float(total) if abs(total) > NO_SPREAD else 0.0
        return Contrast(value, spread.error(signs), min(sizes) <= 2 * shared, shared)

    @cached_property
    def within_pages(self) -> WithinPages | None:
        return within_pages(self.panel)

    @cached_property
    def of_whole_systems(self) -> Spread:
        return Spread(self.panel, [mean_of(self.panel, own) for own in self.units.values()])


def comparisons(contrasts: Contrasts, baseline: str | None = None) -> list[Comparison]:
    """Every pair of systems, or each against the baseline, corrected as one family."""
    names, made = contrasts.panel.systems, []
    against = [(name, baseline) for name in names if baseline in names and name != baseline]
    for a, b in itertools.combinations(names, 2) if baseline is None else against:
        value, error, paired, shared, is_within_pages = contrasts.of({a: 1, b: -1})
        p = p_value(value, error)
        test = None if p is None else "t" if error.size >= NO_SPREAD else "sign"
        test = "t within pages" if test == "t" and is_within_pages else test
        interval = t_interval(value, error)
        made.append(
            Comparison(a, b, interval, p, paired, shared, test, error.allows_for_annotators)
        )
    correct(made)
    for each in made:
        if is_supported(each) and each.difference.value:
            each.better = (
                each.a if each.difference.value * contrasts.panel.scale.sign > 0 else each.b
            )
    return made


def correct(family: Iterable[Tested]) -> None:
    """Holm's correction. statsmodels' collects garbage on every call, which takes 50 ms."""
    tested = sorted((each for each in family if each.p is not None), key=lambda each: each.p or 0)
    highest = 0.0
    for passed, each in enumerate(tested):
        each.p_holm = highest = max(highest, min((each.p or 0) * (len(tested) - passed), 1.0))


def is_supported(tested: Tested) -> bool:
    return tested.p_holm is not None and tested.p_holm < 0.05


def winner(systems: list[str], made: Sequence[Comparison]) -> str | None:
    """The system that the tests put ahead of every other, if there is one."""
    wins = Counter(comparison.better for comparison in made)
    return next((name for name in systems if 0 < wins[name] == len(systems) - 1), None)


def ranking(panel: Panel, scores: dict[str, SystemScore], made: list[Comparison]) -> list[Rank]:
    """Best first. A rank's range runs over the systems that the tests do not tell from it."""
    means = {name: score.mean.value or 0.0 for name, score in scores.items()}
    is_uneven = any(
        each.paired and each.shared_snippets < max(scores[each.a].snippets, scores[each.b].snippets)
        for each in made
    )
    adjusted = _fitted_to_differences(means, made) if is_uneven else {}
    merit = {name: panel.scale.sign * mean for name, mean in (adjusted or means).items()}
    return [replace(each, adjusted_mean=adjusted.get(each.system)) for each in ranks(merit, made)]


def ranks(merit: dict[str, float], made: Sequence[Comparison]) -> list[Rank]:
    merit = {name: round(value, 9) for name, value in merit.items()}
    wins = Counter(each.better for each in made)
    losses = Counter(each.b if each.better == each.a else each.a for each in made if each.better)
    found = []
    for name in merit:
        best, worst = 1 + losses[name], len(merit) - wins[name]
        place = 1 + sum(other > merit[name] for other in merit.values())
        found.append(Rank(name, min(max(place, best), worst), best, worst, None))
    return sorted(found, key=lambda each: (each.rank, each.worst, -merit[each.system]))


def _fitted_to_differences(means: dict[str, float], made: list[Comparison]) -> dict[str, float]:
    """Scores whose gaps are nearest to the tested differences, with the same average."""
    places = {name: place for place, name in enumerate(means)}
    normal, sums = np.ones((len(means), len(means))), np.full(len(means), sum(means.values()))
    for each in made:
        pair, signs = [places[each.a], places[each.b]], np.array([1, -1])
        normal[np.ix_(pair, pair)] += np.outer(signs, signs)
        sums[pair] += signs * (each.difference.value or 0)
    return dict(zip(means, np.linalg.solve(normal, sums).tolist(), strict=True))
