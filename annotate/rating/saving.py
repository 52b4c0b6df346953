"""Loading and saving one annotator's pages.

This runs on every press of Enter, so it is plain SQL: the ORM takes a millisecond to build each
query, which would be two thirds of the whole round trip.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import connection
from django.utils import timezone

from analysis.scale import Scale
from annotate.crowd import attention
from annotate.db.rows import execute, model_from, select
from annotate.models import Annotator, Assignment, Study
from annotate.rating.page import Asked, Page, field_name
from annotate.rating.sessions import sign
from annotate.rating.versions import Answers, Entry, is_news
from userfiles.source import whole_number

MAX_COMMENT = 2_000
LONGEST_PAGE_SECONDS = 300  # a longer time was a break, and should not stretch the time left

type _Stored = dict[tuple[int, int], tuple[int, int]]  # ratings' ids and values, as in Answers


@dataclass
class Progress:
    total: int
    done: int
    place: int
    previous: int | None
    seconds_each: float | None
    skipped: int

    @property
    def has_begun(self) -> bool:
        return bool(self.done or self.skipped)

    @property
    def minutes_left(self) -> int:
        return math.ceil((self.total - self.done - self.skipped) * (self.seconds_each or 0) / 60)


def find_annotator(pk: int, lock: bool = False) -> Annotator | None:
    """Fields that are not selected here load when they are first used."""
    if lock and connection.vendor == "postgresql":  # first, so that what follows is read afresh
        select("SELECT 1 FROM annotate_annotator WHERE id = %s FOR NO KEY UPDATE", pk)
    rows = select(
        """SELECT a.name, kind, token, is_revoked, study_id, status, secret, last_stage,
                renders_markdown
            FROM annotate_annotator a JOIN annotate_study s ON s.id = study_id
            WHERE a.id = %s AND stage <= last_stage AND NOT is_hidden""",
        pk,
    )
    if not rows:
        return None
    name, kind, token, is_revoked, study_id, status, secret, last_stage, renders = rows[0]
    annotator = model_from(
        Annotator,
        id=pk,
        name=name,
        kind=kind,
        token=token,
        is_revoked=is_revoked,
        study_id=study_id,
    )
    annotator.study = model_from(
        Study,
        id=study_id,
        status=status,
        secret=secret,
        last_stage=last_stage,
        renders_markdown=renders,
    )
    return annotator


def questions_of(study: Study) -> list[Asked]:
    rows = select(
        "SELECT id, text, low, high, labels FROM annotate_question WHERE study_id = %s ORDER BY id",
        study.pk,
    )
    return [
        Asked(pk, text, Scale(low, high, tuple(json.loads(labels))))
        for pk, text, low, high, labels in rows
    ]


def find_assignment(annotator: Annotator, pk: int) -> Assignment | None:
    return _first_assignment(annotator, "id = %s", pk)


def next_unrated(annotator: Annotator) -> Assignment | None:
    return _first_assignment(annotator, "saved_at IS NULL AND comment = ''")


def page_key(assignment: Assignment, questions: list[Asked]) -> str:
    """Ties a form to just what it showed. No other site can know it, which stops CSRF.

    Browsers keep drafts under it, so the text is spelled out: a new field must not change it.
    """
    asked = ", ".join(
        f"Question(pk={pk}, text={text!r}, "
        f"scale=Scale(low={scale.low}, high={scale.high}, labels={scale.labels!r}))"
        for pk, text, scale in questions
    )
    signed = f"('page', {assignment.pk}, {assignment.order}, [{asked}])"
    return sign(assignment.annotator.study, signed)


def load_page(assignment: Assignment, questions: list[Asked]) -> Page:
    snippet = assignment.snippet_id
    [(history, context)] = select(
        "SELECT history, context FROM annotate_snippet WHERE id = %s", snippet
    )
    texts = dict(select("SELECT id, text FROM annotate_response WHERE snippet_id = %s", snippet))
    stored = _stored(assignment)
    answers = {
        name: str(stored[response, question.pk][1])
        for name, (response, question) in _fields(assignment, questions).items()
        if (response, question.pk) in stored
    }
    responses = [texts[pk] for pk in assignment.order]
    renders = assignment.annotator.study.renders_markdown
    return Page(
        json.loads(history), responses, questions, answers, renders, json.loads(context or "[]")
    )


def progress(annotator: Annotator, assignment: int = 0) -> Progress:
    [counts] = select(
        """SELECT COUNT(*), COUNT(saved_at), COUNT(*) FILTER (WHERE id <= %s),
                  MAX(id) FILTER (WHERE id < %s), AVG(seconds) FILTER (WHERE seconds < %s),
                  (SELECT COUNT(*) FROM annotate_assignment
                   WHERE annotator_id = %s AND saved_at IS NULL AND NOT (comment = ''))
           FROM annotate_assignment WHERE annotator_id = %s AND stage <= %s""",
        *(assignment, assignment, LONGEST_PAGE_SECONDS, annotator.pk),
        *(annotator.pk, annotator.study.last_stage),
    )
    return Progress(*counts)


def read_answers(
    assignment: Assignment, questions: list[Asked], form: Mapping[str, object]
) -> Answers | None:
    """None unless every response has a point on every scale."""
    answers = {}
    for name, (response, question) in _fields(assignment, questions).items():
        point = whole_number(str(form.get(name, "")))
        if point is None or point not in question.scale.points:
            return None
        answers[response, question.pk] = point
    return answers


def save(assignment: Assignment, entry: Entry, seconds: float | None) -> None:
    """In a transaction that has locked the annotator. Saving the same again changes nothing."""
    stored = _stored(assignment)
    if not is_news(entry, assignment, {key: value for key, (_, value) in stored.items()}):
        return
    [(saved_at,)] = select(
        """UPDATE annotate_assignment SET comment = %s, version = %s
           WHERE id = %s RETURNING saved_at""",
        *(entry.comment, entry.id, assignment.pk),
    )
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    if entry.answers:
        _write_ratings(assignment, entry.answers, stored, now)
    if saved_at is None:
        if entry.answers:
            mark_saved([(now, seconds, assignment.pk)])
        if assignment.annotator.is_participant:
            is_last = next_unrated(assignment.annotator) is None
            attention.grade(assignment, entry.answers, is_last)


def _write_ratings(assignment: Assignment, answers: Answers, stored: _Stored, now: object) -> None:
    positions = {response: place for place, response in enumerate(assignment.order, 1)}
    execute(
        """INSERT INTO annotate_ratingchange (rating_id, earlier_value, changed_at)
           VALUES (%s, %s, %s)""",
        [(pk, value, now) for key, (pk, value) in stored.items() if value != answers[key]],
    )
    # Stage 0: the annotator's own now, whatever becomes of an unfinished import.
    execute(
        """INSERT INTO annotate_rating
               (assignment_id, response_id, question_id, value, position, stage)
           VALUES (%s, %s, %s, %s, %s, 0)
           ON CONFLICT (assignment_id, response_id, question_id)
           DO UPDATE SET value = excluded.value, position = excluded.position, stage = 0""",
        [(assignment.pk, *key, value, positions[key[0]]) for key, value in sorted(answers.items())],
    )


def mark_saved(rows: Sequence[tuple[object, float | None, int]]) -> None:
    """Each row holds the time of the first save, the seconds it took, and the assignment's id."""
    execute("UPDATE annotate_assignment SET saved_at = %s, seconds = %s WHERE id = %s", rows)


