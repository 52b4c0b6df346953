"""The admin's view of snippets: what was written, what was heard, and how it was rated."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import F

from annotate.db.rows import select
from annotate.models import Assignment, Question, Rating, Response, Snippet, SnippetSet
from annotate.models.material import written_and_heard
from modelrunner.speech.wer import Marked, mark_differences
from modelrunner.speech.words import Rule, rule

SORTS = {"number": "Number", "wer": "WER", "disagreement": "Disagreement", "gap": "Score gap"}

# The ORM cannot aggregate an aggregate: here by response, and then by snippet.
_BY_RATINGS = """
    SELECT snippet.id
    FROM annotate_snippet snippet LEFT JOIN (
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
    ) rated ON rated.snippet_id = snippet.id
    WHERE set_id = %s AND number <= %s
    ORDER BY COALESCE({column}, -1) DESC, number
    LIMIT %s OFFSET %s
"""


@dataclass
class RatedResponse:
    system: str
    text: str
    ratings: list[tuple[str, int]] = field(default_factory=list)  # with who gave each

    @property
    def mean(self) -> float | None:
        return statistics.fmean(value for _, value in self.ratings) if self.ratings else None


@dataclass
class Entry:
    snippet: Snippet
    responses: list[RatedResponse]
    flags: list[tuple[str, str]]  # who, and their comment
    rule: Rule

    @property
    def heard(self) -> list[tuple[Marked, Marked]]:
        written, heard = written_and_heard(self.snippet.history, self.snippet.model_input)
        return [mark_differences(*pair, self.rule) for pair in zip(written, heard, strict=False)]

    @property
    def disagreement(self) -> float | None:
        """The mean range of a response's ratings."""
        values = [[value for _, value in each.ratings] for each in self.responses]
        spreads = [max(each) - min(each) for each in values if len(each) > 1]
        return statistics.fmean(spreads) if spreads else None

    @property
    def gap(self) -> float | None:
        """Between the best and the worst response."""
        means = [each.mean for each in self.responses if each.mean is not None]
        return max(means) - min(means) if means else None


def browse(snippet_set: SnippetSet, question: Question, sort: str, part: slice) -> list[Entry]:
    study = snippet_set.study
    if sort in ("disagreement", "gap"):
        values = [question.pk, study.last_stage, snippet_set.pk, snippet_set.size]
        limits = [part.stop - part.start, part.start]
        ids = [row[0] for row in select(_BY_RATINGS.format(column=sort), *values, *limits)]
    else:
        order = [F("wer").desc(nulls_last=True)] * (sort == "wer") + [F("number").asc()]
        visible = snippet_set.snippets.visible()
        ids = list(visible.order_by(*order).values_list("pk", flat=True)[part])
    responses: dict[int, dict[int, RatedResponse]] = defaultdict(dict)
    rows = Response.objects.of_systems().filter(snippet__in=ids).order_by("system")
    for snippet, pk, system, text in rows.values_list("snippet", "pk", "system__name", "text"):
        responses[snippet][pk] = RatedResponse(system, text)
    ratings = (
        Rating.objects.counting()
        .filter(response__in=rows.values("pk"), question=question)
        .values_list("response__snippet", "response", "assignment__annotator__name", "value")
    )
    for snippet, response, annotator, value in sorted(ratings):
        responses[snippet][response].ratings.append((annotator, value))
    flags = defaultdict(list)
    flagged = Assignment.objects.filter(snippet__in=ids).flagged()
    for snippet, annotator, comment in flagged.values_list("snippet", "annotator__name", "comment"):
        flags[snippet].append((annotator, comment))
    snippets, by = Snippet.objects.in_bulk(ids), rule(study.has_plain_wer)
    return [Entry(snippets[pk], list(responses[pk].values()), flags[pk], by) for pk in ids]
