import re

import pytest

from annotate.models import Assignment, Rating, RatingChange, Study
from tests.annotate.helpers import Visitor, add_snippets, assign, ratings_table
from tests.support.installation import SYSTEMS, snippet_records
from tests.support.rater import by_text


@pytest.fixture
def ana(study):
    return Visitor(assign(study, "ana=1-3")[0].link).start()


def test_each_rating_lands_on_the_response_it_was_given_to(study, ana):
    shown = ana.responses
    assert "All done" in ana.rate().text
    table = ratings_table(study)
    assert len(table) == 12
    for row in table.itertuples():
        text = f"Reply {row.snippet} kind {SYSTEMS.index(row.system)}"
        assert row.rating == by_text(text)
        assert row.snippet != 1 or shown[row.position - 1] == text


def test_the_page_gives_away_no_system_and_no_heard_text(ana):
    first, second = ana.text, ana.rate(1).text
    assert "What about topic1 then?" in first
    assert "secret" not in first
    assert "garbled" not in first
    cards = [
        re.findall(r'(?s)<div class="response">.*?</section>', page) for page in (first, second)
    ]
    assert len({re.sub(r"Reply \d+ kind \d", "", each[0]) for each in cards}) == 1


def test_the_order_is_the_same_on_every_visit(ana):
    before = ana.responses
    ana.page = ana.get(ana.address)
    assert ana.responses == before


def test_mostly_hebrew_text_runs_from_the_right_whatever_its_first_word(db):
    study = add_snippets([snippet_records(1)[0] | {"responses": {"x": "iPhone הוא טלפון טוב."}}])
    assert 'dir="rtl" class="text">iPhone' in Visitor(assign(study, "ana=1")[0].link).start().text


def test_identical_responses_are_two_ratings(db):
    study = add_snippets([snippet_records(1)[0] | {"responses": {"x": "Same", "y": "Same"}}])
    values = iter([1, 5])
    Visitor(assign(study, "ana=1")[0].link).start().rate(judge=lambda _: next(values))
    assert sorted(ratings_table(study).rating) == [1, 5]


@pytest.mark.parametrize("bad", ["", "6", "x"])
def test_an_incomplete_page_saves_nothing_and_keeps_what_was_entered(ana, bad):
    ana.send(ana.form() | {"r2q1": bad, "comment": "my note"})
    assert (ana.page.status_code, Rating.objects.count()) == (400, 0)
    assert (ana.text.count(" checked>") - 1, "my note" in ana.text) == (3, True)


def test_saving_twice_is_harmless_and_a_change_keeps_the_earlier_value(study, ana):
    address, form = ana.address, ana.form(lambda _: 2) | {"seconds": "7.5"}
    ana.post(address, form)
    before = ratings_table(study)
    ana.post(address, form | {"seconds": "99"})
    assert ratings_table(study).equals(before)
    assert ana.get(address).content.count(b'value="2" required checked') == 4
    assert ana.post(address, form | {"r1q1": 5}).status_code == 409
    ana.page = ana.get(address)
    ana.post(address, ana.form(lambda _: 2) | {"r1q1": 5})
    assert [(c.earlier_value, c.rating.value) for c in RatingChange.objects.all()] == [(2, 5)]
    assert set(ratings_table(study).seconds) == {7.5}


def test_an_annotator_resumes_and_added_snippets_reopen_their_work(study, ana):
    link = study.annotators.get().link
    ana.rate(2)
    assert "Snippet 3 of 3" in Visitor(link).text
    ana.rate()
    assign(study, "ana=9")
    assert "topic9" in Visitor(link).text


def test_a_form_cannot_be_saved_onto_another_snippet_or_annotator(study, ana):
    form = ana.form()
    ben = Visitor(assign(study, "ben=1")[0].link).start()
    second = Assignment.objects.get(snippet__number=2)
    home = ana.address.rsplit("/", 2)[0]
    assert ana.post(f"{home}/{second.pk}/", form).status_code == 409
    assert ana.post(ben.address, ben.form()).status_code == 403
    assert ana.get(f"{home}/{ben.address.split('/')[-2]}/").status_code == 404
    assert not Rating.objects.exists()


@pytest.mark.parametrize("status", ["paused", "closed", "archived"])
def test_a_study_that_is_not_open_saves_nothing_and_hands_the_form_back(ana, status):
    form = ana.form()
    Study.objects.update(status=status)
    ana.send(form)
    assert "Not saved yet" in ana.text
    assert not Rating.objects.exists()
    Study.objects.update(status="open")
    ana.send(ana.form())
    assert Rating.objects.count() == 4


def test_several_questions_are_asked_of_each_response(study):
    study.questions.create(name="fluent", text="Fluent?", low=0, high=1)
    ana = Visitor(assign(study, "ana=1")[0].link).start()
    assert ana.send(ana.form()).page.status_code == 400
    ana.send(ana.form() | {f"r{i}q2": 0 for i in range(1, 5)})
    assert ratings_table(study).groupby("question").size().to_dict() == {
        "appropriate": 4,
        "fluent": 4,
    }


def test_a_complete_page_of_zeros_is_kept_when_it_is_flagged_and_skipped(study, ana):
    study.questions.update(low=0, labels=[])
    ana.page = ana.get(ana.address)
    ana.send(ana.form(lambda _: 0) | {"skip": 1, "comment": "odd"})
    assert list(ratings_table(study).rating) == [0] * 4
