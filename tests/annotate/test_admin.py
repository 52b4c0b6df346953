import io
import re
import zipfile

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotate.crowd import recruiting
from annotate.models import Assignment, Rating, Study
from annotate.results.browsing import Selection, entries
from tests.annotate.helpers import Visitor, add_snippets, assign, export, upload, url
from tests.support.installation import snippet_records

PAGES = ["dashboard", "setup", "assign", "recruit", "checks", "snippets", "preview", "delete"]


def test_an_upload_with_bad_rows_lists_them_and_saves_nothing(admin):
    file = upload("s.csv", "history,A\nHi,x\n,y\nYo,z\n,w")
    page = admin.post(reverse("upload"), {"name": "new", "file": file}).content.decode()
    assert re.findall(r"s\.csv, row (\d)", page) == ["3", "5"]
    assert not Study.objects.exists()


def test_a_plan_is_drawn_before_it_is_saved(admin, study):
    form = {"method": "typed", "typed": "ana=1-4, 6 ben b=4-5\nana=7"}
    page = admin.post(url("assign", study), form).content.decode()
    assert "1-4, 6-7 (6)" in page
    assert "8-10 (3)" in page
    assert not study.annotators.exists()
    admin.post(url("assign", study), form | {"save": ""})
    assert [(a.name, a.assignments.count()) for a in study.annotators.all()] == [
        ("ana", 6),
        ("ben b", 2),
    ]


def test_questions_can_be_edited_until_there_is_a_rating(admin, study):
    question = {"id": study.questions.get().pk, "name": "fit", "text": "Fits?", "low": 1, "high": 7}
    form = {
        f"questions-0-{key}": value for key, value in (question | {"labels": "No\nYes"}).items()
    }
    form |= {"part": "questions", "questions-TOTAL_FORMS": 1, "questions-INITIAL_FORMS": 1}
    admin.post(url("setup", study), form)
    assert study.questions.get().labels == ["No", "", "", "", "", "", "Yes"]
    Visitor(assign(study, "ana=1")[0].link).start().rate()
    admin.post(url("setup", study), form | {"questions-0-text": "Reworded"})
    assert study.questions.get().text == "Fits?"


def test_a_scale_cannot_move_away_from_under_a_check(admin, study):
    study.checks.create(response="Choose 5.", passing_low=5, passing_high=5)
    question = {"id": study.questions.get().pk, "name": "fit", "text": "Fits?", "low": 1, "high": 3}
    form = {f"questions-0-{key}": value for key, value in question.items()}
    form |= {"part": "questions", "questions-TOTAL_FORMS": 1, "questions-INITIAL_FORMS": 1}
    assert b"change the checks" in admin.post(url("setup", study), form, follow=True).content
    assert study.questions.get().high == 5


def test_downloads_are_the_exported_files(admin, study, tmp_path):
    for annotator in assign(study, "ana=1-6", "ben=4-10"):
        Visitor(annotator.link).start().rate()
    export(study, tmp_path)
    archive = zipfile.ZipFile(io.BytesIO(admin.get(url("download", study, "export.zip")).content))
    for path in tmp_path.iterdir():
        assert archive.read(path.name) == path.read_bytes()
    assert admin.get(url("download", study, "ratings.csv")).content == archive.read("ratings.csv")


def test_the_browser_sorts_by_wer_disagreement_and_gap(study):
    def judge(name):
        special = {"ana": {"Reply 2 kind 0": 1, "Reply 3 kind 0": 5}, "ben": {"Reply 3 kind 0": 5}}
        return lambda text: special[name].get(text, 3)

    for annotator in assign(study, "ana=1-4", "ben=1-4"):
        Visitor(annotator.link).start().rate(judge=judge(annotator.name))
    top = {}
    for sort in ("wer", "disagreement", "gap"):
        selection = Selection(study, study.questions.get(), sort=sort)
        [top[sort]] = entries(selection, selection.ids()[:1])
    assert top["wer"].snippet.wer == max(study.snippets().values_list("wer", flat=True))
    assert (top["disagreement"].snippet.number, top["disagreement"].disagreement) == (2, 0.5)
    assert (top["gap"].snippet.number, top["gap"].gap) == (3, 2)


def test_deleting_asks_first_and_spares_other_studies(admin, study):
    for each in (study, add_snippets(snippet_records(2), "other")):
        Visitor(assign(each, "ana=1-2")[0].link).start().rate()
    assert b"<b>8 ratings</b>" in admin.post(url("delete", study), {"name": "wrong"}).content
    admin.post(url("delete", study), {"name": "study"})
    assert ([each.name for each in Study.objects.all()], Rating.objects.count()) == (["other"], 8)


def test_users_text_stays_text_on_every_page(admin):
    bad = "<img src=x>"
    turns = [{"speaker": "user", "text": bad}] * 2
    record = {"set": bad, "history": turns, "model_input": turns, "responses": {bad: bad}}
    study = add_snippets([record], bad)
    Study.objects.update(instructions=bad)
    study.questions.update(text=bad, name=bad, labels=[bad] * 5)
    visitor = Visitor(assign(study, "<img src>=1")[0].link)
    seen = [
        visitor.text,
        visitor.start().text,
        visitor.get(visitor.address + "../list/").content.decode(),
    ]
    visitor.send(visitor.form(lambda _: 3) | {"comment": bad})
    seen += [
        admin.get(url(name, study)).content.decode() for name in [*PAGES, "report", "agreement"]
    ]
    assert not [page for page in seen if "<img src" in page]
    assert "&lt;img src" in seen[3]


def test_no_page_makes_more_queries_in_a_larger_study(admin):
    counts = []
    for name, size in [("small", 3), ("large", 30)]:
        study = add_snippets(snippet_records(size, "a") + snippet_records(size, "b"), name)
        recruiting.recruit(study)
        people = assign(study, *(f"person{i}=1-{size}" for i in range(size // 3)))
        visitor = [Visitor(person.link).start().rate(2) for person in people][-1]
        Assignment.objects.saved().update(comment="odd")
        visits = [(admin, url(page, study)) for page in [*PAGES, "report"]]
        visits += [(admin, reverse("studies")), (admin, url("snippets", study) + "?sort=gap")]
        visits += [(visitor, visitor.address), (visitor, reverse("overview", args=[people[-1].pk]))]
        counts.append([])
        for client, address in visits:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(address).status_code == 200
            counts[-1].append(len(queries))
    assert all(large <= small for small, large in zip(*counts, strict=True)), counts
