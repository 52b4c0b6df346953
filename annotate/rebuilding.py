"""Rebuilding a study from the files of its export."""

import tempfile
import zipfile
from pathlib import Path
from typing import Any

from django.conf import settings as django_settings
from django.core.exceptions import ValidationError
from django.db.models import Model
from django.utils import timezone

from annotate.assigning import assign
from annotate.database import writing
from annotate.deleting import delete_study
from annotate.importing import import_snippets
from annotate.models import Annotator, Assignment, Check, Practice, Question, Recruitment, Study
from annotate.ranges import parse_ranges
from annotate.rating_import import import_ratings
from annotate.snippet_files import read_snippets
from annotate.study_file import read_study_file
from datafiles import InputError
from datafiles.source import Source, check_size, name_field
from datafiles.tables import column_key, read_table


def import_study(folder: Path, name: str | None = None) -> Study:
    """From a folder or its zip. Annotators get new links, and a crowd's link starts closed."""
    if not zipfile.is_zipfile(folder):
        return _from_folder(folder, name)
    with tempfile.TemporaryDirectory(dir=django_settings.HOME) as scratch:
        try:
            with zipfile.ZipFile(folder) as archive:
                check_size(str(folder), sum(part.file_size for part in archive.filelist))
                archive.extractall(scratch)
        except zipfile.BadZipFile as error:
            raise InputError(f"{folder}: a damaged zip file") from error
        return _from_folder(Path(scratch), name)


def _from_folder(folder: Path, name: str | None) -> Study:
    settings = read_study_file(folder / "study.json")
    name = name_field(name or settings.get("name"), "the study's name")
    if Study.objects.filter(name=name).exists():
        raise InputError(f'there already is a study "{name}"; give this one another --name')
    snippets, ratings = read_snippets(folder / "snippets.jsonl"), Source.of(folder / "ratings.csv")
    study, _ = import_snippets(name, snippets)
    try:
        try:
            _apply(study, settings)
        except (KeyError, TypeError, AttributeError, ValidationError) as error:
            raise InputError(f"{folder / 'study.json'}: not as exported ({error})") from error
        if ratings.data.strip().count(b"\n"):
            import_ratings(study, ratings)
        _flag(study, folder / "flags.csv")
        Study.objects.filter(pk=study.pk).update(
            has_outside_ratings=settings.get("has_outside_ratings") is not False
        )
    except BaseException:
        delete_study(study)
        raise
    study.refresh_from_db()
    return study


def _apply(study: Study, settings: dict[str, Any]) -> None:
    def create(model: type[Model], fields: dict[str, Any]) -> None:
        row = model(**fields | {"id": None}, study=study)
        row.full_clean(exclude=["labels"])
        row.save()

    with writing():
        Study.objects.filter(pk=study.pk).update(instructions=settings["instructions"])
        study.questions.all().delete()
        for model, key in [(Question, "questions"), (Check, "checks"), (Practice, "practice")]:
            for fields in settings[key]:
                create(model, fields)
        if settings["recruitment"]:
            create(Recruitment, settings["recruitment"] | {"is_open": False})
        for person in settings["annotators"]:
            create(Annotator, {key: value for key, value in person.items() if key != "ranges"})
    plans = {
        each: {
            person["name"]: parse_ranges(person["ranges"][each.name], each.size)
            for person in settings["annotators"]
            if each.name in person["ranges"]
        }
        for each in study.snippet_sets()
    }
    assign(study, plans)
    claims = Assignment.objects.filter(annotator__study=study, annotator__is_participant=True)
    claims.update(expires_at=timezone.now())  # nobody has a link to finish them with


def _flag(study: Study, path: Path) -> None:
    if not path.exists():
        return
    columns = ["set", "snippet", "annotator", "comment"]
    table = read_table(Source.of(path), columns).rename(columns=column_key)
    for row, set_name, number, annotator, comment in table[columns].itertuples():
        pages = Assignment.objects.of(study).filter(annotator__name=annotator)
        if not number.isdecimal() or not pages.filter(
            snippet__set__name=set_name, snippet__number=number
        ).update(comment=comment):
            raise InputError(f"{path}, row {row}: {annotator} has no snippet {number}")
