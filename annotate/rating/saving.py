"""Finding one annotator's pages, and saving them.

This runs on every press of Enter, so it is plain SQL: the ORM takes a millisecond to build each
query, which would be two thirds of the whole round trip.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import connection
from django.utils import timezone

from annotate.crowd import attention
from annotate.db.rows import execute, model_from, select
from annotate.models import Annotator, Assignment, Study
from annotate.rating.loading import Loaded
from annotate.rating.sheet import Answers
from annotate.rating.versions import Entry, is_news

MAX_COMMENT = 2_000
LONGEST_PAGE_SECONDS = 300  # a longer time was a break, and should not stretch the time left

_OF_THE_STUDY = (
    *("status", "secret", "last_stage", "renders_markdown"),
    *("until", "goes_on", "responses_per_page", "seed"),
)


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
        f"""SELECT a.name, kind, token, is_revoked, study_id, {", ".join(_OF_THE_STUDY)}
            FROM annotate_annotator a JOIN annotate_study s ON s.id = study_id
            WHERE a.id = %s AND stage <= last_stage AND NOT is_hidden""",
        pk,
    )
    if not rows:
        return None
    name, kind, token, is_revoked, study_id, *rest = rows[0]
    annotator = model_from(
        Annotator,
        id=pk,
        name=name,
        kind=kind,
        token=token,
        is_revoked=is_revoked,
        study_id=study_id,
    )
    annotator.study = model_from(Study, id=study_id, **dict(zip(_OF_THE_STUDY, rest, strict=True)))
    return annotator


def find_assignment(annotator: Annotator, pk: int) -> Assignment | None:
    return _first_assignment(annotator, "id = %s", pk)


def next_unrated(annotator: Annotator) -> Assignment | None:
    return _first_assignment(
        annotator, f"saved_at IS NULL AND comment = '' {_still_wanted(annotator)}"
    )


def progress(annotator: Annotator, assignment: int = 0) -> Progress:
    [counts] = select(
        f"""SELECT COUNT(*), COUNT(saved_at), COUNT(*) FILTER (WHERE id <= %s),
                  MAX(id) FILTER (WHERE id < %s), AVG(seconds) FILTER (WHERE seconds < %s),
                  (SELECT COUNT(*) FROM annotate_assignment
                   WHERE annotator_id = %s AND saved_at IS NULL AND NOT (comment = ''))
           FROM annotate_assignment WHERE annotator_id = %s AND stage <= %s
           {_still_wanted(annotator)}""",
        *(assignment, assignment, LONGEST_PAGE_SECONDS, annotator.pk),
        *(annotator.pk, annotator.study.last_stage),
    )
    return Progress(*counts)


def save(loaded: Loaded, entry: Entry, seconds: float | None) -> None:
    """In a transaction that has locked the annotator. Saving the same again changes nothing."""
    assignment = loaded.assignment
    if not is_news(entry, assignment, loaded.answers):
        return
    [(saved_at,)] = select(
        """UPDATE annotate_assignment SET comment = %s, version = %s
           WHERE id = %s RETURNING saved_at""",
        *(entry.comment, entry.id, assignment.pk),
    )
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    if entry.answers:
        _write_ratings(loaded, entry.answers, now)
    if saved_at is None:
        if entry.answers is not None:
            mark_saved([(now, seconds, assignment.pk)])
        if assignment.annotator.is_participant:
            first = loaded.sheet.questions[0]
            given = (each for each in (entry.answers or {}).items() if each[0].question == first.pk)
            points = {key.response: first.kind.point(answer) for key, answer in given}
            attention.grade(assignment, points, is_last=next_unrated(assignment.annotator) is None)


def _write_ratings(loaded: Loaded, answers: Answers, now: object) -> None:
    positions = {response: place for place, response in enumerate(loaded.sheet.order, 1)}
    execute(
        """INSERT INTO annotate_ratingchange (rating_id, earlier_value, earlier_text, changed_at)
           VALUES (%s, %s, %s, %s)""",
        [
            (loaded.rating_ids[key], *earlier, now)
            for key, earlier in loaded.answers.items()
            if answers.get(key, earlier) != earlier
        ],
    )
    # Stage 0: the annotator's own now, whatever becomes of an unfinished import.
    execute(
        """INSERT INTO annotate_rating
               (assignment_id, response_id, question_id, against, value, text, position, stage)
           VALUES (%s, %s, %s, %s, %s, %s, %s, 0)
           ON CONFLICT (assignment_id, response_id, question_id, against) DO UPDATE
           SET value = excluded.value, text = excluded.text,
               position = excluded.position, stage = 0""",
        [
            (loaded.assignment.pk, *key, *answer, None if key.against else positions[key.response])
            for key, answer in sorted(answers.items())
        ],
    )


def mark_saved(rows: Sequence[tuple[object, float | None, int]]) -> None:
    """Each row holds the time of the first save, the seconds it took, and the assignment's id."""
    execute("UPDATE annotate_assignment SET saved_at = %s, seconds = %s WHERE id = %s", rows)


def _still_wanted(annotator: Annotator) -> str:
    """A participant finishes their batch. Anyone else is spared the rest of a decided set."""
    if not annotator.study.until or annotator.is_participant:
        return ""
    stopped = f"""SELECT id FROM annotate_snippetset
        WHERE study_id = {annotator.study.pk:d} AND is_stopped"""
    return f"""AND (NOT EXISTS ({stopped}) OR saved_at IS NOT NULL OR comment <> ''
        OR (SELECT set_id FROM annotate_snippet n WHERE n.id = snippet_id) NOT IN ({stopped}))"""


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
