"""An Excel workbook's sheets as CSV text."""

import csv
import io
import re
import zipfile
from collections.abc import Sequence
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from userfiles import InputError
from userfiles.source import MAX_FILE_BYTES, Source

# Programs other than spreadsheets write formulas without their values, which read as empty cells.
_NEVER_CALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_NUMBER_FORMAT = re.compile(r"([^#0?]*)([#0,]*0)(?:\.(0+))?([^#0?]*)")


def sheets_as_csv(source: Source, most_columns: int, as_shown: bool = False) -> dict[str, str]:
    """`as_shown` writes numbers by their formats: a response of "50%" is stored as 0.5."""
    try:
        with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
            _check_parts(source.name, archive)
        book = openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs write a wrong size
            text = io.StringIO()
            csv.writer(text).writerows(
                [unescape(cell) if isinstance(cell, str) else cell for cell in row[:most_columns]]
                for row in (map(_shown, sheet.rows) if as_shown else sheet.values)
            )
            sheets[sheet.title] = text.getvalue()
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise InputError(f"{source.name}: not a readable Excel workbook") from error
    return sheets


def _shown(row: Sequence[Any]) -> list[Any]:
    return [
        _formatted(cell.value, cell.number_format)
        if type(cell.value) in (int, float)
        else cell.value
        for cell in row
    ]


def _formatted(number: float, pattern: str) -> object:
    """The formats that a spreadsheet gives to what is typed: decimals, thousands, % and money."""
    plain = re.sub(
        r'\[\$([^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]|["\\]', r"\1", pattern.partition(";")[0]
    )
    if not (parts := _NUMBER_FORMAT.fullmatch(plain)):
        return number
    before, whole, decimals, after = parts.groups("")
    size = abs(number) * (100 if "%" in after else 1)
    digits = f"{size:{',' * (',' in whole)}.{len(decimals)}f}"
    width = whole.count("0") + bool(decimals) + len(decimals)
    return f"{'-' * (number < 0)}{before}{digits.zfill(width)}{after}".strip()


def _check_parts(name: str, archive: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in archive.filelist) > MAX_FILE_BYTES:
        raise InputError(f"{name}: unpacks to more than {MAX_FILE_BYTES // 2**20} MB")
    for part in archive.namelist():
        if part.startswith("xl/worksheets/") and (
            cell := _NEVER_CALCULATED.search(archive.read(part))
        ):
            raise InputError(
                f"{name}, cell {cell[1].decode()}: a formula has no value yet; open the workbook "
                "in a spreadsheet program and save it"
            )
