"""Uploading snippets, with a preview, and ratings."""

import re
import time
from pathlib import Path

from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotate.forms import UploadForm
from annotate.importing import compare, import_snippets
from annotate.models import Study
from annotate.models.material import new_token
from annotate.snippet_files import read_snippets
from annotate.views.access import study_view
from datafiles import InputError
from datafiles.source import Source, clean_text, name_field
from datafiles.writing import replacing

KEPT_SECONDS = 24 * 3600


def snippets(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST or None, request.FILES or None, initial=request.GET.dict())
    problems = []
    try:
        if "upload" in request.POST:
            form = UploadForm(initial={"name": request.POST.get("name")})
            return _confirm(request)
        if form.is_valid():
            return _preview(request, form.cleaned_data["name"], _source(form.cleaned_data["file"]))
    except InputError as error:
        problems = str(error).splitlines()
    context = {"form": form, "problems": problems}
    return render(request, "admin/upload.html", context, status=400 if problems else 200)


@study_view
@require_POST
def ratings(request: HttpRequest, study: Study) -> HttpResponse:
    from annotate.rating_import import import_ratings  # pandas is slow to import

    if not (file := request.FILES.get("file")):
        raise InputError("choose a ratings file")
    try:
        added, known = import_ratings(study, _source(file), request.POST.get("set") or None)
    except InputError as error:
        messages.error(request, f"Nothing was imported.\n{error}")
        return redirect("setup", study.pk)
    messages.success(request, f"{added:,} ratings added, {known:,} already there.")
    return redirect("dashboard", study.pk)


def _preview(request: HttpRequest, name: str, source: Source) -> HttpResponse:
    name, read = name_field(name, "the study's name"), read_snippets(source)
    existing = Study.objects.filter(name=name).first()
    context = {
        "name": name,
        "existing": existing,
        "changes": compare(existing, read),
        "systems": list(dict.fromkeys(system for each in read for system in each.responses)),
        "empty": sum(not text.strip() for each in read for text in each.responses.values()),
        "first": [(each, each.responses.items()) for each in read[:3]],
        "file_name": source.name,
        "upload": _keep(source),
    }
    return render(request, "admin/upload_preview.html", context)


def _confirm(request: HttpRequest) -> HttpResponse:
    token = request.POST["upload"]
    if not re.fullmatch("[0-9a-f]{40}", token) or not (path := _folder() / token).exists():
        raise InputError("the upload has expired; choose the file again")
    source = Source(clean_text(request.POST.get("file_name", "")), path.read_bytes())
    study, changes = import_snippets(request.POST.get("name", ""), read_snippets(source))
    path.unlink(missing_ok=True)
    messages.success(request, "\n".join(map(str, changes)))
    return redirect("dashboard", study.pk)


def _source(file: UploadedFile) -> Source:
    return Source(file.name or "upload", file.read())


def _keep(source: Source) -> str:
    for old in _folder().iterdir():
        if old.stat().st_mtime < time.time() - KEPT_SECONDS:
            old.unlink(missing_ok=True)
    token = new_token()
    with replacing(_folder() / token) as scratch:
        scratch.write_bytes(source.data)
    return token


def _folder() -> Path:
    folder = settings.HOME / "uploads"
    folder.mkdir(0o700, exist_ok=True)
    return folder
