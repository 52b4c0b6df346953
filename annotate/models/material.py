"""A study, and what is rated in it."""

import re
import secrets
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from analysis.scale import AGREEMENT_LABELS, Scale
from userfiles import InputError

DEFAULT_INSTRUCTIONS = """\
You will read the start of a conversation, and several possible responses to its last turn.

Judge each response on its own: would it be a fitting thing to say next? An appropriate response \
makes sense and follows from what was just said. It need not be the one you would have given, and \
two responses may deserve the same rating.

Ignore spelling and capital letters. The responses come in a different order each time."""
INSTRUCTIONS_FOR_ANY_QUESTION = """\
You will read the start of a conversation, and possible responses to its last turn.

Judge the responses only by what is asked. Two of them may be equally good, and they come in a \
different order each time."""
DEFAULT_QUESTION_NAME = "appropriate"
DEFAULT_WORDING = "This response is appropriate."

type Turns = list[dict[str, str]]  # each has a speaker and a text


def written_and_heard(history: Turns, model_input: Turns) -> tuple[list[str], list[str]]:
    """The user turns that the models were fed, in both forms."""
    written, heard = (
        [turn["text"] for turn in turns if turn["speaker"] == "user"]
        for turns in (history, model_input)
    )
    return written[max(len(written) - len(heard), 0) :], heard


def dialog_in(source_id: str, set_name: str, history: Turns) -> str:
    """`generate` gives a snippet the id of its dialog, a colon, and the length of its history."""
    dialog, _, turns = source_id.rpartition(":")
    return dialog if turns == str(len(history)) and dialog != set_name else ""


def new_token() -> str:
    # Letters and digits only: mail programs cut a link at a trailing dash.
    return secrets.token_hex(20)


class FixedOnceRated(models.Model):
    """Ratings mean nothing if what they answer can change."""

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.pk and self.is_rated():
            raise InputError(f"a {self._meta.verbose_name} cannot change once it has ratings")
        super().save(*args, **kwargs)

    def is_rated(self) -> bool:
        raise NotImplementedError


class VisibleStudies(models.Manager["Study"]):
    def get_queryset(self) -> models.QuerySet[Study]:
        return super().get_queryset().filter(is_hidden=False)


