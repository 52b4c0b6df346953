"""Studies that stop when they are decided, pages with some of the systems, and a judge."""

import json
import random
import re
from collections import Counter

import pytest
from django.core.management import CommandError

from annotate.crowd import recruiting
from annotate.exchange.rating_import import import_ratings
from annotate.exchange.rebuilding import import_study
from annotate.models import Assignment, Look, Rating
from annotate.results.progress import study_total
from annotate.results.reporting import study_report
from tests.annotate.helpers import Visitor, add_snippets, arrive, command, export, take_part, url
from tests.annotate.test_kinds import answer, ask
from tests.support.endpoint import completion, endpoint, refusal
from tests.support.installation import SYSTEMS, snippet_records
from userfiles import InputError
from userfiles.source import Source


def rater(qualities=(4.0, 3.9, 1.5, 1.5), seed=0):
    """The same rating for the same response, wherever it stands."""

    def judge(text):
        noise = random.Random(f"{seed}{text}").gauss(0, 0.8)
        return min(max(round(qualities[int(text.split()[-1])] + noise), 1), 5)

    return judge


@pytest.fixture
def study(db):
    study = add_snippets(snippet_records(300))
    study.secret = study.seed = "seed"
    study.save()
    return study


def start(study, name="ana"):
    return Visitor(study.annotators.get(name=name).link).start()


def numbers_rated():
    return list(Assignment.objects.saved().order_by("pk").values_list("snippet__number", flat=True))


def test_losers_are_left_off_and_the_study_ends_when_the_best_is_known(study, admin, tmp_path):
    command("assign", "study", "ana", "ben", "--overlap", 20, "--until", "best")
    judge = rater()
    ben = start(study, "ben").rate(1, judge)
    ana = start(study).rate(24, judge)
    assert len(ana.responses) == 2
    assert "more ratings" in admin.get(url("dashboard", study)).text
    assert len(ben.responses) == 4  # a page that was open is saved as it was shown
    assert len(ben.rate(1, judge).responses) == 2
    assert "has found its answer" in ana.rate(300, judge).text
    assert "has found its answer" in ben.rate(1, judge).text
    assert numbers_rated() != sorted(numbers_rated())
    assert study_total(study).percent == 100
    study.refresh_from_db()
    [result] = study_report(study).results
    assert (result.decision.decided, result.decision.best) == (True, SYSTEMS[0])
    assert result.decision.ratings_used < result.decision.ratings_planned / 3
    assert "unfinished" not in command("report", "study")
    folder = export(study, tmp_path)
    assert study_report(import_study(folder, "copy")).results == [result]
    from_file = json.loads(
        command("report", "--ratings", folder / "ratings.csv", "--format", "json")
    )
    exported = json.loads((folder / "report.json").read_text())
    for part in ("decision", "comparisons"):
        assert from_file["results"][0][part] == exported["results"][0][part]
    with pytest.raises(CommandError, match="lock with the first rating"):
        command("assign", "study", "--difference", 0.5)
    command("exclude", "study", "ana", "--reason", "asleep")
    assert "do not support it" in " ".join(command("report", "study").split())
    admin.post(url("stopping", study), {"go_on": ""})
    assert len(start(study, "ben").responses) == 4


def test_a_set_that_runs_out_of_pages_gets_a_last_look_and_then_no_new_system(study):
    command("assign", "study", "ana=1-20", "--until", "best", "--difference", 0.05)
    assert study.sets.get().next_look > 20
    start(study).rate(judge=rater((5, 1, 1, 1)))
    assert study.sets.get().is_stopped
    start(study)
    assert Look.objects.count() == 1
    late = snippet_records(301, systems=[*SYSTEMS, "late"])[300:]
    with pytest.raises(InputError, match='"late" cannot join'):
        add_snippets(late)


def test_someone_excluded_before_a_look_is_no_change_whatever_they_answered(study):
    ask(study, "scale", "text")
    command("assign", "study", "ana=1-20", "--until", "best")
    rows = f"snippet,system,annotator,question,kind,answer\n1,{SYSTEMS[0]},eve,text,text,Hm\n"
    import_ratings(study, Source("answers.csv", rows.encode()))
    command("exclude", "study", "eve", "--reason", "asleep")
    start(study).rate(judge=rater((5, 1, 1, 1)))
    decision = study_report(study).results[0].decision
    assert (decision.decided, decision.still_holds) == (True, None)


