"""How a participant's batches stand."""

import itertools
from collections import defaultdict
from typing import NamedTuple

from django.db.models import Count, Q

from annotate.models import Annotator, Batch, Recruitment

FAILED, ONE_ANSWER = "failed checks", "one answer only"


class Standing(NamedTuple):
    assigned: int
    rated: int
    skipped: int
    failed: int  # attention checks
    submission: str

    @property
    def is_done(self) -> bool:
        return 0 < self.rated + self.skipped == self.assigned


def standings(**conditions: object) -> dict[int, list[Standing]]:
    """Of the batches that meet the conditions, oldest first, by annotator id."""
    found = defaultdict(list)
    is_skipped = Q(assignments__saved_at=None, assignments__comment__gt="")
    counted = Batch.objects.filter(**conditions).annotate(
        assigned=Count("assignments"),
        rated=Count("assignments__saved_at"),
        skipped=Count("assignments", filter=is_skipped),
    )
    fields = ("annotator", "assigned", "rated", "skipped", "failed_checks", "submission")
    for annotator, *rest in counted.order_by("pk").values_list(*fields):
        found[annotator].append(Standing(*rest))
    return found


def by_submission(taken: list[Standing]) -> list[list[Standing]]:
    """A platform pays once for each submission, however many batches it holds."""
    return [list(batches) for _, batches in itertools.groupby(taken, lambda b: b.submission)]


def decision(terms: Recruitment, participant: Annotator, taken: list[Standing]) -> str:
    """On one submission's batches."""
    reason = participant.excluded_because
    if not taken:  # rebuilt from an export that had no batches
        return FAILED if reason == terms.exclusion_reason else "unknown"
    failures = max(batch.failed for batch in taken)
    if reason and failures > terms.allowed_failures:
        return FAILED
    if reason == terms.ONE_ANSWER and failures:
        return ONE_ANSWER
    if not (done := [batch for batch in taken if batch.is_done]):
        return "unfinished"
    return "approve" if any(b.rated >= b.skipped for b in done) else "mostly skipped"
