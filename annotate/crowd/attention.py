"""Attention checks: extra responses with a known right answer to the study's first question."""

import functools
import itertools
import math
import random
from collections.abc import Mapping

from django.db.models import Q

from annotate.models import (
    Assignment,
    Batch,
    Question,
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
    """The admin's checks if there are any, and otherwise turns of the unrelated `strangers`."""
    study = recruitment.study
    written = list(study.checks.all())
    _chance.shuffle(written)
    assignments = list(batch.assignments.select_related("snippet__set"))
    _chance.shuffle(assignments)
    low, high = passing_range(study.questions.all()[0])
    # A short last batch gets as many as any other, so that one rule holds for everyone.
    hosts = itertools.islice(itertools.cycle(assignments), recruitment.checks)
    used: set[str] = set()
    for host, check in zip(hosts, itertools.cycle(written or [None])):
        text = check.response if check else _unrelated_turn(host.snippet, strangers, used)
        if text is None:
            continue
        used.add(text)
        response = Response.objects.create(
            snippet=host.snippet,
            text=_styled_like_the_others(text, host.snippet),
            passing_low=check.passing_low if check else low,
            passing_high=check.passing_high if check else high,
        )
        host.order.insert(_chance.randrange(len(host.order) + 1), response.pk)
        host.save(update_fields=["order"])


def grade(assignment: Assignment, answers: Mapping[tuple[int, int], int]) -> None:
    """On first answers: going back does not undo a failure."""
    first_question = min(question for _, question in answers)
    checks = Response.objects.attention_checks().filter(pk__in=assignment.order)
    failed = sum(
        not low <= answers[pk, first_question] <= high
        for pk, low, high in checks.values_list("pk", "passing_low", "passing_high")
        if low is not None and high is not None
    )
    if not failed:
        return
    participant, batch = assignment.annotator, Batch.objects.get(assignments=assignment)
    batch.failed_checks += failed
    batch.save(update_fields=["failed_checks"])
    terms = Recruitment.objects.get(study=participant.study)
    if batch.failed_checks > terms.allowed_failures and not participant.excluded_because:
        participant.set_excluded(terms.exclusion_reason)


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
    widths = [high - low + 1 for low, high in ranges or [passing_range(question)]]
    right = sum(widths) / len(widths) / len(question.scale.points)
    return sum(
        math.comb(checks, wrong) * (1 - right) ** wrong * right ** (checks - wrong)
        for wrong in range(min(recruitment.allowed_failures, checks) + 1)
    )


def can_make_checks(study: Study) -> bool:
    openings = {history[0] for history in random_histories(study)}
    return study.checks.exists() or len(openings) > 1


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
