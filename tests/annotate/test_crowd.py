import csv
import io
from datetime import timedelta

import pytest
from django.utils import timezone

from annotate.assigning.planning import hand_over
from annotate.crowd import attention, recruiting
from annotate.crowd.approvals import approvals_csv
from annotate.db.deleting import erase_participant
from annotate.exchange.exporting import Export
from annotate.models import Assignment, Batch, Rating, Response, Study
from annotate.results.reporting import study_report
from tests.annotate.helpers import Visitor, arrive, assign, ratings_table, take_part
from tests.support.rater import careful
from userfiles import InputError


@pytest.fixture
def terms(study):
    codes = {"completion_code": "GOOD", "failed_code": "BAD"}
    return recruiting.recruit(study, ratings_per_snippet=1, batch=5, checks=3, **codes)


def approvals(study):
    return list(csv.DictReader(io.StringIO(approvals_csv(study))))


def test_opening_the_link_claims_nothing_and_consent_is_needed(study):
    visitor = arrive(recruiting.recruit(study, consent="I agree"))
    visitor.send(visitor.form())
    assert not study.annotators.exists()
    visitor.send(visitor.form() | {"consent": "on"})
    assert Assignment.objects.count() == 10


def test_a_double_click_starts_one_batch(terms):
    visitor = arrive(terms)
    address, form = visitor.address, visitor.form()
    for _ in range(2):
        assert visitor.post(address, form).status_code == 302
        del visitor.cookies[next(name for name in visitor.cookies if "rater" in name)]
    assert Assignment.objects.count() == 5


def test_the_code_comes_only_after_the_last_save_and_checks_enter_no_score(study, terms):
    visitor = take_part(terms, "abc").rate(4, careful)
    home = visitor.address.rsplit("/", 2)[0] + "/"
    assert b"GOOD" not in visitor.get(home, follow=True).content
    assert "submissions/complete?cc=GOOD" in visitor.rate(1, careful).text
    assert (Rating.objects.count(), len(ratings_table(study))) == (23, 20)


def test_an_id_alone_opens_nobodys_work_but_their_own_browser_resumes(terms):
    visitor = take_part(terms, "abc").rate(2, careful)
    assert arrive(terms, "ABC").page.status_code == 403
    visitor.page = visitor.get(f"/crowd/{terms.token}/?PROLIFIC_PID=abc", follow=True)
    assert "Snippet 3 of 5" in visitor.text


def test_an_abandoned_batch_is_offered_again_and_late_ratings_are_kept(study, terms):
    late = take_part(terms).rate(2, careful)
    take_part(terms).rate(judge=careful)
    assert "This study is full" in arrive(terms).text
    Batch.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "Snippet 1 of 3" in take_part(terms).text
    late.rate(judge=careful)
    assert len(ratings_table(study)) == 40


def test_failing_checks_excludes_marks_and_frees_the_snippets(study, terms):
    assert "cc=BAD" in take_part(terms, "clicker").rate(judge=lambda _: 5).text
    take_part(terms, "good").rate(judge=careful)
    take_part(terms, "slow").rate(1, careful)
    [exclusion] = study_report(study).exclusions
    assert (exclusion.ratings, "attention checks" in exclusion.reason) == (20, True)
    decisions = {row["platform_id"]: row["decision"] for row in approvals(study)}
    assert decisions == {"clicker": "failed checks", "good": "approve", "slow": "unfinished"}
    export = Export(study)
    assert not [name for name in export.files if b"clicker" in b"".join(export.content(name))]
    with pytest.raises(InputError, match="cannot change"):
        recruiting.recruit(study, allowed_failures=2)


def test_written_checks_are_used_and_their_odds_are_known(study, terms):
    study.checks.create(response="Please choose Agree.", passing_low=4, passing_high=4)
    take_part(terms).rate(judge=lambda _: 4)
    assert set(Response.objects.filter(system=None).values_list("text")) == {
        ("Please choose Agree.",)
    }
    assert not study.annotators.get().excluded_because
    assert attention.chance_of_passing_at_random(terms) == pytest.approx(0.2**3 + 3 * 0.8 * 0.2**2)


def test_a_second_batch_needs_permission_and_never_repeats_a_snippet(study):
    visitor = take_part(recruiting.recruit(study, batch=6)).rate()
    assert "another batch" not in visitor.text
    recruiting.recruit(study, batches_per_person=2)
    visitor.page = visitor.get(visitor.address)
    visitor.page = visitor.post(visitor.address + "more/", visitor.form(), follow=True)
    assert "Snippet 7 of 10" in visitor.text
    assert ",approve,1,6," in approvals_csv(study)


def test_a_revoked_annotators_unrated_snippets_go_to_the_crowd(study):
    [ana] = assign(study, "ana=1-10")
    terms = recruiting.recruit(study, ratings_per_snippet=1, batch=5)
    assert "counts on 10 snippets" in str(recruiting.forecast(terms))
    ana.revoke_link()
    assert recruiting.forecast(terms).people == 2


def test_a_short_last_batch_gets_all_its_checks(study):
    terms = recruiting.recruit(study, ratings_per_snippet=1, batch=9, checks=4)
    take_part(terms)
    assert len(set(take_part(terms).responses)) == 8


def test_a_pause_turns_visitors_away_for_now_and_hides_no_code(study, terms):
    finished = take_part(terms).rate(judge=careful)
    Study.objects.update(status="paused")
    assert "come back later" in arrive(terms).text
    assert b"GOOD" in finished.get(finished.address).content


