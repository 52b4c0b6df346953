"""Checking a ratings table, long or with one column per system, and bringing it to one form."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.scale import MAX_SYSTEMS, Scale
from datafiles import InputError, RowErrors
from datafiles.source import File, Source, is_yes, name_field, spelling_key, whole_number
from datafiles.tables import column_key, is_saved_index, map_distinct, read_table

KEY = ["set", "question", "snippet", "system", "annotator"]
COLUMNS = [
    *("set", "snippet", "system", "annotator", "question", "rating"),
    *("position", "seconds", "time", "excluded"),
]
DEFAULTS = {"set": "all", "question": "rating"}

Scales = Scale | Mapping[str, Scale]  # one for all questions, or one for each


def read_ratings(
    file: File, scales: Scales = Scale(), defaults: Mapping[str, str] = DEFAULTS
) -> pd.DataFrame:
    source = Source.of(file)
    return tidy_ratings(read_table(source, ["snippet", "annotator"]), scales, source.name, defaults)


def tidy_ratings(
    table: pd.DataFrame,
    scales: Scales = Scale(),
    name: str = "the table",
    defaults: Mapping[str, str] = DEFAULTS,
) -> pd.DataFrame:
    """One rating a row, in a fixed order, still indexed by the rows they came from."""
    table = _as_long(table, name)
    for column in ("set", "question"):
        if column not in table:
            if column not in defaults:
                raise InputError(f'{name}: needs a "{column}" column; the study has several')
            table[column] = pd.Categorical.from_codes(np.zeros(len(table), int), [defaults[column]])
    tidy = pd.DataFrame({column: _names(table[column], column, name) for column in KEY})
    tidy["rating"] = _ratings(table["rating"], tidy["question"], scales, name)
    for column in ("position", "seconds"):
        tidy[column] = _numbers(table[column], column, name) if column in table else np.nan
    tidy["excluded"] = map_distinct(table.get("excluded", tidy["rating"] * np.nan), _reason)
    if "time" in table:
        tidy["time"] = table["time"]
    tidy = tidy[tidy["rating"].notna()].astype({"rating": int})
    if len(tidy["system"].cat.categories) > MAX_SYSTEMS:
        raise InputError(f"{name}: more than the limit of {MAX_SYSTEMS} systems")
    return _without_duplicates(tidy, name)


def scale_of(question: str, scales: Scales) -> Scale:
    if isinstance(scales, Scale):
        return scales
    for known, scale in scales.items():
        if known.casefold() == question.casefold():
            return scale
    raise InputError(f'the question "{question}" is not one of: {", ".join(scales)}')


def _as_long(table: pd.DataFrame, name: str) -> pd.DataFrame:
    table = table.rename(columns=lambda c: column_key(c) if column_key(c) in COLUMNS else c)
    if table.columns.duplicated().any():
        raise InputError(f'{name}: two "{table.columns[table.columns.duplicated()][0]}" columns')
    systems = [c for c in table.columns if c not in COLUMNS and not is_saved_index(c)]
    is_wide = bool(systems) and "system" not in table and "rating" not in table
    for column in ["snippet", "annotator"] + ([] if is_wide else ["system", "rating"]):
        if column not in table:
            raise InputError(f'{name}: there is no "{column}" column')
    if not is_wide:
        return table
    return table.melt(
        [column for column in table.columns if column in COLUMNS],
        systems,
        var_name="system",
        value_name="rating",
        ignore_index=False,
    )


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
    def read(text: str) -> str:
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
    def read(cell: str) -> float | None:
        text = cell.replace(",", ".")
        if text.lower() in ("", "na", "nan", "n/a"):
            return None
        if not re.fullmatch(r"\d{1,9}(\.\d*)?([eE][+-]?\d\d?)?", text):
            raise InputError(f'the {what} "{text[:40]}" is not a number of 0 or more')
        return float(text)

    return _convert(column, read, name).astype(float)


def _reason(cell: Any) -> str:
    return _text(cell).strip() if is_yes(_text(cell)) else ""


def _without_duplicates(table: pd.DataFrame, name: str) -> pd.DataFrame:
    codes = np.array([table[column].cat.codes.to_numpy() for column in KEY])
    order = np.lexsort(codes[::-1])
    table, codes = table.iloc[order], codes[:, order]
    repeats = np.flatnonzero((codes[:, 1:] == codes[:, :-1]).all(axis=0)) + 1
    ratings = table["rating"].to_numpy()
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
