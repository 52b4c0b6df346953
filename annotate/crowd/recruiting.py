"""Recruiting through one public link."""

import heapq
import math
import random
import secrets
import statistics
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Count, Max
from django.utils import timezone

from annotate.assigning.dealing import NewAssignment, deal
from annotate.crowd import attention
from annotate.crowd.batches import FAILED, ONE_ANSWER, by_submission, decision, standings
from annotate.db.rows import insert_rows
from annotate.db.transactions import turn, writing
from annotate.models import Annotator, Assignment, Batch, Recruitment, Study
from userfiles import InputError

MOST_SKIPS = 3  # then a snippet is taken to be one that cannot be rated


class Full(Exception):
    """There is no work to hand out, for now or for good."""


class AlreadyStarted(Exception):
    """This platform id has been used, and the browser has no session to show for it."""


@dataclass
class Forecast:
    held: int  # unrated snippets of named annotators, which the crowd is not offered
    people: int
    cap: int
    started: int
    minutes: int | None

    def __str__(self) -> str:
        each = (
            f"A batch takes about {self.minutes} min, going by the ratings so far."
            if self.minutes
            else "Rate a few snippets as a pilot to learn how long a batch takes."
        )
        held = (
            f" This counts on {self.held} snippets that named annotators have yet to rate; "
            "revoke their links to offer those too."
        ) * bool(self.held)
        room = (
            f"none can start until you raise the maximum of {self.cap}"
            if self.people and self.started >= self.cap
            else f"at most {self.cap} may start"
        )
        return (
            f"{self.people} more participants are needed, if none drops out; {room}. {each}{held}"
        )


def recruit(study: Study, **terms: Any) -> Recruitment:
    """Open the study to a crowd, or change the terms given. The link stays the same."""
    with turn(study, "crowd"), writing():
        stored = Recruitment.objects.filter(study=study).first()
        recruitment = stored or Recruitment(study=study)
        changed = {name for name, value in terms.items() if getattr(recruitment, name) != value}
        if changed & {*Recruitment.EXCLUSION_RULE} and has_started(study):
            raise InputError("the exclusion rule cannot change once a participant has started")
        for name, value in terms.items():
            setattr(recruitment, name, value)
        check_terms(recruitment, may_have_one_check=study.checks.exists() or has_started(study))
        recruitment.save()
    return recruitment


def check_terms(recruitment: Recruitment, may_have_one_check: bool) -> None:
    try:
        recruitment.clean_fields(exclude=["study"])
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise InputError(f"{name.replace('_', ' ')}: {messages[0]}") from error
    if recruitment.checks > recruitment.batch:
        raise InputError("a batch cannot have more checks than snippets")
    if 0 < recruitment.checks <= recruitment.allowed_failures:
        raise InputError("nobody could fail: have more checks than allowed failures")
    if recruitment.checks == 1 and not may_have_one_check:
        raise InputError("one key can pass a single check: have two or more, or write your own")


def has_started(study: Study) -> bool:
    return study.annotators.participants().exists()


def forecast(recruitment: Recruitment) -> Forecast:
    study = recruitment.study
    needs = list(_needs(recruitment).values())
    timed = Assignment.objects.of(study).counting().filter(seconds__gt=0).order_by("-pk")
    seconds = [each for each in timed.values_list("seconds", flat=True)[:1000] if each]
    batch = min(recruitment.batch, sum(each.size for each in study.snippet_sets()))
    return Forecast(
        held=Assignment.objects.of(study).counting().filter(saved_at=None, batch=None).count(),
        people=max([math.ceil(sum(needs) / recruitment.batch), *needs]),
        cap=_cap(recruitment),
        started=_started(study),
        minutes=math.ceil(statistics.median(seconds) * batch / 60) if seconds else None,
    )


def has_room(recruitment: Recruitment, platform_id: str = "") -> bool:
    return _admits(recruitment) and bool(
        _needs(recruitment) or (platform_id and _most_idle_batch(recruitment))
    )


def join(recruitment: Recruitment, platform_id: str, token: str, submission: str = "") -> Annotator:
    """A new participant with a batch. The same `token` again, as from a double click, resumes."""
    with _one_at_a_time(recruitment):
        people = recruitment.study.annotators
        if again := people.filter(token=token).first():
            return again
        if platform_id and people.filter(platform_id=platform_id).exists():
            raise AlreadyStarted
        if not _admits(recruitment):
            raise Full
        participant = Annotator(
            study=recruitment.study,
            name=f"p-{secrets.token_hex(5)}",
            kind=Annotator.Kind.PARTICIPANT,
            token=token,
            platform_id=platform_id,
        )
        _hand_out(recruitment, participant, set(), submission)
    return participant


