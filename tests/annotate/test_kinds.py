"""Preferences, choices, tags and remarks, wherever a scale works."""

import itertools
import re
from collections import Counter

import pytest

from analysis.report import build_report
from annotate.assigning.meetings import pair_at, subset_at
from annotate.crowd import recruiting
from annotate.db.deleting import erase_participant
from annotate.exchange.rating_import import import_ratings
from annotate.exchange.rebuilding import import_study
from annotate.kinds import KINDS
from annotate.models import Rating, RatingChange
from annotate.results.progress import study_total
from annotate.results.reporting import study_report
from tests.annotate.helpers import Visitor, add_snippets, arrive, assign, export, url
from tests.support.installation import SYSTEMS, snippet_records
from userfiles import InputError
from userfiles.source import Source

LABELS = ["Off topic", "Rude", "Misheard"]


def ask(study, *kinds):
    study.questions.all().delete()
    for name in kinds:
        scale = KINDS[name].scale(1, 5, LABELS if name in ("choice", "tags") else [])
        fields = {"low": scale.low, "high": scale.high, "labels": list(scale.labels)}
        study.questions.create(name=name, kind=name, text=f"A {name} question", **fields)


def answer(visitor, kinds, follows_checks=True):
    """The system with the lower number wins, and only system 0 is rude."""
    form = visitor.form(lambda _: "")
    form = {name: value for name, value in form.items() if not re.match(r"r\d", name)}
    texts = iter(visitor.responses)
    for group in dict.fromkeys(re.findall(r'name="([rp]\d+)q', visitor.text)):
        text, other = next(texts), next(texts) if group[0] == "p" else None
        wanted = re.search(r'attention check.* (?:"(.+?)"|(\d))', text.split(' for "')[0])
        for number, kind in enumerate(kinds, 1):
            name = f"{group}q{number}"
            if (kind == "preference") != bool(other):
                continue
            if wanted and follows_checks and number == 1:
                point = wanted[2] or ["Left", "Tie", "Right", *LABELS].index(wanted[1]) % 3 + 1
            elif other:
                point = 1 if text[-1] < other[-1] else 3
            else:
                point = 2 if text.endswith("0") else 1
            if kind == "tags":
                form[f"{name}t{point}"] = point
            else:
                form[name] = f"=Über {text}" if kind == "text" and not wanted else point
    return form


def work(visitor, kinds, **options):
    while visitor.responses:
        assert visitor.send(answer(visitor, kinds, **options)).page.status_code == 200
    return visitor


@pytest.fixture
def mixed(db):
    study = add_snippets(snippet_records(24))
    ask(study, *KINDS)
    for person in assign(study, "ana=1-24", "ben=1-12"):
        work(Visitor(person.link).start(), KINDS)
    return study


def test_each_kind_lands_on_its_system_and_is_reported(mixed):
    report = study_report(mixed)
    [votes], (choice, tags), [remarks] = report.preferences, report.labels, report.remarks
    rates = [votes.systems[name].win_rate.value for name in SYSTEMS]
    assert rates == pytest.approx([1, 2 / 3, 1 / 3, 0])
    assert "never loses" in votes.systems[SYSTEMS[0]].strength.reason
    assert (votes.agreement.units, votes.agreement.observed.value) == (12, 1)
    for result in (choice, tags):
        assert [result.labels["Rude"].shares[name].value for name in SYSTEMS] == [1, 0, 0, 0]
        assert list(result.labels) == LABELS
    assert {each.text[-1] for each in remarks.systems[SYSTEMS[2]]} == {"2"}
    assert report.results[0].ratings == 36 * 4


def test_an_export_gives_the_same_figures_and_rebuilds_the_study(mixed, tmp_path):
    tab = Visitor(mixed.annotators.first().link)
    tab.page = tab.get(f"{tab.address}{mixed.annotators.first().assignments.earliest('pk').pk}/")
    tab.send(answer(tab, KINDS) | {"p1q2": 2, "r1q3": 3, "r1q4t3": 3, "r1q5": "Second thoughts"})
    assert RatingChange.objects.count() == 4
    folder, report = export(mixed, tmp_path / "first"), study_report(mixed)
    assert build_report(folder / "votes.csv").preferences == report.preferences
    from_file = build_report(folder / "answers.csv")
    assert from_file.labels[1].labels["Rude"] == report.labels[1].labels["Rude"]
    assert "'=Über" in (folder / "answers.csv").read_text()
    assert from_file.remarks == report.remarks
    rebuilt = import_study(folder, "copy")
    again = export(rebuilt, tmp_path / "second")
    for name in ("ratings.csv", "votes.csv", "answers.csv", "changes.csv"):
        assert (again / name).read_text() == (folder / name).read_text()
    assert study_total(rebuilt) == study_total(mixed)


