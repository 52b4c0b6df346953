"""Looks, pages with some of the systems, and a judge's scores."""

import json

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy.special import ndtri

from analysis.looks import GROWTH, LOOKS, level_for_each, level_over_all
from analysis.render import render
from analysis.report import build_report
from analysis.results import Decision
from analysis.stopping import Gap, verdict
from annotate.assigning.meetings import subset_at
from tests.support.simulation import PAPER, simulate


def test_the_level_of_each_look_gives_the_error_rate_over_all():
    sizes = GROWTH ** np.arange(LOOKS)
    steps = np.random.default_rng(0).normal(0, np.sqrt(np.diff(sizes, prepend=0)), (200_000, LOOKS))
    highest = (steps.cumsum(axis=1) / np.sqrt(sizes)).max(axis=1)
    assert (highest > -ndtri(level_for_each(0.025))).mean() == pytest.approx(0.025, abs=0.0015)
    assert level_over_all(level_for_each(0.01)) == pytest.approx(0.01, rel=0.01)


def with_margin(scores, margin):
    def gaps(a, b, level):
        value = scores[a] - scores[b]
        return Gap(value, value - margin, value + margin)

    return gaps


def test_the_best_needs_only_to_be_within_the_difference_but_a_ranking_needs_every_pair():
    scores = {"a": 4, "b": 3.8, "c": 3.75, "d": 2}
    early, later = (verdict(with_margin(scores, m), "best", 0.3, list(scores)) for m in (0.6, 0.45))
    assert (early.decided, early.dropped, early.open_pairs) == (
        False,
        ["d"],
        [["a", "b"], ["a", "c"]],
    )
    assert early.growth == pytest.approx((0.6 / 0.5) ** 2)
    assert later.best == "a"
    assert verdict(with_margin(scores, 0.22), "ranking", 0.3, list(scores)).open_pairs == [
        ["a", "b"]
    ]


def test_intervals_are_wider_where_a_study_could_have_stopped():
    table = simulate(np.random.default_rng(0), PAPER, [0.4, 0])
    decisions = {("all", "rating"): Decision("best", 0.3, 100, [])}
    fixed, stopped = (
        build_report(table, decisions=d).results[0].comparisons[0] for d in ({}, decisions)
    )
    widths = [each.difference.high - each.difference.value for each in (fixed, stopped)]
    assert 1.25 < widths[1] / widths[0] < 1.45
    assert stopped.p > 3 * fixed.p


def test_subsets_are_compared_by_least_squares_within_pages():
    table = simulate(np.random.default_rng(0), [range(1, 241)], np.linspace(-1, 1, 8))
    rows = zip(table["snippet"], table["system"].str[-1].astype(int), strict=True)
    table = table[[system in subset_at(number, 8, 3, "s") for number, system in rows]]
    fit = smf.ols("rating ~ system + C(snippet)", table).fit()
    found = build_report(table).results[0].comparisons[0].difference
    assert found.value == pytest.approx(-fit.params["system[T.system-1]"])
    assert found.high - found.value == pytest.approx(2 * fit.bse["system[T.system-1]"], rel=0.15)


def test_a_good_judge_narrows_intervals_and_its_flattery_moves_nothing():
    generator = np.random.default_rng(0)
    everything = simulate(generator, [range(1, 1_001)], [0, 0])
    people = everything[everything["snippet"] <= 60]
    noisy = (everything["rating"] + generator.normal(0, 0.5, len(everything))) / 2 + 1
    judge = everything.assign(rating=noisy.clip(1, 4)).drop(columns="annotator")
    flattering = judge.assign(rating=judge["rating"] + (judge["system"] == "system-0"))
    report = build_report(people, judge=judge)
    fair, flattered = (
        report.results[0].judge,
        build_report(people, judge=flattering).results[0].judge,
    )
    assert flattered.comparisons[0].difference.value == pytest.approx(
        fair.comparisons[0].difference.value
    )
    assert flattered.systems["system-0"].bias.value == pytest.approx(
        fair.systems["system-0"].bias.value + 1
    )
    assert 3 < fair.worth < fair.worth_at_most
    assert report.results[0].systems == build_report(people).results[0].systems
    useless = build_report(people, judge=judge.assign(rating=generator.uniform(1, 5, len(judge))))
    assert "which is little" in json.loads(render(useless, "json"))["findings"][1]
