import json
from dataclasses import asdict

import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.inter_rater import fleiss_kappa

from analysis.overlap import overlaps
from analysis.panel import Panel
from analysis.reading.ratings import tidy_ratings
from analysis.report import build_report
from analysis.scale import Scale

COEFFICIENTS = [
    *("observed", "fleiss_kappa", "fleiss_kappa_bucketed", "gwet_ac1"),
    *("alpha_nominal", "alpha_ordinal", "alpha_interval"),
]


def frame(units):
    """One snippet for each list of ratings."""
    rows = [(i, "s", f"r{j}", x) for i, unit in enumerate(units) for j, x in enumerate(unit) if x]
    return pd.DataFrame(rows, columns=["snippet", "system", "annotator", "rating"])


def agreement(units):
    return build_report(frame(units), Scale()).results[0].agreement


def panel(units):
    table = frame(units)
    return Panel(tidy_ratings(table.assign(dialog=table["snippet"] // 2)).table, Scale())


def overlap(units):
    counts = np.array([np.bincount(unit, minlength=6)[1:] for unit in units])
    return counts, next(overlaps(panel(units)))


def units_of(fewest, most):
    unit = st.lists(st.integers(1, 5), min_size=fewest, max_size=most)
    return st.lists(unit, min_size=2, max_size=12).filter(lambda u: len(set(sum(u, []))) > 1)  # noqa: RUF017


def test_every_reference_value_is_matched(outside_data):
    folder = outside_data / "ratings"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        [result] = build_report(folder / name, Scale(*expected.pop("scale"))).results
        assert result.agreement.units == expected.pop("units")
        for system, mean in expected.pop("means", {}).items():
            assert result.systems[system].mean.value == pytest.approx(mean, abs=1e-9)
        for key, value in expected.items():
            assert getattr(result.agreement, key).value == pytest.approx(value, abs=1e-9)


def test_krippendorffs_example_with_missing_ratings():
    a, b = [1, 2, 3, 3, 2, 1, 4, 1, 2, 0, 0, 0], [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, 0, 3]
    c, d = [0, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, 0], [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, 0]
    found = agreement(zip(a, b, c, d, strict=True))
    alphas = [found.alpha_nominal.value, found.alpha_ordinal.value, found.alpha_interval.value]
    assert alphas == pytest.approx([0.743, 0.815, 0.849], abs=5e-4)


@given(units_of(3, 3))
def test_our_kappa_is_statsmodels_where_counts_are_equal(units):
    counts, ours = overlap(units)
    assert ours.kappa()[0] == pytest.approx(fleiss_kappa(counts), abs=1e-9)


@given(units_of(2, 5), st.sampled_from(["nominal", "ordinal", "interval"]))
def test_our_alpha_is_krippendorffs_with_any_snippet_left_out(units, level):
    counts, ours = overlap(units)
    snippet = np.arange(len(units)) // 2
    for left_out, value in enumerate(ours.alpha(level), -1):
        kept = counts[snippet != left_out]
        if (kept.sum(axis=0) > 0).sum() > 1:
            expected = krippendorff.alpha(value_counts=kept, level_of_measurement=level)
            assert value == pytest.approx(expected, abs=1e-9)
        else:
            assert np.isnan(value)


@given(units_of(3, 5), st.sampled_from(["nominal", "ordinal", "interval"]))
def test_our_alpha_is_krippendorffs_with_any_annotator_left_out(units, level):
    _, by_annotator, _ = overlaps(panel(units))
    for left_out, value in enumerate(by_annotator.alpha(level)[1:]):
        kept = np.array([np.bincount(u[:left_out] + u[left_out + 1 :], minlength=6) for u in units])
        if (kept.sum(axis=0) > 0).sum() > 1:
            expected = krippendorff.alpha(value_counts=kept, level_of_measurement=level)
            assert value == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_intervals_are_the_jackknife_done_the_slow_way(seed):
    generator = np.random.default_rng(seed)
    units = [generator.integers(1, 6, generator.integers(2, 5)).tolist() for _ in range(6)]
    without = [agreement(units[:i] + units[i + 1 :]) for i in range(6)]
    whole = agreement(units)
    for name in COEFFICIENTS:
        values, estimate = [getattr(each, name).value for each in without], getattr(whole, name)
        margin = stats.t.ppf(0.975, 5) * np.sqrt(5 * np.var(values))
        assert estimate.high == pytest.approx(min(estimate.value + margin, 1))


@pytest.mark.parametrize(
    ("units", "reason"),
    [([[1], [2]], "no response has two"), ([[4, 4]] * 3, "same rating"), ([[1, 2]], "only one")],
)
def test_an_undefined_kappa_says_why(units, reason):
    found = agreement(units)
    for estimate in (found.fleiss_kappa, found.alpha_ordinal):
        assert (estimate.value, estimate.low, estimate.high) == (None, None, None)
        assert reason in estimate.reason
    json.dumps(asdict(found), allow_nan=False)


def test_bucketing_merges_the_points_on_each_side():
    found = agreement([[1, 2], [4, 5], [3, 3], [5, 4]])
    assert (found.observed.value, found.fleiss_kappa_bucketed.value) == (0.25, 1)


def test_high_agreement_with_a_low_kappa_is_pointed_out():
    [result] = build_report(frame([[5, 5]] * 30 + [[5, 4], [4, 5]])).results
    assert any("AC1" in warning for warning in result.warnings)


def test_cohens_kappa_and_the_worst_disagreement():
    units = [[1, 1]] * 20 + [[1, 2]] * 5 + [[2, 1]] * 10 + [[2, 2]] * 15
    [pair] = build_report(frame(units), Scale(1, 2)).results[0].annotator_pairs
    assert pair.confusion == [[20, 5], [10, 15]]
    assert pair.cohen_kappa.low < pair.cohen_kappa.value == pytest.approx(0.4)
    worst = build_report(frame([[3, 4], [1, 5], [2, 2]])).results[0].disagreements
    assert [each.ratings for each in worst] == [[1, 5], [3, 4]]
