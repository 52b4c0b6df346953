"""Checking a ratings table, and bringing it to one form."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.reading.columns import as_long, lacking
from analysis.reading.conditions import condition_name, with_cells
from analysis.reading.layout import Layout
from analysis.reading.unused import check_unused
from analysis.scale import MAX_SYSTEMS, Scale
from userfiles import InputError, RowErrors
from userfiles.records import is_json, read_records
from userfiles.source import (
    File,
    Source,
    is_missing,
    is_yes,
    name_field,
    spelling_key,
    whole_number,
)
from userfiles.tables import NoHeader, listing, map_distinct, read_table, records_as_table

KEY = ["set", "question", "snippet", "system", "annotator"]
DEFAULTS = {"set": "all", "question": "rating"}

type Scales = Scale | Mapping[str, Scale]  # one for all questions, or one for each

_ERROR_VALUE = re.compile(r"#[A-Z/0]+[!?]")  # of a spreadsheet
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:([,.\u00a0\u202f'])\d{3})(?:\1\d{3})*")


class Ratings(NamedTuple):
    table: pd.DataFrame  # one rating a row, in a fixed order, indexed by the rows they came from
    reading: str  # how the file was read, in one line
    has_unused: bool  # columns


def read_ratings(
    file: File,
    scales: Scales = Scale(),
    defaults: Mapping[str, str] = DEFAULTS,
    layout: Layout = Layout(),
) -> Ratings:
    source = Source.of(file)
    try:
        if is_json(source):
            table = records_as_table(read_records(source)).map(_hashable)
        else:
            table = read_table(source, lacking(layout))
    except NoHeader as error:
        raise InputError(f"{error}. Name the columns with --column ROLE=HEADER") from error
    if len(table):
        ratings = tidy_ratings(table, scales, source.name, defaults, layout)
        if len(ratings.table):
            return ratings
    raise InputError(f"{source.name}: holds no ratings")


def tidy_ratings(
    table: pd.DataFrame,
    scales: Scales = Scale(),
    name: str = "the table",
    defaults: Mapping[str, str] = DEFAULTS,
    layout: Layout = Layout(),
) -> Ratings:
    rows = len(table)
    long = as_long(table, layout, name, lambda cell: _is_rating(_text(cell), scales))
    table = long.table
    for column in ("set", "question"):
        if column not in table:
            if column not in defaults:
                raise InputError(f'{name}: needs a "{column}" column; the study has several')
            table[column] = pd.Categorical.from_codes(np.zeros(len(table), int), [defaults[column]])
    tidy = pd.DataFrame({column: _names(table[column], column, name) for column in KEY})
    tidy["rating"] = _ratings(table["rating"], tidy["question"], scales, name)
    for column, read in {"model": _plain, "condition": condition_name, "same_as": _plain}.items():
        tidy[column] = _convert(table[column], read, name) if column in table else _empty(len(tidy))
    tidy = with_cells(tidy, name)
    systems = sorted(tidy["system"].cat.categories, key=_natural_order)
    tidy["system"] = tidy["system"].cat.reorder_categories(systems)
    tidy["dialog"] = _dialogs(table.get("dialog"), tidy, name)
    for column in ("position", "seconds"):
        tidy[column] = _numbers(table[column], column, name) if column in table else np.nan
    tidy["excluded"] = map_distinct(table.get("excluded", tidy["rating"] * np.nan), _reason)
    if "counted" in table:
        table["not counted"] = map_distinct(table["counted"], _reason_not_counted)
    for column in table.columns.intersection(["rejected", "not counted"]):
        given = table[column].to_numpy(object)
        tidy["excluded"] = map_distinct(
            tidy["excluded"].astype(object).mask(given != "", given), str
        )
    for column in table.columns.intersection(["time", *long.unused]):
        tidy[column] = table[column]
    tidy = tidy[tidy["rating"].notna()].astype({"rating": int})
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


def _convert(column: pd.Series, convert: Callable[[str], Any], name: str) -> pd.Series:
    """Convert each distinct cell, and report the first row of each that fails."""
    problems: list[str] = []

    def attempt(cell: Any) -> Any:
        try:
            return convert(_text(cell))
        except InputError as error:
            rows = column.index[column.isna() if pd.isna(cell) else column.isin([cell])]
            others = f" (and {len(rows) - 1} more like it)" if len(rows) > 1 else ""
            problems.append(f"{name}, row {rows[0]}: {error}{others}")
            if len(problems) == RowErrors.SHOWN:
                raise RowErrors(problems) from None

    converted = map_distinct(column, attempt)
    if problems:
        raise RowErrors(problems)
    return converted


def _text(cell: Any) -> str:
    return cell if isinstance(cell, str) else "" if pd.isna(cell) else str(cell)


def _names(column: pd.Series, what: str, name: str) -> pd.Series:
    # Among plain whole numbers, 1.000 is a thousand. Among 2.000 and 3.000, who can say?
    distinct = [_text(cell) for cell in column.unique()] if what == "snippet" else []
    grouped = [text for text in distinct if not text.isdecimal() and _THOUSANDS.fullmatch(text)]
    has_plain = bool(grouped) and any(map(str.isdecimal, distinct))
    has_thousands = has_plain or any("." not in t and not t.endswith("000") for t in grouped)

    def read(text: str) -> str:
        if what == "snippet" and text and (is_missing(text) or _ERROR_VALUE.fullmatch(text)):
            raise InputError(f'the snippet is "{text}", which stands for no value')
        if grouped and _THOUSANDS.fullmatch(text):
            if has_thousands:
                return re.sub(r"\D", "", text)
            if whole_number(text) is not None:
                raise InputError(
                    f'the snippet "{text}" could be {whole_number(text)} or a thousand times that; '
                    "write it with digits alone"
                )
        if what == "snippet" and (number := whole_number(text)) is not None:
            return str(number)
        return name_field(text, f"the {what}")

    names = _convert(column, read, name)
    known = names.cat.categories.tolist()
    if what == "snippet":  # 2 before 10
        return names.cat.reorder_categories(sorted(sorted(known), key=len))
    spellings: dict[str, str] = {}
    for spelling in known:
        if (first := spellings.setdefault(spelling_key(spelling), spelling)) != spelling:
            raise InputError(
                f'{name}, row {names.index[names == spelling][0]}: the {what} "{spelling}" differs '
                f'from "{first}" only in case or typing; spell them alike, or name them apart'
            )
    return names.cat.reorder_categories(sorted(known, key=_natural_order))


def _plain(text: str) -> str:
    return name_field(text, "a name") if text.strip() else ""


def _empty(rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(rows, int), [""])


def _dialogs(column: pd.Series | None, tidy: pd.DataFrame, name: str) -> pd.Categorical:
    """One for all the rows of a snippet, even if only one of them gives it."""
    if column is None:
        return _empty(len(tidy))

    def read(text: str) -> str:
        number = whole_number(text)
        return "" if is_missing(text) else text.strip() if number is None else str(number)

    given = _convert(column, read, name)
    given = given.cat.set_categories(sorted({"", *given.cat.categories}))
    codes = given.cat.codes.to_numpy()
    snippets = [tidy[each].cat.codes.to_numpy() for each in ("set", "snippet")]
    filled = pd.Series(codes).groupby(snippets).transform("max").to_numpy()
    if len(torn := np.flatnonzero((codes != 0) & (codes != filled))):
        raise InputError(
            f"{name}, row {tidy.index[torn[0]]}: snippet {tidy['snippet'].iloc[torn[0]]} is in two "
            "dialogs. Give each snippet a name of its own, across dialogs"
        )
    return pd.Categorical.from_codes(filled, given.cat.categories)


def _natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(12), name.casefold()), name


def _ratings(cells: pd.Series, questions: pd.Series, scales: Scales, name: str) -> np.ndarray:
    ratings = np.full(len(cells), np.nan)
    for question in questions.cat.categories:
        rows = (questions == question).to_numpy()
        try:
            scale = scale_of(question, scales)
        except InputError as error:
            raise InputError(f"{name}, row {cells.index[rows][0]}: {error}") from error
        ratings[rows] = _convert(cells[rows], scale.read, name).astype(float)
    return ratings


def _numbers(column: pd.Series, what: str, name: str) -> pd.Series:
    cells = map(_text, column.unique())
    has_decimal_commas = any(re.fullmatch(r"\d+,(\d\d?|\d{4,})|0,\d+", cell) for cell in cells)

    def read(cell: str) -> float | None:
        text = unicodedata.normalize("NFKC", cell)
        if grouped := re.fullmatch(r"(\d{1,3}(?:([,. ])\d{3})+)(?!\2)[.,](\d+)", text):
            text = f"{grouped[1].replace(grouped[2], '')}.{grouped[3]}"
        text = text.replace(",", ".")
        if is_missing(text):
            return None
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) and not has_decimal_commas:
            raise InputError(
                f'the {what} "{cell}" could be in thousands or not; write it with digits alone'
            )
        if not re.fullmatch(r"\d{1,9}(\.\d*)?([eE][+-]?\d\d?)?", text):
            raise InputError(f'the {what} "{cell[:40]}" is not a number of 0 or more')
        return float(text)

    return _convert(column, read, name).astype(float)


def _reason(cell: Any) -> str:
    return _text(cell).strip() if is_yes(_text(cell)) else ""


def _reason_not_counted(cell: Any) -> str:
    return "" if is_yes(_text(cell)) else "not marked as counted"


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