def test_remarks_are_searched_and_all_answers_are_shown_to_the_admin(mixed, admin):
    page = admin.get(url("snippets", mixed), {"search": "über reply 17"}).text
    assert re.findall(r"<h2>Snippet (\d+)", page) == ["17"]
    assert ("chosen over" in page, "Rude" in page) == (True, True)
    for name in ("report", "preview", "agreement", "setup", "checks"):
        assert admin.get(url(name, mixed)).status_code == 200


def test_a_preference_alone_shows_two_responses_and_no_system(study):
    ask(study, "preference")
    visitor = Visitor(assign(study, "ana=1-10")[0].link).start()
    assert (len(visitor.responses), "secret" in visitor.text) == (2, False)
    assert visitor.send(visitor.form(lambda _: "")).page.status_code == 400


def test_a_required_remark_is_required_and_a_skip_stores_no_empty_answers(study):
    ask(study, "text", "tags")
    visitor = Visitor(assign(study, "ana=1-2")[0].link).start()
    visitor.send(visitor.form(lambda _: "") | {"skip": 1, "comment": "broken"})
    assert ("Snippet 2 of 2" in visitor.text, Rating.objects.count()) == (True, 0)
    study.questions.update(is_required=True)
    assert visitor.send(visitor.form(lambda _: " ")).page.status_code == 400


@pytest.mark.parametrize("kind", ["preference", "choice", "tags", "text"])
def test_a_crowd_has_practice_and_checks_of_the_first_kind(study, kind):
    kinds = [kind, "scale"]
    ask(study, *kinds)
    study.practice.create(
        history="Hi",
        response="Reply 1",
        other="Reply 2",
        passing_low=1,
        passing_high=1,
        feedback="So.",
    )
    terms = recruiting.recruit(study, batch=4, checks=3, allowed_failures=0)
    for name in ("careful", "careless"):
        visitor = arrive(terms, name)
        visitor.send(visitor.form()).start()
        visitor.page = visitor.get(visitor.address, answer(visitor, [kind]))
        assert ("Thank you." if kind == "text" else "Yes.") in visitor.text
        work(visitor.start(), kinds, follows_checks=name == "careful")
    assert [each.platform_id for each in study.annotators.excluded()] == ["careless"]
    assert study_report(study).results[0].ratings == 16
    for name in ("careful", "careless"):
        erase_participant(study, name)
    assert not Rating.objects.exists()


def test_votes_on_many_pairs_of_a_snippet_are_imported_once(study):
    ask(study, "preference")
    rows = [f"1,zoe,{a},{b},{b}" for a, b in itertools.combinations(SYSTEMS, 2)]
    file = Source("v.csv", "\n".join(["snippet,annotator,left,right,winner", *rows]).encode())
    assert [import_ratings(study, file).added for _ in range(2)] == [6, 0]
    assert (study_total(study).done, study_report(study).preferences[0].ratings) == (1, 6)
    with pytest.raises(InputError, match=r"row 2.*not the one that the study has"):
        import_ratings(study, Source("v.csv", file.data.replace(b"beta-secret\n", b"tie\n", 1)))


@pytest.mark.parametrize("systems", [2, 3, 4, 7, 16])
def test_every_pair_and_side_comes_up_equally_and_the_first_pairs_connect_all(systems):
    pairs = [pair_at(place, systems, "seed") for place in range(2 * systems * (systems - 1))]
    assert Counter(pairs) == dict.fromkeys(itertools.permutations(range(systems), 2), 2)
    reached = {0}
    for _ in range(systems):
        reached |= {each for pair in pairs[: systems - 1] if reached & {*pair} for each in pair}
    assert len(reached) == systems


def test_subsets_bring_every_pair_together_about_equally_often():
    subsets = [subset_at(place, 16, 4, "seed") for place in range(200)]
    met = Counter(pair for each in subsets for pair in itertools.combinations(sorted(each), 2))
    assert (len(met), {len(each) for each in subsets}) == (120, {4})
    assert max(met.values()) - min(met.values()) <= 5
