"""Planning and saving assignments."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotate.assigning import planning
from annotate.assigning.coverage import coverage
from annotate.models import Annotator, Study
from annotate.views.access import study_action, study_view
from annotate.views.admin.forms import PlanForm
from annotate.views.admin.stopping import RuleForm
from userfiles import InputError


@study_view
def plan(request: HttpRequest, study: Study) -> HttpResponse:
    form = PlanForm([each.name for each in study.snippet_sets()], request.POST or None)
    plans, replace, surprises = None, False, []
    if form.is_valid():
        replace = form.cleaned_data["replace"]
        try:
            plans = planning.plan_sets(
                study,
                form.cleaned_data["set"] or None,
                form.plan,
                scatter=bool(study.until) and form.cleaned_data["method"] != "typed",
            )
            surprises = planning.surprises(study, plans)
        except InputError as error:
            plans = None
            form.add_error(None, str(error))
    if plans and "save" in request.POST:
        planning.assign(study, plans, replace)
        messages.success(
            request, " ".join(["Assigned. Send each annotator their link.", *surprises])
        )
        return redirect("dashboard", study.pk)
    context = {
        "study": study,
        "form": form,
        "rule": RuleForm(study),
        "surprises": surprises,
        "is_preview": bool(plans),
        "coverage": coverage(study, plans, replace),
        "annotators": study.annotators.outside_the_crowd(),
    }
    return render(request, "admin/assign.html", context)


@study_action("assign")
def hand_over(request: HttpRequest, study: Study) -> HttpResponse:
    leaver = Annotator.named(study, request.POST.get("leaver", ""))
    messages.success(request, str(planning.hand_over(leaver, request.POST.get("receiver", ""))))
    return redirect("dashboard", study.pk)
