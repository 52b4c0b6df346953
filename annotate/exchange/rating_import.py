"""Bringing in ratings that were made elsewhere."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from django.db import IntegrityError, connection
from django.utils import timezone

from analysis.reading.layout import Layout
from analysis.reading.platforms import REJECTED
from annotate.assigning.dealing import responses_of
from annotate.db.rows import ids_of, read_rows
from annotate.db.staging import Stage, changing
from annotate.exchange.rating_files import read_answers
from annotate.models import Annotator, Assignment, Rating, Study
from annotate.rating.saving import mark_saved
from annotate.results.table import rating_rows, repeated_responses
from userfiles import InputError, RowErrors
from userfiles.source import File, Source, spelling_key
from userfiles.tables import listing, map_distinct
from userfiles.times import read_times

_ASSIGNMENT = ["annotator_id", "snippet_id"]
_RATED_MEANWHILE = "someone rated one of the same snippets during the import; try again"


class Imported(NamedTuple):
    added: int
    known: int  # the study already had them
    reading: str
    left_out: list[str]  # the annotators whose ratings here do not count

    def __str__(self) -> str:
        excluded = f". Excluded: {listing(self.left_out)}" if self.left_out else ""
        return f"{self.added:,} ratings added, {self.known:,} already there{excluded}"


def import_ratings(
    study: Study,
    file: File,
    set_name: str | None = None,
    layout: Layout = Layout(),
    date_order: str | None = None,
) -> Imported:
    """All or nothing."""
    with changing(study) as stage:
        return add_ratings(stage, [Source.of(file)], set_name, layout, date_order)


def add_ratings(
    stage: Stage,
    sources: Sequence[Source],
    set_name: str | None = None,
    layout: Layout = Layout(),
    date_order: str | None = None,
) -> Imported:
    study = stage.study
    parts, readings = [], []
    for source in sources:
        table, reading = read_answers(study, source, set_name, layout)
        times = read_times(table.get("time", pd.Series("", table.index)), source.name, date_order)
        table = table.assign(time=times.fillna(timezone.now())).reset_index(names="row")
        parts.append(_located(study, table, source.name))
        readings.append(reading)
    table, reading = (
        pd.concat(parts, ignore_index=True) if parts[1:] else parts[0],
        " ".join(readings),
    )
    table = _with_excluded_work_apart(study, table, source.name)
    votes = study.questions.filter(kind="preference").count()
    needs = partial(_answers_needed, study.questions.count() - votes, votes, study.may_show_subsets)
    # Before the stored ratings are read, so that no save in between goes unnoticed.
    unsaved = Assignment.objects.of(study).filter(saved_at=None)
    waiting = {pk: needs(len(order)) for pk, order in read_rows(unsaved, "order")}
    people = _people(stage, table)
    table["annotator_id"] = table["annotator"].map({n: p.pk for n, p in people.items()}).astype(int)
    table, stored = _with_assignments(study, table), rating_rows(study)
    table = _with_stored(table, stored, ids_of(study.questions.filter(kind="scale")), source.name)
    is_new = table["stored"].isna()
    finished = _finished(table[table["assignment"].isin(waiting)], stored, waiting)
    touched = set(table.loc[is_new, "assignment"].dropna().astype(int))
    _stage_assignments(stage, table[table["assignment"].isna()], needs)
    _stage_ratings(stage, _with_assignments(study, table[is_new].drop(columns="assignment")))
    reasons = table["excluded"].astype(str).groupby(table["annotator"], observed=True).max()
    with stage.publish():
        if expected := touched | {pk for _, _, pk in finished}:
            study.annotators.lock()
            if expected.difference(ids_of(unsaved)):
                raise InputError(_RATED_MEANWHILE)
            mark_saved(finished)
            skipped = touched.intersection(ids_of(Assignment.objects.of(study).skipped()))
            Assignment.objects.filter(pk__in=skipped).update(version="")  # open pages are outdated
        if is_new.any():
            study.has_outside_ratings = True
            study.save(update_fields=["has_outside_ratings"])
            for name, reason in reasons[reasons != ""].items():
                people[name].set_excluded(reason)
    left_out = [name for name in reasons.index if people[name].excluded_because]
    return Imported(int(is_new.sum()), int((~is_new).sum()), reading, left_out)


def _with_excluded_work_apart(study: Study, table: pd.DataFrame, name: str) -> pd.DataFrame:
    """A study excludes people. Where only some of a person's work counts, it takes two names."""
    is_marked = table["excluded"] != ""
    rejected = study.annotators.filter(kind=Annotator.Kind.IMPORTED, excluded_because=REJECTED)
    if (is_later := ~is_marked & table["annotator"].isin([each.name for each in rejected])).any():
        table = _renamed(table, is_later, "other work")
    if not is_marked.any():
        return table
    counted = Rating.objects.of(study).counting()
    counted = counted.filter(
        assignment__annotator__name__in=table.loc[is_marked, "annotator"].unique()
    )
    fields = {
        "annotator": "assignment__annotator__name",
        "response_id": "response",
        "question_id": "question",
    }
    stored = pd.DataFrame(counted.values_list(*fields.values()), columns=list(fields))
    table = table.astype({"annotator": str})
    _refuse(
        name,
        table[is_marked].merge(stored.astype(table.dtypes[list(fields)].to_dict())),
        "this is marked as excluded, but the study has it and counts it. "
        "To leave out {annotator}'s work, exclude them",
    )
    others = {*table.loc[~is_marked, "annotator"].unique(), *stored["annotator"].unique()}
    return _renamed(table, is_marked & table["annotator"].isin(others), "excluded work")


