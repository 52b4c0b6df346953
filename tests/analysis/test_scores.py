import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from analysis.power import Goal, Variation, plan_study, power_of, variation_of_pilot
from analysis.report import build_report
from tests.support.simulation import PAPER, simulate
from userfiles import InputError

COLUMNS = ["snippet", "system", "annotator", "rating"]


@pytest.fixture
def ratings():
    return simulate(np.random.default_rng(0), PAPER, [0.9, 0, 0, -0.2])


def result(table, **options):
    return build_report(table, **options).results[0]


def test_the_overlap_does_not_count_twice():
    rows = [(1, "s", "a", 5), (1, "s", "b", 3), (2, "s", "a", 1)]
    score = result(pd.DataFrame(rows, columns=COLUMNS)).systems["s"]
    assert (score.mean.value, score.snippets, score.ratings) == (2.5, 2, 3)
    assert (score.share_appropriate.value, score.counts) == (0.25, [1, 0, 1, 0, 1])


def test_differences_are_paired_over_snippets_and_holm_corrected(ratings):
    means = ratings.pivot_table("rating", "snippet", "system")
    comparisons = result(ratings).comparisons
    for each in comparisons:
        test = stats.ttest_rel(means[each.a], means[each.b])
        found = (each.p, each.difference.low, each.difference.high)
        assert found == pytest.approx((test.pvalue, *test.confidence_interval()))
    smallest = min(comparisons, key=lambda each: each.p)
    assert smallest.p_holm == pytest.approx(6 * smallest.p)


def test_a_winner_needs_the_tests(ratings):
    assert result(ratings).winner == "system-0"
    assert result(ratings[ratings.system != "system-0"]).winner is None
    against = result(ratings, baseline="system-3")
    assert ([each.b for each in against.comparisons], against.winner) == (["system-3"] * 3, None)


def test_systems_on_different_snippets_get_welchs_test(ratings):
    a = ratings[(ratings.system == "system-0") & (ratings.snippet <= 30)]
    b = ratings[(ratings.system == "system-1") & (ratings.snippet > 60)]
    found = result(pd.concat([a, b]).assign(annotator="ana"))
    [comparison] = found.comparisons
    assert not comparison.paired
    assert comparison.p == pytest.approx(stats.ttest_ind(a.rating, b.rating, equal_var=False)[1])
    assert any("unpaired" in warning for warning in found.warnings)


def test_the_same_difference_on_two_snippets_makes_no_winner():
    rows = [(n, system, "a", rating) for n in (1, 2) for system, rating in [("x", 5), ("y", 4)]]
    found = result(pd.DataFrame(rows, columns=COLUMNS))
    assert (found.comparisons[0].p, found.winner) == (0.5, None)


def test_row_order_and_annotators_names_change_no_figure(ratings):
    assert build_report(ratings.sample(frac=1, random_state=1)) == build_report(ratings)
    before = result(ratings)
    after = result(ratings.replace({"annotator": {"rater-0": "z", "rater-1": "y"}}))
    for part in ("agreement", "systems", "comparisons", "disagreements", "warnings"):
        assert getattr(after, part) == getattr(before, part)
    assert after.annotators["z"] == before.annotators["rater-0"]


def test_scores_by_wer():
    table = pd.DataFrame([(n, "s", "a", 5 - n) for n in range(5)], columns=COLUMNS)
    by_wer = result(table, wer={"all": {str(n): n / 10 for n in range(5)}}).by_wer
    assert [band.means["s"].value for band in by_wer.bands] == [5, 4, 2.5, 1]
    assert by_wer.slopes["s"].value == pytest.approx(-1)


def test_the_slope_over_wer_is_that_of_least_squares(ratings):
    scores = ratings[ratings.system == "system-0"].groupby("snippet").rating.mean()
    line = sm.OLS(scores.to_numpy(), sm.add_constant(scores.index % 7 / 2)).fit(cov_type="HC2")
    wer = {"all": {str(number): number % 7 / 20 for number in scores.index}}
    slope = result(ratings, wer=wer).by_wer.slopes["system-0"]
    assert slope.value == pytest.approx(line.params[1])
    assert slope.high - slope.value == pytest.approx(2 * line.bse[1], rel=0.03)


def test_what_is_said_of_annotators():
    rows = [
        (n, system, name, rating, (n + i) % 2 + 1, 10 + n)
        for n in range(6)
        for name, given in {"kind": (5, 4), "cross": (1, 2), "lazy": (3, 3)}.items()
        for i, (system, rating) in enumerate(zip("xy", given, strict=True))
    ]
    table = pd.DataFrame(rows, columns=[*COLUMNS, "position", "seconds"])
    found = result(table)
    kind = found.annotators["kind"]
    assert (kind.leniency, kind.agreement, kind.median_seconds) == (2.25, 0, 12.5)
    assert (list(kind.system_means), kind.position_effect) == (["x", "y"], 0)
    assert any("rankings conflict" in warning for warning in found.warnings)
    assert "lazy gave the same answer throughout." in found.warnings
    assert result(table.assign(rating=5 - table.position)).position_effect.value == -1


def test_an_exclusion_is_applied_and_stated(ratings):
    report = build_report(ratings, exclude={"rater-1": "asleep"})
    assert [(e.annotator, e.reason, e.ratings) for e in report.exclusions] == [
        ("rater-1", "asleep", 240)
    ]
    assert report.results[0] == result(ratings[ratings.annotator == "rater-0"])
    assert report.signature != build_report(ratings).signature


def test_the_defaults_give_the_papers_design_its_known_power():
    goal = Goal(difference=0.39, systems=2)
    assert power_of(100, 20, goal, Variation()) == pytest.approx(0.8, abs=0.01)
    assert plan_study(Goal(kappa_width=0.37)).overlap == 20


def test_a_plan_is_the_smallest_that_is_enough(ratings):
    variation, goal = variation_of_pilot(ratings), Goal()
    plan = plan_study(goal, variation)
    assert plan.power >= 0.8 > power_of(plan.snippets - 1, plan.overlap, goal, variation)
    with pytest.raises(InputError, match="two annotators"):
        variation_of_pilot(ratings[ratings.annotator == "rater-0"])
