"""Each button of the admin's pages, by what it does to the people and data it is about."""

import csv
import io
import re

import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.test import Client, RequestFactory
from django.urls import reverse

from annotate.crowd import recruiting
from annotate.models import Recruitment, Study
from annotate.results.reporting import study_report
from tests.annotate.helpers import (
    Visitor,
    add_snippets,
    arrive,
    assign,
    command,
    ratings_table,
    take_part,
    upload,
    url,
)
from tests.support.installation import SYSTEMS, snippet_records
from tests.support.rater import careful


@pytest.fixture
def ana(study):
    [person] = assign(study, "ana=1-3")
    person.tab = Visitor(person.link).start().rate(1)
    return person


def press(admin, person, action, **fields):
    address = url("change-annotator", person.study, person.pk)
    return admin.post(address, {"action": action, **fields}, follow=True).text


def shown_link(page):
    return re.search(r'value="(http[^"]+/join/[^"]+)"', page)


def test_revoke_ends_the_link_and_its_session_and_keeps_the_ratings(admin, study, ana):
    assert not shown_link(press(admin, ana, "revoke"))
    assert Visitor(ana.link).page.status_code == 404
    assert ana.tab.send(ana.tab.form()).page.status_code == 403
    assert len(ratings_table(study)) == 4
    assert "uncovered: 2-10" in command("assign", "study")


@pytest.mark.parametrize("first", ["nothing", "revoke"])
def test_renew_gives_a_link_that_resumes_and_ends_the_old_one(admin, ana, first):
    press(admin, ana, first)
    new = shown_link(press(admin, ana, "renew"))[1]
    assert "Snippet 2 of 3" in Visitor(new).text
    assert Visitor(ana.link).page.status_code == 404
    assert ana.tab.get(ana.tab.address).status_code == 403


def test_an_imported_annotator_has_no_link_until_given_one(admin, study):
    file = upload("r.csv", f"snippet,annotator,{SYSTEMS[0]}\n1,eve,4")
    assert not shown_link(
        admin.post(url("upload-ratings", study), {"file": file}, follow=True).text
    )
    eve = study.annotators.get()
    assert Client().get(reverse("join", args=[eve.token])).status_code == 404
    assert Visitor(shown_link(press(admin, eve, "renew"))[1]).start().responses


@pytest.mark.parametrize(
    ("typed", "stated"), [(" too  fast ", "too fast"), ("", "no reason given")]
)
def test_exclude_and_include_change_the_report(admin, study, ana, typed, stated):
    press(admin, ana, "exclude", reason=typed)
    report = study_report(study)
    assert ([each.reason for each in report.exclusions], report.results) == ([stated], [])
    assert "none yet" in admin.get(url("snippets", study)).text.split("Snippet 2")[0]
    press(admin, ana, "include")
    assert study_report(study).results[0].ratings == 4


def test_an_action_reaches_no_annotator_of_another_study(admin, ana):
    other = add_snippets(snippet_records(1), "other")
    admin.post(url("change-annotator", other, ana.pk), {"action": "revoke"})
    assert Visitor(ana.link).responses


@pytest.mark.parametrize(
    ("status", "told"), [("paused", "paused"), ("closed", "closed"), ("archived", "closed")]
)
def test_a_study_that_is_not_open_shows_no_page_until_it_is_reopened(
    admin, study, ana, status, told
):
    admin.post(url("status", study), {"status": status})
    for page in (ana.tab.get(ana.tab.address), Visitor(ana.link).page):
        assert (page.status_code, f"This study is {told}" in page.text) == (423, True)
        assert "Reply" not in page.text
        assert "Not saved" not in page.text
    is_listed = ">study<" in admin.get(reverse("studies")).text
    is_in_archive = ">study<" in admin.get(reverse("studies") + "?archived").text
    assert (is_listed, is_in_archive) == (status != "archived", status == "archived")
    admin.post(url("status", study), {"status": "open"})
    assert Visitor(ana.link).responses


def test_an_unknown_status_changes_nothing(admin, study):
    admin.post(url("status", study), {"status": "gone"})
    assert Study.objects.get().is_open


def test_new_instructions_reach_annotators(admin, study, ana):
    admin.post(url("setup", study), {"part": "instructions", "instructions": "Mind the gap."})
    assert "Mind the gap." in Visitor(ana.link).text


