"""Annotators, and the batches that crowd participants take."""

from django.db import models
from django.db.models import Count, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from annotate.hosting import links
from annotate.models.material import Study, new_token
from annotate.models.staged import Staged, Visible
from userfiles import InputError
from userfiles.source import spelling_key


class AnnotatorQuerySet(models.QuerySet["Annotator"]):
    def participants(self) -> AnnotatorQuerySet:
        return self.filter(kind=Annotator.Kind.PARTICIPANT)

    def outside_the_crowd(self) -> AnnotatorQuerySet:
        return self.exclude(kind=Annotator.Kind.PARTICIPANT)

    def excluded(self) -> AnnotatorQuerySet:
        return self.exclude(excluded_because="")

    def lock(self) -> None:
        """Wait for their saves, and hold off further ones until the transaction ends.

        Whatever changes someone's assignments or ratings locks them first, as a save does.
        """
        list(self.select_for_update(of=["self"], no_key=True).order_by("pk").values_list("pk"))


_VisibleAnnotators = Visible.from_queryset(AnnotatorQuerySet)


class Annotator(Staged):
    PATH_TO_STUDY = "study"

    class Kind(models.TextChoices):
        NAMED = "named"  # by an admin, who sends them their link
        PARTICIPANT = "participant"  # came through the crowd's public link
        IMPORTED = "imported"  # known only from a ratings file

    study = models.ForeignKey(Study, models.CASCADE, related_name="annotators")
    name = models.CharField(max_length=200)  # a pseudonym, for a crowd participant
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.NAMED)
    token = models.CharField(max_length=64, unique=True, default=new_token)
    is_revoked = models.BooleanField(default=False)
    excluded_because = models.TextField(blank=True)
    platform_id = models.CharField(max_length=100, blank=True)
    joined_at = models.DateTimeField(default=timezone.now)

    objects = _VisibleAnnotators()
    stored = AnnotatorQuerySet.as_manager()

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
    def named(cls, study: Study, name: str) -> Annotator:
        for annotator in study.annotators.all():
            if spelling_key(annotator.name) == spelling_key(name.strip()):
                return annotator
        raise InputError(f'{study.name} has no annotator "{name}"')

    @property
    def is_participant(self) -> bool:
        return self.kind == self.Kind.PARTICIPANT

    @property
    def has_link(self) -> bool:
        return not self.is_revoked and self.kind != self.Kind.IMPORTED

    @property
    def link(self) -> str:
        return f"{links.site()}/join/{self.token}/" if self.has_link else ""

    def set_excluded(self, reason: str) -> None:
        """An empty reason takes the annotator back."""
        if reason:
            self._note_what_was_planned()
        self.excluded_because = reason
        self.save(update_fields=["excluded_because"])
        self._forget_what_was_planned()

    def renew_link(self) -> None:
        """Ends the old link, and every session that came from it."""
        self.token, self.is_revoked = new_token(), False
        if self.kind == self.Kind.IMPORTED:
            self.kind = self.Kind.NAMED
        self.save(update_fields=["token", "is_revoked", "kind"])
        self._forget_what_was_planned()

    def revoke_link(self) -> None:
        self._note_what_was_planned()
        self.is_revoked = True
        self.save(update_fields=["is_revoked"])

    def _note_what_was_planned(self) -> None:
        """A study needs no fewer ratings because someone's work has stopped counting."""
        if self.kind == self.Kind.NAMED:
            every = self.assignments.model.objects.counting().filter(batch=None)
            sharing = every.filter(snippet=OuterRef("snippet")).values("snippet")
            count = Subquery(sharing.annotate(count=Count("pk")).values("count"))
            self.assignments.update(planned=Greatest("planned", Coalesce(count, 0)))

    def _forget_what_was_planned(self) -> None:
        if not self.excluded_because and not self.is_revoked:
            self.assignments.filter(planned__gt=0).update(planned=0)


class Batch(models.Model):
    """The assignments that a crowd participant takes at once. Each batch is judged by itself."""

    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="batches")
    expires_at = models.DateTimeField()  # then its unrated snippets are offered again
    failed_checks = models.PositiveSmallIntegerField(default=0)
    submission = models.CharField(max_length=100, blank=True)  # Prolific's SESSION_ID

    class Meta:
        ordering = ("id",)
