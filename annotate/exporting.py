"""The files of an export. The command and the admin's downloads both get them here."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
from django.forms.models import model_to_dict

from analysis.render import render
from analysis.results import Report
from annotate.database import read_rows
from annotate.importing import stored_snippets
from annotate.models import Assignment, RatingChange, Recruitment, Study
from annotate.ranges import format_ranges
from annotate.reporting import ratings_table, study_report
from annotate.study_file import FORMAT, is_export_of
from datafiles import InputError
from datafiles.tables import csv_text
from datafiles.writing import replacing

_SECRET_TERMS = ["id", "study", "token", "is_open", "completion_code", "failed_code"]


class Export:
    def __init__(self, study: Study, baseline: str | None = None) -> None:
        self.study, self.baseline = study, baseline
        self.files: dict[str, Callable[[], str | Iterator[bytes]]] = {
            "ratings.csv": lambda: csv_text(self.ratings),
            "report.html": lambda: render(self.report, "html"),
            "report.json": lambda: render(self.report, "json"),
            "report.md": lambda: render(self.report, "markdown"),
            "report.tex": lambda: render(self.report, "latex"),
            "snippets.jsonl": self._snippets,
            "study.json": self._settings,
            "flags.csv": self._flags,
            "changes.csv": self._changes,
        }

    @cached_property
    def ratings(self) -> pd.DataFrame:
        return ratings_table(self.study)

    @cached_property
    def report(self) -> Report:
        return study_report(self.study, self.ratings, baseline=self.baseline)

    def write(self, folder: Path) -> None:
        """No file takes its place until all are written."""
        taken = [name for name in self.files if (folder / name).exists()]
        if taken and not is_export_of(folder, self.study.name):
            raise InputError(
                f"{folder / taken[0]} exists, and is not from an export of this study; "
                "choose another folder"
            )
        with ExitStack() as finished:
            for name in self.files:
                with finished.enter_context(replacing(folder / name)).open("wb") as file:
                    file.writelines(self.content(name))

    def content(self, name: str) -> Iterator[bytes]:
        made = self.files[name]()
        return iter([made.encode()]) if isinstance(made, str) else made

    def _snippets(self) -> Iterator[bytes]:
        fields = ("set", "id", "history", "model_input", "responses", "raw_responses", "generation")
        for snippet_set in self.study.sets.all():
            for number, each in stored_snippets(snippet_set):
                filled = {name: value for name in fields if (value := getattr(each, name))}
                yield msgspec.json.encode({"snippet": number} | filled) + b"\n"

    def _settings(self) -> str:
        study = self.study
        numbers: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        pages = Assignment.objects.of(study).not_abandoned()
        for _, who, name, number in read_rows(
            pages, "annotator", "snippet__set__name", "snippet__number"
        ):
            numbers[who][name].append(number)
        recruitment = Recruitment.objects.filter(study=study).first()
        settings = {
            "misheard_study": FORMAT,
            "name": study.name,
            "instructions": study.instructions,
            "has_outside_ratings": study.has_outside_ratings,
            "questions": _plain(study.questions.all()),
            "annotators": [
                {
                    "name": each.name,
                    "excluded_because": each.excluded_because,
                    "is_participant": each.is_participant,
                    "ranges": {
                        name: format_ranges(n) for name, n in sorted(numbers[each.pk].items())
                    },
                }
                for each in study.annotators.all()
            ],
            "recruitment": recruitment and model_to_dict(recruitment, exclude=_SECRET_TERMS),
            "checks": _plain(study.checks.all()),
            "practice": _plain(study.practice.all()),
        }
        return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"

    def _flags(self) -> str:
        flagged = Assignment.objects.of(self.study).exclude(comment="")
        columns = {"set": "snippet__set__name", "snippet": "snippet__number"}
        return _csv(flagged, columns | {"annotator": "annotator__name", "comment": "comment"})

    def _changes(self) -> str:
        changes = RatingChange.objects.filter(rating__response__system__study=self.study)
        columns = {
            "set": "rating__response__snippet__set__name",
            "snippet": "rating__response__snippet__number",
            "system": "rating__response__system__name",
            "annotator": "rating__assignment__annotator__name",
            "question": "rating__question__name",
            "earlier_rating": "earlier_value",
            "changed_at": "changed_at",
        }
        return _csv(changes, columns)


def _plain(rows: Any) -> list[dict[str, Any]]:
    return [model_to_dict(row, exclude=["id", "study"]) for row in rows]


def _csv(rows: Any, columns: dict[str, str]) -> str:
    table = pd.DataFrame(read_rows(rows, *columns.values()), columns=["id", *columns])
    return csv_text(table.drop(columns="id"))
