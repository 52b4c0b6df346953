"""A file's name and bytes, whether it came from a path or an upload."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

lazy import ftfy
lazy import ftfy.badness

from userfiles import InputError

MAX_FILE_BYTES = 512 * 2**20
MAX_TEXT_CHARACTERS = 100_000
MAX_NAME_CHARACTERS = 200

_MISSING = {
    "",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "nan",
    "nat",
    "null",
    "none",
    "\\n",
    "-",
    "\u2013",
    ".",
}
_NO = {"0", "0.0", "0,0", "no", "n", "false", "f", "falsch", "faux", "falso"}
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes

    @classmethod
    def of(cls, file: File) -> Source:
        if isinstance(file, Source):
            return file
        try:
            check_size(str(file), Path(file).stat().st_size)
            with open(file, "rb") as stream:
                data = stream.read(MAX_FILE_BYTES + 1)  # a pipe reports no size
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from error
        check_size(str(file), len(data))
        return cls(str(file), data)

    def text(self) -> str:
        """UTF-16 by its byte order mark, or else UTF-8, or else as Excel saves it."""
        try:
            text, encoding = ftfy.guess_bytes(self.data)
        except UnicodeDecodeError as error:
            raise InputError(f"{self.name}: damaged UTF-16 text; save it as UTF-8") from error
        if not encoding.startswith("utf"):  # one stray byte in UTF-8 would garble every accent
            for number, line in enumerate(text.split("\n"), 1):
                if not line.isascii() and ftfy.badness.is_bad(line):
                    raise InputError(
                        f"{self.name}, line {number}: this text would be garbled. The file has "
                        "bytes that are not UTF-8, yet is not Windows-1252; save it as UTF-8"
                    )
        return text.removeprefix("\ufeff")

    @property
    def stem(self) -> str:
        return clean_text(Path(self.name).stem)


type File = Source | Path | str


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name}: larger than the limit of {MAX_FILE_BYTES // 2**20} MB")


def clean_text(text: str) -> str:
    """Drop NULs and replace half emoji: no database or UTF-8 file can hold them."""
    text = text.replace("\0", "")
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def text_field(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} is missing" if value is None else f"{what} must be text")
    if len(value) > MAX_TEXT_CHARACTERS:
        raise InputError(f"{what} is longer than the limit of {MAX_TEXT_CHARACTERS:,} characters")
    return clean_text(value)


def name_field(value: object, what: str) -> str:
    """A name or id: one short line. Whole numbers are taken as their digits."""
    name = " ".join(text_field(str(value) if type(value) is int else value, what).split())
    name = name if name.isascii() else unicodedata.normalize("NFC", name)
    if not name:
        raise InputError(f"{what} is empty")
    if len(name) > MAX_NAME_CHARACTERS:
        raise InputError(f"{what} is longer than the limit of {MAX_NAME_CHARACTERS} characters")
    return name


def spelling_key(name: str) -> str:
    """Equal for names that are most likely one name, typed in two ways."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def is_missing(cell: str) -> bool:
    """Whether a cell is one of the ways in which programs and people write "no value"."""
    return cell.strip().lower() in _MISSING


def is_yes(cell: str) -> bool:
    """Whether a cell that marks some rows marks this one."""
    return not is_missing(cell) and cell.strip().lower() not in _NO


def whole_number(cell: str) -> int | None:
    """From `4`, `04`, `4.0`, `4,0` or `4.0e+00`."""
    if len(cell) < 19 and cell.isdecimal():
        return int(cell)
    if not re.fullmatch(r"[+-]?\d{1,9}([.,]0+|([.,]\d+)?[eE]\+0?\d|[.,]\d+[eE]0?\d)?", cell):
        return None
    number = float(cell.replace(",", "."))
    return int(number) if number.is_integer() else None
