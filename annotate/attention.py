"""Attention checks: extra responses with a known right answer to the study's first question."""

import itertools
import math
import random
from collections.abc import Mapping

from django.db.models import Q

from annotate.batches import batches
from annotate.models import Annotator, Assignment, Question, Recruitment, Response, Snippet, Study
from datafiles import InputError
from modelrunner.style import restyle
from modelrunner.wer import words

CANDIDATE_SNIPPETS = 40

_chance = random.SystemRandom()


def add_checks(recruitment: Recruitment, pages: list[Assignment]) -> None:
    """The admin's checks if there are any, and otherwise turns of unrelated dialogs."""
    study = recruitment.study
    written = list(study.checks.all())
    _chance.shuffle(written)
    strangers = [] if written else _random_histories(study)
    low, high = passing_range(study.questions.all()[0])
    # A short last batch gets as many as any other, so that one rule holds for everyone.
    hosts = itertools.islice(itertools.cycle(_chance.sample(pages, len(pages))), recruitment.checks)
    used: set[str] = set()
    for page, check in zip(hosts, itertools.cycle(written or [None])):
        text = check.response if check else _unrelated_turn(page.snippet, strangers, used)
        if text is None:
            continue
        used.add(text)
        response = Response.objects.create(
            snippet=page.snippet,
            text=_styled_like_the_others(text, page.snippet),
            passing_low=check.passing_low if check else low,
            passing_high=check.passing_high if check else high,
        )
        page.order.insert(_chance.randrange(len(page.order) + 1), response.pk)
        page.save(update_fields=["order"])


def grade(participant: Annotator, page: int, answers: Mapping[tuple[int, int], int]) -> None:
    """Each batch is judged by itself, on first answers: going back does not undo a failure."""
    first_question = min(question for _, question in answers)
    checks = Response.objects.filter(pk__in=[response for response, _ in answers], system=None)
    failed = sum(
        not low <= answers[pk, first_question] <= high
        for pk, low, high in checks.values_list("pk", "passing_low", "passing_high")
        if low is not None and high is not None
    )
    if not failed:
        return
    locked = Annotator.objects.select_for_update().get(pk=participant.pk)  # against a second tab
    participant.assignments.filter(pk=page).update(failed_checks=failed)
    allowed = Recruitment.objects.get(study=participant.study).allowed_failures
    if not locked.excluded_because and any(
        b.failed > allowed for b in batches(locked.assignments.all())[locked.pk]
    ):
        locked.set_excluded(f"failed more than {allowed} of a batch's attention checks")


def check_expected_answers(study: Study) -> None:
    scale = study.questions.all()[0].scale
    off_scale = Q(passing_low__lt=scale.low) | Q(passing_high__gt=scale.high)
    if study.checks.filter(off_scale).exists() or study.practice.filter(off_scale).exists():
        raise InputError(f"change the checks and practice first: their answers are off {scale}")
    if Response.objects.filter(snippet__set__study=study, system=None).exists():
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
    openings = {history[0] for history in _random_histories(study)}
    return study.checks.exists() or len(openings) > 1


def _random_histories(study: Study) -> list[list[str]]:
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
        return min(len(_topic(turn) - topic), 4), -len(_topic(turn) & topic), len(turn) < 160

    return max(turns, key=strangeness, default=None)


def _topic(text: str) -> set[str]:
    return {word for word in words(text) if len(word) > 4}


def _styled_like_the_others(text: str, snippet: Snippet) -> str:
    if (snippet.set.generation_of(snippet.number) or {}).get("verbatim") is False:
        return restyle(text, [turn["text"] for turn in snippet.history])
    return text
