import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from analysis.render import figure_files, render
from analysis.render.figures import diverging_bars
from analysis.report import build_report
from analysis.results import Study
from analysis.scale import Scale
from tests.support.simulation import PAPER, simulate

NAMES = [
    r"\input{x} 50% & #1_a^b ~$",
    "<script>alert(1)</script> | *b* `c`",
    "[x](y) 模型 😀 é ą α",
    '*$\\frac$ "q" \x1b[31m',
]


@pytest.fixture(scope="module")
def report():
    table = simulate(np.random.default_rng(0), PAPER, [0.9, 0, 0, -0.2])
    table["system"] = table["system"].map(lambda name: NAMES[int(name[-1])])
    table["annotator"] += NAMES[0]
    return build_report(table.assign(set=NAMES[2]), study=Study(title=NAMES[1]))


def test_every_format_shows_the_same_figures(report):
    [result] = json.loads(render(report, "json"))["results"]
    kappa, mean = result["agreement"]["fleiss_kappa_bucketed"], result["systems"][NAMES[0]]["mean"]
    assert set(kappa) == {"value", "low", "high"}
    for format in ("text", "markdown", "latex", "html"):
        output = render(report, format)
        for figure in (f"{kappa['value']:.3f}", f"{kappa['high']:.3f}", f"{mean['value']:.2f}"):
            assert figure in output
        assert result["agreement"]["units"] == 80
        assert report.signature[-12:] in output


def test_names_stay_text_in_html_markdown_and_the_terminal(report):
    markdown = MarkdownIt().enable("table").render(render(report, "markdown"))
    for page in (render(report, "html"), markdown):
        soup = BeautifulSoup(page, "html.parser")
        assert set(NAMES[:3]) <= {cell.text for cell in soup.select("td")}
        assert not soup.select("script, a, link, em, code")
        assert all(image["src"].startswith("data:") for image in soup.select("img"))
    assert "\x1b" not in render(report, "text")


def test_latex_compiles_whatever_the_systems_are_called(report, tmp_path):
    (tmp_path / "r.tex").write_text(render(report, "latex", figures=""))
    for name, draw in figure_files(report).items():
        (tmp_path / name).write_bytes(draw())
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "r.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "figure-2-ratings.pdf" in done.stdout.replace("\n", "")


@settings(max_examples=60)
@given(st.dictionaries(st.tuples(*[st.sampled_from("abc")] * 3), st.integers(1, 5), max_size=12))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_small_study_is_reported_without_a_nan(ratings):
    rows = [(*key, rating, 1 + (key[1] == "a")) for key, rating in ratings.items()]
    table = pd.DataFrame(rows, columns=["snippet", "system", "annotator", "rating", "position"])
    report = build_report(table, wer={"all": {"a": 0, "b": 0.2, "c": 0.5}})
    assert "NaN" not in render(report, "json")
    assert " nan" not in render(report, "text")


def test_a_winners_star_is_explained_and_a_wide_scales_ends_are_named():
    rows = [
        (n, system, "ana", base + n % 3)
        for n in range(9)
        for system, base in [("a", 20), ("b", 90)]
    ]
    rows[0] = (0, "a", "ana", 25)
    table = pd.DataFrame(rows, columns=["snippet", "system", "annotator", "rating"])
    report = build_report(table, Scale(0, 100, ("Awful", *["Between"] * 99, "Perfect")))
    assert "* Better than every other system" in render(report, "html")
    figure = diverging_bars(report.results[0]).save("svg").decode()
    assert [label in figure for label in ("Awful", "Between", "Perfect")] == [True, False, True]
