"""The work that annotators are given, and what they answer."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotate.models.material import Question, Response, Snippet, Study
from annotate.models.people import Annotator, Batch
from annotate.models.staged import Staged, Visible


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def of(self, study: Study) -> AssignmentQuerySet:
        return self.filter(annotator__study=study)

    def saved(self) -> AssignmentQuerySet:
        return self.filter(saved_at__isnull=False)

    def untouched(self) -> AssignmentQuerySet:
        return self.filter(saved_at=None, ratings=None)

    def flagged(self) -> AssignmentQuerySet:
        return self.exclude(comment="")

    def counting(self) -> AssignmentQuerySet:
        """Work that enters the results, or will: its batch has not expired, and its link works."""
        in_time = Q(batch=None) | Q(batch__expires_at__gt=timezone.now())
        has_link = Q(annotator__is_revoked=False) & ~Q(annotator__kind=Annotator.Kind.IMPORTED)
        is_expected = Q(saved_at__isnull=False) | in_time & has_link
        return self.filter(is_expected, annotator__excluded_because="")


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
        )


class RatingQuerySet(models.QuerySet["Rating"]):
    def of(self, study: Study) -> RatingQuerySet:
        return self.filter(question__study=study)

    def counting(self) -> RatingQuerySet:
        return self.filter(assignment__annotator__excluded_because="")


_VisibleRatings = Visible.from_queryset(RatingQuerySet)


class Rating(Staged):
    PATH_TO_STUDY = "question__study"

    # PROTECT: nothing that has a rating can be deleted without deleting the rating first.
    assignment = models.ForeignKey(
        Assignment, models.PROTECT, related_name="ratings", db_index=False
    )
    response = models.ForeignKey(Response, models.PROTECT, related_name="ratings", db_index=False)
    question = models.ForeignKey(Question, models.PROTECT, related_name="+", db_index=False)
    value = models.SmallIntegerField()
    position = models.PositiveSmallIntegerField(null=True)  # on screen, from 1

    objects = _VisibleRatings()
    stored = RatingQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["assignment", "response", "question"], name="one_rating_a_question"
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
    changed_at = models.DateTimeField(default=timezone.now)
