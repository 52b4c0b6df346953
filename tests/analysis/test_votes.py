import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from analysis.reading.layout import Layout
from analysis.render import render
from analysis.report import build_report
from tests.support.simulation import simulate_votes
from userfiles import InputError
from userfiles.source import Source

DATA = Path(__file__).parents[3] / "shared" / "data" / "preferences"
HEADER = "snippet,annotator,left,right,winner"


def votes(*rows, header=HEADER):
    return build_report(Source("v.csv", "\n".join([header, *rows]).encode()))


def simulated(strengths, **options):
    return simulate_votes(np.random.default_rng(0), [range(1, 301)] * 2, strengths, **options)


@pytest.mark.skipif(not DATA.exists(), reason="needs LLMFAO's votes")
def test_strengths_of_real_votes_are_the_reference_values():
    layout = Layout({"snippet": "prompt", "annotator": "worker"})
    [found] = build_report(DATA / "crowd-comparisons.csv", layout=layout).preferences
    expected = json.loads((DATA / "expected_strengths.json").read_text())
    strengths = {name: each.strength.value for name, each in found.systems.items()}
    assert strengths == pytest.approx(expected, abs=1e-6)


def test_differences_and_their_errors_are_those_of_a_clustered_logistic_regression():
    table = simulated([0, 0.5, 1])
    terms = pd.get_dummies(table["left"], dtype=int) - pd.get_dummies(table["right"], dtype=int)
    outcome = table["winner"].map({"left": 1, "tie": 0.5, "right": 0})
    model = sm.GLM(outcome, terms.iloc[:, 1:], sm.families.Binomial())
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": table["snippet"]})
    pair = build_report(table).preferences[0].pairs[0]
    assert pair.difference.value == pytest.approx(-fit.params.iloc[0])
    assert pair.difference.high - pair.difference.value == pytest.approx(
        1.97 * fit.bse.iloc[0], rel=0.05
    )


def test_a_bias_to_one_side_is_told_from_a_strong_system_on_that_side():
    biased = build_report(simulated([0, 0, 0], left_bias=1))
    assert biased.preferences[0].left_win_rate.low > 0.6
    assert "lean to one side" in json.loads(render(biased, "json"))["findings"][0]
    table = simulated([2, 0])
    fixed = build_report(table[table["left"] == "system-0"]).preferences[0]
    assert (fixed.winner, fixed.left_win_rate.reason) == (
        "system-0",
        "systems did not change sides",
    )


def test_a_system_that_never_loses_and_groups_that_never_meet_get_reasons():
    report = votes(*(f"{n},ana,A,B,left" for n in range(12)))
    [found] = report.preferences
    assert (found.winner, found.systems["A"].strength.value) == ("A", None)
    assert "never loses" in " ".join(render(report).split())
    apart = votes("1,ana,A,B,tie", "2,ana,B,A,left", "3,ana,C,D,tie", "4,ana,C,D,right")
    assert "never meet" in apart.preferences[0].systems["A"].strength.reason
    for format in ("json", "html", "latex"):
        assert not {"Infinity", "NaN", "nan"} & {*render(apart, format).replace(",", " ").split()}


def test_two_votes_between_two_groups_make_no_winner():
    rows = [f"{n},ana,A,B,{'left' if n % 4 else 'right'}" for n in range(40)]
    rows += [f"{n},ana,C,D,{'left' if n % 2 else 'right'}" for n in range(40, 80)]
    [found] = votes(*rows, "80,ana,B,C,left", "80,ben,B,C,tie").preferences
    assert [(each.a, each.b) for each in found.pairs if each.better] == [("A", "B")]


def test_a_winner_may_be_a_side_a_name_or_as_an_arena_writes_it():
    usual = votes("1,ana,A,B,left", "2,ana,B,A,right", "3,ana,A,B,tie", "4,ana,B,A,left")
    named = votes("1,ana,A,B,A", "2,ana,B,A,a", "3,ana,A,B, TIE", "4,ana,B,A,B", "5,ana,A,B,")
    rows = [
        "1,ana,A,B,model_a",
        "2,ana,B,A,model_b",
        "3,ana,A,B,tie (bothbad)",
        "4,ana,B,A,model_a",
    ]
    arena = votes(*rows, header="question_id,judge,model_a,model_b,winner")
    assert usual.preferences == named.preferences == arena.preferences
    for row, problem in [("1,ana,A,B,C", "is not left"), ("1,ana,A,A,tie", "same system")]:
        with pytest.raises(InputError, match=f"row 2: .*{problem}"):
            votes(row)


def test_a_models_loss_is_the_win_rate_of_its_written_response():
    rows = [f"{n},ana,A (written),A (real),{'left' if n % 4 else 'tie'}" for n in range(40)]
    [loss] = votes(*rows).preferences[0].robustness
    assert (loss.model, loss.written_win_rate.value, loss.p_holm < 0.001) == ("A", 0.875, True)


def test_a_choice_has_shares_and_the_kappa_of_its_labels():
    generator = np.random.default_rng(0)
    rows = [(n, s, who) for n in range(60) for s in "AB" for who in ("ana", "ben")]
    table = pd.DataFrame(rows, columns=["snippet", "system", "annotator"])
    table["rating"] = np.where(table["system"] == "A", 1, generator.integers(1, 4, len(table)))
    labels = table["rating"].map({1: "fine", 2: "rude", 3: "odd"})
    report = build_report(table.drop(columns="rating").assign(kind="choice", answer=labels))
    [found], as_numbers = report.labels, build_report(table).results[0].agreement
    assert found.agreement.fleiss_kappa.value == pytest.approx(as_numbers.fleiss_kappa.value)
    assert found.agreement.alpha_nominal.low == pytest.approx(as_numbers.alpha_nominal.low)
    assert report.shares().groupby("system")["share"].sum().tolist() == pytest.approx([1, 1])
    assert found.labels["rude"].comparisons[0].better == "B"
    assert "Share of responses" in render(report, "html")