def formset(name, *rows, initial=0):
    form = {"part": name, f"{name}-TOTAL_FORMS": len(rows), f"{name}-INITIAL_FORMS": initial}
    return form | {f"{name}-{i}-{key}": v for i, row in enumerate(rows) for key, v in row.items()}


def test_a_question_is_added_and_another_removed_but_never_the_last(admin, study):
    old = {
        "id": study.questions.get().pk,
        "name": "a",
        "text": "A?",
        "low": 1,
        "high": 5,
        "DELETE": 1,
    }
    assert (
        "at least one" in admin.post(url("setup", study), formset("questions", old, initial=1)).text
    )
    new = {"name": "rude", "text": "Is it rude?", "low": 0, "high": 1}
    admin.post(url("setup", study), formset("questions", old, new, initial=1))
    page = Visitor(assign(study, "ana=1")[0].link).start().text
    assert ("Is it rude?" in page, page.count('type="radio"')) == (True, 8)


def test_written_checks_and_practice_reach_participants_and_checks_then_lock(admin, study):
    answers = {"passing_low": 2, "passing_high": 2}
    check = {"response": "Choose two.", **answers}
    off_scale = formset("checks", check | {"passing_high": 6})
    assert "must lie on the scale" in admin.post(url("checks", study), off_scale).text
    admin.post(url("checks", study), formset("checks", check))
    practice = {"history": "Hi", "response": "Bye", "feedback": "Too soon.", **answers}
    admin.post(url("checks", study), formset("practice", practice))
    visitor = take_part(recruiting.recruit(study, batch=2, checks=2))
    visitor.page = visitor.get(visitor.address, {"r1q1": 2})
    assert "<b>Yes.</b> <bdi>Too soon." in visitor.text
    assert "Choose two." in visitor.start().responses
    admin.post(url("checks", study), formset("checks", check | {"response": "Late."}))
    assert study.checks.count() == 1


TERMS = {
    **{"ratings_per_snippet": 1, "batch": 2, "max_participants": 0, "expiry_minutes": 60},
    **{"batches_per_person": 1, "checks": 0, "allowed_failures": 1, "is_open": "on"},
}


def test_the_crowd_page_opens_and_closes_the_link_and_lists_whom_to_pay(admin, study):
    admin.post(url("recruit", study), TERMS | {"completion_code": "PAID"})
    terms = Recruitment.objects.get()
    assert terms.link in admin.get(url("recruit", study)).text
    assert "PAID" in take_part(terms, "worker").rate(2).text
    admin.post(url("recruit", study), TERMS | {"is_open": "", "checks": 2})
    assert "This study is full" in arrive(terms).text
    assert Recruitment.objects.get().checks == 0
    [row] = csv.DictReader(io.StringIO(admin.get(url("approvals", study)).text))
    assert (row["platform_id"], row["decision"], row["rated"]) == ("worker", "approve", "2")


@pytest.mark.parametrize("field", ["platform_id", "name"])
def test_erasing_by_id_or_pseudonym_removes_that_participant_alone(admin, study, ana, field):
    terms = recruiting.recruit(study, batch=2)
    for platform_id in ("stays", "goes"):
        take_part(terms, platform_id).rate(judge=careful)
    for identifier in ("ana", ""):
        refused = admin.post(url("erase", study), {"identifier": identifier}, follow=True)
        assert "no crowd participant" in refused.text
    admin.post(url("erase", study), {"identifier": f" {getattr(study.annotators.last(), field)} "})
    assert [each.platform_id for each in study.annotators.all()] == ["", "stays"]
    assert len(ratings_table(study)) == 12


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ({"method": "paper"}, "annotator-1: 1-6 (6)\n  annotator-2: 5-10 (6)"),
        ({"method": "overlap", "people": "x, y", "overlap": 4}, "x: 1-7 (7)\n  y: 4-10 (7)"),
        ({"method": "repeats", "people": "x; y", "ratings": 2}, "x: 1-10 (10)\n  y: 1-10 (10)"),
        ({"method": "typed", "typed": "ana=9"}, "ana: 1-3, 9 (4)"),
        ({"method": "typed", "typed": "ana=9", "replace": "on"}, "ana: 1, 9 (2)"),
    ],
)
def test_each_way_to_plan_is_shown_as_it_is_then_saved(admin, study, ana, form, expected):
    shown = admin.post(url("assign", study), form).text
    assert all(line.split(": ")[1] in shown for line in expected.splitlines())
    admin.post(url("assign", study), form | {"save": ""})
    assert expected in command("assign", "study")


