"""Bringing in ratings that were made elsewhere."""

import random
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd
from django.db import connection
from django.db.models import Count
from django.utils import timezone

from analysis.ratings import KEY, read_ratings
from annotate.assigning import responses_of
from annotate.database import chunks, insert_rows, read_rows
from annotate.models import Annotator, Assignment, Rating, Study
from annotate.rating import mark_saved
from annotate.reporting import ratings_table
from annotate.staging import Stage, staged
from datafiles import InputError, RowErrors
from datafiles.source import File, Source, spelling_key
from datafiles.tables import map_distinct

PAGES_AT_ONCE = 2_000
_PAGE = ["annotator", "snippet_id"]


def import_ratings(study: Study, file: File, set_name: str | None = None) -> tuple[int, int]:
    """All or nothing. Returns how many were added, and how many the study already had."""
    source, scales, sets = Source.of(file), study.scales(), study.snippet_sets(set_name)
    only = {"set": [each.name for each in sets], "question": list(scales)}
    defaults = {column: names[0] for column, names in only.items() if len(names) == 1}
    table = read_ratings(source, scales, defaults).reset_index(names="row")
    if table.empty:
        raise InputError(f"{source.name}: holds no ratings")
    table["time"] = _times(table)
    with staged(study) as stage:
        table = _located(study, table, source.name)
        new = _not_yet_stored(study, table, source.name)
        if len(new):
            _write(stage, new)
        _mark_complete_pages(stage, table)
    return len(new), len(table) - len(new)


def _times(table: pd.DataFrame) -> pd.Series:
    """01/02/2027 could be either of two days, so only ISO times are kept."""
    now = timezone.now()
    if "time" not in table:
        return pd.Series(now, table.index)
    cells = table["time"].astype(str)
    return pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce").fillna(now)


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
    table = table.astype({"snippet_id": int})
    responses = pd.DataFrame(
        (
            (snippet, system, response)
            for snippet, each in responses_of(table["snippet_id"].unique().tolist()).items()
            for system, response in each.by_system.items()
        ),
        columns=["snippet_id", "system_id", "response_id"],
    )
    table = table.merge(responses, "left", ["snippet_id", "system_id"])
    _refuse(
        name, table[table["response_id"].isna()], "snippet {snippet} has no response by {system}"
    )
    is_marked = table["excluded"] != ""
    partly = is_marked & table["annotator"].isin(table.loc[~is_marked, "annotator"].unique())
    _refuse(name, table[partly], "a study excludes all of {annotator}'s ratings or none")
    _refuse(name, table[table["position"] > 1000], "{position:g} is not a place on a screen")
    return table.astype({"response_id": int})


def _not_yet_stored(study: Study, table: pd.DataFrame, name: str) -> pd.DataFrame:
    stored = ratings_table(study)[[*KEY, "rating"]].rename(columns={"rating": "stored"})
    as_text = dict.fromkeys(KEY, str)
    table = table.astype(as_text).merge(stored.astype(as_text), "left", KEY)
    _refuse(
        name,
        table[table["stored"].notna() & (table["stored"] != table["rating"])],
        "{annotator} rated {system} on snippet {snippet} as {rating}, but the study has {stored:g}",
    )
    return table[table["stored"].isna()]


def _refuse(name: str, rows: pd.DataFrame, problem: str) -> None:
    if len(rows):
        first = rows.sort_values("row").drop_duplicates("row").head(RowErrors.SHOWN)
        each = first.to_dict("records")
        raise RowErrors([f"{name}, row {row['row']}: {problem.format(**row)}" for row in each])


def _write(stage: Stage, table: pd.DataFrame) -> None:
    study, number = stage.study, stage.study.last_import + 1
    reasons = table["excluded"].astype(str).groupby(table["annotator"]).max()
    known = {annotator.name: annotator for annotator in study.annotators.all()}
    with stage.step():
        new = [
            Annotator(study=study, name=name, token=None)
            for name in reasons.index
            if name not in known
        ]
        known |= {each.name: each for each in Annotator.objects.bulk_create(new)}
    table = table.assign(annotator=table["annotator"].map({n: a.pk for n, a in known.items()}))
    missing = _with_pages(study, table.drop_duplicates(_PAGE))
    missing = missing[missing["page"].isna()]
    responses = responses_of(missing["snippet_id"].unique().tolist())
    for chunk in chunks(_rows(missing, _PAGE), PAGES_AT_ONCE):
        pages = [(a, s, _shuffled(responses[s].by_system.values()), number) for a, s in chunk]
        with stage.step():
            insert_rows(Assignment, ["annotator", "snippet", "order", "import_number"], pages)
    table = _with_pages(study, table).sort_values("page").assign(number=number)
    table = table.astype({"page": int}).assign(position=table["position"].round().astype("Int64"))
    fields = ["assignment", "response", "question", "value", "position", "import_number"]
    columns = ["page", "response_id", "question_id", "rating", "position", "number"]
    for chunk in chunks(_rows(table, columns), PAGES_AT_ONCE * 4):
        with stage.step():
            insert_rows(Rating, fields, chunk)
    with stage.step():
        stage.row.update(last_import=number, has_outside_ratings=True)
        for name, reason in reasons[reasons != ""].items():
            known[name].set_excluded(reason)
    study.refresh_from_db()


def _mark_complete_pages(stage: Stage, table: pd.DataFrame) -> None:
    """Pages that now have all their ratings are done. If this is cut short, import again."""
    study = stage.study
    people = dict(study.annotators.values_list("name", "pk"))
    table = _with_pages(study, table.assign(annotator=table["annotator"].astype(str).map(people)))
    given = table.groupby("page").agg(time=("time", "min"), seconds=("seconds", "mean"))
    given["seconds"] = given["seconds"].round(3)
    questions, adapt = study.questions.count(), connection.ops.adapt_datetimefield_value
    for chunk in chunks(
        _rows(given.reset_index().astype({"page": int}), ["page", "time", "seconds"]), 900
    ):
        details = {page: (adapt(time.to_pydatetime()), seconds) for page, time, seconds in chunk}
        with stage.step():
            waiting = Assignment.objects.filter(pk__in=details, saved_at=None)
            counted = waiting.annotate(count=Count("ratings")).values_list("pk", "order", "count")
            done = [pk for pk, order, count in counted if count == len(order) * questions]
            mark_saved([(*details[pk], pk) for pk in done])


def _shuffled(responses: Collection[int]) -> list[int]:
    """For a page that someone may yet open, to finish or change it."""
    return random.sample(list(responses), len(responses))


def _with_pages(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    rows = read_rows(Assignment.objects.filter(annotator__study=study), "annotator", "snippet")
    return table.merge(pd.DataFrame(rows, columns=["page", *_PAGE]).astype(int), "left", _PAGE)


def _rows(table: pd.DataFrame, columns: list[str]) -> Iterator[tuple[Any, ...]]:
    """As plain Python values, with None for what is missing."""
    values = (table[name].astype(object).where(table[name].notna(), None) for name in columns)
    return zip(*(column.tolist() for column in values), strict=True)
