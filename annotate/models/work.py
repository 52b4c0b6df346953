"""Annotators, and the work they are given and do."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotate import links
from annotate.models.material import Question, Response, Snippet, Study, new_token
from datafiles import InputError
from datafiles.source import is_yes, spelling_key


class Annotator(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="annotators")
    name = models.CharField(max_length=200)  # a pseudonym, for a crowd participant
    token = models.CharField(max_length=64, unique=True, null=True, default=new_token)
    excluded_because = models.TextField(blank=True)
    is_participant = models.BooleanField(default=False)
    platform_id = models.CharField(max_length=100, blank=True)
    joined_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)
        constraints = (
            models.UniqueConstraint(fields=["study", "name"], name="one_annotator_a_name"),
            models.UniqueConstraint(
                fields=["study", "platform_id"],
                condition=~Q(platform_id=""),
                name="one_participant_a_platform_id",
            ),
        )

    def __str__(self) -> str:
        return self.name

    @classmethod
    def named(cls, study: Study, name: str) -> "Annotator":
        for annotator in study.annotators.all():
            if spelling_key(annotator.name) == spelling_key(name.strip()):
                return annotator
        raise InputError(f'{study.name} has no annotator "{name}"')

    @property
    def link(self) -> str:
        return f"{links.site()}/join/{self.token}/" if self.token else ""

    def set_excluded(self, reason: str) -> None:
        """An empty reason takes the annotator back."""
        # In a ratings file, words like "no" in that column mean the opposite.
        self.excluded_because = (
            f'reason given: "{reason}"' if reason and not is_yes(reason) else reason
        )
        self.save(update_fields=["excluded_because"])

    def set_token(self, token: str | None) -> None:
        """Ends the old link, and every session that came from it."""
        self.token = token
        self.save(update_fields=["token"])


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def of(self, study: Study) -> "AssignmentQuerySet":
        return self.filter(annotator__study=study, import_number__lte=study.last_import)

    def saved(self) -> "AssignmentQuerySet":
        return self.filter(saved_at__isnull=False)

    def untouched(self) -> "AssignmentQuerySet":
        return self.filter(saved_at=None, ratings=None)

    def not_abandoned(self) -> "AssignmentQuerySet":
        """An unrated page is abandoned once its batch expires or its link is revoked."""
        waiting = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
        return self.filter(Q(saved_at__isnull=False) | waiting & Q(annotator__token__isnull=False))

    def counting(self) -> "AssignmentQuerySet":
        """Work that enters the results, or will once it is done."""
        return self.not_abandoned().filter(annotator__excluded_because="")


class Assignment(models.Model):
    """One annotator's page for one snippet. Pages come in the order of their ids."""

    annotator = models.ForeignKey(
        Annotator, models.CASCADE, related_name="assignments", db_index=False
    )
    snippet = models.ForeignKey(Snippet, models.CASCADE, related_name="assignments", db_index=False)
    saved_at = models.DateTimeField(null=True)  # the first time
    seconds = models.FloatField(null=True)
    expires_at = models.DateTimeField(null=True)  # when a crowd batch returns to the pool
    failed_checks = models.PositiveSmallIntegerField(default=0)
    import_number = models.PositiveIntegerField(default=0)
    order = models.JSONField()  # response ids, from the top of the screen
    comment = models.TextField(blank=True)  # a page with a comment is flagged

    objects = AssignmentQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["snippet", "annotator"], name="one_page_a_snippet"),
        )
        indexes = (  # finds the next page, and holds all that progress is computed from
            models.Index(
                fields=["annotator", "saved_at", "id", "seconds"], name="page_by_annotator"
            ),
        )


class Rating(models.Model):
    # PROTECT: nothing that has a rating can be deleted without deleting the rating first.
    assignment = models.ForeignKey(
        Assignment, models.PROTECT, related_name="ratings", db_index=False
    )
    response = models.ForeignKey(Response, models.PROTECT, related_name="ratings", db_index=False)
    question = models.ForeignKey(Question, models.PROTECT, related_name="+", db_index=False)
    value = models.SmallIntegerField()
    position = models.PositiveSmallIntegerField(null=True)  # on screen, from 1
    import_number = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["assignment", "response", "question"], name="one_rating_a_question"
            ),
        )
        indexes = (  # holds all that the snippet browser sorts by
            models.Index(
                fields=["response", "question", "value", "assignment", "import_number"],
                name="rating_by_response",
            ),
        )


class RatingChange(models.Model):
    rating = models.ForeignKey(Rating, models.CASCADE, related_name="changes")
    earlier_value = models.SmallIntegerField()
    changed_at = models.DateTimeField(default=timezone.now)
