"""Rebuilding a study from the files of its export."""

import itertools
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.db.models import Model

from analysis.looks import LOOKS
from analysis.reading.cells import text_of
from annotate.assigning.dealing import stage_assignments
from annotate.assigning.ranges import parse_ranges
from annotate.db.rows import IDS_AT_ONCE
from annotate.db.staging import Stage, building
from annotate.exchange.judging import add_scores
from annotate.exchange.rating_import import add_ratings
from annotate.exchange.snippet_files import read_snippets
from annotate.exchange.snippet_import import add_snippets
from annotate.exchange.study_file import (
    BatchEntry,
    Ranges,
    StudyFile,
    check_whole,
    is_storable_time,
    read_study_file,
)
from annotate.kinds import asked
from annotate.models import (
    Annotator,
    Assignment,
    Check,
    Practice,
    Question,
    Rating,
    Recruitment,
    Study,
)
from annotate.results.deciding import store_look
from annotate.results.rule import RULE, check_rule
from userfiles import InputError
from userfiles.source import Source, check_size, name_field, whole_number
from userfiles.tables import column_key, read_table

_NEEDED = ("study.json", "snippets.jsonl", "ratings.csv")
_OPTIONAL = ("flags.csv", "changes.csv", "study.toml", "votes.csv", "answers.csv", "judge.csv")
_ROWS_A_STEP = 100  # of those that take a query each


def import_study(folder: Path, name: str | None = None) -> Study:
    """From a folder or its zip. Links are new, and a crowd's starts closed, as it has no codes."""
    files = _unzipped(folder) if zipfile.is_zipfile(folder) else _in_folder(folder)
    settings = read_study_file(files["study.json"])
    name = name_field(name or settings.name, "the study's name")
    if Study.objects.filter(name=name).exists():
        raise InputError(f'there already is a study "{name}"; give this one another --name')
    with building(name) as stage:
        study = stage.study
        study.has_plain_wer = settings.has_plain_wer
        add_snippets(stage, read_snippets(files.pop("snippets.jsonl")))
        try:
            _set_up(stage, settings)
            numbers = _RangeReader(study)
            people = {person.name: person for person in study.annotators.all()}
            wanted = {people[each.name]: numbers.ids(each.ranges) for each in settings.annotators}
            batches = [
                (people[each.name], batch, numbers.ids(batch.ranges))
                for each in settings.annotators
                for batch in each.batches
            ]
            planned = [
                (people[each.name], count, numbers.ids(ranges))
                for each in settings.annotators
                for count, ranges in each.planned.items()
            ]
        except InputError as error:
            raise InputError(f"{files['study.json'].name}: damaged ({error})") from error
        tables = (files.get(f"{part}.csv") for part in ("ratings", "votes", "answers"))
        if filled := [each for each in tables if each and each.data.strip().count(b"\n")]:
            add_ratings(stage, filled)
        stage_assignments(stage, wanted)
        with stage.publish():
            study.has_outside_ratings = settings.has_outside_ratings
            study.run_file = files["study.toml"].text() if "study.toml" in files else ""
            study.save(update_fields=["has_outside_ratings", "run_file"])
        _in_steps(stage, _add_batch, batches)
        if "judge.csv" in files:
            add_scores(study, files["judge.csv"])
        _in_steps(stage, _add_planned, planned)
        _in_steps(stage, _add_flag, _rows(study, files.get("flags.csv"), "comment"))
        columns = ("system", "question", "earlier_rating", "changed_at")
        _in_steps(stage, _add_change, _rows(study, files.get("changes.csv"), *columns))
    return study


def _in_folder(folder: Path) -> dict[str, Source]:
    check_whole(folder)
    names = [*_NEEDED, *(name for name in _OPTIONAL if (folder / name).exists())]
    return {name: Source.of(folder / name) for name in names}