def _renamed(table: pd.DataFrame, rows: pd.Series, part: str) -> pd.DataFrame:
    names = table["annotator"].astype(str)
    return table.assign(annotator=names.mask(rows, names.str[:180] + f" ({part})"))


def _located(study: Study, table: pd.DataFrame, name: str) -> pd.DataFrame:
    """With names spelled as in the study, and the ids of each snippet, response and question."""
    for column in ("set", "system", "question", "annotator"):
        rows = getattr(study, f"{column}s")
        known = {spelling_key(each.name): each for each in rows.all()}
        found = {typed: known.get(spelling_key(typed)) for typed in table[column].unique()}
        if column != "annotator":
            ids = table[column].map({typed: each and each.pk for typed, each in found.items()})
            table[f"{column}_id"] = ids.astype(float)
            _refuse(
                name,
                table[ids.isna()].drop_duplicates(column),
                f'the study has no {column} "{{{column}}}"',
            )
        spelled = {typed: each.name if each else typed for typed, each in found.items()}
        table[column] = map_distinct(table[column], spelled.get)
    snippets = pd.DataFrame(
        read_rows(study.snippets(), "set", "number"), columns=["snippet_id", "set_id", "snippet"]
    )
    table = table.astype({"snippet": str, "set_id": int, "system_id": int, "question_id": int})
    table = table.merge(snippets.astype({"snippet": str}), "left", ["set_id", "snippet"])
    _refuse(
        name, table[table["snippet_id"].isna()], '{set} has no snippet with the number "{snippet}"'
    )
    table, are_votes = table.astype({"snippet_id": int}), bool((table["right"] != "").any())
    if not are_votes and not study.may_show_subsets:
        table = _as_shown(study, table, name)
    by_snippet = responses_of(table["snippet_id"].unique().tolist(), with_repeats=True)
    responses = pd.DataFrame(
        ((snippet, *ids) for snippet, each in by_snippet.items() for ids in each.by_system.items()),
        columns=["snippet_id", "system_id", "response_id"],
    )
    table = table.merge(responses, "left", ["snippet_id", "system_id"])
    _refuse(
        name, table[table["response_id"].isna()], "snippet {snippet} has no response by {system}"
    )
    _refuse(name, table[table["position"] > 1000], "{position:g} is not a place on a screen")
    table = table.astype({"response_id": int})
    return _with_right_side(study, table, responses, name) if are_votes else table.assign(against=0)


def _with_right_side(
    study: Study, table: pd.DataFrame, responses: pd.DataFrame, name: str
) -> pd.DataFrame:
    known = {spelling_key(each.name): each.pk for each in study.systems.all()}
    ids = map_distinct(table["right"], lambda typed: known.get(spelling_key(typed), 0))
    right = responses.rename(columns={"system_id": "right_id", "response_id": "against"})
    table = table.assign(right_id=ids.astype(int)).merge(right, "left", ["snippet_id", "right_id"])
    _refuse(name, table[table["against"].isna()], "snippet {snippet} has no response by {right}")
    return table.astype({"against": int})


def _as_shown(study: Study, table: pd.DataFrame, name: str) -> pd.DataFrame:
    """A response that a model gave under two conditions is stored and rated once."""
    if (repeats := repeated_responses(study)).empty:
        return table
    repeats.columns = ["snippet_id", "system_id", "shown"]
    table = table.merge(repeats, "left", ["snippet_id", "system_id"])
    table["system_id"] = table.pop("shown").fillna(table["system_id"]).astype(int)
    key = ["snippet_id", "system_id", "question_id", "annotator"]
    table = table.drop_duplicates([*key, "rating", "text"])
    _refuse(
        name,
        table[table.duplicated(key)],
        "{system} gave the same response to snippet {snippet} under another condition, so the "
        "study holds one rating for both, but {annotator} gave two that differ",
    )
    return table


def _people(stage: Stage, table: pd.DataFrame) -> dict[str, Annotator]:
    """By name, with those who are new staged."""
    study = stage.study
    people = {each.name: each for each in study.annotators.all()}
    new = [
        Annotator(study=study, name=name, kind=Annotator.Kind.IMPORTED, stage=stage.number)
        for name in sorted(set(table["annotator"].unique()) - people.keys())
    ]
    with stage.step():
        return people | {each.name: each for each in Annotator.stored.bulk_create(new)}


