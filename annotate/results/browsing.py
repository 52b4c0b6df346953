"""The admin's view of snippets: what was written, what was heard, and how it was rated."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field

import msgspec
from django.db.models import Avg, F, QuerySet, TextField
from django.db.models.functions import Cast

from annotate.db.rows import read_rows, select
from annotate.kinds import Answer, asked
from annotate.models import (
    Annotator,
    Assignment,
    Question,
    Rating,
    Response,
    Snippet,
    SnippetSet,
    Study,
    System,
)
from annotate.models.material import Turns, written_and_heard
from modelrunner.speech.conditions import WRITTEN
from modelrunner.speech.wer import Marked, mark_differences
from modelrunner.speech.words import Rule, rule

SORTS = {
    "number": "Number",
    "wer": "WER",
    "disagreement": "Disagreement",
    "gap": "Score gap",
    "loss": "Cost of mishearing",
}
_OUTCOMES = {1: "chosen over", 2: "tied with", 3: "passed over for"}

# The ORM cannot aggregate an aggregate: here by response, and then by snippet.
_BY_RATINGS = """
    SELECT snippet_id, AVG(spread) AS disagreement, MAX(mean) - MIN(mean) AS gap
    FROM (
        SELECT response_id, AVG(value) AS mean,
               CASE WHEN COUNT(*) > 1 THEN MAX(value) - MIN(value) END AS spread
        FROM annotate_rating
        WHERE question_id = %s AND stage <= %s AND assignment_id NOT IN (
            SELECT id FROM annotate_assignment WHERE annotator_id IN (
                SELECT id FROM annotate_annotator WHERE excluded_because <> ''))
        GROUP BY response_id
    ) unit JOIN annotate_response response ON response.id = response_id
    WHERE system_id IS NOT NULL
    GROUP BY snippet_id
"""


@dataclass
class Selection:
    """Which snippets to list, and in what order."""

    study: Study
    question: Question
    set: SnippetSet | None = None
    system: System | None = None  # only its responses are searched and shown
    annotator: Annotator | None = None
    only_flagged: bool = False
    search: str = ""
    sort: str = "number"

    def ids(self) -> list[int]:
        snippets = self._snippets()
        order = [F("wer").desc(nulls_last=True)] * (self.sort == "wer")
        ids = list(snippets.order_by(*order, "set", "number").values_list("pk", flat=True))
        if self.search:
            ids = list(filter(self._found(snippets).__contains__, ids))
        if self.question.kind != "scale":  # the other orders go by points
            return ids
        if self.sort in ("disagreement", "gap"):
            rows = select(_BY_RATINGS, self.question.pk, self.study.last_stage)
            column = 1 if self.sort == "disagreement" else 2
            sizes = {row[0]: row[column] for row in rows if row[column] is not None}
            ids.sort(key=lambda pk: -sizes.get(pk, -1))
        elif self.sort == "loss":
            losses = self._largest_losses()
            ids.sort(key=lambda pk: -losses.get(pk, -math.inf))
        return ids

    def responses(self) -> QuerySet[Response]:
        every = Response.objects.of_systems()
        return every.filter(system=self.system) if self.system else every

    def _snippets(self) -> QuerySet[Snippet]:
        snippets = self.study.snippets()
        if self.set:
            snippets = snippets.filter(set=self.set)
        if self.system:
            snippets = snippets.filter(responses__system=self.system)
        work = (
            self.annotator.assignments.all()
            if self.annotator
            else Assignment.objects.of(self.study)
        )
        if self.only_flagged:
            return snippets.filter(pk__in=work.flagged().values("snippet"))
        return snippets.filter(pk__in=work.values("snippet")) if self.annotator else snippets

    def _largest_losses(self) -> dict[int, float]:
        ratings = Rating.objects.counting().filter(question=self.question)
        rows = ratings.values_list("response__snippet", "response__system").annotate(Avg("value"))
        means = {(snippet, system): mean for snippet, system, mean in rows}
        repeats = Response.objects.filter(same_as__study=self.study)
        repeats = repeats.none() if self.study.may_show_subsets else repeats
        for snippet, system, shown in repeats.values_list("snippet", "system", "same_as"):
            if (snippet, shown) in means:
                means[snippet, system] = means[snippet, shown]
        written = {heard.pk: own.pk for heard, own in written_twins(self.study).items()}
        largest: dict[int, float] = {}
        for (snippet, system), mean in means.items():
            is_chosen = self.system is None or self.system.pk in (system, written.get(system))
            if is_chosen and (snippet, written.get(system)) in means:
                loss = self.question.scale.sign * (means[snippet, written[system]] - mean)
                largest[snippet] = max(loss, largest.get(snippet, loss))
        return largest

    def _remarks(self) -> QuerySet[Rating]:
        questions = list(self.study.questions.filter(kind="text"))
        remarks = Rating.objects.filter(question__in=questions).exclude(text="")
        return remarks.filter(response__system=self.system) if self.system else remarks

    def _found(self, snippets: QuerySet[Snippet]) -> Set[int]:
        """Searched here: SQLite knows the letter case of ASCII only, and turns are JSON."""
        wanted, found = self.search.casefold(), set()
        as_text = (Cast(name, TextField()) for name in ("history", "model_input", "context"))
        for pk, source_id, *stored in read_rows(snippets, "source_id", *as_text):
            history, heard, context = (msgspec.json.decode(each or "[]") for each in stored)
            texts = [turn["text"] for turn in history + heard] + [t for _, t in context or []]
            if wanted in "\n".join([source_id, *texts]).casefold():
                found.add(pk)
        for rows in (
            read_rows(self.responses().filter(system__study=self.study), "snippet", "text"),
            read_rows(Assignment.objects.of(self.study).flagged(), "snippet", "comment"),
            read_rows(self._remarks(), "response__snippet", "text"),
        ):
            found.update(snippet for _, snippet, text in rows if wanted in text.casefold())
        return found


@dataclass
class RatedResponse:
    system: str
    text: str
    same_as: str | None  # the system whose identical response was rated for it
    ratings: list[tuple[str, int]] = field(default_factory=list)  # with who gave each
    answers: list[tuple[str, str]] = field(default_factory=list)  # to any other kind of question

    @property
    def mean(self) -> float | None:
        return statistics.fmean(value for _, value in self.ratings) if self.ratings else None


@dataclass
class Mishearing:
    """One model's responses to what was written, and to what it heard under one condition."""

    system: System
    words: list[tuple[Marked, Marked]]
    written: RatedResponse
    heard: RatedResponse
    loss: float


