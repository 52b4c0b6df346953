"""Reading CSV, TSV and Excel tables as people save them."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import pandas as pd

from userfiles import InputError
from userfiles.source import MAX_FILE_BYTES, Source
from userfiles.writing import guard_cell, unguard_cell
lazy from userfiles.excel import sheets_as_csv

MAX_COLUMNS = 1_000
MAX_CELLS = 100_000_000
HEADER_SEARCH_ROWS = 50
SEARCHED_CHARACTERS = 2**20
SEPARATORS = ",;\t|"

csv.field_size_limit(MAX_FILE_BYTES)  # cells are measured where their row is known


# The keys of the columns that a header needs, or a function that names those that some keys lack.
type Required = Sequence[str] | Callable[[Collection[str]], list[str]]


class NoHeader(InputError):
    """No row has the columns that are needed, though the user may be able to point them out."""


def column_key(header: object) -> str:
    """'Snippet ID ' and 'snippet_id' are the same column."""
    return re.sub(r"[\s_-]+", "_", str(header).strip().lower())


def is_saved_index(header: object) -> bool:
    """Whether a header is one that pandas, R or a person gives to row numbers."""
    return bool(re.fullmatch(r"unnamed:_\d+|\.\.\.\d+|index|row|#|no\.", column_key(header)))


def read_table(
    source: Source, required: Required, whole_rows: bool = False, keep_text: bool = False
) -> pd.DataFrame:
    """Every cell as text, under its header as typed, indexed by spreadsheet row number.

    The header is the first row that holds all `required` columns. With `whole_rows`, a row that
    stops early is an error instead of ending in empty cells. With `keep_text`, cells keep the
    spaces around them, such as a program's indent.
    """
    if source.data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{source.name}: an old or locked Excel file; save it as .xlsx or CSV")
    is_excel = source.data.startswith(b"PK\x03\x04")
    text = _excel_as_csv(source, required, keep_text) if is_excel else source.text()
    text = text.replace("\0", "")
    cells = _parse(source.name, text, required, whole_rows and not is_excel, keep_text)
    clean = _text_cell if keep_text else _clean_cell
    return _under_header(source.name, cells.apply(map_distinct, args=(clean,)))


def records_as_table(records: Iterable[tuple[int, dict[str, Any]]]) -> pd.DataFrame:
    """Indexed by line or, where records share lines, by their count. Cells keep their types."""
    lines, rows = list(zip(*records, strict=True)) or [(), ()]
    index = lines if len(set(lines)) == len(lines) else range(1, len(lines) + 1)
    return pd.DataFrame(list(rows), index=list(index), dtype=object)


def find_column(headers: Iterable[Any], wanted: str, file_name: str) -> Any:
    """The header that a user means, whatever case and spacing they typed."""
    headers = list(headers)
    if wanted in headers:
        return wanted
    for header in headers:
        if column_key(header) == column_key(wanted):
            return header
    raise InputError(f'{file_name}: there is no column "{wanted}". It has {listing(headers)}')


def naming_columns(headers: Iterable[Any], among: Iterable[Any]) -> dict[Any, Any]:
    """For a header like "score_a", the column like "model_a" that says whose it is in each row."""
    pattern = re.compile(r"(?:\w+\.)?(?:model|system|sys)(?:_name|_id)?_?([a-z]|\d+|left|right)")
    names = {found[1]: each for each in among if (found := pattern.fullmatch(column_key(each)))}
    endings = {each: re.split(r"_|(?<=\D)(?=\d)", column_key(each))[-1] for each in headers}
    return {each: names[end] for each, end in endings.items() if names.get(end, each) != each}


def listing(names: Iterable[object], most: int = 12) -> str:
    quoted = [f'"{name}"' for name in names]
    more = len(quoted) - most
    return ", ".join(quoted[:most]) + f" and {more:,} more" * (more > 0)


def map_distinct(column: pd.Series, function: Callable[[Any], Any]) -> pd.Series:
    """Apply `function` once to each distinct value, giving a categorical column."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    new_codes, new_values = pd.factorize(pd.Series([function(v) for v in values], dtype=object))
    return pd.Series(pd.Categorical.from_codes(new_codes[codes], new_values), index=column.index)


def _clean_cell(cell: object) -> str:
    return unguard_cell(cell.strip()) if isinstance(cell, str) else ""


def _text_cell(cell: object) -> str:
    return cell.replace("\r\n", "\n") if isinstance(cell, str) and cell.strip() else ""


def _find_header(name: str, text: str, required: Required) -> tuple[str, int, int]:
    """The separator, the number of rows above the header, and the header's width."""
    head = text[:SEARCHED_CHARACTERS]
    if not head.strip():
        raise InputError(f"{name}: the file is empty")
    lacking = (
        required if callable(required) else lambda keys: [c for c in required if c not in keys]
    )
    closest, found = lacking(set()), []
    for separator in SEPARATORS:
        rows = itertools.islice(_reader(head, separator), HEADER_SEARCH_ROWS)
        for number, row in enumerate(rows):
            keys = {column_key(cell) for cell in row} - {""}
            missing = lacking(keys)
            if keys and not missing:
                # The highest, since a sentence further down may hold the same words between
                # commas. One cell alone is more likely a title.
                found.append((len(keys) == 1, number, -len(keys), separator, len(row)))
            closest = min(closest, missing or closest, key=len)
    if not found:
        raise NoHeader(
            f"{name}: no header row has the columns needed (missing: {', '.join(closest)}). "
            f"The file begins: {head.strip().splitlines()[0][:80]!r}"
        )
    _, number, _, separator, width = min(found, key=lambda header: header[:3])
    if width > MAX_COLUMNS:
        raise InputError(f"{name}: more than the limit of {MAX_COLUMNS:,} columns")
    return separator, number, width


