"""Intervals, tests and words follow the design of the study."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.optimize import brentq
from statsmodels.stats.multitest import multipletests

from analysis.power import Goal, plan_study
from analysis.render import render
from analysis.report import build_report
from tests.support.simulation import CROWD, PAPER, World, crowd, rated_apart, simulate
from userfiles import InputError

EVERYTHING = range(1, 97)


def simulated(design, effects=(0, 0), world=World(), seed=0):
    return simulate(np.random.default_rng(seed), design, effects, world)


def result(table, **options):
    return build_report(table, **options).results[0]


def error_of(comparison):
    """Half the interval and p together fix the standard error, whatever the freedom."""
    estimate = comparison.difference

    def mismatch(freedom):
        error = (estimate.high - estimate.value) / stats.t.ppf(0.975, freedom)
        return 2 * stats.t.sf(abs(estimate.value) / error, freedom) - comparison.p

    freedom = brentq(mismatch, 1, 1e4)
    return (estimate.high - estimate.value) / stats.t.ppf(0.975, freedom), freedom


def differences(table):
    wide = table.pivot(index=["snippet", "dialog", "annotator"], columns="system", values="rating")
    return (wide["system-0"] - wide["system-1"]).rename("gap").reset_index()


def methods(table, **options):
    return json.loads(render(build_report(table, **options), "json"))["methods"]


def test_dialogs_are_clusters_as_in_statsmodels():
    table = simulated([EVERYTHING] * 2, world=World(dialog=0.4, dialogs=12))
    gaps = differences(table)
    fit = sm.OLS(gaps.gap, np.ones(len(gaps))).fit(
        cov_type="cluster", cov_kwds={"groups": gaps.dialog}, use_t=True
    )
    [found] = result(table).comparisons
    assert [found.difference.low, found.difference.high] == pytest.approx(fit.conf_int().iloc[0])
    assert "96 snippets from 12 dialogs" in methods(table)


def test_a_crowd_is_clustered_both_ways_as_in_statsmodels():
    """Ours takes the shared noise from residuals, which matters only with few clusters."""
    generator = np.random.default_rng(1)
    world = World(leniency=0.3, taste=0.5, dialog=0.3, dialogs=200)
    table = simulated(crowd(generator, [1] * 100, 2_000), world=world)
    gaps = differences(table)
    groups = np.column_stack([gaps.dialog, pd.factorize(gaps.annotator)[0]])
    fit = sm.OLS(gaps.gap, np.ones(len(gaps))).fit(cov_type="cluster", cov_kwds={"groups": groups})
    error, freedom = error_of(result(table).comparisons[0])
    assert error == pytest.approx(fit.bse.iloc[0], rel=0.01)
    assert 99 <= freedom < 300


@pytest.mark.parametrize(("people", "is_sample"), [(5, False), (6, True)])
def test_six_annotators_are_a_sample(people, is_sample):
    table = simulated([EVERYTHING] * people, world=CROWD)
    assert result(table).allows_for_annotators == is_sample
    assert ("for annotators like these" in methods(table)) == is_sample
    assert ("not for annotators in general" in methods(table)) != is_sample


def test_leniency_makes_no_winner_of_systems_that_different_people_rated():
    table = rated_apart(simulated([EVERYTHING] * 4))
    table["rating"] = (table["rating"] + 2 * (table["annotator"] == "rater-0")).clip(1, 5)
    found = result(table)
    assert (found.winner, found.comparisons[0].allows_for_annotators) == (None, True)
    assert result(table.groupby(["snippet", "system"]).head(1).assign(annotator="one")).winner


def test_one_person_for_each_system_is_declined():
    table = rated_apart(simulated([EVERYTHING] * 2, [2, 0]))
    found = result(table)
    assert (found.winner, found.comparisons[0].p) == (None, None)
    assert "leniency cannot be told" in " ".join(render(build_report(table)).split())
    assert "t-test" not in methods(table)


def test_a_missing_rating_does_not_make_two_annotators_a_sample():
    assert not result(simulated(PAPER).iloc[3:]).comparisons[0].allows_for_annotators


def test_agreement_in_a_crowd_allows_for_annotators_who_differ():
    table = simulated([EVERYTHING] * 6)
    careless = table["annotator"] == "rater-0"
    table.loc[careless, "rating"] = np.random.default_rng(0).integers(1, 6, careless.sum())
    among_people = result(table).agreement.alpha_ordinal
    five = result(table[table["annotator"] != "rater-1"]).agreement.alpha_ordinal
    assert among_people.high - among_people.low > 2 * (five.high - five.low)


def test_a_snippet_cannot_be_in_two_dialogs():
    table = simulated(PAPER, world=World(dialogs=12))
    blanks = table.assign(dialog=table["dialog"].where(table["system"] == "system-0"))
    assert result(blanks) == result(table)
    table.loc[0, "dialog"] = 99
    with pytest.raises(InputError, match="in two dialogs"):
        result(table)


def test_the_correction_is_holms():
    found = result(simulated(PAPER, [0.5, 0.3, 0.2, 0.1, 0])).comparisons
    expected = multipletests([each.p for each in found], method="holm")[1]
    assert [each.p_holm for each in found] == pytest.approx(expected)


def test_ranks_have_ranges_and_turn_round_when_lower_is_better():
    table = simulated(PAPER, [0, 1.5, 0, -1.5])
    frame = build_report(table).scores()
    assert frame[["best_rank", "worst_rank"]].to_numpy().tolist() == [
        [1, 1],
        [2, 3],
        [2, 3],
        [4, 4],
    ]
    assert (frame["system"][0], frame["mean"].is_monotonic_decreasing) == ("system-1", True)
    report = build_report(table, lower_is_better=True)
    assert (report.results[0].winner, report.scores()["system"][0]) == ("system-3", "system-3")
    assert "system-3 below every other" in render(report)
    assert (len(report.comparisons()), len(report.agreement())) == (6, 7)
    assert "<table>" in report._repr_html_()


def test_a_system_rated_only_on_hard_snippets_is_ranked_as_the_tests_have_it():
    rows = [(n, "everywhere", "ana", 1 + n % 2 if n < 20 else 5) for n in range(60)]
    rows += [(n, "hard ones", "ana", 2 + n % 2 + (n % 5 == 0)) for n in range(20)]
    report = build_report(pd.DataFrame(rows, columns=["snippet", "system", "annotator", "rating"]))
    first, second = report.scores().itertuples()
    assert first.system == report.results[0].winner == "hard ones"
    assert first.mean < second.mean
    assert first.adjusted_mean - second.adjusted_mean == pytest.approx(1.2)
    assert "Adjusted mean" in render(report)


def test_many_systems_get_one_matrix_and_no_long_table():
    report = build_report(simulated(PAPER, np.linspace(-1, 1, 16)))
    assert "Against each, in order" in render(report)
    assert "A minus B" not in render(report)
    assert "(figure-1-pairs.png)" in render(report, "markdown", figures="")


def test_the_methods_claim_only_what_was_done():
    table = simulated([EVERYTHING])
    alone = methods(table[table["system"] == "system-0"])
    assert not [
        word for word in ("test", "Holm", "Agreement") if word in alone.replace("and tests", "")
    ]
    signed = methods(table.assign(rating=np.where(table["system"] == "system-0", 4, 2)))
    assert ("sign test" in signed, "t-test" in signed) == (True, False)


def test_a_plan_names_its_dialogs_and_annotators():
    named, recruited = (plan_study(Goal(ratings_per_snippet=3, crowd=c)) for c in (False, True))
    assert (named.annotators, named.dialogs) == (3, named.snippets)
    assert recruited.snippets > named.snippets
    assert recruited.annotators == -(-3 * recruited.snippets // 20)
    assert plan_study(Goal(snippets_per_dialog=8)).snippets > plan_study().snippets
    with pytest.raises(InputError, match=r"takes \d+ or more"):
        plan_study(Goal(annotators=6))


def with_conditions(effects):
    table = simulated([EVERYTHING] * 2, effects)
    number = table["system"].str[-1].astype(int)
    return table.assign(
        system=np.array(["frail", "sturdy"])[number // 2],
        condition=np.array(["Written", "real"])[number % 2],
    )


@pytest.mark.parametrize("header", ["system", "model"])
def test_losses_and_their_differences_are_paired_t_tests(header):
    table = with_conditions([0.5, -0.7, 0, 0])
    means = table.pivot_table("rating", "snippet", ["system", "condition"])
    losses = {m: means[m, "Written"] - means[m, "real"] for m in ("frail", "sturdy")}
    report = build_report(table.rename(columns={"system": header}))
    found = report.results[0]
    for each in found.robustness:
        test = stats.ttest_1samp(losses[each.model], 0)
        assert (each.loss.low, each.loss.high) == pytest.approx(tuple(test.confidence_interval()))
    [compared] = found.robustness_comparisons
    assert compared.p_holm == pytest.approx(stats.ttest_rel(*losses.values()).pvalue)
    assert "sturdy loses least" in json.loads(render(report, "json"))["findings"][0]


def test_equal_losses_name_no_model_and_a_loss_is_for_the_worse():
    table = with_conditions([0.5, -0.5, 0.5, -0.5])
    assert "do not show which loses least" in " ".join(render(build_report(table)).split())
    assert result(table, lower_is_better=True).robustness[0].loss.high < 0


def test_a_condition_column_about_something_else_is_not_taken_for_mishearing():
    table = simulated(PAPER)
    assert result(table.assign(condition=table["snippet"] % 2)) == result(table)
