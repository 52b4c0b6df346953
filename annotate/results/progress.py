"""Progress, computed from the assignments that are saved."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max

from annotate.models import Annotator, Assignment, SnippetSet, Study


@dataclass
class Tally:
    assigned: int = 0
    done: int = 0

    def add(self, other: Tally) -> None:
        self.assigned += other.assigned
        self.done += other.done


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
        row.total.add(Tally(assigned, done))
        row.last_saved = max(filter(None, [row.last_saved, last_saved]), default=None)
    return list(rows.values())


def set_totals(study: Study, sets: list[SnippetSet]) -> list[tuple[SnippetSet, Tally]]:
    assignments = Assignment.objects.of(study).counting().values_list("snippet__set")
    counts = {
        pk: Tally(*rest) for pk, *rest in assignments.annotate(Count("pk"), Count("saved_at"))
    }
    return [(each, counts.get(each.pk, Tally())) for each in sets]


def study_totals() -> dict[int, Tally]:
    assignments = Assignment.objects.counting().values_list("annotator__study")
    counts = {
        pk: Tally(*rest) for pk, *rest in assignments.annotate(Count("pk"), Count("saved_at"))
    }
    return defaultdict(Tally, counts)
