"""The work that annotators are given, and what they answer."""

from collections.abc import Collection

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotate.models.material import Question, Response, Snippet, Study
from annotate.models.people import Annotator, Batch
from annotate.models.staged import Staged, Visible

SKIPPED = Q(saved_at__isnull=True) & ~Q(comment="")  # flagged, and sent with no ratings


def work_that_counts(relinked: Collection[int] = ()) -> Q:
    """It enters the results, or will: its batch has not expired, and its link works.

    `relinked` holds the ids of annotators who are about to get a new link.
    """
    in_time = Q(batch=None) | Q(batch__expires_at__gt=timezone.now())
    has_link = Q(annotator__is_revoked=False) & ~Q(annotator__kind=Annotator.Kind.IMPORTED)
    is_expected = in_time & Q(comment="") & (has_link | Q(annotator__in=relinked))
    return (Q(saved_at__isnull=False) | is_expected) & Q(annotator__excluded_because="")


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def of(self, study: Study) -> AssignmentQuerySet:
        return self.filter(annotator__study=study)

    def saved(self) -> AssignmentQuerySet:
        return self.filter(saved_at__isnull=False)

    def untouched(self) -> AssignmentQuerySet:
        return self.filter(saved_at=None, ratings=None, comment="")

    def flagged(self) -> AssignmentQuerySet:
        return self.exclude(comment="")

    def skipped(self) -> AssignmentQuerySet:
        return self.filter(SKIPPED)

    def counting(self, relinked: Collection[int] = ()) -> AssignmentQuerySet:
        return self.filter(work_that_counts(relinked))


_VisibleAssignments = Visible.from_queryset(AssignmentQuerySet)


class Assignment(Staged):
    """One snippet, for one annotator to rate. They come in the order of their ids."""

    PATH_TO_STUDY = "annotator__study"

    annotator = models.ForeignKey(
        Annotator, models.CASCADE, related_name="assignments", db_index=False
    )
    snippet = models.ForeignKey(Snippet, models.CASCADE, related_name="assignments", db_index=False)
    batch = models.ForeignKey(
        Batch, models.CASCADE, null=True, related_name="assignments", db_index=False
    )
    saved_at = models.DateTimeField(null=True)  # the first time
    seconds = models.FloatField(null=True)
    order = models.JSONField()  # response ids, from the top of the screen
    comment = models.TextField(blank=True)  # on a flagged snippet
    version = models.CharField(max_length=40, blank=True, default="")  # see rating/versions.py
    # How many people had this snippet when its annotator was excluded or their link revoked.
    planned = models.PositiveIntegerField(default=0)

    objects = _VisibleAssignments()
    stored = AssignmentQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["snippet", "annotator"], name="one_page_a_snippet"),
        )
        indexes = (
            models.Index(  # finds the next one, and holds all that progress is computed from
                fields=["annotator", "saved_at", "id", "seconds", "stage"],
                name="assignment_by_annotator",
            ),
            models.Index(
                fields=["batch"], condition=Q(batch__isnull=False), name="assignment_by_batch"
            ),
            models.Index(fields=["annotator"], condition=SKIPPED, name="assignment_skipped"),
        )


class RatingQuerySet(models.QuerySet["Rating"]):
    def of(self, study: Study) -> RatingQuerySet:
        return self.filter(question__study=study)

    def counting(self) -> RatingQuerySet:
        return self.filter(assignment__annotator__excluded_because="")


_VisibleRatings = Visible.from_queryset(RatingQuerySet)


class Rating(Staged):
    """An answer to a question of any kind."""

    PATH_TO_STUDY = "question__study"

    # PROTECT: nothing that has a rating can be deleted without deleting the rating first.
    assignment = models.ForeignKey(
        Assignment, models.PROTECT, related_name="ratings", db_index=False
    )
    response = models.ForeignKey(Response, models.PROTECT, related_name="ratings", db_index=False)
    question = models.ForeignKey(Question, models.PROTECT, related_name="+", db_index=False)
    # In a vote, `response` is the left one and this is the id of the right. It is 0 otherwise,
    # as a null would slip past the constraint below.
    against = models.BigIntegerField(default=0)
    value = models.SmallIntegerField()
    text = models.TextField(blank=True)
    position = models.PositiveSmallIntegerField(null=True)  # on screen, from 1

    objects = _VisibleRatings()
    stored = RatingQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["assignment", "response", "question", "against"],
                name="one_rating_a_question",
            ),
        )
        indexes = (  # holds all that the snippet browser sorts by
            models.Index(
                fields=["response", "question", "value", "assignment", "stage"],
                name="rating_by_response",
            ),
        )


class RatingChange(models.Model):
    rating = models.ForeignKey(Rating, models.CASCADE, related_name="changes")
    earlier_value = models.SmallIntegerField()
    earlier_text = models.TextField(blank=True)
    changed_at = models.DateTimeField(default=timezone.now)
