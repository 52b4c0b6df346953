"""The admin's side of a study that stops when it is decided."""

import math
from typing import NamedTuple

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from analysis.results import Verdict
from annotate.models import SnippetSet, Study
from annotate.results import deciding, rule
from annotate.views.access import study_action
from userfiles import InputError


class RuleForm(forms.Form):
    until = forms.ChoiceField(
        label="Stop",
        choices=[
            ("off", "when everything is rated"),
            ("best", "once the best is known"),
            ("ranking", "once the ranking is known"),
        ],
    )
    difference = forms.FloatField(
        required=False,
        label="A difference that matters",
        help_text="In points (0.3 of five if empty), or for a preference in win rate (0.1).",
    )
    question = forms.ChoiceField(required=False, label="The question that decides")
    responses_per_page = forms.IntegerField(min_value=0, help_text="0 shows all.")

    def __init__(self, study: Study, data: object = None) -> None:
        initial = {name: getattr(study, name) for name in ("difference", "responses_per_page")}
        initial |= {"until": study.until or "off", "question": study.deciding_question}
        super().__init__(data, initial=initial, prefix="rule")  # type: ignore[arg-type]
        names = study.questions.filter(kind__in=list(rule.USUAL_DIFFERENCE)).values_list(
            "name", flat=True
        )
        self.fields["question"].choices = [("", "the first"), *((n, n) for n in names)]  # type: ignore[attr-defined]
        self.is_locked = study.has_ratings()


class Outlook(NamedTuple):
    set: SnippetSet
    verdict: Verdict | None
    more_ratings: int | None


def outlook(study: Study, sets: list[SnippetSet]) -> list[Outlook]:
    """For the dashboard: what is still open in each set, and about how many ratings it needs."""
    found = []
    for each in sets if study.until else []:
        look = next(reversed(deciding.looks_of(each)), None)
        more = None
        if look and look.verdict.growth and each.next_look:
            growth = max(look.verdict.growth, each.next_look / look.pages)
            more = 10 * math.ceil(look.ratings * (growth - 1) / 10)
        found.append(Outlook(each, look.verdict if look else None, more))
    return found


@study_action("assign")
def change(request: HttpRequest, study: Study) -> HttpResponse:
    if "go_on" in request.POST:
        rule.go_on(study)
        messages.success(request, "The study goes on, with all its systems.")
        return redirect("dashboard", study.pk)
    if not (form := RuleForm(study, request.POST)).is_valid():
        raise InputError("the rule for stopping is not filled in as the form asks")
    values = form.cleaned_data
    with rule.designing(study):
        rule.store_rule(study, **values | {"until": values["until"].replace("off", "")})
    messages.success(request, "The rule for stopping is saved.")
    return redirect("recruit" if request.POST.get("page") == "recruit" else "assign", study.pk)