class Study(models.Model):
    class Status(models.TextChoices):
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"
        ARCHIVED = "archived"

    name = models.CharField(max_length=200)
    instructions = models.TextField(default=DEFAULT_INSTRUCTIONS, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    created_at = models.DateTimeField(default=timezone.now)
    secret = models.CharField(max_length=64, default=new_token)
    has_outside_ratings = models.BooleanField(default=False)
    has_plain_wer = models.BooleanField(default=False)  # word errors go by the paper's rule
    renders_markdown = models.BooleanField("show Markdown as formatting", default=True)
    run_file = models.TextField(blank=True)  # the study file as it was last run, without keys
    run_state = models.JSONField(default=dict)  # see launching/launch.py
    seed = models.CharField(max_length=64, default=new_token)  # for which responses meet
    # The rule for stopping early. It locks with the first rating, as does the size of a page.
    until = models.CharField(max_length=10, blank=True)  # "best" or "ranking"
    difference = models.FloatField(null=True)
    deciding_question = models.CharField(max_length=200, blank=True)  # empty for the first
    goes_on = models.BooleanField(default=False)  # whatever the rule decides
    responses_per_page = models.PositiveSmallIntegerField(default=0)  # 0 for all
    judge = models.CharField(max_length=200, blank=True)  # the model behind its judgements
    # See db/staging.py for these three.
    is_hidden = models.BooleanField(default=False)  # while it is being built or deleted
    last_stage = models.PositiveIntegerField(default=0)
    has_staged_rows = models.BooleanField(default=False)

    objects = VisibleStudies()
    stored = models.Manager["Study"]()  # hidden ones too

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["name"], condition=Q(is_hidden=False), name="one_study_a_name"
            ),
        )

    def __str__(self) -> str:
        return self.name

    @classmethod
    def named(cls, name: str) -> Study:
        if study := cls.objects.filter(name=name).first():
            return study
        known = ", ".join(cls.objects.order_by("name").values_list("name", flat=True))
        hint = f"There are: {known}" if known else "Create one with import_snippets."
        raise InputError(f'there is no study "{name}". {hint}')

    @property
    def is_open(self) -> bool:
        return self.status == self.Status.OPEN

    @property
    def may_show_subsets(self) -> bool:
        """Then a response that repeats another is rated by itself.

        Were it to count as well whenever the other is shown, a system would be rated more often
        where it misheard nothing, and its loss would shrink.
        """
        return bool(self.responses_per_page) or self.until == "best"

    def shuffled(self, numbers: Iterable[int]) -> list[int]:
        """In one random order, so that people who share snippets reach them at about one time."""
        key = self.secret.encode()
        return sorted(
            numbers, key=lambda number: blake2b(b"%d" % number, key=key, digest_size=8).digest()
        )

    def add_default_question(self) -> None:
        self.questions.create(
            name=DEFAULT_QUESTION_NAME, text=DEFAULT_WORDING, labels=list(AGREEMENT_LABELS)
        )

    def follow_rewording(self) -> list[str]:
        """Replace the defaults that speak of a question that is no longer asked. Says which."""
        if self._asks_if_appropriate():
            return []
        changes = ["The default instructions now suit any question."] * self.suit_instructions()
        if not self.questions.filter(name__iexact="rating").exists():
            if self.questions.filter(name=DEFAULT_QUESTION_NAME).update(name="rating"):
                if self.deciding_question == DEFAULT_QUESTION_NAME:
                    self.deciding_question = "rating"
                changes.append('Its name in results is now "rating".')
        return changes

    def suit_instructions(self) -> bool:
        """True if the default ones had to make way."""
        if self._asks_if_appropriate() or self.instructions.split() != DEFAULT_INSTRUCTIONS.split():
            return False
        self.instructions = INSTRUCTIONS_FOR_ANY_QUESTION
        self.save(update_fields=["instructions"])
        return True

    def _asks_if_appropriate(self) -> bool:
        return any(re.search(r"(?i)\bappropriate", each.text) for each in self.questions.all())

    def snippet_sets(self, name: str | None = None) -> list[SnippetSet]:
        every = list(self.sets.filter(size__gt=0).defer("generation"))
        chosen = [each for each in every if name is None or each.name.casefold() == name.casefold()]
        if name is not None and not chosen:
            known = ", ".join(each.name for each in every)
            raise InputError(f'{self.name} has no set "{name}". Its sets: {known}')
        return chosen

    def snippets(self) -> models.QuerySet[Snippet]:
        return Snippet.objects.visible().filter(set__study=self)

    def system_names(self) -> list[str]:
        systems = self.systems.all()
        if self.has_staged_rows:  # a system comes with its first responses
            systems = systems.filter(response__snippet__in=self.snippets()).distinct()
        return [system.name for system in systems]

    def scales(self) -> dict[str, Scale]:
        return {question.name: question.scale for question in self.questions.filter(kind="scale")}

    def has_ratings(self) -> bool:
        return self.annotators.filter(
            assignments__ratings__stage__lte=F("study__last_stage")
        ).exists()


class Question(FixedOnceRated):
    MAX_PER_STUDY = 10

    study = models.ForeignKey(Study, models.CASCADE, related_name="questions")
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=20, default="scale")  # one of `annotate.kinds.KINDS`
    text = models.TextField()
    low = models.SmallIntegerField(default=1)
    high = models.SmallIntegerField(default=5)
    labels = models.JSONField(default=list)
    lower_is_better = models.BooleanField(default=False)
    is_required = models.BooleanField(default=False)  # of a remark; all else always is

    class Meta:
        ordering = ("id",)
        constraints = (
            models.UniqueConstraint(fields=["study", "name"], name="one_question_a_name"),
            models.CheckConstraint(condition=Q(low__lt=F("high")), name="scale_runs_upwards"),
        )

    def save(self, *args: Any, **kwargs: Any) -> None:
        is_changed = bool(self.pk)
        super().save(*args, **kwargs)
        if is_changed:  # they answered other words
            self.judgements.all().delete()

    @property
    def scale(self) -> Scale:
        return Scale(self.low, self.high, tuple(self.labels), self.lower_is_better)

    def is_rated(self) -> bool:
        return self.study.has_ratings()


