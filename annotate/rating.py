"""Showing and saving one page of ratings."""

import functools
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import Avg, Count, Max, Q
from django.db.models.functions import Least
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import SafeString

from analysis.scale import Scale
from annotate import attention
from annotate.database import insert_rows, writing
from annotate.models import Annotator, Assignment, Question, Rating, RatingChange, Response
from annotate.sessions import signature
from annotate.snippet_files import Turns

MAX_COMMENT = 2_000
LONGEST_PAGE_SECONDS = 300  # a longer time was a break, and should not stretch the time left

Answers = dict[tuple[int, int], int]  # by (response id, question id)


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


@dataclass
class Page:
    history: Turns
    responses: list[str]
    questions: list[Question]
    answers: Mapping[str, str]  # by field name

    @property
    def earlier_turns(self) -> list[tuple[str, str]]:
        return [(turn["speaker"], turn["text"]) for turn in self.history[:-1]]

    @property
    def last_turn(self) -> str:
        return self.history[-1]["text"]

    def cards(self) -> list[tuple[str, str, SafeString]]:
        """Each response's position and text, and the HTML of its scales."""
        cards = []
        for position, text in enumerate(self.responses, 1):
            scales = []
            for number, question in enumerate(self.questions, 1):
                name = field_name(position, number)
                wording = question.text if len(self.questions) > 1 else ""
                answer = self.answers.get(name, "")[:8]
                scales.append(_scale_html(name, position, wording, question.scale, answer))
            cards.append((str(position), text.strip(), SafeString("".join(scales))))
        return cards


@functools.lru_cache(maxsize=1024)  # the same on every page, and most of the time to render one
def _scale_html(name: str, position: int, wording: str, scale: Scale, answer: str) -> str:
    points = list(itertools.zip_longest(map(str, scale.points), scale.labels, fillvalue=""))
    context = {"name": name, "position": position, "wording": wording, "answer": answer}
    return render_to_string("rate/scale.html", context | {"points": points})


def field_name(position: int, question: int) -> str:
    """Places on screen, from 1. Nothing in a page may point to a system."""
    return f"r{position}q{question}"


def page_key(annotator: Annotator, assignment: Assignment, questions: list[Question]) -> str:
    """Ties a form to just what it showed. No other site can know it, which stops CSRF."""
    asked = [(question.pk, question.text, question.scale) for question in questions]
    return signature(annotator.study, "page", assignment.pk, assignment.order, asked)


def fields_of(assignment: Assignment, questions: list[Question]) -> dict[str, tuple[int, Question]]:
    return {
        field_name(position, number): (response, question)
        for position, response in enumerate(assignment.order, 1)
        for number, question in enumerate(questions, 1)
    }


def next_unrated(annotator: Annotator) -> Assignment | None:
    return (
        annotator.assignments.filter(saved_at=None).select_related("snippet").order_by("pk").first()
    )


def load_page(annotator: Annotator, assignment: Assignment, questions: list[Question]) -> Page:
    texts = dict(Response.objects.filter(pk__in=assignment.order).values_list("pk", "text"))
    stored = {key: rating.value for key, rating in _stored(annotator, assignment).items()}
    answers = {
        name: str(stored[response, question.pk])
        for name, (response, question) in fields_of(assignment, questions).items()
        if (response, question.pk) in stored
    }
    responses = [texts[response] for response in assignment.order]
    return Page(assignment.snippet.history, responses, questions, answers)


def progress(annotator: Annotator, page: int = 0) -> Progress:
    return Progress(
        **annotator.assignments.aggregate(
            total=Count("pk"),
            done=Count("saved_at"),
            place=Count("pk", filter=Q(pk__lte=page)),
            previous=Max("pk", filter=Q(pk__lt=page)),
            seconds_each=Avg(
                Least("seconds", float(LONGEST_PAGE_SECONDS)), filter=Q(seconds__gt=0)
            ),
        )
    )


def read_answers(
    assignment: Assignment, questions: list[Question], form: Mapping[str, object]
) -> Answers | None:
    """None unless every response has a point on every scale."""
    answers = {}
    for name, (response, question) in fields_of(assignment, questions).items():
        points = {str(point): point for point in range(question.low, question.high + 1)}
        if (point := points.get(str(form.get(name)))) is None:
            return None
        answers[response, question.pk] = point
    return answers


def save_page(
    annotator: Annotator, page: int, answers: Answers, seconds: float | None, comment: str
) -> None:
    """Whole or not at all, and durable on return. Saving the same again changes nothing."""
    with writing():
        assignment = annotator.assignments.select_for_update().get(pk=page)
        positions = {response: place for place, response in enumerate(assignment.order, 1)}
        stored = _stored(annotator, assignment)
        for key, rating in stored.items():
            if rating.value != answers[key]:
                RatingChange.objects.create(rating=rating, earlier_value=rating.value)
                rating.value, rating.position = answers[key], positions[key[0]]
            rating.import_number = 0  # the annotator's own now, whatever becomes of an import
        Rating.objects.bulk_update(stored.values(), ["value", "position", "import_number"])
        insert_rows(
            Rating,
            ["assignment", "response", "question", "value", "position"],
            [
                (page, *key, value, positions[key[0]])
                for key, value in answers.items()
                if key not in stored
            ],
        )
        changes: dict[str, object] = {"comment": comment, "import_number": 0}
        if assignment.saved_at is None:
            changes |= {"saved_at": timezone.now(), "seconds": seconds}
        Assignment.objects.filter(pk=page).update(**changes)
        if assignment.saved_at is None and annotator.is_participant:
            attention.grade(annotator, assignment, answers)


def _stored(annotator: Annotator, assignment: Assignment) -> dict[tuple[int, int], Rating]:
    study = annotator.study
    if not (assignment.saved_at or study.last_import or study.importing_until):
        return {}  # only an import puts ratings on a page that was never saved
    return {(rating.response_id, rating.question_id): rating for rating in assignment.ratings.all()}