def _with_assignments(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    rows = read_rows(Assignment.stored.of(study), "annotator", "snippet")
    known = pd.DataFrame(rows, columns=["assignment", *_ASSIGNMENT]).astype(int)
    return table.merge(known, "left", _ASSIGNMENT)


def _with_stored(
    table: pd.DataFrame, stored: pd.DataFrame, scales: list[int], name: str
) -> pd.DataFrame:
    names = {
        "response": "response_id",
        "question": "question_id",
        "rating": "stored",
        "text": "stored_text",
    }
    stored = stored.drop(columns="position").rename(columns=names)
    table = table.merge(stored, "left", ["assignment", "response_id", "question_id", "against"])
    known = table[table["stored"].notna()]
    is_other = (known["stored"] != known["rating"]) | (
        known["stored_text"].astype(str) != known["text"]
    )
    is_point = known["question_id"].isin(scales)
    _refuse(
        name,
        known[is_other & ~is_point],
        "{annotator}'s answer on {system} for snippet {snippet} is not the one that the study has",
    )
    _refuse(
        name,
        known[is_other],
        "{annotator} rated {system} on snippet {snippet} as {rating}, but the study has {stored:g}",
    )
    return table


def _refuse(name: str, rows: pd.DataFrame, problem: str) -> None:
    if len(rows):
        first = rows.sort_values("row").drop_duplicates("row").head(RowErrors.SHOWN)
        each = first.to_dict("records")
        raise RowErrors([f"{name}, row {row['row']}: {problem.format(**row)}" for row in each])


def _answers_needed(of_each: int, votes: int, may_be_a_subset: bool, responses: int) -> int:
    """For a page to count as saved."""
    return of_each * (1 if may_be_a_subset else responses) + votes * (responses > 1)


def _one_vote_each(
    table: pd.DataFrame, question: str, page: Sequence[str] = ("assignment",)
) -> pd.DataFrame:
    """A file may have votes on many pairs of a snippet, where a page asks for one."""
    is_vote = table["against"] > 0
    return table[~(is_vote & table.duplicated([*page, question]))] if is_vote.any() else table


def _summary(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each assignment: when it was rated, in how long, and how many of its ratings are new."""
    table = table.assign(is_new=table["stored"].isna())
    groups = _one_vote_each(table, "question_id", by).groupby(by)
    summary = groups.agg(time=("time", "min"), seconds=("seconds", "mean"), new=("is_new", "sum"))
    return summary.assign(seconds=summary["seconds"].round(3)).reset_index()


def _finished(
    table: pd.DataFrame, stored: pd.DataFrame, needed: dict[int, int]
) -> list[tuple[object, float | None, int]]:
    """The assignments that will have all the ratings they need, as `mark_saved` takes them."""
    summary = _summary(table, ["assignment"]).astype({"assignment": int})
    had = (
        summary["assignment"]
        .map(_one_vote_each(stored, "question")["assignment"].value_counts())
        .fillna(0)
    )
    whole = summary[summary["new"] + had >= summary["assignment"].map(needed)]
    adapt = connection.ops.adapt_datetimefield_value
    rows = _rows(whole, ["time", "seconds", "assignment"])
    return [(adapt(time.to_pydatetime()), seconds, pk) for time, seconds, pk in rows]


def _stage_assignments(stage: Stage, table: pd.DataFrame, needs: Callable[[int], int]) -> None:
    summary = _summary(table, _ASSIGNMENT)
    responses = responses_of(summary["snippet_id"].unique().tolist())

    def rows() -> Iterator[tuple[Any, ...]]:
        columns = [*_ASSIGNMENT, "time", "seconds", "new"]
        for annotator, snippet, time, seconds, ratings in _rows(summary, columns):
            order = list(responses[snippet].by_system.values())
            random.shuffle(order)  # someone may yet open it, to finish or change it
            is_whole = ratings >= needs(len(order))
            yield (
                annotator,
                snippet,
                order,
                *((time.to_pydatetime(), seconds) if is_whole else (None, None)),
            )

    stage.insert(Assignment, ["annotator", "snippet", "order", "saved_at", "seconds"], rows())


def _stage_ratings(stage: Stage, table: pd.DataFrame) -> None:
    # In the order in which a save writes them, so that the two cannot deadlock.
    table = table.sort_values(["assignment", "response_id", "question_id"]).astype(
        {"assignment": int}
    )
    table["position"] = table["position"].round().astype("Int64")
    rows = _rows(
        table, ["assignment", "response_id", "question_id", "against", "rating", "text", "position"]
    )
    try:
        stage.insert(
            Rating,
            ["assignment", "response", "question", "against", "value", "text", "position"],
            rows,
        )
    except IntegrityError as error:
        raise InputError(_RATED_MEANWHILE) from error


def _rows(table: pd.DataFrame, columns: list[str]) -> Iterator[tuple[Any, ...]]:
    """As plain Python values, with None for what is missing."""
    values = (table[name].astype(object).where(table[name].notna(), None) for name in columns)
    return zip(*(column.tolist() for column in values), strict=True)
