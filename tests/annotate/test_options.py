"""Each option of the commands for studies and results, by its effect."""

import json
import re
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from annotate.launching import shipped
from annotate.models import Recruitment
from annotate.results.reporting import study_report
from tests.annotate.helpers import Visitor, arrive, assign, command, take_part
from tests.support.endpoint import echo, endpoint
from tests.support.installation import SYSTEMS, snippet_records, write_lines


def recruit(*options):
    command("recruit", "study", *options)
    return Recruitment.objects.get()


def report(*options):
    return json.loads(command("report", *options, "--format", "json"))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("x y --overlap 2", "x: 1-6 (6)\n  y: 5-10 (6)"),
        ("x y z --ratings-per-snippet 2", "x: 1-6 (6)\n  y: 1-3, 7-10 (7)\n  z: 4-10 (7)"),
        ("ana=9", "ana: 1-3, 9 (4)"),
        ("ana=9 --replace", "ana: 9 (1)"),
        ("x --hand-over ana", "(10 snippets)\n  x: 1-3 (3)"),
    ],
)
def test_assign(study, options, expected):
    before = command("assign", "study", "ana=1-3")
    if "hand-over" not in options:
        assert expected in command("assign", "study", *options.split(), "--dry-run")
        assert command("assign", "study") == before
    command("assign", "study", *options.split())
    assert expected in command("assign", "study")


def test_new_work_gives_a_revoked_annotator_a_new_link(study):
    [ana] = assign(study, "ana=1")
    old = ana.link
    ana.revoke_link()
    assert "ana: no link" in command("assign", "study")
    new = re.search(r"ana: (http\S+)", command("assign", "study", "ana=2"))[1]
    assert (Visitor(old).page.status_code, "2 snippets" in Visitor(new).text) == (404, True)


def test_a_batch_is_offered_again_after_its_minutes(study, monkeypatch):
    terms = recruit("--ratings-per-snippet", 1, "--expiry-minutes", 30)
    take_part(terms)
    start = timezone.now()
    for minutes, is_full in [(29, True), (31, False)]:
        monkeypatch.setattr(timezone, "now", lambda m=minutes: start + timedelta(minutes=m))
        assert ("This study is full" in arrive(terms).text) == is_full


def test_stop_admits_nobody_new_and_lets_others_finish_until_resume(study):
    terms = recruit("--batch", 2, "--batches-per-person", 2, "--completion-code", "C0DE")
    started, at_the_door = take_part(terms), arrive(terms)
    recruit("--stop")
    assert "This study is full" in arrive(terms).text
    assert "This study is full" in at_the_door.send(at_the_door.form()).text
    assert ("C0DE" in started.rate().text, "another batch" in started.text) == (True, False)
    assert recruit("--resume").link == terms.link
    assert take_part(terms).responses


def test_batch_and_ratings_per_snippet_decide_how_many_get_work(study):
    terms = recruit("--batch", 4, "--ratings-per-snippet", 2)
    sizes = [re.findall(r"Snippet 1 of (\d)", take_part(terms).text) for _ in range(6)]
    assert sizes == [["4"]] * 5 + [[]]


@pytest.mark.parametrize(("allowed", "code"), [(1, "NO"), (2, "YES")])
def test_allowed_failures_and_codes(study, allowed, code):
    study.checks.create(response="Choose 1.", passing_low=1, passing_high=1)
    codes = ["--completion-code", "YES", "--failed-code", "NO"]
    terms = recruit("--batch", 3, "--checks", 3, "--allowed-failures", allowed, *codes)
    visitor = take_part(terms).rate(2, lambda _: 2).rate(1, lambda _: 1)
    assert f'class="code">{code}<' in visitor.text


def test_consent_comes_from_a_file(study, tmp_path):
    (tmp_path / "consent.txt").write_text("Données publiées.\n")
    assert "Données publiées." in arrive(recruit("--consent", tmp_path / "consent.txt")).text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--batch 0", "batch: Ensure"),
        ("--batch 2 --checks 3", "more checks than snippets"),
        ("--checks 1", "nobody could fail"),
    ],
)
def test_terms_that_cannot_work_are_refused(study, options, message):
    with pytest.raises(CommandError, match=message):
        recruit(*options.split())
    assert not Recruitment.objects.exists()


