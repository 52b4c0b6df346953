"""Votes between two responses: strengths, win rates, pairs, and the bias towards one side."""

import itertools
import math
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from analysis.agreement import agreement
from analysis.clusters import Figure, Spread
from analysis.comparisons import correct, is_supported, ranks, winner
from analysis.intervals import NO_SPREAD, Error, p_value, t_interval
from analysis.kinds.bradley_terry import Fit
from analysis.kinds.labels import nominal
from analysis.panel import Panel
from analysis.reading.answers import LEFT, RIGHT, TIE
from analysis.reading.conditions import WRITTEN
from analysis.results import Estimate, Pair, Preferences, Standing, VoteLoss
from analysis.scale import Scale
from analysis.stopping import UNKNOWN, Gap, Gaps, gap

NEVER_MET = "no chain of votes connects them"
SAME_SIDES = "systems did not change sides"
ONE_SIDED = "no finite difference, as the votes that connect them all go one way"


class Votes:
    """Each vote is between an earlier system `a` and a later `b`, and `outcome` is a's share."""

    def __init__(self, table: pd.DataFrame, is_crowd: bool, is_repeated: bool = False) -> None:
        sides = np.array([table[each].cat.codes.to_numpy() for each in ("system", "right")])
        used, codes = np.unique(sides, return_inverse=True)
        self.systems: list[str] = table["system"].cat.categories[used].tolist()
        left, right = codes.reshape(sides.shape)
        pair = np.minimum(left, right) * len(used) + np.maximum(left, right)
        rating = np.where(left < right, table["rating"], LEFT + RIGHT - table["rating"])
        order = np.lexsort([pair, table["snippet"].cat.codes.to_numpy()])
        # For agreement, a unit is a pair's responses to one snippet.
        rows = table.assign(system=pd.Categorical(pair), rating=rating).iloc[order]
        self.panel = Panel(rows, Scale(LEFT, RIGHT), is_crowd, is_repeated)
        self.a, self.b = np.divmod(pair[order], len(used))
        self.outcome = (RIGHT - self.panel.rating) / 2
        self.side = np.where(left < right, 1, -1)[order]  # 1 if a was on the left
        self.by_pair = pd.Series(pair[order]).groupby([self.a, self.b]).indices

    def terms(self, votes: np.ndarray, systems: np.ndarray) -> sparse.csr_array:
        one_each = sparse.eye_array(len(self.systems), format="csr")[:, systems]
        return one_each[self.a[votes]] - one_each[self.b[votes]]

    def mean(self, votes: np.ndarray, outcomes: np.ndarray) -> tuple[float, Error]:
        share, value = np.full(len(votes), 1 / len(votes)), float(outcomes.mean())
        snippets = len(np.unique(self.panel.snippet[votes]))
        figure = Figure(value, votes, share, share * (outcomes - value), snippets)
        return value, Spread(self.panel, [figure]).error({0: 1})

    def head_to_head(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
        """Their votes, with the first's share of each."""
        votes = self.by_pair.get((min(first, second), max(first, second)), np.empty(0, int))
        return votes, self.outcome[votes] if first < second else 1 - self.outcome[votes]


class Strengths:
    """They are finite only within a group in which each can reach each through wins or ties."""

    def __init__(self, votes: Votes) -> None:
        size, won, lost = len(votes.systems), votes.outcome > 0, votes.outcome < 1
        cells = np.append(votes.a[won], votes.b[lost]), np.append(votes.b[won], votes.a[lost])
        self.beats = sparse.coo_array((np.ones(len(cells[0])), cells), (size, size)).tocsr()
        self.group = connected_components(self.beats, connection="strong")[1]
        self.island = connected_components(self.beats, connection="weak")[1]
        self.sizes, self.fits = np.bincount(self.group), {}
        for group in np.flatnonzero(self.sizes > 1):
            own = np.flatnonzero((self.group[votes.a] == group) & (self.group[votes.b] == group))
            terms = votes.terms(own, np.flatnonzero(self.group == group))
            self.fits[group] = Fit(votes.panel, own, terms, votes.outcome[own])
        self.place = pd.Series(self.group).groupby(self.group).cumcount().tolist()

    def between(self, a: int, b: int) -> tuple[float, Error]:
        """The first's strength less the second's, for two of one group."""
        fit, first, second = self.fits[self.group[a]], self.place[a], self.place[b]
        return fit.values[first] - fit.values[second], fit.error({first: 1, second: -1})

    def of(self, system: int) -> Estimate:
        group = self.group[system]
        if group in self.fits and (self.sizes >= self.sizes[group]).sum() == 1:
            fit, place = self.fits[group], self.place[system]
            return t_interval(fit.values[place], fit.error({place: 1}))
        if not self.beats[:, [system]].sum():
            return Estimate(reason="no finite strength, as it never loses")
        if not self.beats[[system]].sum():
            return Estimate(reason="no finite strength, as it never wins")
        if self.island.any():
            return Estimate(reason="no common strength, as some groups of systems never meet")
        return Estimate(reason="no finite strength, as one group of systems never loses to another")


def preferences(
    table: pd.DataFrame,
    lower_is_better: bool,
    cells: Mapping[str, tuple[str, str]],
    baseline: str | None,
    is_crowd: bool,
    is_repeated: bool = False,
) -> Preferences:
    """Of one set and question. `cells` has systems' models and conditions, if they are known."""
    votes, sign = Votes(table, is_crowd, is_repeated), -1 if lower_is_better else 1
    names, strengths = votes.systems, Strengths(votes)
    systems = {}
    for place, name in enumerate(names):
        own = np.flatnonzero((votes.a == place) | (votes.b == place))
        outcomes = np.where(votes.a[own] == place, votes.outcome[own], 1 - votes.outcome[own])
        win_rate = t_interval(*votes.mean(own, outcomes), (0, 1))
        systems[name] = Standing(strengths.of(place), win_rate, len(own))
    places = list(itertools.combinations(range(len(names)), 2))
    if baseline is not None:
        against = [names.index(baseline)] if baseline in names else []
        places = [(a, b) for b in against for a in range(len(names)) if a != b]
    pairs = [_pair(votes, strengths, *each) for each in places]
    correct(pairs)
    for each in filter(is_supported, pairs):
        lead = (
            (each.win_rate or 0) - 0.5 if each.difference.value is None else each.difference.value
        )
        each.better = each.a if sign * lead > 0 else each.b
    has_strengths = all(each.strength.value is not None for each in systems.values())
    merits = {
        n: (s.strength if has_strengths else s.win_rate).value or 0 for n, s in systems.items()
    }
    if strengths.island.any():  # nothing orders them
        merits = dict.fromkeys(names, 0)
    return Preferences(
        **votes.panel.findings(*table[["set", "question"]].iloc[0]),
        lower_is_better=lower_is_better,
        systems=systems,
        pairs=pairs,
        ranking=ranks({name: sign * merit for name, merit in merits.items()}, pairs),
        winner=winner(names, pairs),
        ties=float((votes.panel.rating == TIE).mean()),
        left_win_rate=_left_win_rate(votes, strengths),
        agreement=nominal(agreement(votes.panel)),
        robustness=_losses(votes, cells or _cells_in_names(names)),
    )


def win_rate_gaps(votes: Votes, lower_is_better: bool) -> Gaps:
    """By how much one system's chance of beating another is above a half."""
    strengths, sign = Strengths(votes), -1 if lower_is_better else 1

    def bounds(first: str, second: str, level: float) -> Gap:
        if first not in votes.systems or second not in votes.systems:
            return UNKNOWN
        a, b = votes.systems.index(first), votes.systems.index(second)
        if strengths.group[a] == strengths.group[b]:
            value, error = strengths.between(a, b)
            logs = gap(sign * value, error, level, math.inf)
            return Gap(*(expit(logs) - 0.5).tolist())
        own, outcomes = votes.head_to_head(a, b)
        return gap(*votes.mean(own, sign * (outcomes - 0.5)), level, 1) if len(own) else UNKNOWN

    return bounds


def _pair(votes: Votes, strengths: Strengths, a: int, b: int) -> Pair:
    """Without a finite difference, their own votes are tested against a half."""
    own, outcomes = votes.head_to_head(a, b)
    if strengths.group[a] == strengths.group[b]:
        value, error = strengths.between(a, b)
        difference = t_interval(value, error)
    else:
        are_connected = strengths.island[a] == strengths.island[b]
        difference = Estimate(reason=ONE_SIDED if are_connected else NEVER_MET)
        value, error = votes.mean(own, outcomes - 0.5) if len(own) else (0, Error(0, 0))
    p = p_value(value, error)
    return Pair(
        *(votes.systems[a], votes.systems[b], difference, p),
        paired=True,
        shared_snippets=len(set(votes.panel.snippet[own].tolist())),
        test=None if p is None else "t" if error.size >= NO_SPREAD else "sign",
        allows_for_annotators=error.allows_for_annotators,
        votes=len(own),
        win_rate=float(outcomes.mean()) if len(own) else None,
    )


def _left_win_rate(votes: Votes, strengths: Strengths) -> Estimate:
    """From a fit with one more term, so that strong systems on the left are not taken for bias."""
    own = np.flatnonzero(strengths.group[votes.a] == strengths.group[votes.b])
    if not len(own):
        return Estimate(reason="every pair's votes go one way")
    systems = np.unique([votes.a[own], votes.b[own]])
    terms = sparse.hstack([votes.terms(own, systems), votes.side[own, None]], format="csr")
    fit = Fit(votes.panel, own, terms, votes.outcome[own])
    if not fit.is_finite:
        return Estimate(reason="the side alone decides some pairs' votes")
    if fit.rank <= len(systems) - len(strengths.fits):
        return Estimate(reason=SAME_SIDES)
    logs = t_interval(fit.values[-1], fit.error({len(systems): 1}))
    value, low, high = (
        None if x is None else float(expit(x)) for x in (logs.value, logs.low, logs.high)
    )
    return Estimate(value, low, high, logs.reason)


def _cells_in_names(names: list[str]) -> dict[str, tuple[str, str]]:
    """As `generate` names systems: "A (written)"."""
    found = (re.fullmatch(r"(.+) \(([^()]+)\)", name) for name in names)
    return {each[0]: (each[1], each[2].casefold()) for each in found if each}


def _losses(votes: Votes, cells: Mapping[str, tuple[str, str]]) -> list[VoteLoss]:
    places = {cells[name]: place for place, name in enumerate(votes.systems) if name in cells}
    losses = []
    for (model, condition), heard in places.items():
        if condition != WRITTEN and (model, WRITTEN) in places:
            own, outcomes = votes.head_to_head(places[model, WRITTEN], heard)
            if len(own):
                value, error = votes.mean(own, outcomes)
                rate, p = t_interval(value, error, (0, 1)), p_value(value - 0.5, error)
                losses.append(VoteLoss(model, condition, rate, len(own), p))
    correct(losses)
    return losses
