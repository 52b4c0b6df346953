"""Deciding a study early, with an error rate that holds over all its looks."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from scipy.special import ndtri, stdtrit

from analysis.comparisons import Contrasts
from analysis.intervals import NO_SPREAD, Error
from analysis.looks import GROWTH, LOOKS, level_for_each
from analysis.results import Verdict
from analysis.scale import Scale
lazy from analysis.power import Goal, Variation, plan_study

ERROR_RATE = 0.05
FEWEST_PAGES = 16  # for a first look
VOTE_SPREAD = 0.45  # the standard deviation of a vote, with a fifth of them ties


class Gap(NamedTuple):
    """How much better one system is than another, between two one-sided bounds."""

    value: float
    low: float
    high: float


UNKNOWN = Gap(0, -math.inf, math.inf)

type Gaps = Callable[[str, str, float], Gap]  # from two systems and the level of each bound


def gap(value: float, error: Error, level: float, widest: float) -> Gap:
    """`widest` is how far one observation can lie from another."""
    if error.freedom < 1:
        return Gap(value, -math.inf, math.inf)
    margin = float(stdtrit(error.freedom, 1 - level)) * error.size
    if error.size < NO_SPREAD:  # other values can be only so common, if none has shown up
        margin = widest * (1 - level ** (1 / (error.freedom + 1)))
    return Gap(value, value - margin, value + margin)


def score_gaps(contrasts: Contrasts) -> Gaps:
    scale = contrasts.panel.scale

    def bounds(a: str, b: str, level: float) -> Gap:
        if a not in contrasts.places or b not in contrasts.places:
            return UNKNOWN
        value, error, *_ = contrasts.of({a: scale.sign, b: -scale.sign})
        return gap(value, error, level, scale.high - scale.low)

    return bounds


def verdict(
    gaps: Gaps, goal: str, difference: float, systems: Sequence[str], dropped: Sequence[str] = ()
) -> Verdict:
    """At one look. `dropped` has the systems that lost at earlier ones."""
    remaining = [name for name in systems if name not in dropped]
    # A wrong choice needs a bound against the true best to fail; a wrong ranking, any bound.
    bounds = len(systems) - 1 if goal == "best" else len(systems) * (len(systems) - 1)
    level, found = level_for_each(ERROR_RATE / max(bounds, 1)), {}
    for a, b in itertools.combinations(remaining, 2):
        value, low, high = found[a, b] = gaps(a, b, level)
        found[b, a] = Gap(-value, -high, -low)
    order = sorted(remaining, key=lambda a: -sum(found[a, b].value for b in remaining if b != a))
    if goal == "ranking":
        unsettled = {
            pair: (each.high - each.value) / max(abs(each.value), difference - abs(each.value))
            for pair in itertools.combinations(order, 2)
            if (each := found[pair]).low <= 0 <= each.high
            and max(-each.low, each.high) >= difference
        }
        return _verdict(unsettled, None, order, [])
    losers = [b for b in order[1:] if any(found[a, b].low > 0 for a in order if a != b)]
    order = [name for name in order if name not in losers]

    def rivals(a: str) -> dict[tuple[str, str], float]:
        against = ((b, found[a, b]) for b in order if b != a)
        return {
            (a, b): (each.value - each.low) / max(each.value + difference, NO_SPREAD)
            for b, each in against
            if each.low <= -difference
        }

    best = next((name for name in order if not rivals(name)), None)
    return _verdict({} if best else rivals(order[0]), best, order, [*dropped, *losers])


def planned_ratings(systems: int, difference: float, scale: Scale | None) -> int:
    """What `power` plans for all pairs, without a pilot. With no scale, it is a count of votes."""
    if scale is None:
        level = ERROR_RATE / math.comb(systems, 2) / 2
        return math.ceil(
            ((ndtri(1 - level) + ndtri(0.8)) * VOTE_SPREAD / difference) ** 2 * (systems - 1)
        )
    on_five_points = difference * 4 / (scale.high - scale.low)
    return plan_study(Goal(on_five_points, systems=systems), Variation()).ratings


def look_at(number: int, planned_pages: float) -> int | None:
    """The pages at which that look, from 1, is due. The last is at about three times the plan."""
    first = max(FEWEST_PAGES, planned_pages / LOOKS)
    return math.ceil(first * GROWTH ** (number - 1)) if number <= LOOKS else None


def _verdict(
    unsettled: dict[tuple[str, str], float], best: str | None, order: list[str], dropped: list[str]
) -> Verdict:
    """`unsettled` says of each open pair how many times too wide its bounds are."""
    growth = max(unsettled.values(), default=1) ** 2
    pairs = [list(pair) for pair in unsettled]
    return Verdict(not unsettled, best, order, dropped, pairs, growth if growth < 1e6 else None)
