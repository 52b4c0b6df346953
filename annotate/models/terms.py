"""The terms of a crowd study."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotate.hosting import links
from annotate.models.material import Study, new_token


def _count(default: int, least: int, most: int, help_text: str = "") -> models.PositiveIntegerField:
    limits = [MinValueValidator(least), MaxValueValidator(most)]
    return models.PositiveIntegerField(default=default, validators=limits, help_text=help_text)


class Recruitment(models.Model):
    # Fixed once anyone has started, so that the rule cannot be fitted to the results.
    EXCLUSION_RULE = ("checks", "allowed_failures")
    ONE_ANSWER = "gave one answer throughout a batch, even to a check that asked for another"

    study = models.OneToOneField(Study, models.CASCADE, related_name="recruitment")
    token = models.CharField(max_length=64, unique=True, default=new_token)
    is_open = models.BooleanField("accept new participants", default=True)
    ratings_per_snippet = _count(3, 1, 100)
    batch = _count(20, 1, 1_000, "Snippets for one participant.")
    batches_per_person = _count(1, 1, 1_000)
    max_participants = _count(0, 0, 100_000, "Counts all who start. 0 leaves room to spare.")
    expiry_minutes = _count(60, 1, 100_000, "Then a batch's unrated snippets are offered again.")
    checks = _count(0, 0, 100, "Attention checks in a batch. 4 catch most random clicking.")
    allowed_failures = _count(1, 0, 100, "Whoever fails more checks than this is excluded.")
    # Otherwise automatic checks are turns of unrelated dialogs, as some studies began with.
    has_instructed_checks = models.BooleanField(default=True)
    consent = models.TextField(blank=True, help_text="If given, participants must agree to it.")
    completion_code = models.CharField(max_length=100, blank=True)
    failed_code = models.CharField(
        max_length=100, blank=True, help_text="Shown instead to those who failed the checks."
    )

    @property
    def exclusion_reason(self) -> str:
        return f"failed more than {self.allowed_failures} of a batch's attention checks"

    @property
    def link(self) -> str:
        return f"{links.site()}/crowd/{self.token}/"


class ExpectedAnswer(models.Model):
    """A response written by the admin, with the right answers to the study's first question."""

    response = models.TextField()
    passing_low = models.SmallIntegerField("lowest right answer")
    passing_high = models.SmallIntegerField("highest right answer")

    class Meta:
        abstract = True
        ordering = ("id",)


class Check(ExpectedAnswer):
    study = models.ForeignKey(Study, models.CASCADE, related_name="checks")


class Practice(ExpectedAnswer):
    study = models.ForeignKey(Study, models.CASCADE, related_name="practice")
    history = models.TextField(help_text="One turn a line.")
    other = models.TextField("the response on the right", blank=True)  # for a preference
    feedback = models.TextField(help_text="Why the right answers are right.")
