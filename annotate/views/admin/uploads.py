"""Uploading snippets, with a preview, and ratings."""

import hashlib
import re
import time
from pathlib import Path

from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotate.exchange.column_roles import ROLES, UNCLEAR, Choices
from annotate.exchange.slips import likely_slips
from annotate.exchange.snippet_files import SnippetFile
from annotate.exchange.snippet_import import compare, import_snippets
from annotate.models import Study
from annotate.models.material import new_token
from annotate.views.access import study_action
from annotate.views.admin.forms import LayoutForm, UploadForm
from userfiles import InputError
from userfiles.source import Source, name_field
from userfiles.writing import replacing
lazy from annotate.exchange.rating_import import import_ratings

KEPT_SECONDS = 24 * 3600


def snippets(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST or None, request.FILES or None, initial=request.GET.dict())
    problems = []
    try:
        if "upload" in request.POST:
            form = UploadForm(initial={"name": request.POST.get("name")})
            return _confirm(request)
        if form.is_valid():
            file = SnippetFile(_source(form.cleaned_data["file"]))
            return _preview(request, form.cleaned_data["name"], file, _keep(file.source))
    except InputError as error:
        problems = str(error).splitlines()
    context = {"form": form, "problems": problems}
    return render(request, "admin/upload.html", context, status=400 if problems else 200)


@study_action("setup")
def ratings(request: HttpRequest, study: Study) -> HttpResponse:
    if not (file := request.FILES.get("file")):
        raise InputError("choose a ratings file")
    try:
        form, set_name = LayoutForm(request.POST), request.POST.get("set") or None
        layout = form.layout()
        imported = import_ratings(
            study, _source(file), set_name, layout, form.cleaned_data["dates"] or None
        )
    except InputError as error:
        messages.error(request, f"Nothing was imported.\n{error}")
        return redirect("setup", study.pk)
    messages.success(request, f"{imported}.\n{imported.reading}")
    return redirect("dashboard", study.pk)


def _preview(request: HttpRequest, name: str, file: SnippetFile, token: str) -> HttpResponse:
    name = name_field(name, "the study's name")
    existing = Study.objects.filter(name=name).first()
    first_row = file.table.iloc[0] if file.roles and len(file.table) else {}
    context: dict[str, object] = {
        "name": name,
        "existing": existing,
        "file_name": file.source.name,
        "upload": token,
        "roles": ROLES,
        "columns": [
            (header, role, first_row.get(header, "")) for header, role in file.roles.items()
        ],
        "set_name": file.choices.set_name or "",
        "shown": _digest(file),
    }
    try:
        if UNCLEAR in file.roles.values():
            raise InputError("Choose what each unclear column holds, and update the preview.")
        read = file.snippets()
        changes, known = compare(existing, read), existing.system_names() if existing else None
        context |= {
            "changes": changes,
            "slips": likely_slips(existing, [s for c in changes for s in c.new])
            if existing
            else [],
            "systems": {s: known is not None and s not in known for e in read for s in e.responses},
            "empty": sum(not text.strip() for each in read for text in each.responses.values()),
            "first": [(each, each.responses.items()) for each in read[:3]],
        }
    except InputError as error:
        context["problems"] = str(error).splitlines()
    return render(
        request, "admin/upload_preview.html", context, status=400 if "problems" in context else 200
    )


def _confirm(request: HttpRequest) -> HttpResponse:
    form, token, name = request.POST, request.POST["upload"], request.POST.get("name", "")
    if not re.fullmatch("[0-9a-f]{40}", token) or not (path := _folder() / token).exists():
        raise InputError("the upload has expired; choose the file again")
    chosen = zip(form.getlist("header"), form.getlist("role"), strict=False)
    choices = Choices(
        {header: role for header, role in chosen if role}, (), form.get("set") or None
    )
    file = SnippetFile(Source(form.get("file_name", ""), path.read_bytes()), choices)
    if "again" in form or form.get("shown") != _digest(file):  # import only what has been seen
        return _preview(request, name, file, token)
    try:
        study, changes = import_snippets(name, file.snippets(), anyway="anyway" in form)
    except InputError as error:
        messages.error(request, f"Nothing was imported.\n{error}")
        return _preview(request, name, file, token)
    path.unlink(missing_ok=True)
    messages.success(request, "\n".join(map(str, changes)))
    return redirect("dashboard", study.pk)


def _digest(file: SnippetFile) -> str:
    return hashlib.sha256(repr((file.roles, file.choices.set_name)).encode()).hexdigest()[:16]


def _source(file: UploadedFile) -> Source:
    return Source(file.name or "upload", file.read())


def _keep(source: Source) -> str:
    for old in _folder().iterdir():
        if old.stat().st_mtime < time.time() - KEPT_SECONDS:
            old.unlink(missing_ok=True)
    token = new_token()
    with replacing(_folder() / token) as file:
        file.write(source.data)
    return token


def _folder() -> Path:
    folder = settings.HOME / "uploads"
    folder.mkdir(0o700, exist_ok=True)
    return folder