def _unzipped(path: Path) -> dict[str, Source]:
    """Read in memory, so that no kill leaves the files behind."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in (*_NEEDED, *_OPTIONAL) if name in archive.namelist()]
            if missing := [name for name in _NEEDED if name not in names]:
                raise InputError(f"{path}: holds no {missing[0]}")
            for name in names:
                check_size(f"{path}: {name}", archive.getinfo(name).file_size)
            return {name: Source(f"{path}: {name}", archive.read(name)) for name in names}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: a damaged or locked zip file") from error


def _set_up(stage: Stage, settings: StudyFile) -> None:
    study = stage.study

    def create(model: type[Model], entry: msgspec.Struct, **more: object) -> None:
        row = model(**msgspec.structs.asdict(entry), **more, study=study)
        try:
            row.full_clean(exclude=["labels"])
        except ValidationError as error:
            field, [message, *_] = next(iter(error.message_dict.items()))
            raise InputError(f"{field} of a {model._meta.verbose_name}: {message}") from error
        row.save()

    with stage.step():
        study.instructions, study.status = settings.instructions, settings.status
        study.renders_markdown = settings.renders_markdown
        study.save(update_fields=["instructions", "status", "has_plain_wer", "renders_markdown"])
        for question in settings.questions:
            create(Question, question)
        for check in settings.checks:
            create(Check, check)
        for practice in settings.practice:
            create(Practice, practice)
        if settings.recruitment:
            create(Recruitment, settings.recruitment, is_open=False)
        _set_rule(study, settings)
        fields = ("name", "kind", "is_revoked", "excluded_because")
        Annotator.stored.bulk_create(
            Annotator(study=study, **{field: getattr(person, field) for field in fields})
            for person in settings.annotators
        )


def _set_rule(study: Study, settings: StudyFile) -> None:
    for name in (fields := (*RULE, "goes_on", "judge", "seed")):
        setattr(study, name, getattr(settings, name))
    check_rule(study)
    study.save(update_fields=fields)
    for entry in settings.decisions:
        [snippet_set], numbers = (
            study.snippet_sets(entry.set),
            [e.number for e in entry.decision.looks],
        )
        if numbers != sorted(set(numbers)) or not all(0 < number <= LOOKS for number in numbers):
            raise InputError("the looks are out of order")
        for look in entry.decision.looks:
            store_look(snippet_set, look)


class _RangeReader:
    def __init__(self, study: Study) -> None:
        self.in_order = study.shuffled if study.until else sorted
        self.ids_by_set = {
            each.name: dict(each.snippets.values_list("number", "pk"))
            for each in study.snippet_sets()
        }

    def ids(self, ranges: Ranges) -> list[int]:
        if unknown := ranges.keys() - self.ids_by_set.keys():
            raise InputError(f'snippets.jsonl has no set "{min(unknown)}"')
        return [
            ids[number]
            for name, ids in self.ids_by_set.items()
            if name in ranges
            for number in self.in_order(parse_ranges(ranges[name], len(ids)))
        ]


def _in_steps(stage: Stage, add: Callable[..., None], rows: Iterable[Sequence[Any]]) -> None:
    for some in itertools.batched(rows, _ROWS_A_STEP):
        with stage.step():
            for row in some:
                add(*row)


def _rows(study: Study, source: Source | None, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Each row's place, its assignment, and its other cells."""
    if source is None:
        return
    every = ["set", "snippet", "annotator", *columns]
    table = read_table(source, every).rename(columns=column_key)
    for row, set_name, number, annotator, *cells in table[every].itertuples():
        where = f"{source.name}, row {row}"
        assignment = Assignment.objects.of(study).filter(
            annotator__name=annotator,
            snippet__set__study=study,
            snippet__set__name=set_name,
            snippet__number=whole_number(number) or 0,
        )
        if (pk := assignment.values_list("pk", flat=True).first()) is None:
            raise InputError(f"{where}: {annotator} has no snippet {number}")
        yield where, pk, *cells


def _add_batch(participant: Annotator, entry: BatchEntry, snippets: list[int]) -> None:
    batch = participant.batches.create(
        expires_at=entry.expires_at, failed_checks=entry.failed_checks
    )
    participant.assignments.filter(snippet__in=snippets).update(batch=batch)


def _add_planned(annotator: Annotator, count: int, snippets: list[int]) -> None:
    for some in itertools.batched(snippets, IDS_AT_ONCE):
        annotator.assignments.filter(snippet__in=some).update(planned=count)


def _add_flag(where: str, assignment: int, comment: str) -> None:
    Assignment.stored.filter(pk=assignment).update(comment=comment)


def _add_change(
    where: str, assignment: int, system: str, question: str, earlier: str, time: str
) -> None:
    rating = Rating.objects.filter(
        assignment=assignment, response__system__name=system, question__name=question
    ).first()
    try:
        changed_at = datetime.fromisoformat(time)
    except ValueError:
        changed_at = None
    if not (rating and changed_at and is_storable_time(changed_at)):
        raise InputError(f"{where}: not a change to a rating in ratings.csv, as exported")
    question_asked = asked(rating.question)
    try:
        value, text = question_asked.kind.parse(question_asked, text_of(earlier))
    except InputError as error:
        raise InputError(f"{where}: the earlier rating is off the scale") from error
    rating.changes.create(earlier_value=value, earlier_text=text, changed_at=changed_at)