def test_one_annotators_part_of_a_sorted_file_decides_nothing(study):
    command("assign", "study", "ana=1-150", "ben=151-300")
    command("assign", "study", "--until", "ranking")
    start(study).rate(30, rater((5, 4, 2, 1)))
    assert numbers_rated() != sorted(numbers_rated())
    assert not Look.objects.exists()
    assert "All done" in start(study, "ben").rate(150, rater((5, 4, 2, 1))).text
    assert Assignment.objects.saved().count() < 70


@pytest.mark.parametrize("people", [2, 8])
def test_the_first_annotator_does_not_decide_for_the_others(study, people):
    names = ["ana", *(f"person{n}" for n in range(1, people))]
    command("assign", "study", *names, "--overlap", 0, "--until", "best")
    assert start(study).rate(30, rater((5, 1, 1, 1))).responses
    assert not study.sets.get().is_stopped


def test_a_crowd_finishes_its_batches_and_nobody_new_gets_work(study, admin):
    rule = {"until": "best", "difference": "", "question": "", "responses_per_page": 0}
    admin.post(url("stopping", study), {f"rule-{name}": value for name, value in rule.items()})
    terms = recruiting.recruit(study, batch=6, completion_code="C0DE")
    slow = take_part(terms, "slow")
    for number in range(20):
        if "This study is full" in arrive(terms, f"p{number}").text:
            break
        assert "C0DE" in take_part(terms, f"p{number}").rate(judge=rater((5, 2, 2, 2), number)).text
    assert 2 < number < 10
    assert "C0DE" in slow.rate(judge=rater()).text


def test_preferences_decide_in_win_rate(study):
    ask(study, "preference")
    command("assign", "study", "ana=all", "--until", "best", "--difference", 0.2)
    visitor = start(study)
    while visitor.responses:
        visitor.send(answer(visitor, ["preference"]))
    study.refresh_from_db()
    decision = study_report(study).preferences[0].decision
    assert (decision.best, decision.ratings_used < 150) == (SYSTEMS[0], True)


def test_a_page_shows_a_balanced_subset_and_keeps_it(db):
    study = add_snippets(snippet_records(56, systems=[f"s{i}" for i in range(8)]))
    command("assign", "study", "ana=all", "--responses-per-page", 3)
    visitor = start(study)
    first, shown = visitor.address, visitor.responses
    visitor.rate(judge=rater([1.5 + 0.4 * i for i in range(8)]))
    visitor.page = visitor.get(first)
    assert (len(shown), visitor.responses) == (3, shown)
    times = Counter(Rating.objects.values_list("response__system", flat=True)).values()
    assert max(times) - min(times) <= 2
    [result] = study_report(study).results
    assert {each.test for each in result.comparisons} == {"t within pages"}
    assert "some of the responses" in " ".join(command("report", "study").split())


def test_a_judge_is_blind_resumes_and_never_passes_for_people(study, tmp_path):
    command("assign", "study", "ana=1-30")
    start(study).rate(judge=lambda text: int(text.split()[1]) % 5 + 1)
    before = study_report(study)

    def score(body):
        if len(server.requests) == 100:
            return refusal("Out of credit", 402)
        number = int(re.search(r"Reply (\d+)", body["messages"][0]["content"])[1])
        return completion("It is hard to say" if number == 300 else f"{number % 4 + 1.5}/5")

    with endpoint(score) as server:
        model = ("--model", f"openai:wise@{server.url}")
        with pytest.raises(CommandError, match="are kept"):
            command("judge", "study", *model)
        assert "1,196 model-labelled scores added" in command("judge", "study", *model)
    assert (len(server.requests), "secret" in str(server.requests)) == (1201, False)
    study.refresh_from_db()
    after = study_report(study)
    [result], judged = after.results, after.results[0].judge
    assert (result.systems, result.agreement) == (
        before.results[0].systems,
        before.results[0].agreement,
    )
    assert (after.annotators, after.study.completeness) == (1, before.study.completeness)
    assert (judged.name, judged.systems[SYSTEMS[0]].judge_only.value) == (
        "openai:wise",
        pytest.approx(3, abs=0.01),
    )
    assert study_report(import_study(export(study, tmp_path), "copy")).results[0].judge == judged
    with pytest.raises(CommandError, match="--replace"):
        command("judge", "study", "--model", "another")
