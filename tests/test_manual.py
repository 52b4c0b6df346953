"""The manual's examples run, and its links lead somewhere."""

import re

import pytest

from annotate.launching.schema import parse
from tests.support.installation import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language, *names):
    texts = ((ROOT / name).read_text() for name in names)
    return [code for text in texts for code in re.findall(rf"```{language}\n(.*?)```", text, re.S)]


@pytest.mark.parametrize("code", examples("python", "docs/python.md"), ids=lambda code: code[:30])
def test_python_examples_run(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out


def test_study_files_are_valid():
    for text in examples("toml", "README.md", "docs/mishearing.md"):
        assert parse(text)["systems"]
    [questions] = examples("toml", "docs/questions.md")
    assert parse(f'name = "a"\nsnippet_files = "b"\n{questions}')["questions"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
