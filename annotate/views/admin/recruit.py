"""The admin's side of a crowd study."""

import copy

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotate.crowd import attention, recruiting
from annotate.db.deleting import erase_participant
from annotate.db.transactions import turn, writing
from annotate.hosting import links
from annotate.kinds import asked
from annotate.models import Recruitment, Study
from annotate.views.access import study_action, study_view
from annotate.views.admin.forms import CheckFormSet, PracticeFormSet, RecruitmentForm
from annotate.views.admin.results import attachment
from annotate.views.admin.stopping import RuleForm
from userfiles import InputError
from userfiles.source import clean_text
lazy from annotate.crowd.approvals import approvals_csv


@study_view
def terms(request: HttpRequest, study: Study) -> HttpResponse:
    stored = Recruitment.objects.filter(study=study).first()
    form = RecruitmentForm(request.POST or None, instance=copy.copy(stored))
    has_started = recruiting.has_started(study)
    for name in Recruitment.EXCLUSION_RULE:
        form.fields[name].disabled = has_started
    if form.is_valid():
        try:
            recruiting.recruit(study, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect("recruit", study.pk)
        except InputError as error:
            form.add_error(None, str(error))
    context: dict[str, object] = {
        "study": study,
        "form": form,
        "recruitment": stored,
        "rule": RuleForm(study),
    }
    if stored:
        context["reach_note"] = links.reach_note()
        context["forecast"] = recruiting.forecast(stored)
        context["random_pass"] = f"{attention.chance_of_passing_at_random(stored):.0%}"
        context["excluded"] = study.annotators.participants().excluded().count()
    return render(request, "admin/recruit.html", context)


@study_view
def checks(request: HttpRequest, study: Study) -> HttpResponse:
    question, part = study.questions.all()[0], request.POST.get("part")
    formsets = {
        name: kind(
            request.POST if part == name else None,
            instance=study,
            form_kwargs={"question": asked(question)},
        )
        for name, kind in [("checks", CheckFormSet), ("practice", PracticeFormSet)]
    }
    if part in formsets and formsets[part].is_valid():
        with turn(study, "crowd"), writing():
            if part == "checks" and recruiting.has_started(study):
                raise InputError("the checks cannot change once a participant has started")
            formsets[part].save()
        messages.success(request, "Saved.")
        return redirect("checks", study.pk)
    context = {"study": study, "question": question, "has_started": recruiting.has_started(study)}
    return render(request, "admin/checks.html", context | formsets)


@study_view
def approvals(request: HttpRequest, study: Study) -> HttpResponse:
    return attachment("approvals.csv", approvals_csv(study).encode())


@study_action("recruit")
def erase(request: HttpRequest, study: Study) -> HttpResponse:
    erase_participant(study, clean_text(request.POST.get("identifier", "")).strip())
    messages.success(request, "Erased. Backups and exports made earlier still hold their data.")
    return redirect("recruit", study.pk)
