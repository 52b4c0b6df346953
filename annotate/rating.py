"""Loading and saving one annotator's pages.

This runs on every press of Enter, so it is plain SQL: the ORM takes a millisecond to build each
query, which would be two thirds of the whole round trip.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from analysis.scale import Scale
from annotate import attention
from annotate.database import execute, model_from, select
from annotate.models import Annotator, Study
from annotate.page import Page, Question, field_name
from annotate.sessions import signature

MAX_COMMENT = 2_000
LONGEST_PAGE_SECONDS = 300  # a longer time was a break, and should not stretch the time left

Answers = dict[tuple[int, int], int]  # by (response id, question id)


class Sheet(NamedTuple):
    """An assignment, as far as rating needs it."""

    pk: int
    snippet: int
    order: list[int]
    comment: str

    def fields(self, questions: list[Question]) -> dict[str, tuple[int, Question]]:
        return {
            field_name(position, number): (response, question)
            for position, response in enumerate(self.order, 1)
            for number, question in enumerate(questions, 1)
        }


@dataclass
class Progress:
    total: int
    done: int
    place: int
    previous: int | None
    seconds_each: float | None

    @property
    def minutes_left(self) -> int:
        return math.ceil((self.total - self.done) * (self.seconds_each or 0) / 60)


def find_annotator(pk: int) -> Annotator | None:
    """Fields that are not selected here load when they are first used."""
    rows = select(
        """SELECT a.name, token, is_participant, study_id, status, secret
           FROM annotate_annotator a JOIN annotate_study s ON s.id = study_id WHERE a.id = %s""",
        pk,
    )
    if not rows:
        return None
    name, token, is_participant, study_id, status, secret = rows[0]
    annotator = model_from(
        Annotator, id=pk, name=name, token=token, is_participant=is_participant, study_id=study_id
    )
    annotator.study = model_from(Study, id=study_id, status=status, secret=secret)
    return annotator


def questions_of(study: Study) -> list[Question]:
    rows = select(
        "SELECT id, text, low, high, labels FROM annotate_question WHERE study_id = %s ORDER BY id",
        study.pk,
    )
    return [
        Question(pk, text, Scale(low, high, tuple(json.loads(labels))))
        for pk, text, low, high, labels in rows
    ]


def find_sheet(annotator: Annotator, pk: int) -> Sheet | None:
    return _first_sheet("annotator_id = %s AND id = %s", annotator.pk, pk)


def next_unrated(annotator: Annotator) -> Sheet | None:
    return _first_sheet("annotator_id = %s AND saved_at IS NULL", annotator.pk)


def page_key(annotator: Annotator, sheet: Sheet, questions: list[Question]) -> str:
    """Ties a form to just what it showed. No other site can know it, which stops CSRF."""
    return signature(annotator.study, "page", sheet.pk, sheet.order, questions)


def load_page(sheet: Sheet, questions: list[Question]) -> Page:
    [(history,)] = select("SELECT history FROM annotate_snippet WHERE id = %s", sheet.snippet)
    texts = dict(
        select("SELECT id, text FROM annotate_response WHERE snippet_id = %s", sheet.snippet)
    )
    stored = _stored(sheet)
    answers = {
        name: str(stored[response, question.pk][1])
        for name, (response, question) in sheet.fields(questions).items()
        if (response, question.pk) in stored
    }
    return Page(json.loads(history), [texts[pk] for pk in sheet.order], questions, answers)


def progress(annotator: Annotator, page: int = 0) -> Progress:
    [counts] = select(
        """SELECT COUNT(*), COUNT(saved_at), COUNT(*) FILTER (WHERE id <= %s),
                  MAX(id) FILTER (WHERE id < %s), AVG(seconds) FILTER (WHERE seconds < %s)
           FROM annotate_assignment WHERE annotator_id = %s""",
        *(page, page, LONGEST_PAGE_SECONDS, annotator.pk),
    )
    return Progress(*counts)


def read_answers(
    sheet: Sheet, questions: list[Question], form: Mapping[str, object]
) -> Answers | None:
    """None unless every response has a point on every scale."""
    answers = {}
    for name, (response, question) in sheet.fields(questions).items():
        if (point := str(form.get(name))) not in map(str, question.scale.points):
            return None
        answers[response, question.pk] = int(point)
    return answers


def save_page(annotator: Annotator, sheet: Sheet, answers: Answers, seconds: float | None) -> None:
    """Call it in a transaction. Saving the same again changes nothing."""
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    positions = {response: place for place, response in enumerate(sheet.order, 1)}
    # First, because it locks the row against a second tab.
    [(saved_at,)] = select(
        """UPDATE annotate_assignment SET comment = %s, import_number = 0 WHERE id = %s
           RETURNING saved_at""",
        *(sheet.comment, sheet.pk),
    )
    execute(
        """INSERT INTO annotate_ratingchange (rating_id, earlier_value, changed_at)
           VALUES (%s, %s, %s)""",
        [(pk, value, now) for key, (pk, value) in _stored(sheet).items() if value != answers[key]],
    )
    # import_number 0: the annotator's own now, whatever becomes of an unfinished import.
    execute(
        """INSERT INTO annotate_rating
               (assignment_id, response_id, question_id, value, position, import_number)
           VALUES (%s, %s, %s, %s, %s, 0)
           ON CONFLICT (assignment_id, response_id, question_id)
           DO UPDATE
           SET value = excluded.value, position = excluded.position, import_number = 0""",
        [(sheet.pk, *key, value, positions[key[0]]) for key, value in answers.items()],
    )
    if saved_at is None:
        mark_saved([(now, seconds, sheet.pk)])
        if annotator.is_participant:
            attention.grade(annotator, sheet.pk, answers)


def mark_saved(pages: list[tuple[object, float | None, int]]) -> None:
    """From (time, seconds, id)."""
    execute("UPDATE annotate_assignment SET saved_at = %s, seconds = %s WHERE id = %s", pages)


def _first_sheet(condition: str, *values: int) -> Sheet | None:
    rows = select(
        f"""SELECT id, snippet_id, "order", comment FROM annotate_assignment
            WHERE {condition} ORDER BY id LIMIT 1""",
        *values,
    )
    return next(
        (Sheet(pk, snippet, json.loads(order), text) for pk, snippet, order, text in rows), None
    )


def _stored(sheet: Sheet) -> dict[tuple[int, int], tuple[int, int]]:
    """Each rating's id and value, by response and question."""
    rows = select(
        "SELECT response_id, question_id, id, value FROM annotate_rating WHERE assignment_id = %s",
        sheet.pk,
    )
    return {(response, question): (pk, value) for response, question, pk, value in rows}
