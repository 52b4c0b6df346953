"""How a participant's batches stand."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Count

from annotate.models import Annotator, Batch, Recruitment


class Standing(NamedTuple):
    assigned: int
    rated: int
    failed: int  # attention checks

    @property
    def is_done(self) -> bool:
        return 0 < self.rated == self.assigned


def standings(**conditions: object) -> dict[int, list[Standing]]:
    """Of the batches that meet the conditions, by annotator id."""
    found = defaultdict(list)
    counted = Batch.objects.filter(**conditions).annotate(
        assigned=Count("assignments"), rated=Count("assignments__saved_at")
    )
    for annotator, *rest in counted.values_list("annotator", "assigned", "rated", "failed_checks"):
        found[annotator].append(Standing(*rest))
    return found


def decision(terms: Recruitment, participant: Annotator, taken: list[Standing]) -> str:
    reason = participant.excluded_because
    has_failed = any(batch.failed > terms.allowed_failures for batch in taken)
    if reason and (has_failed or reason == terms.exclusion_reason):
        return "failed checks"
    if not taken:  # rebuilt from an export that had no batches
        return "unknown"
    return "approve" if any(batch.is_done for batch in taken) else "unfinished"
