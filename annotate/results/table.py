"""A study's ratings as a table."""

from typing import Any

import numpy as np
import pandas as pd
from django.db.models import CharField, QuerySet
from django.db.models.functions import Cast

from analysis.reading.layout import COLUMNS
from annotate.db.rows import id_runs, ids_of, read_by_id, read_rows
from annotate.models import Assignment, Rating, Response, Study
from userfiles.source import is_yes
from userfiles.tables import map_distinct


def ratings_table(study: Study) -> pd.DataFrame:
    """The rows of ratings.csv. Attention checks are not among them."""
    ratings = rating_rows(study)
    saved = Cast("saved_at", CharField())  # parsing a million dates would take longest of all
    assignments = _frame(
        Assignment.objects.of(study), "annotator", "snippet", "seconds", time=saved
    )
    snippets = _frame(study.snippets(), "set", "number", "dialog")
    systems = dict(read_by_id(Response, np.unique(ratings["response"]).tolist(), "system"))
    ratings["system"] = ratings["response"].map(systems).astype(float)
    assignments["time"] = map_distinct(assignments["time"].astype(object).str[:19], _iso_time)
    table = ratings.dropna(subset="system").join(assignments, on="assignment", how="inner")
    table = table.join(snippets, on="snippet", how="inner")
    table = _with_copies(study, table)
    table = table.sort_values(
        ["set", "number", "system", "annotator", "question"], ignore_index=True
    )
    people = _frame(study.annotators.all(), "name", "excluded_because")
    table["excluded"] = map_distinct(
        table["annotator"], people["excluded_because"].map(_stated).to_dict().get
    )
    described = _frame(study.systems.all(), "name", "model", "condition")
    names = described["name"].to_dict()
    table["same_as"] = map_distinct(table["same_as"], lambda pk: names.get(pk, ""))
    for column in ("model", "condition"):
        table[column] = map_distinct(table["system"], described[column].to_dict().get)
    for column in ("set", "system", "annotator", "question"):
        rows = getattr(study, f"{column}s")
        table[column] = map_distinct(table[column], dict(rows.values_list("pk", "name")).get)
    table["snippet"], table["position"] = table["number"], table["position"].astype("Int64")
    return table[COLUMNS]


def repeated_responses(study: Study) -> pd.DataFrame:
    """By ids: each system whose response to a snippet is rated as that of `same_as`."""
    fields = ("snippet", "system", "same_as")
    repeats = Response.objects.filter(same_as__in=study.systems.exclude(condition=""))
    has_any = study.systems.exclude(condition="").exists()  # that spares most studies a scan
    return _frame(repeats if has_any else repeats.none(), *fields).astype(int)


def _with_copies(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    if (repeats := repeated_responses(study)).empty:
        return table.assign(same_as=0)
    rated = table.rename(columns={"system": "same_as"}).astype({"same_as": int})
    return pd.concat([table.assign(same_as=0), rated.merge(repeats, on=["snippet", "same_as"])])


def rating_rows(study: Study) -> pd.DataFrame:
    """By ids, read a few whole assignments at a time."""
    fields = ("assignment", "response", "question", "value", "position")
    parts = [np.empty((0, len(fields)))]
    for ids in id_runs(ids_of(Assignment.objects.of(study))):
        ratings = Rating.objects.of(study).filter(assignment__gte=ids[0], assignment__lte=ids[-1])
        parts.append(np.array(list(ratings.values_list(*fields)), float).reshape(-1, len(fields)))
    table = pd.DataFrame(np.concatenate(parts), columns=[*fields[:3], "rating", "position"])
    return table.astype(dict.fromkeys(table.columns[:4], int))


def _frame(rows: QuerySet, *fields: str, **computed: Any) -> pd.DataFrame:
    values = read_rows(rows, *fields, *computed.values())
    return (
        pd.DataFrame(values, columns=["id", *fields, *computed]).astype({"id": int}).set_index("id")
    )


def _stated(reason: str) -> str:
    """In a ratings file, words like "no" in that column mean the opposite."""
    return f'reason given: "{reason}"' if reason and not is_yes(reason) else reason


def _iso_time(text: object) -> str:
    return f"{text.replace(' ', 'T')}Z" if isinstance(text, str) else ""