@dataclass
class Entry:
    snippet: Snippet
    responses: list[RatedResponse]
    flags: list[tuple[str, str]]  # who, and their comment
    rule: Rule
    mishearings: list[Mishearing] = field(default_factory=list)  # the costliest first

    @property
    def heard(self) -> list[tuple[Marked, Marked]]:
        return self.marked(self.snippet.model_input)

    def marked(self, fed: Turns) -> list[tuple[Marked, Marked]]:
        written, heard = written_and_heard(self.snippet.history, fed)
        return [mark_differences(*pair, self.rule) for pair in zip(written, heard, strict=False)]

    @property
    def disagreement(self) -> float | None:
        """The mean range of a response's ratings."""
        values = [
            [value for _, value in each.ratings] for each in self.responses if not each.same_as
        ]
        spreads = [max(each) - min(each) for each in values if len(each) > 1]
        return statistics.fmean(spreads) if spreads else None

    @property
    def gap(self) -> float | None:
        """Between the best and the worst response."""
        means = [each.mean for each in self.responses if each.mean is not None]
        return max(means) - min(means) if means else None


def entries(selection: Selection, ids: Sequence[int]) -> list[Entry]:
    study, question = selection.study, selection.question
    responses: dict[int, dict[str, RatedResponse]] = defaultdict(dict)
    rows = Response.objects.of_systems().filter(snippet__in=ids).order_by("system")
    named = rows.values_list("snippet", "system__name", "text", "same_as__name")
    for snippet, system, text, same_as in named:
        responses[snippet][system] = RatedResponse(
            system, text, None if study.may_show_subsets else same_as
        )
    ratings = Rating.objects.counting().filter(response__in=rows.values("pk"), question=question)
    fields = ("response__snippet", "response__system__name", "assignment__annotator__name", "value")
    for snippet, system, annotator, value in sorted(
        ratings.filter(question__kind="scale").values_list(*fields)
    ):
        responses[snippet][system].ratings.append((annotator, value))
    _add_other_answers(study, rows, responses)
    flags = defaultdict(list)
    flagged = Assignment.objects.filter(snippet__in=ids).flagged()
    for snippet, annotator, comment in flagged.values_list("snippet", "annotator__name", "comment"):
        flags[snippet].append((annotator, comment))
    snippets, by = (
        Snippet.objects.select_related("set").defer("set__generation").in_bulk(ids),
        rule(study.has_plain_wer),
    )
    twins, found = written_twins(study) if selection.sort == "loss" else {}, []
    for pk in ids:
        every = responses[pk]
        for each in every.values():
            each.ratings = every[each.same_as or each.system].ratings
        shown = [
            r for r in every.values() if not selection.system or r.system == selection.system.name
        ]
        found.append(Entry(snippets[pk], shown, flags[pk], by))
        for heard, twin in twins.items():
            if selection.system in (None, heard, twin):
                _add_mishearing(
                    found[-1], heard, every.get(twin.name), every.get(heard.name), question
                )
    return found


def _add_other_answers(
    study: Study, shown: QuerySet[Response], responses: dict[int, dict[str, RatedResponse]]
) -> None:
    questions = {each.pk: asked(each) for each in study.questions.exclude(kind="scale")}
    if not questions:
        return
    systems = {
        pk: responses[s][name] for pk, s, name in shown.values_list("pk", "snippet", "system__name")
    }
    given = Rating.objects.counting().filter(
        response__in=list(systems), question__in=list(questions)
    )
    fields = ("question", "assignment__annotator__name", "response", "against", "value", "text")
    for question, who, response, against, value, text in sorted(given.values_list(*fields)):
        own, kind = systems[response], questions[question].kind
        if against:
            other = systems[against]
            for side, rival, outcome in [(own, other, value), (other, own, 4 - value)]:
                side.answers.append((who, f"{_OUTCOMES[outcome]} {rival.system}"))
        elif cell := kind.cell(questions[question], Answer(value, text)):
            own.answers.append((who, cell))


def written_twins(study: Study) -> dict[System, System]:
    """For each system that may have misheard, the same model on the written text."""
    systems = list(study.systems.exclude(condition=""))
    written = {each.model: each for each in systems if each.condition == WRITTEN}
    return {s: written[s.model] for s in systems if s.condition != WRITTEN and s.model in written}


def _add_mishearing(
    entry: Entry,
    system: System,
    written: RatedResponse | None,
    heard: RatedResponse | None,
    question: Question,
) -> None:
    if written and heard and written.mean is not None and heard.mean is not None:
        if (loss := question.scale.sign * (written.mean - heard.mean)) > 0:
            fed = (entry.snippet.inputs or {}).get(system.condition, entry.snippet.model_input)
            entry.mishearings.append(Mishearing(system, entry.marked(fed), written, heard, loss))
            entry.mishearings.sort(key=lambda each: -each.loss)
