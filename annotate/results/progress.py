"""Progress, of each annotator and of a study against what it needs."""

import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import datetime

from django.db.models import Case, Count, F, IntegerField, Max, Q, Value, When
from django.db.models.functions import Greatest

from annotate.db.rows import select
from annotate.models import Annotator, Assignment, Recruitment, SnippetSet, Study
from annotate.models.work import work_that_counts


@dataclass
class Tally:
    """Of pages: one snippet, rated by one person."""

    needed: int = 0
    done: int = 0
    unassigned: int = 0  # needed, and in nobody's hands
    uncovered: int = 0  # snippets that nobody has

    def __add__(self, other: Tally) -> Tally:
        return Tally(*map(operator.add, astuple(self), astuple(other), strict=True))

    @property
    def percent(self) -> int:
        """Rounded down, so that 100 means all."""
        return 100 * self.done // self.needed if self.needed else 0


@dataclass
class Row:
    annotator: Annotator
    by_set: list[Tally]
    total: Tally
    last_saved: datetime | None = None


def progress_rows(study: Study, sets: list[SnippetSet], annotators: list[Annotator]) -> list[Row]:
    rows = {each.pk: Row(each, [Tally() for _ in sets], Tally()) for each in annotators}
    column = {each.pk: index for index, each in enumerate(sets)}
    assignments = Assignment.objects.of(study).filter(annotator__in=rows)
    counts = assignments.values_list("annotator", "snippet__set").annotate(
        Count("pk"), Count("saved_at"), Max("saved_at")
    )
    for annotator, set_id, assigned, done, last_saved in counts:
        row = rows[annotator]
        row.by_set[column[set_id]] = Tally(assigned, done)
        row.total += Tally(assigned, done)
        row.last_saved = max(filter(None, [row.last_saved, last_saved]), default=None)
    return list(rows.values())


def set_totals(sets: list[SnippetSet]) -> list[tuple[SnippetSet, Tally]]:
    """A snippet needs one rating, or the crowd's target, or as many as were planned for it."""
    if not sets:
        return []
    studies = {each.study_id for each in sets}
    terms = Recruitment.objects.filter(study__in=studies)
    targets = dict(terms.values_list("study", "ratings_per_snippet"))
    target = Case(
        *(When(snippet__set__study=pk, then=Value(each)) for pk, each in targets.items()), default=1
    )
    counts = work_that_counts()
    is_saved = Q(saved_at__isnull=False)
    named_or_saved = Count("pk", filter=counts & (is_saved | Q(batch=None)))
    by_snippet = (
        Assignment.objects.filter(annotator__study__in=studies)
        .values("snippet", of_set=F("snippet__set"))
        .annotate(
            done=Count("pk", filter=is_saved & Q(annotator__excluded_because="")),
            held=Count("pk", filter=counts),
            needed=Greatest(
                named_or_saved, Max("planned"), Max(target), output_field=IntegerField()
            ),
        )
    )
    sql, values = by_snippet.query.sql_with_params()
    rows = select(  # the ORM cannot group an aggregate again
        f"""SELECT of_set, COUNT(*), SUM(needed), SUM(done),
                   SUM(CASE WHEN needed > held THEN needed - held ELSE 0 END),
                   COUNT(*) FILTER (WHERE held = 0)
            FROM ({sql}) snippets GROUP BY of_set""",
        *values,
    )
    found = {pk: (int(snippets), Tally(*map(int, rest))) for pk, snippets, *rest in rows}
    totals = []
    for each in sets:
        snippets, tally = found.get(each.pk, (0, Tally()))
        rest, least = each.size - snippets, targets.get(each.study_id, 1)
        tally += Tally(least * rest, 0, least * rest, rest)
        totals.append((each, Tally(tally.done, tally.done) if each.is_stopped else tally))
    return totals


def study_totals(studies: Sequence[Study]) -> list[Tally]:
    sets = SnippetSet.objects.filter(study__in=studies, size__gt=0).defer("generation")
    totals: dict[int, Tally] = defaultdict(Tally)
    for each, tally in set_totals(list(sets)):
        totals[each.study_id] += tally
    return [totals[study.pk] for study in studies]


def study_total(study: Study) -> Tally:
    return study_totals([study])[0]