class System(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="systems")
    name = models.CharField(max_length=200)
    model = models.CharField(max_length=200, blank=True)
    condition = models.CharField(max_length=200, blank=True)  # how it was fed the user's turns

    class Meta:
        ordering = ("id",)
        constraints = (models.UniqueConstraint(fields=["study", "name"], name="one_system_a_name"),)

    def __str__(self) -> str:
        return self.name


class SnippetSet(models.Model):
    MAX_PER_STUDY = 1_000

    study = models.ForeignKey(Study, models.CASCADE, related_name="sets")
    name = models.CharField(max_length=200)
    # Snippets with a higher number belong to an import that has not finished.
    size = models.PositiveIntegerField(default=0)
    # {"first", "last", "record"}: how each run of snippets was generated.
    generation = models.JSONField(default=list)
    next_look = models.PositiveIntegerField(null=True, default=0)  # in saved pages; null for never
    is_stopped = models.BooleanField(default=False)  # decided, so nobody gets more of it

    class Meta:
        ordering = ("id",)
        constraints = (models.UniqueConstraint(fields=["study", "name"], name="one_set_a_name"),)

    def __str__(self) -> str:
        return self.name

    def system_names(self) -> list[str]:
        """Of the systems that have a response in it, sorted."""
        snippets = self.snippets.filter(number__lte=self.size)
        responses = Response.objects.filter(snippet__in=snippets, system=models.OuterRef("pk"))
        systems = self.study.systems.filter(models.Exists(responses))
        return sorted(systems.values_list("name", flat=True))

    def generation_of(self, number: int) -> dict[str, Any] | None:
        runs = (run for run in self.generation if run["first"] <= number <= run["last"])
        return next((run["record"] for run in runs), None)


class SnippetQuerySet(models.QuerySet["Snippet"]):
    def visible(self) -> SnippetQuerySet:
        return self.filter(number__lte=F("set__size"))

    def staged(self) -> SnippetQuerySet:
        return self.filter(number__gt=F("set__size"))


class Snippet(FixedOnceRated):
    set = models.ForeignKey(SnippetSet, models.CASCADE, related_name="snippets", db_index=False)
    number = models.PositiveIntegerField()
    source_id = models.TextField(blank=True)
    dialog = models.TextField(blank=True)
    wer = models.FloatField(null=True)
    history = models.JSONField()
    model_input = models.JSONField()
    inputs = models.JSONField(null=True)  # what models were fed, by condition
    rates = models.JSONField(null=True)  # the WER of each of those
    context = models.JSONField(null=True)  # pairs of a label and a text, for annotators to read

    objects = SnippetQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["set", "number"], name="one_snippet_a_number"),
            models.CheckConstraint(condition=Q(number__gte=1), name="numbers_start_at_one"),
        )

    def is_rated(self) -> bool:
        return self.responses.filter(ratings__isnull=False).exists()


class ResponseQuerySet(models.QuerySet["Response"]):
    def of_systems(self) -> ResponseQuerySet:
        return self.filter(system__isnull=False)

    def shown(self) -> ResponseQuerySet:
        return self.of_systems().filter(same_as=None)

    def attention_checks(self) -> ResponseQuerySet:
        return self.filter(system=None)


class Response(FixedOnceRated):
    """A system's response or, with no system, an attention check."""

    snippet = models.ForeignKey(Snippet, models.CASCADE, related_name="responses", db_index=False)
    system = models.ForeignKey(System, models.CASCADE, null=True, db_index=False)
    # The same model gave this text under another condition. That one is rated, for both.
    same_as = models.ForeignKey(System, models.CASCADE, null=True, related_name="+", db_index=False)
    text = models.TextField(blank=True)
    raw_text = models.TextField(null=True)
    passing_low = models.SmallIntegerField(null=True)
    passing_high = models.SmallIntegerField(null=True)

    objects = ResponseQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["snippet", "system"], name="one_response_a_system"),
            models.CheckConstraint(
                condition=Q(system__isnull=False, passing_low__isnull=True)
                | Q(system__isnull=True, passing_low__isnull=False, passing_high__isnull=False),
                name="a_system_or_a_check",
            ),
        )

    def is_rated(self) -> bool:
        return self.ratings.exists()
