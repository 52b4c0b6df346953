"""How a participant's batches stand. The pages of a batch are those that expire together."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Count, QuerySet, Sum

from annotate.models import Annotator, Assignment, Recruitment


class Batch(NamedTuple):
    assigned: int
    rated: int
    failed: int  # attention checks

    @property
    def is_done(self) -> bool:
        return self.rated == self.assigned


def batches(pages: QuerySet[Assignment]) -> dict[int, list[Batch]]:
    """By annotator id."""
    found = defaultdict(list)
    counts = Count("pk"), Count("saved_at"), Sum("failed_checks")
    for annotator, _, *batch in pages.values_list("annotator", "expires_at").annotate(*counts):
        found[annotator].append(Batch(*batch))
    return found


def decision(terms: Recruitment, participant: Annotator, taken: list[Batch]) -> str:
    if participant.excluded_because and any(b.failed > terms.allowed_failures for b in taken):
        return "failed checks"
    return "approve" if any(batch.is_done for batch in taken) else "unfinished"
