"""Attention checks: extra responses with a known right answer to the study's first question."""

import functools
import itertools
import math
import random
from collections.abc import Mapping

from django.db.models import Q

from annotate.kinds import asked
from annotate.models import (
    Assignment,
    Batch,
    Check,
    Question,
    Rating,
    Recruitment,
    Response,
    Snippet,
    Study,
)
from modelrunner.record import read_record
from modelrunner.speech.words import plain_words
from modelrunner.style import restyle
from userfiles import InputError

CANDIDATE_SNIPPETS = 40

_chance = random.SystemRandom()


def add_checks(recruitment: Recruitment, batch: Batch, strangers: list[list[str]]) -> None:
    """The admin's checks if there are any, and otherwise automatic ones."""
    study = recruitment.study
    questions = list(study.questions.all())
    written = list(study.checks.all())
    if not written and recruitment.has_instructed_checks:
        written = [_asking_for(point, questions) for point in questions[0].scale.points]
    _chance.shuffle(written)  # and then taken in turn, so that they ask for different answers
    assignments = list(batch.assignments.select_related("snippet__set"))
    _chance.shuffle(assignments)
    low, high = passing_range(questions[0])
    # A short last batch gets as many as any other, so that one rule holds for everyone.
    hosts = itertools.islice(itertools.cycle(assignments), recruitment.checks)
    used: set[str] = set()
    for host, check in zip(hosts, itertools.cycle(written or [None])):
        text = check.response if check else _unrelated_turn(host.snippet, strangers, used)
        if text is None:
            continue
        used.add(text)
        is_instructed = check is not None and check.pk is None  # restyling would drop a minus
        response = Response.objects.create(
            snippet=host.snippet,
            text=text if is_instructed else _styled_like_the_others(text, host.snippet),
            passing_low=check.passing_low if check else low,
            passing_high=check.passing_high if check else high,
        )
        host.order.insert(_chance.randrange(len(host.order) + 1), response.pk)
        host.save(update_fields=["order"])


def grade(assignment: Assignment, points: Mapping[int, int | None], is_last: bool) -> None:
    """On the first answers to the first question, by response: going back undoes no failure."""
    checks = Response.objects.attention_checks().filter(pk__in=list(points))
    failed = sum(
        points[pk] not in range(low, high + 1)
        for pk, low, high in checks.values_list("pk", "passing_low", "passing_high")
        if low is not None and high is not None
    )
    if not failed and not is_last:
        return
    participant = assignment.annotator
    batch = Batch.objects.filter(assignments=assignment).first()
    if batch is None or not batch.failed_checks + failed:
        return
    batch.failed_checks += failed
    batch.save(update_fields=["failed_checks"])
    terms = Recruitment.objects.get(study=participant.study)
    if participant.excluded_because:
        return
    if failed and batch.failed_checks > terms.allowed_failures:
        participant.set_excluded(terms.exclusion_reason)
    elif is_last and terms.has_instructed_checks and _has_one_answer(batch, participant.study):
        participant.set_excluded(Recruitment.ONE_ANSWER)


def _has_one_answer(batch: Batch, study: Study) -> bool:
    """With few checks or few points, one key could stay within the allowed failures."""
    ratings = Rating.objects.filter(assignment__batch=batch, question=study.questions.first())
    return ratings.values("value", "text").distinct().count() == 1


def _asking_for(point: int, questions: list[Question]) -> Check:
    first = asked(questions[0])
    where = f' for "{first.text}"' if len(questions) > 1 else ""
    text = f"This is an attention check. Please {first.kind.request(first, point)}{where}."
    return Check(response=text, passing_low=point, passing_high=point)


def check_expected_answers(study: Study) -> None:
    scale = study.questions.all()[0].scale
    off_scale = Q(passing_low__lt=scale.low) | Q(passing_high__gt=scale.high)
    if study.checks.filter(off_scale).exists() or study.practice.filter(off_scale).exists():
        raise InputError(f"change the checks and practice first: their answers are off {scale}")
    if Response.objects.attention_checks().filter(snippet__set__study=study).exists():
        raise InputError("the questions are locked, because attention checks are handed out")


def passing_range(question: Question) -> tuple[int, int]:
    """For an unrelated turn: the points below the midpoint."""
    return question.low, math.ceil(question.scale.midpoint) - 1


def chance_of_passing_at_random(recruitment: Recruitment) -> float:
    study, checks = recruitment.study, recruitment.checks
    question = study.questions.all()[0]
    ranges = list(study.checks.values_list("passing_low", "passing_high"))
    automatic = (0, 0) if recruitment.has_instructed_checks else passing_range(question)
    widths = [high - low + 1 for low, high in ranges or [automatic]]
    right = sum(widths) / len(widths) / len(question.scale.points)
    return sum(
        math.comb(checks, wrong) * (1 - right) ** wrong * right ** (checks - wrong)
        for wrong in range(min(recruitment.allowed_failures, checks) + 1)
    )


def needs_strangers(recruitment: Recruitment) -> bool:
    """Whether its checks are turns of unrelated dialogs."""
    return bool(recruitment.checks) and not recruitment.has_instructed_checks


def random_histories(study: Study) -> list[list[str]]:
    ids = list(study.snippets().values_list("pk", flat=True))
    drawn = Snippet.objects.filter(pk__in=_chance.sample(ids, min(len(ids), CANDIDATE_SNIPPETS)))
    return [[turn["text"] for turn in turns] for turns in drawn.values_list("history", flat=True)]


def _unrelated_turn(snippet: Snippet, histories: list[list[str]], used: set[str]) -> str | None:
    """A turn with a topic of its own: "That's interesting!" would fit anywhere."""
    own = [turn["text"] for turn in snippet.history]
    topic = _topic(" ".join(own))
    turns = [turn for history in histories if history[0] not in own for turn in history]
    turns = [turn for turn in turns if turn not in used] or turns
    _chance.shuffle(turns)

    def strangeness(turn: str) -> tuple[int, int, bool]:
        shared = len(_topic(turn) & topic)
        return min(len(_topic(turn)) - shared, 4), -shared, len(turn) < 160

    return max(turns, key=strangeness, default=None)


@functools.lru_cache(maxsize=2_000)  # each check of a batch weighs the same turns
def _topic(text: str) -> frozenset[str]:
    return frozenset(word for word in plain_words(text) if len(word) > 4)


def _styled_like_the_others(text: str, snippet: Snippet) -> str:
    record = read_record(snippet.set.generation_of(snippet.number))
    if record and record.has_one_style:
        return restyle(text, [turn["text"] for turn in snippet.history])
    return text
