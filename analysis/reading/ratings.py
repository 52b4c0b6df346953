"""Checking a ratings table, and bringing it to one form."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.reading import cells
from analysis.reading.columns import as_long, lacking
from analysis.reading.conditions import condition_name, with_cells
from analysis.reading.layout import Layout
from analysis.reading.unused import check_unused
from analysis.scale import MAX_SYSTEMS, Scale
from userfiles import InputError, RowErrors
from userfiles.records import is_json, read_records
from userfiles.source import (
    Source,
)
from userfiles.tables import NoHeader, listing, map_distinct, read_table, records_as_table

KEY = ["set", "question", "snippet", "system", "annotator"]
DEFAULTS = {"set": "all", "question": "rating"}

type Scales = Scale | Mapping[str, Scale]  # one for all questions, or one for each


class Ratings(NamedTuple):
    table: pd.DataFrame  # one rating a row, in a fixed order, indexed by the rows they came from
    reading: str  # how the file was read, in one line
    has_unused: bool  # columns


def raw_table(source: Source, layout: Layout) -> pd.DataFrame:
    try:
        if is_json(source):
            table = records_as_table(read_records(source)).map(_hashable)
        else:
            table = read_table(source, lacking(layout))
    except NoHeader as error:
        raise InputError(f"{error}. Name the columns with --column ROLE=HEADER") from error
    if not len(table):
        raise InputError(f"{source.name}: holds no ratings")
    return table


def not_empty(ratings: Ratings, source: Source) -> Ratings:
    if not len(ratings.table):
        raise InputError(f"{source.name}: holds no ratings")
    return ratings


def tidy_ratings(
    table: pd.DataFrame,
    scales: Scales = Scale(),
    name: str = "the table",
    defaults: Mapping[str, str] = DEFAULTS,
    layout: Layout = Layout(),
) -> Ratings:
    rows = len(table)
    long = as_long(table, layout, name, lambda cell: _is_rating(cells.text_of(cell), scales))
    table = long.table
    for column in ("set", "question"):
        if column not in table:
            if column not in defaults:
                raise InputError(f'{name}: needs a "{column}" column; the study has several')
            table[column] = pd.Categorical.from_codes(np.zeros(len(table), int), [defaults[column]])
    tidy = pd.DataFrame({column: cells.names(table[column], column, name) for column in KEY})
    tidy["rating"] = _ratings(table["rating"], tidy["question"], scales, name)
    for column, read in {
        "model": cells.plain_name,
        "condition": condition_name,
        "same_as": cells.plain_name,
    }.items():
        tidy[column] = (
            cells.converted(table[column], read, name)
            if column in table
            else cells.empty_column(len(tidy))
        )
    tidy = with_cells(tidy, name)
    systems = sorted(tidy["system"].cat.categories, key=cells.natural_order)
    tidy["system"] = tidy["system"].cat.reorder_categories(systems)
    tidy["dialog"] = cells.dialogs(table.get("dialog"), tidy, name)
    for column in ("position", "seconds"):
        tidy[column] = cells.numbers(table[column], column, name) if column in table else np.nan
    tidy["excluded"] = map_distinct(table.get("excluded", tidy["rating"] * np.nan), cells.reason)
    if "counted" in table:
        table["not counted"] = map_distinct(table["counted"], cells.reason_not_counted)
    for column in table.columns.intersection(["rejected", "not counted"]):
        given = table[column].to_numpy(object)
        tidy["excluded"] = map_distinct(
            tidy["excluded"].astype(object).mask(given != "", given), str
        )
    for column in table.columns.intersection(["time", *long.unused]):
        tidy[column] = table[column]
    tidy = tidy[tidy["rating"].notna()]
    tidy = tidy if (tidy["rating"] % 1).any() else tidy.astype({"rating": int})
    if len(tidy["system"].cat.categories) > MAX_SYSTEMS:
        raise InputError(f"{name}: more than the limit of {MAX_SYSTEMS} systems")
    check_unused(tidy, KEY, long.unused, name)
    distinct = _without_duplicates(tidy.drop(columns=list(long.unused)), name)
    skipped = {
        "cells with no rating skipped": len(table) - len(tidy),
        "repeated ratings counted once": len(tidy) - len(distinct),
        "marked as excluded": (distinct["excluded"] != "").sum(),
    }
    parts = [f"{len(distinct):,} ratings in {rows:,} rows", f"columns: {', '.join(long.described)}"]
    parts += [f"not used: {listing(long.unused.values())}"] * bool(long.unused)
    parts += [f"{count:,} {what}" for what, count in skipped.items() if count]
    return Ratings(distinct, f"{name}: {'; '.join(parts)}", bool(long.unused))


def scale_of(question: str, scales: Scales) -> Scale:
    if isinstance(scales, Scale):
        return scales
    for known, scale in scales.items():
        if known.casefold() == question.casefold():
            return scale
    raise InputError(f'the question "{question}" is not one of: {", ".join(scales)}')


def _hashable(cell: object) -> object:
    return str(cell) if isinstance(cell, list | dict) else cell


def _is_rating(text: str, scales: Scales) -> bool:
    """Any number is one, so that it gets its error if it is off the scale."""
    if re.fullmatch(r"[+\u2212-]?\d+([.,]\d+)?", text.strip()):
        return True
    for scale in [scales] if isinstance(scales, Scale) else scales.values():
        with suppress(InputError):
            if scale.read(text) is not None:
                return True
    return False


def _ratings(given: pd.Series, questions: pd.Series, scales: Scales, name: str) -> np.ndarray:
    ratings = np.full(len(given), np.nan)
    for question in questions.cat.categories:
        rows = (questions == question).to_numpy()
        try:
            scale = scale_of(question, scales)
        except InputError as error:
            raise InputError(f"{name}, row {given.index[rows][0]}: {error}") from error
        ratings[rows] = cells.converted(given[rows], scale.read, name).astype(float)
    return ratings


def _without_duplicates(table: pd.DataFrame, name: str) -> pd.DataFrame:
    codes = np.array([table[column].cat.codes.to_numpy() for column in KEY])
    order = np.lexsort(codes[::-1])
    table, codes = table.iloc[order], codes[:, order]
    repeats = np.flatnonzero((codes[:, 1:] == codes[:, :-1]).all(axis=0)) + 1
    ratings = table["rating"].to_numpy()
    is_out = (table["excluded"] != "").to_numpy()
    if len(torn := repeats[is_out[repeats] != is_out[repeats - 1]]):
        rows = sorted(table.index[[torn[0] - 1, torn[0]]])
        raise InputError(
            f"{name}, row {rows[1]}: the rating of row {rows[0]}, but only one is excluded"
        )
    conflicts = repeats[ratings[repeats] != ratings[repeats - 1]]
    if len(conflicts):
        raise RowErrors(
            [
                f"{name}, row {row.Index}: {row.annotator} rated {row.system} on snippet "
                f"{row.snippet} as {row.rating}, "
                f"but as {ratings[at - 1]} in row {table.index[at - 1]}"
                for at, row in zip(conflicts, table.iloc[conflicts].itertuples(), strict=True)
            ]
        )
    return table.iloc[np.delete(np.arange(len(table)), repeats)] if len(repeats) else table