def test_a_plan_for_one_set_leaves_the_other(admin, study):
    add_snippets(snippet_records(2, "second"))
    admin.post(
        url("assign", study), {"method": "typed", "typed": "x=1", "set": "second", "save": ""}
    )
    assert [each.snippet.set.name for each in study.annotators.get().assignments.all()] == [
        "second"
    ]


def test_hand_over_gives_the_receiver_a_link_to_what_was_unrated(admin, study, ana):
    page = admin.post(url("hand-over", study), {"leaver": "ana", "receiver": "ben"}, follow=True)
    assert "2 unrated snippets went to ben" in page.text
    assert "topic2" in Visitor(study.annotators.get(name="ben").link).start().text
    assert "All done" in Visitor(ana.link).text


def test_an_upload_is_imported_only_when_confirmed_and_only_once(admin):
    page = admin.post(
        reverse("upload"), {"name": "new", "file": upload("s.csv", "history,A\nHi,x")}
    )
    assert not Study.objects.exists()
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
    admin.post(reverse("upload"), form)
    assert [(s.set.name, s.history[0]["text"]) for s in Study.named("new").snippets()] == [
        ("s", "Hi")
    ]
    assert "has expired" in admin.post(reverse("upload"), form).text


def test_uploaded_ratings_go_to_the_chosen_set(admin, study):
    add_snippets(snippet_records(2, "second"))
    text = f"snippet,annotator,{SYSTEMS[0]}\n1,eve,4"
    refused = admin.post(url("upload-ratings", study), {"file": upload("r.csv", text)}, follow=True)
    assert "Nothing was imported" in refused.text
    admin.post(url("upload-ratings", study), {"file": upload("r.csv", text), "set": "second"})
    assert ratings_table(study)[["set", "rating"]].to_numpy().tolist() == [["second", 4]]


def test_the_report_and_its_downloads_follow_the_chosen_baseline(admin, study, ana):
    ana.tab.rate()
    for address in (url("report", study), url("download", study, "report.md")):
        assert f"against {SYSTEMS[1]} were" in admin.get(address, {"baseline": SYSTEMS[1]}).text
        assert "between all systems were" in admin.get(address).text
    assert admin.get(url("download", study, "secret_key")).status_code == 404


def test_the_dashboard_counts_work_and_shows_flags(admin, study, ana):
    ana.tab.send(ana.tab.form() | {"comment": "cut off"})
    page = admin.get(url("dashboard", study)).text
    assert ("2 of 3" in page, "<b>1</b> flag" in page, "cut off" in page) == (True, True, True)
    assert "2 of 10" in admin.get(reverse("studies")).text


def test_the_snippet_browser_and_the_preview_go_where_they_are_asked(admin, study):
    second = add_snippets(snippet_records(25, "second")).sets.last()
    for query in ({"page": 2}, {"number": 21}):
        page = admin.get(url("snippets", study), {"set": second.name, **query}, follow=True).text
        assert re.findall(r"<h2>Snippet (\d+)", page) == ["21", "22", "23", "24", "25"]
    assert "Reply 2 kind" in admin.get(url("preview", study), {"number": 12}).text


def can_sign_in(name, password):
    return bool(authenticate(RequestFactory().get("/"), username=name, password=password))


def test_admins_are_added_and_removed_but_not_by_themselves(admin, admin_user):
    page = admin.post(reverse("account"), {"action": "add", "name": "bo"}).text
    password = re.search(r"<code>(\S+)</code>", page)[1]
    assert "already is" in admin.post(reverse("account"), {"action": "add", "name": "bo"}).text
    assert can_sign_in("bo", password)
    for name in ("bo", admin_user.username):
        admin.post(reverse("account"), {"action": "remove", "name": name})
    assert list(User.objects.all()) == [admin_user]


def test_a_changed_password_works_and_signing_out_ends_the_session(admin, admin_user):
    new = dict.fromkeys(["new_password1", "new_password2"], "a long new phrase")
    admin.post(reverse("account"), {"action": "password", "old_password": "password", **new})
    assert can_sign_in(admin_user.username, "a long new phrase")
    assert admin.get(reverse("studies")).status_code == 200
    admin.post(reverse("sign-out"))
    assert admin.get(reverse("studies")).status_code == 302
