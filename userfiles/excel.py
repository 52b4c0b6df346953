"""An Excel workbook's sheets as CSV text."""

import csv
import io
import re
import zipfile

import openpyxl
from openpyxl.utils.escape import unescape

from userfiles import InputError
from userfiles.source import MAX_FILE_BYTES, Source

# Programs other than spreadsheets write formulas without their values, which read as empty cells.
_NEVER_CALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def sheets_as_csv(source: Source, most_columns: int) -> dict[str, str]:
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
                for row in sheet.values
            )
            sheets[sheet.title] = text.getvalue()
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise InputError(f"{source.name}: not a readable Excel workbook") from error
    return sheets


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