def _reader(text: str, separator: str, **options: Any) -> Any:
    stream = io.StringIO(text, newline="")
    options.setdefault("skipinitialspace", True)
    return csv.reader(stream, delimiter=separator, **options)


def _quoting(text: str, separator: str, skips_spaces: bool, where: Callable[[int], str]) -> int:
    """A quotation mark out of place would swallow cells. In a tab-separated file it is text."""
    row = 0
    rows = _reader(
        text if '"' in text else "", separator, strict=True, skipinitialspace=skips_spaces
    )
    try:
        for row, _ in enumerate(rows, 1):  # noqa: B007
            pass
    except csv.Error as error:
        if separator == "\t":
            return csv.QUOTE_NONE
        problem = "a quotation mark is never closed, or has text after it"
        raise InputError(f"{where(row)}: {problem}") from error
    return csv.QUOTE_MINIMAL


def _parse(
    name: str, text: str, required: Required, whole_rows: bool, keep_text: bool
) -> pd.DataFrame:
    separator, above, width = _find_header(name, text, required)
    if text.count("\n") * width > MAX_CELLS:
        raise InputError(f"{name}: more than the limit of {MAX_CELLS:,} cells")

    def where(row: int) -> str:
        return f"{name}, row {above + row + 1}"

    title = _reader(text[:SEARCHED_CHARACTERS], separator)
    list(itertools.islice(title, above))
    text = re.split(r"\r\n?|\n", text, maxsplit=title.line_num)[-1] if above else text
    # Spaces after separators are the file's own style if its header has them.
    skips_spaces = not keep_text or f"{separator} " in text[:SEARCHED_CHARACTERS].partition("\n")[0]
    quoting = _quoting(text, separator, skips_spaces, where)
    if whole_rows:
        rows = _reader(text, separator, quoting=quoting, skipinitialspace=skips_spaces)
        last_column = max(index for index, cell in enumerate(next(rows)) if cell.strip())
        for number, row in enumerate(rows, 1):
            if any(map(str.strip, row)) and len(row) <= last_column:
                raise InputError(f"{where(number)}: fewer cells than the header has")
    try:
        cells = pd.read_csv(
            io.BytesIO(text.encode(errors="replace")),
            sep=separator,
            names=range(width + 1),  # one spare, for rows that end in a separator
            quoting=quoting,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=skips_spaces,
        )
    except pd.errors.ParserError as error:
        if line := re.search(r"in line (\d+)", str(error)):
            raise InputError(
                f"{where(int(line[1]) - 1)}: more cells than the header has"
            ) from error
        raise InputError(f"{name}: {error}") from error
    return cells.set_axis(cells.index + above + 1)


def _under_header(name: str, cells: pd.DataFrame) -> pd.DataFrame:
    header, body = cells.iloc[0].astype(str), cells.iloc[1:]
    named = header[header != ""]
    if (twice := named[named.str.strip().duplicated()]).size:
        raise InputError(f'{name}: two columns are called "{twice.iloc[0].strip()}"')
    # Unnamed columns on the left are a saved index. On the right they mean a row has slipped.
    overflow = (body.loc[:, named.index[-1] + 1 :] != "").any(axis=1)
    if overflow.any():
        raise InputError(f"{name}, row {overflow.idxmax()}: more cells than the header has")
    body = body[named.index]
    is_blank = (body == "").all(axis=1)
    repeats_header = pd.concat([body[i] == title for i, title in named.items()], axis=1).all(axis=1)
    return body[~is_blank & ~repeats_header].set_axis(list(named.str.strip()), axis=1)


def _excel_as_csv(source: Source, required: Required, as_shown: bool) -> str:
    """The one sheet that has the required columns."""
    sheets = sheets_as_csv(source, MAX_COLUMNS + 1, as_shown)
    fitting = [title for title, text in sheets.items() if _has_header(text, required)]
    if len(fitting) > 1:
        raise InputError(f"{source.name}: sheets {', '.join(fitting)} all hold data; keep one")
    return sheets[fitting[0]] if fitting else next(iter(sheets.values()), "")


def _has_header(text: str, required: Required) -> bool:
    try:
        _find_header("", text, required)
    except InputError:
        return False
    return True


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which no text runs as a formula. `read_table` gives the same text back."""
    guarded = {
        name: map_distinct(column, lambda cell: guard_cell("" if pd.isna(cell) else str(cell)))
        for name, column in table.select_dtypes(exclude=["number", "datetimetz"]).items()
    }
    return table.assign(**guarded).to_csv(
        index=False, lineterminator="\r\n", date_format="%Y-%m-%dT%H:%M:%SZ"
    )