def may_take_another(recruitment: Recruitment, participant: Annotator) -> bool:
    taken = standings(annotator=participant)[participant.pk]
    return (
        recruitment.is_open
        and participant.is_participant
        and not participant.excluded_because
        and len(taken) < recruitment.batches_per_person
        and all(batch.is_done for batch in taken)
    )


def is_new_submission(participant: Annotator, submission: str) -> bool:
    return bool(submission) and not participant.batches.filter(submission__in=[submission, ""])


def take_another(recruitment: Recruitment, participant: Annotator, submission: str = "") -> None:
    """As part of their last submission, unless a new one is given."""
    with _one_at_a_time(recruitment):
        if may_take_another(recruitment, participant):
            had = Assignment.stored.filter(annotator=participant).values_list("snippet", flat=True)
            last = participant.batches.last()
            _hand_out(
                recruitment, participant, set(had), submission or (last.submission if last else "")
            )


def code_for(recruitment: Recruitment, participant: Annotator) -> str:
    """Nothing until a whole batch of their last submission is saved."""
    *_, taken = by_submission(standings(annotator=participant)[participant.pk]) or [[]]
    if not any(batch.is_done for batch in taken):
        return ""
    has_failed = decision(recruitment, participant, taken) in (FAILED, ONE_ANSWER)
    return (recruitment.failed_code if has_failed else "") or recruitment.completion_code


@contextmanager
def _one_at_a_time(recruitment: Recruitment) -> Iterator[None]:
    """However many people arrive at once. It is no transaction, so that saves go on meanwhile."""
    with turn(recruitment.study, "crowd"):
        recruitment.refresh_from_db()
        yield


def _admits(recruitment: Recruitment) -> bool:
    study = recruitment.study
    return recruitment.is_open and study.is_open and _started(study) < _cap(recruitment)


def _started(study: Study) -> int:
    return study.annotators.participants().count()


def _cap(recruitment: Recruitment) -> int:
    snippets = sum(each.size for each in recruitment.study.snippet_sets())
    needed = recruitment.ratings_per_snippet * math.ceil(snippets / recruitment.batch)
    return recruitment.max_participants or max(2 * needed, needed + 10)


def _needs(recruitment: Recruitment) -> dict[int, int]:
    """How many more ratings each snippet needs, beyond those given or under way."""
    study, wanted = recruitment.study, recruitment.ratings_per_snippet
    assignments = Assignment.objects.of(study).counting()
    have = Counter(dict(assignments.values_list("snippet").annotate(Count("pk"))))
    skips = Assignment.objects.of(study).skipped().filter(annotator__excluded_because="")
    for snippet, count in skips.values_list("snippet").annotate(Count("pk")):
        if count >= MOST_SKIPS:
            have[snippet] = wanted
    snippets = study.snippets().filter(set__is_stopped=False).values_list("pk", flat=True)
    return {snippet: wanted - have[snippet] for snippet in snippets if have[snippet] < wanted}


def _most_idle_batch(recruitment: Recruitment) -> Batch | None:
    """Of the unfinished ones that a platform's participants hold."""
    waiting = Assignment.objects.of(recruitment.study).counting().filter(saved_at=None)
    waiting = waiting.filter(snippet__set__is_stopped=False)
    held = Batch.objects.filter(pk__in=waiting.values("batch")).exclude(annotator__platform_id="")
    lifetime = timedelta(minutes=recruitment.expiry_minutes)
    return min(
        held.annotate(last_saved=Max("assignments__saved_at")),
        key=lambda batch: batch.last_saved or batch.expires_at - lifetime,
        default=None,
    )


def _hand_out(
    recruitment: Recruitment, participant: Annotator, had: set[int], submission: str
) -> None:
    needs = _needs(recruitment)
    # Prolific sends someone new when a place is returned, and does not say whose. If we pick
    # the wrong batch, its holder can still finish it.
    while not needs and participant.platform_id and participant.pk is None:
        if not (idle := _most_idle_batch(recruitment)):
            break
        with writing():
            Batch.objects.filter(pk=idle.pk).update(expires_at=timezone.now())
        needs = _needs(recruitment)
    study, free = recruitment.study, list(needs.keys() - had)
    in_turn = study.shuffled(free) if study.until else random.sample(free, len(free))
    snippets = heapq.nlargest(recruitment.batch, in_turn, key=needs.__getitem__)
    if not snippets:
        raise Full
    strangers = attention.random_histories(study) if attention.needs_strangers(recruitment) else []
    with writing():
        if participant.pk is None:
            participant.save()
        expiry = timezone.now() + timedelta(minutes=recruitment.expiry_minutes)
        batch = Batch.objects.create(
            annotator=participant, expires_at=expiry, submission=submission
        )
        dealt = deal(participant, snippets, {})
        insert_rows(Assignment, NewAssignment._fields, dealt, batch=batch.pk)
        if recruitment.checks:
            attention.add_checks(recruitment, batch, strangers)