def test_set_on_both_imports_and_name_on_rebuilding(study, tmp_path):
    file = write_lines(tmp_path / "s.jsonl", snippet_records(2))
    assert "extra: 2 snippets added" in command("import_snippets", "study", file, "--set", "extra")
    (tmp_path / "r.csv").write_text(f"snippet,annotator,{SYSTEMS[0]}\n1,eve,4")
    said = command("import_ratings", "study", tmp_path / "r.csv", "--set", "extra")
    assert "1 ratings added, 0 already there" in said
    command("export_results", "study", "--out", tmp_path / "out")
    with pytest.raises(CommandError, match="already is a study"):
        command("import_study", tmp_path / "out")
    command("import_study", tmp_path / "out", "--name", "copy")
    assert [result["set"] for result in report("copy")["results"]] == ["extra"]


def test_report_and_export(study, tmp_path):
    for person in assign(study, "ana=1-4", "ben=1-4"):
        Visitor(person.link).start().rate()
    assert report("study", "--exclude", "ben")["annotators"] == 1
    assert report("study")["annotators"] == 2
    assert len(report("study", "--baseline", SYSTEMS[0])["results"][0]["comparisons"]) == 3
    command("export_results", "study", "--out", tmp_path, "--baseline", SYSTEMS[0])
    assert json.loads((tmp_path / "report.json").read_text())["baseline"] == SYSTEMS[0]
    starts = {
        "latex": "\\documentclass",
        "html": "<!doctype",
        "markdown": "# study",
        "text": "study",
    }
    for name, start in starts.items():
        assert not command("report", "study", "--format", name, "--out", tmp_path / name)
        assert (tmp_path / name).read_text().startswith(start)


@pytest.fixture
def pilot(tmp_path):
    rows = (
        f"{n},{s},{a},{(n * s + a * (n % 2)) % 7 + 1}"
        for n in range(30)
        for s in (1, 2)
        for a in (1, 2)
    )
    (tmp_path / "r.csv").write_text("snippet,system,annotator,rating\n" + "\n".join(rows))
    return tmp_path / "r.csv"


@pytest.mark.parametrize("scale", ["0-8", "rating=0-8"])
def test_scale(pilot, scale):
    [result] = report("--ratings", pilot, "--scale", scale)["results"]
    assert (result["scale"]["low"], result["scale"]["high"]) == (0, 8)
    with pytest.raises(CommandError, match="off the scale 1-5"):
        report("--ratings", pilot)


@pytest.mark.parametrize(
    ("options", "figure", "direction"),
    [
        ("--difference 0.2", "snippets", 1),
        ("--power 0.9", "snippets", 1),
        ("--systems 6", "snippets", 1),
        ("--baseline", "snippets", -1),
        ("--ratings-per-snippet 3", "snippets", -1),
        ("--kappa-width 0.2", "overlap", 1),
        ("--pilot {pilot} --scale 1-7", "snippets", 1),
    ],
)
def test_power(pilot, options, figure, direction):
    usual, changed = (
        json.loads(command("power", "--format", "json", *each))[figure]
        for each in ([], options.format(pilot=pilot).split())
    )
    assert (changed - usual) * direction > 0


def test_admin_replaces_the_password(client, db):
    first, second = (re.search(r"password: (\S+)", command("admin", "bo"))[1] for _ in range(2))
    answers = [
        client.post("/admin/sign-in/", {"username": "bo", "password": p}) for p in (first, second)
    ]
    assert [each.status_code for each in answers] == [200, 302]


def test_quickstart_takes_the_sample_unless_given_dialogs(db, monkeypatch):
    with endpoint(echo) as server:
        text = re.sub(r'model = ".*"', f'model = "openai:any@{server.url}"', shipped._QUICKSTART)
        monkeypatch.setattr(shipped, "_QUICKSTART", text)
        study = shipped.quickstart_study()
    assert [(each.name, each.size) for each in study.snippet_sets()] == [("sample", 100)]
    Visitor(study.annotators.first().link).start().rate(3, lambda text: len(text) % 5 + 1)
    losses = study_report(study).results[0].robustness
    assert [each.model for each in losses] == ["DistilGPT2", "SmolLM2"]