def test_the_cap_holds_and_the_admin_is_told(study):
    terms = recruiting.recruit(study, batch=2, max_participants=1)
    second = arrive(terms)
    assert "at most 1 may start" in str(recruiting.forecast(terms))
    take_part(terms)
    assert "until you raise the maximum of 1" in str(recruiting.forecast(terms))
    assert "This study is full" in second.send(second.form()).text


def test_the_forecast_uses_the_timing_so_far(study):
    terms = recruiting.recruit(study, batch=4)
    visitor = take_part(terms)
    visitor.send(visitor.form() | {"seconds": 45})
    forecast = recruiting.forecast(terms)
    assert (forecast.people, forecast.minutes) == (7, 3)


def test_erasing_a_participant_leaves_nothing_of_them(study, terms):
    take_part(terms, "stays").rate(judge=careful)
    take_part(terms, "goes").rate(judge=careful)
    erase_participant(study, "GOES")
    assert [each.platform_id for each in study.annotators.all()] == ["stays"]
    assert (Rating.objects.count(), Response.objects.filter(system=None).count()) == (23, 3)


def test_practice_gives_feedback_and_stores_nothing(study, terms):
    answers = {"passing_low": 4, "passing_high": 5, "feedback": "It answers the question."}
    study.practice.create(history="Hello\nHow are you?", response="Fine!", **answers)
    visitor = arrive(terms)
    assert visitor.send(visitor.form()).start().responses == ["Fine!"]
    visitor.page = visitor.get(visitor.address, {"r1q1": 2})
    assert "We would give this 4 to 5" in visitor.text
    assert "Snippet 1 of 5" in visitor.start().text
    assert not Rating.objects.exists()


def test_a_batch_cannot_be_made_to_look_finished(study, terms):
    take_part(terms).rate(1, careful)
    participant = study.annotators.get()
    with pytest.raises(InputError, match="is in the crowd"):
        hand_over(participant, "heir")
    with pytest.raises(InputError, match="is in the crowd"):
        assign(study, f"{participant}=1", replace=True)
    assert ",unfinished," in approvals_csv(study)


@pytest.mark.parametrize(("high", "checks"), [(5, 2), (5, 6), (2, 2), (2, 3)])
def test_no_single_key_passes_the_checks_but_a_careful_rater_does(study, high, checks):
    study.questions.update(text="The response is fluent English.", high=high, labels=[])
    terms = recruiting.recruit(study, batch=6, checks=checks)
    for key in range(1, high + 1):
        take_part(terms).rate(judge=lambda _, key=key: key)
    take_part(terms).rate(judge=lambda text: high if "Reply" in text else careful(text))
    *clickers, honest = [row["decision"] for row in approvals(study)]
    assert set(clickers) <= {"failed checks", "one answer only"}
    assert honest == "approve"
    assert study.annotators.excluded().count() == high


def test_one_automatic_check_is_refused(study):
    with pytest.raises(InputError, match="one key can pass"):
        recruiting.recruit(study, checks=1, allowed_failures=0)


def test_a_study_that_began_with_unrelated_turns_keeps_them(study):
    terms = recruiting.recruit(study, batch=2, checks=2, has_instructed_checks=False)
    take_part(terms).rate(judge=lambda _: 1)
    checks = Response.objects.attention_checks().values_list("text", "passing_high")
    assert [("attention" in text, high) for text, high in checks] == [(False, 2)] * 2
    assert not study.annotators.excluded().exists()


def test_a_replacement_takes_over_the_batch_that_has_been_idle_longest(study, terms):
    take_part(terms, "returned").rate(2, careful)
    busy = take_part(terms, "busy").rate(1, careful)
    assert "This study is full" in arrive(terms).text
    assert "Snippet 1 of 3" in take_part(terms, "newcomer").text
    assert "cc=GOOD" in busy.rate(judge=careful).text


def test_each_submission_has_its_own_batch_code_and_line(study):
    terms = recruiting.recruit(study, batch=3, batches_per_person=3, completion_code="GOOD")
    visitor = Visitor(f"{terms.link}?PROLIFIC_PID=abc&SESSION_ID=first")
    visitor.send(visitor.form()).start().rate()
    home = visitor.address
    visitor.page = visitor.post(home + "more/", visitor.form(), follow=True)
    visitor.rate()
    visitor.page = visitor.get(f"/crowd/{terms.token}/?PROLIFIC_PID=abc&SESSION_ID=second")
    assert "Snippet 7 of 9" in visitor.send(visitor.form()).text
    assert b"GOOD" not in visitor.get(home + "list/").content
    assert [(r["submission_id"], r["decision"], r["rated"]) for r in approvals(study)] == [
        ("first", "approve", "6"),
        ("second", "unfinished", "0"),
    ]


def test_a_snippet_that_everyone_skips_is_not_offered_for_ever(study):
    terms = recruiting.recruit(study, ratings_per_snippet=1, batch=10)
    for _ in range(recruiting.MOST_SKIPS):
        visitor = take_part(terms)
        while visitor.responses:
            visitor.send(visitor.form(lambda _: "") | {"comment": "broken", "skip": 1})
    assert "This study is full" in arrive(terms).text
    assert [row["decision"] for row in approvals(study)] == ["mostly skipped"] * 3
