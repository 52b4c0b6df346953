"""The admin's forms."""

import re
import unicodedata
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from analysis.reading.layout import ROLES, Layout
from annotate.assigning import ranges
from annotate.kinds import KINDS, Asked
from annotate.models import Check, Practice, Question, Recruitment, Study
from userfiles import InputError
from userfiles.source import spelling_key


def _lines(rows: int, **attributes: str) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "dir": "auto", **attributes})


class UploadForm(forms.Form):
    name = forms.CharField(label="Study name", max_length=200)
    file = forms.FileField(label="Snippets file")


class LayoutForm(forms.Form):
    """The options of import_ratings."""

    columns = forms.CharField(
        required=False,
        label="What columns are (--column)",
        widget=_lines(2, placeholder="annotator=Rater name\nignore=Batch"),
        help_text=f"One ROLE=HEADER a line. The roles: {', '.join(ROLES)}.",
    )
    spread = forms.ChoiceField(
        required=False,
        label="A column for each",
        choices=[
            (f"{role}s", f"{role} (--{role}s)") for role in ("system", "annotator", "question")
        ],
    )
    headers = forms.CharField(
        required=False, label="Those columns", help_text="With commas between."
    )
    dates = forms.ChoiceField(
        required=False,
        label="01/02/2027 is (--dates)",
        choices=[("", "not known"), ("day-first", "1 February"), ("month-first", "January 2")],
    )

    def layout(self) -> Layout:
        if not self.is_valid():
            raise InputError("the options for columns are not as the form offers them")
        data = self.cleaned_data
        lines = [line.partition("=") for line in data["columns"].splitlines() if line.strip()]
        if not all(header.strip() for _, _, header in lines):
            raise InputError("write each column as ROLE=HEADER")
        headers = [each.strip() for each in data["headers"].split(",") if each.strip()]
        pairs = [(role.strip().lower(), header.strip()) for role, _, header in lines]
        return Layout.of(pairs, **{data["spread"] or "systems": headers})


class InstructionsForm(forms.ModelForm):
    class Meta:
        model = Study
        fields = ("instructions", "renders_markdown")
        help_texts = {  # noqa: RUF012
            "renders_markdown": "In responses, histories and instructions. Changing it after "
            "rating has begun means that annotators saw different pages."
        }
        widgets = {"instructions": _lines(9)}  # noqa: RUF012


class QuestionForm(forms.ModelForm):
    kind = forms.ChoiceField(
        choices=[(name, kind.title) for name, kind in KINDS.items()],
        initial="scale",
        required=False,
    )
    labels = forms.CharField(
        widget=_lines(5),
        required=False,
        strip=False,
        help_text="One a line. A scale's run from low to high, or are just two for its ends.",
    )

    class Meta:
        model = Question
        fields = ("text", "kind", "name", "low", "high", "labels", "lower_is_better", "is_required")
        labels = {  # noqa: RUF012
            "name": "Name in results",
            "text": "Wording",
            "is_required": "A remark is required",
            "low": "Lowest point",
            "high": "Highest point",
        }
        help_texts = {"lower_is_better": "Or, for two responses: the one chosen is the worse."}  # noqa: RUF012
        widgets = {"text": forms.TextInput({"dir": "auto"})}  # noqa: RUF012

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["labels"] = "\n".join(self.instance.labels)

    def clean_name(self) -> str:
        return unicodedata.normalize("NFC", " ".join(self.cleaned_data["name"].split()))

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if "low" in data and "high" in data:
            try:
                lines = data.get("labels", "").splitlines()
                data["kind"] = data.get("kind") or "scale"
                scale = KINDS[data["kind"]].scale(data["low"], data["high"], lines)
                data |= {"low": scale.low, "high": scale.high, "labels": list(scale.labels)}
            except InputError as error:
                raise ValidationError(f"{str(error).capitalize()}.") from error
        return data


class BaseQuestionFormSet(forms.BaseInlineFormSet):
    def clean(self) -> None:
        super().clean()
        kept = [form.cleaned_data for form in self.forms if not form.cleaned_data.get("DELETE")]
        names = [spelling_key(data["name"]) for data in kept if "name" in data]
        if not any(self.errors) and not names:
            raise ValidationError("A study needs at least one question.")
        if len(set(names)) < len(names):
            raise ValidationError("Two questions have the same name.")


