"""A study's instructions, questions and status."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotate.db.deleting import delete_study
from annotate.models import Rating, Snippet, Study
from annotate.rating import loading
from annotate.rating.page import Page
from annotate.rating.sheet import Sheet
from annotate.results.rule import changing_questions, designing, set_directions
from annotate.views.access import study_action, study_view
from annotate.views.admin.forms import InstructionsForm, LayoutForm, QuestionFormSet
from userfiles import InputError


@study_view
def edit(request: HttpRequest, study: Study) -> HttpResponse:
    part = request.POST.get("part")
    instructions = InstructionsForm(
        request.POST if part == "instructions" else None, instance=study
    )
    questions = QuestionFormSet(request.POST if part == "questions" else None, instance=study)
    if instructions.is_valid():
        study.save(update_fields=["instructions", "renders_markdown"])
        messages.success(request, "The instructions are saved.")
        return redirect("setup", study.pk)
    if questions.is_valid():
        with designing(study), changing_questions(study):
            questions.save()
            followed = study.follow_rewording()
        rule = [f"It stops at a difference of {study.difference:g}."] if study.difference else []
        messages.success(request, " ".join(["The questions are saved.", *followed, *rule]))
        return redirect("setup", study.pk)
    if part == "directions":
        with designing(study):
            set_directions(study, request.POST.getlist("lower_is_better"))
        messages.success(request, "Saved.")
        return redirect("setup", study.pk)
    context = {
        "study": study,
        "instructions": instructions,
        "questions": questions,
        "is_locked": study.has_ratings(),
        "sets": study.snippet_sets(),
        "layout": LayoutForm(),
    }
    return render(request, "admin/setup.html", context)


@study_view
def preview(request: HttpRequest, study: Study) -> HttpResponse:
    """The annotator's page, with a form that only leads to the next snippet."""
    ids = study.snippets().order_by("set", "number").values_list("pk", flat=True)
    place = Paginator(ids, 1).get_page(request.GET.get("number"))
    if not place:
        raise InputError("this study has no snippets yet")
    snippet = Snippet.objects.get(pk=place[0])
    texts = dict(snippet.responses.shown().order_by("?").values_list("pk", "text"))
    questions, order = loading.questions_of(study), list(texts)
    has_pair = len(order) > 1 and any(question.kind.compares for question in questions)
    sheet = Sheet(questions, texts, order, [(order[0], order[1])] if has_pair else [])
    page = Page(snippet.history, sheet, {}, study.renders_markdown, snippet.context or [])
    return render(request, "admin/preview.html", {"study": study, "page": page, "place": place})


@study_action("setup")
def change_status(request: HttpRequest, study: Study) -> HttpResponse:
    if (status := request.POST.get("status")) in Study.Status.values:
        Study.objects.filter(pk=study.pk).update(status=status)
        messages.success(request, f"The study is {status}.")
    return redirect("setup", study.pk)


@study_view
def delete(request: HttpRequest, study: Study) -> HttpResponse:
    if request.POST.get("name", "").strip() == study.name:
        delete_study(study)
        messages.success(request, f"Deleted {study.name}.")
        return redirect("studies")
    if request.method == "POST":
        messages.error(request, "That is not the study's name. Nothing was deleted.")
    context = {
        "study": study,
        "ratings": Rating.objects.of(study).count(),
        "annotators": study.annotators.count(),
        "snippets": study.snippets().count(),
    }
    return render(request, "admin/delete.html", context)
