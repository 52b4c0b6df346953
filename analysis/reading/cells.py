"""Reading the columns that tables of ratings, answers and votes have in common."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from userfiles import InputError, RowErrors
from userfiles.source import is_missing, is_yes, name_field, spelling_key, whole_number
from userfiles.tables import map_distinct

_ERROR_VALUE = re.compile(r"#[A-Z/0]+[!?]")  # of a spreadsheet
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:([,.\u00a0\u202f'])\d{3})(?:\1\d{3})*")


def converted(column: pd.Series, convert: Callable[[str], Any], name: str) -> pd.Series:
    """Convert each distinct cell, and report the first row of each that fails."""
    problems: list[str] = []

    def attempt(cell: Any) -> Any:
        try:
            return convert(text_of(cell))
        except InputError as error:
            rows = column.index[column.isna() if pd.isna(cell) else column.isin([cell])]
            others = f" (and {len(rows) - 1} more like it)" if len(rows) > 1 else ""
            problems.append(f"{name}, row {rows[0]}: {error}{others}")
            if len(problems) == RowErrors.SHOWN:
                raise RowErrors(problems) from None

    result = map_distinct(column, attempt)
    if problems:
        raise RowErrors(problems)
    return result


def text_of(cell: Any) -> str:
    return cell if isinstance(cell, str) else "" if pd.isna(cell) else str(cell)


def names(column: pd.Series, what: str, name: str) -> pd.Series:
    # Among plain whole numbers, 1.000 is a thousand. Among 2.000 and 3.000, who can say?
    distinct = [text_of(cell) for cell in column.unique()] if what == "snippet" else []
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

    found = converted(column, read, name)
    known = found.cat.categories.tolist()
    if what == "snippet":  # 2 before 10
        return found.cat.reorder_categories(sorted(sorted(known), key=len))
    spellings: dict[str, str] = {}
    for spelling in known:
        if (first := spellings.setdefault(spelling_key(spelling), spelling)) != spelling:
            raise InputError(
                f'{name}, row {found.index[found == spelling][0]}: the {what} "{spelling}" differs '
                f'from "{first}" only in case or typing; spell them alike, or name them apart'
            )
    return found.cat.reorder_categories(sorted(known, key=natural_order))


def plain_name(text: str) -> str:
    return name_field(text, "a name") if text.strip() else ""


def empty_column(rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(rows, int), [""])


def dialogs(column: pd.Series | None, tidy: pd.DataFrame, name: str) -> pd.Categorical:
    """One for all the rows of a snippet, even if only one of them gives it."""
    if column is None:
        return empty_column(len(tidy))

    def read(text: str) -> str:
        number = whole_number(text)
        return "" if is_missing(text) else text.strip() if number is None else str(number)

    given = converted(column, read, name)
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


def natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(12), name.casefold()), name


def numbers(column: pd.Series, what: str, name: str) -> pd.Series:
    cells = map(text_of, column.unique())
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

    return converted(column, read, name).astype(float)


def reason(cell: Any) -> str:
    return text_of(cell).strip() if is_yes(text_of(cell)) else ""


def reason_not_counted(cell: Any) -> str:
    return "" if is_yes(text_of(cell)) else "not marked as counted"