def _first_assignment(annotator: Annotator, condition: str, *values: int) -> Assignment | None:
    rows = select(
        f"""SELECT id, snippet_id, "order", comment, version FROM annotate_assignment
            WHERE annotator_id = %s AND stage <= %s AND {condition} ORDER BY id LIMIT 1""",
        *(annotator.pk, annotator.study.last_stage, *values),
    )
    if not rows:
        return None
    pk, snippet, order, comment, version = rows[0]
    assignment = model_from(
        Assignment,
        id=pk,
        snippet_id=snippet,
        order=json.loads(order),
        comment=comment,
        version=version,
    )
    assignment.annotator = annotator
    return assignment


def _fields(assignment: Assignment, questions: list[Asked]) -> dict[str, tuple[int, Asked]]:
    """The response and question that each field of the form is for."""
    return {
        field_name(position, number): (response, question)
        for position, response in enumerate(assignment.order, 1)
        for number, question in enumerate(questions, 1)
    }


def _stored(assignment: Assignment) -> _Stored:
    rows = select(
        """SELECT response_id, question_id, id, value FROM annotate_rating
           WHERE assignment_id = %s AND stage <= %s""",
        *(assignment.pk, assignment.annotator.study.last_stage),
    )
    return {(response, question): (pk, value) for response, question, pk, value in rows}
