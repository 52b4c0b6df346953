"""Reading a column of dates and times, as programs and spreadsheets write them."""

import re
import warnings
from datetime import UTC, datetime, timedelta

import pandas as pd
from dateutil import parser

from userfiles import InputError
from userfiles.source import is_missing

_ZONES = {  # in hours from UTC. MTurk writes the first two.
    **{"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4},
    **{"CET": 1, "CEST": 2, "UTC": 0, "GMT": 0, "Z": 0},
}
_TWO_NUMBERS = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(?:\d{4}|\d\d)\b")
_SPREADSHEETS_FIRST_DAY = datetime(1899, 12, 30, tzinfo=UTC)


def read_times(cells: pd.Series, name: str, order: str | None = None) -> pd.Series:
    """In UTC unless they name a zone, and missing where a cell is empty."""
    codes, distinct = pd.factorize(cells.astype(object).fillna("").astype(str))
    texts = pd.Series(distinct, dtype=object)
    is_iso = texts.str.match(r"\d{4}-\d\d-\d\d")
    times = pd.to_datetime(texts.where(is_iso), format="ISO8601", utc=True, errors="coerce")
    times = times.astype("datetime64[us, UTC]")
    others = texts[times.isna() & ~texts.map(is_missing)]

    def refuse(code: int, problem: str) -> InputError:
        row = cells.index[codes == code][0]
        return InputError(f'{name}, row {row}: the time "{texts[code][:40]}" {problem}')

    pairs = {code: found for code, text in others.items() if (found := _TWO_NUMBERS.match(text))}
    if order is None:
        day_first = [c for c, found in pairs.items() if int(found[1]) > 12 or found[2] == "."]
        month_first = [code for code, found in pairs.items() if int(found[3]) > 12]
        if day_first and month_first:
            raise refuse(
                month_first[0], f'has the month first, but "{texts[day_first[0]]}" the day'
            )
        unclear = [code for code, found in pairs.items() if int(found[1]) != int(found[3])]
        if unclear and not (day_first or month_first):
            raise refuse(
                unclear[0], "could be either of two days; give --dates day-first or month-first"
            )
        order = "day-first" if day_first else "month-first"
    read = {}
    for code, text in others.items():
        try:
            read[code] = _read(text, is_day_first=code in pairs and order == "day-first")
        except ValueError, OverflowError, parser.UnknownTimezoneWarning:
            cure = "write it like 2027-01-31 14:05, or give --column ignore=HEADER"
            raise refuse(code, f"is not a whole date in a known zone; {cure}") from None
    if read:
        times[list(read)] = list(read.values())
    return times.iloc[codes].set_axis(cells.index)


def _read(text: str, is_day_first: bool) -> datetime:
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text):  # a spreadsheet's count of days
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return _SPREADSHEETS_FIRST_DAY + timedelta(seconds=seconds)
    if re.fullmatch(r"[12]\d{9}(\d{3}|\.\d+)?", text):  # Unix time, perhaps in milliseconds
        return datetime.fromtimestamp(float(text) / (1 if float(text) < 1e10 else 1000), UTC)
    zones = {zone: hours * 3600 for zone, hours in _ZONES.items()}
    with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
        # With two defaults, any part of the date that is not in the text shows.
        first, second = (
            parser.parse(text, default=datetime(n, n, n), dayfirst=is_day_first, tzinfos=zones)
            for n in (4, 8)
        )
    if first != second:
        raise ValueError(text)
    return first.astimezone(UTC) if first.tzinfo else first.replace(tzinfo=UTC)