QuestionFormSet = forms.inlineformset_factory(
    Study,
    Question,
    QuestionForm,
    BaseQuestionFormSet,
    extra=1,
    max_num=Question.MAX_PER_STUDY,
    validate_max=True,
    can_delete_extra=False,
)


class PlanForm(forms.Form):
    METHODS = (
        ("paper", "The paper's design"),
        ("overlap", "A chain with overlap"),
        ("repeats", "Several ratings of each"),
        ("typed", "Typed ranges"),
    )

    method = forms.ChoiceField(choices=METHODS)
    set = forms.ChoiceField(required=False)
    people = forms.CharField(required=False, help_text="Names, with commas between them.")
    overlap = forms.IntegerField(required=False, min_value=0, label="Snippets shared with the next")
    ratings = forms.IntegerField(required=False, min_value=1, label="Ratings of each snippet")
    typed = forms.CharField(
        required=False,
        label="Ranges",
        widget=_lines(3, placeholder="ana=1-60\nben=41-100"),
        help_text="One person a line. Ranges include both ends, as in 1-10,41-50.",
    )
    replace = forms.BooleanField(required=False, label="Take back their other unrated snippets")

    def __init__(self, set_names: list[str], data: Any) -> None:
        super().__init__(data, initial={"overlap": 20, "ratings": 3})
        choices = [("", "Every set"), *((name, name) for name in set_names)]
        self.fields["set"] = forms.ChoiceField(choices=choices, required=False)

    def plan(self, size: int) -> ranges.Plan:
        data = self.cleaned_data
        if data["method"] == "typed":
            entries = re.sub(r"(?<=[\d-])[\s,;]+(?=[^\s\d=,;-][^=\n]*=)", "\n", data["typed"])
            if not entries:
                raise InputError("type at least one range, like ana=1-60")
            return ranges.parse_plan(filter(str.strip, entries.splitlines()), size)
        people = [
            " ".join(name.split()) for name in re.split("[,;]", data["people"]) if name.strip()
        ]
        if data["method"] == "repeats":
            return ranges.plan_repeats(people, size, data["ratings"] or 0)
        if data["method"] == "overlap":
            return ranges.plan_overlap(people, size, data["overlap"] or 0)
        if len(people) not in (0, 2):
            raise InputError("the paper's design has two annotators")
        return ranges.plan_overlap(people or ["annotator-1", "annotator-2"], size)


class RecruitmentForm(forms.ModelForm):
    class Meta:
        model = Recruitment
        fields = (
            *("ratings_per_snippet", "batch", "max_participants", "expiry_minutes"),
            *("batches_per_person", "checks", "allowed_failures", "completion_code"),
            *("failed_code", "consent", "is_open"),
        )
        labels = {  # noqa: RUF012
            "max_participants": "Most participants",
            "expiry_minutes": "Minutes for a batch",
            "checks": "Attention checks",
            "failed_code": "Code for failed checks",
        }
        help_texts = {  # noqa: RUF012
            "max_participants": "Counts all who start. 0 allows twice as many as are needed.",
            "failed_code": "If empty, those who failed the checks get the completion code.",
        }
        widgets = {"consent": _lines(4)}  # noqa: RUF012


class ExpectedAnswerForm(forms.ModelForm):
    def __init__(self, *args: Any, question: Asked, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.scale = question.scale
        if question.kind.compares and "other" in self.fields:
            self.fields["other"].required = True
        else:
            self.fields.pop("other", None)
        for field in self.fields.values():
            if isinstance(field.widget, forms.Textarea):
                field.widget = _lines(2)

    def clean(self) -> None:
        low, high = (self.cleaned_data.get(f"passing_{end}") for end in ("low", "high"))
        if low is not None and high is not None:
            if not self.scale.low <= low <= high <= self.scale.high:
                raise ValidationError(f"The right answers must lie on the scale {self.scale}.")


def _expected_answers(model: Any, *fields: str) -> Any:
    return forms.inlineformset_factory(
        Study, model, ExpectedAnswerForm, fields=fields, extra=1, can_delete_extra=False
    )


CheckFormSet = _expected_answers(Check, "response", "passing_low", "passing_high")
PracticeFormSet = _expected_answers(
    Practice, "history", "response", "other", "passing_low", "passing_high", "feedback"
)
