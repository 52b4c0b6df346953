"""The files of an export. The command and the admin's downloads both get them here."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import msgspec
import pandas as pd
from django.db.models import QuerySet

from analysis.render import figure_files, render
from analysis.results import Report
from analysis.tables import Tables
from annotate.assigning.ranges import format_ranges
from annotate.db.rows import read_rows
from annotate.db.snapshots import snapshot
from annotate.exchange import study_file
from annotate.exchange.stored_snippets import stored_snippets
from annotate.exchange.study_file import FORMAT, is_export_of
from annotate.kinds import KINDS, Answer, asked
from annotate.models import Assignment, Batch, Judgement, RatingChange, Recruitment, Study
from annotate.models.material import dialog_in
from annotate.results.deciding import decisions_of
from annotate.results.reporting import report_on
from annotate.results.table import judge_table, study_tables
from userfiles import InputError
from userfiles.tables import csv_text
from userfiles.writing import write_together

type _Numbers = dict[str, list[int]]  # of snippets, by set

_FIGURE = re.compile(r"figure-\d+-[a-z]+\.(pdf|png)")


@contextmanager
def exporting(study: Study, baseline: str | None = None) -> Iterator[Export]:
    """All its files show the study at one moment."""
    with snapshot(study):
        yield Export(study, baseline)


class Export:
    def __init__(self, study: Study, baseline: str | None = None) -> None:
        self.study, self.baseline = study, baseline
        self.files: dict[str, Callable[[], str | Iterator[bytes]]] = {
            "ratings.csv": lambda: csv_text(self.tables.ratings),
            "report.html": lambda: render(self.report, "html"),
            "report.json": lambda: render(self.report, "json"),
            "report.md": lambda: render(self.report, "markdown", figures=""),
            "report.tex": lambda: render(self.report, "latex", figures=""),
            "snippets.jsonl": self._snippets,
            "study.json": lambda: _json(describe_study(study)),
            "flags.csv": self._flags,
            "changes.csv": self._changes,
        }
        parts = {KINDS[question.kind].table for question in study.questions.all()}
        if "votes" in parts:
            self.files["votes.csv"] = lambda: csv_text(self.tables.votes)
        if "answers" in parts:
            self.files["answers.csv"] = lambda: csv_text(self.tables.answers)
        if Judgement.objects.filter(question__study=study).exists():
            self.files["judge.csv"] = lambda: csv_text(judge_table(study))
        if study.run_file:
            self.files["study.toml"] = lambda: study.run_file

    @cached_property
    def tables(self) -> Tables:
        return study_tables(self.study)

    @cached_property
    def report(self) -> Report:
        return report_on(self.study, self.tables, baseline=self.baseline)

    @cached_property
    def figures(self) -> dict[str, Callable[[], bytes]]:
        return figure_files(self.report)

    @property
    def names(self) -> list[str]:
        return [*self.files, *self.figures]

    def write(self, folder: Path) -> None:
        taken = [name for name in self.names if (folder / name).exists()]
        if taken and not is_export_of(folder, self.study.name):
            raise InputError(
                f"{folder / taken[0]} exists, and is not from an export of this study; "
                "choose another folder"
            )
        write_together(folder, {name: partial(self.content, name) for name in self.names})
        for path in folder.iterdir() if taken else ():  # of an earlier export, with other results
            if _FIGURE.fullmatch(path.name) and path.name not in self.figures:
                path.unlink()

    def content(self, name: str) -> Iterator[bytes]:
        if name not in self.files:
            return iter([self.figures[name]()])
        made = self.files[name]()
        return iter([made.encode()]) if isinstance(made, str) else made

    def _snippets(self) -> Iterator[bytes]:
        fields = (
            "set",
            "id",
            "context",
            "history",
            "model_input",
            "responses",
            "raw_responses",
            "inputs",
            "systems",
            "generation",
        )
        for snippet_set in self.study.snippet_sets():
            for number, each in stored_snippets(snippet_set):
                filled = {name: value for name in fields if (value := getattr(each, name))}
                if each.dialog != dialog_in(each.id, each.set, each.history):
                    filled["dialog"] = each.dialog
                yield msgspec.json.encode({"snippet": number} | filled) + b"\n"

    def _flags(self) -> str:
        flagged = Assignment.objects.of(self.study).flagged()
        columns = {"set": "snippet__set__name", "snippet": "snippet__number"}
        return csv_text(
            _sorted(flagged, columns | {"annotator": "annotator__name", "comment": "comment"})
        )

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
        table = _sorted(changes, columns | {"text": "earlier_text"})
        questions = {each.name: asked(each) for each in self.study.questions.all()}
        earlier = zip(table["question"], table["earlier_rating"], table.pop("text"), strict=True)
        table["earlier_rating"] = [
            questions[q].kind.cell(questions[q], Answer(*rest)) for q, *rest in earlier
        ]
        return csv_text(table)


def describe_study(study: Study) -> study_file.StudyFile:
    by_person: dict[int, _Numbers] = defaultdict(lambda: defaultdict(list))
    by_batch: dict[int, _Numbers] = defaultdict(lambda: defaultdict(list))
    planned: dict[int, dict[int, _Numbers]] = defaultdict(dict)
    fields = ("annotator", "batch", "planned", "snippet__set__name", "snippet__number")
    rows = read_rows(Assignment.objects.of(study), *fields)
    for _, person, batch, count, set_name, number in rows:
        if count:
            planned[person].setdefault(count, defaultdict(list))[set_name].append(number)
        by_person[person][set_name].append(number)
        if batch:
            by_batch[batch][set_name].append(number)
    batches = defaultdict(list)
    for each in Batch.objects.filter(annotator__study=study):
        entry = _entry(study_file.BatchEntry, each, ranges=_ranges(by_batch[each.pk]))
        batches[each.annotator_id].append(entry)
    people = [
        _entry(
            study_file.AnnotatorEntry,
            p,
            ranges=_ranges(by_person[p.pk]),
            batches=batches[p.pk],
            planned={n: _ranges(each) for n, each in sorted(planned[p.pk].items())},
        )
        for p in study.annotators.all()
    ]
    terms = Recruitment.objects.filter(study=study).first()
    return _entry(
        study_file.StudyFile,
        study,
        misheard_study=FORMAT,
        questions=[_entry(study_file.QuestionEntry, each) for each in study.questions.all()],
        annotators=people,
        decisions=[
            study_file.DecisionEntry(*key, each) for key, each in decisions_of(study).items()
        ],
        recruitment=terms and _entry(study_file.TermsEntry, terms),
        checks=[_entry(study_file.CheckEntry, each) for each in study.checks.all()],
        practice=[_entry(study_file.PracticeEntry, each) for each in study.practice.all()],
    )


def _entry[S: msgspec.Struct](kind: type[S], row: object, **given: object) -> S:
    """With the row's values for the fields that are not given."""
    names = (name for name in kind.__struct_fields__ if name not in given)
    return kind(**{name: getattr(row, name) for name in names}, **given)


def _ranges(numbers: _Numbers) -> study_file.Ranges:
    return {name: format_ranges(each) for name, each in sorted(numbers.items())}


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"


def _sorted(rows: QuerySet, columns: dict[str, str]) -> pd.DataFrame:
    """In an order that does not depend on ids, so that a rebuilt study gives the same file."""
    table = pd.DataFrame(read_rows(rows, *columns.values()), columns=["id", *columns])
    order = [
        name for name in ("set", "snippet", "system", "annotator", "question") if name in table
    ]
    return table.sort_values([*order, "id"]).drop(columns="id")
