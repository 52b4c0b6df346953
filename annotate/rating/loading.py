"""Loading one page. It runs on every press of Enter, so it is plain SQL, as in saving.py."""

import json
from dataclasses import dataclass

from analysis.scale import Scale
from annotate.db.rows import select
from annotate.kinds import KINDS, Answer, Asked
from annotate.models import Assignment, Study
from annotate.rating.lineup import Lineup
from annotate.rating.page import Page
from annotate.rating.sessions import sign
from annotate.rating.sheet import Answers, Key, Sheet
from annotate.rating.versions import version_of


@dataclass
class Loaded:
    assignment: Assignment
    sheet: Sheet
    answers: Answers  # as they are stored
    rating_ids: dict[Key, int]
    look: int  # the last that has left systems off this page

    @property
    def version(self) -> str:
        return version_of(self.assignment, len(self.answers))

    @property
    def key(self) -> str:
        """Ties a form to just what it showed. No other site can know it, which stops CSRF.

        Browsers keep drafts under it, so the text is spelled out: a new field must not change it.
        """
        assignment, questions = self.assignment, self.sheet.questions
        asked = ", ".join(
            f"Question(pk={pk}, text={text!r}, "
            f"scale=Scale(low={scale.low}, high={scale.high}, labels={scale.labels!r}))"
            for pk, text, scale, *_ in questions
        )
        signed = f"('page', {assignment.pk}, {self.sheet.order}, [{asked}])"
        if (kinds := [each.kind.name for each in questions]) != ["scale"] * len(kinds):
            signed += f"{kinds}{self.sheet.pairs}"
        return sign(assignment.annotator.study, signed)

    def page(self) -> Page:
        [(history, context)] = select(
            "SELECT history, context FROM annotate_snippet WHERE id = %s",
            self.assignment.snippet_id,
        )
        renders = self.assignment.annotator.study.renders_markdown
        return Page(
            json.loads(history), self.sheet, self.answers, renders, json.loads(context or "[]")
        )


def questions_of(study: Study) -> list[Asked]:
    rows = select(
        """SELECT id, text, low, high, labels, kind, is_required FROM annotate_question
           WHERE study_id = %s ORDER BY id""",
        study.pk,
    )
    return [
        Asked(pk, text, Scale(low, high, tuple(json.loads(labels))), KINDS[kind], bool(is_required))
        for pk, text, low, high, labels, kind, is_required in rows
    ]


def load(assignment: Assignment, questions: list[Asked], look: int | None = None) -> Loaded:
    """As the page was after that `look`, which is the last unless a form says otherwise."""
    responses = select(
        "SELECT id, system_id, text FROM annotate_response WHERE snippet_id = %s",
        assignment.snippet_id,
    )
    rows = select(
        """SELECT id, response_id, question_id, against, value, text FROM annotate_rating
           WHERE assignment_id = %s AND stage <= %s ORDER BY id""",
        *(assignment.pk, assignment.annotator.study.last_stage),
    )
    answers = {Key(*row[1:4]): Answer(*row[4:]) for row in rows}
    systems = {pk: system for pk, system, _ in responses if system is not None}
    order, pairs, last_look = assignment.order, [], 0
    compares = any(question.kind.compares for question in questions)
    if compares or assignment.annotator.study.may_show_subsets:
        lineup = Lineup(assignment, systems, answers, look)
        order, pairs, last_look = lineup.order(), lineup.pairs() if compares else [], lineup.look
    if questions[0].kind.compares:  # checks use the first question
        other = pairs[0][1] if pairs else min(systems)
        pairs += [(pk, other) for pk in order if pk not in systems]
        order = [pk for pk in order if pk in systems]
    sheet = Sheet(questions, {pk: text for pk, _, text in responses}, order, pairs)
    return Loaded(assignment, sheet, answers, {Key(*row[1:4]): row[0] for row in rows}, last_look)
