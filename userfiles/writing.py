"""Writing files whole or not at all, and keeping text from running as a spreadsheet formula."""

import json
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from userfiles import InputError
from userfiles.source import clean_text

MIXED = "UNFINISHED"  # marks a folder whose files may be from two runs

# Cells that already begin with apostrophes are guarded too, so that the guard can be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class Draft:
    """A file that takes its place only when it is whole."""

    def __init__(self, path: Path | str, mode: int = 0o666) -> None:
        self.path = Path(path)
        if self.path.is_dir():
            raise InputError(f"{path} is a folder; give the name of a file")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.scratch = self.path.with_name(f".{self.path.name[:50]}.{uuid.uuid4().hex[:8]}.tmp")
        try:  # Linux can write a file that has no name yet, so that a kill leaves nothing
            descriptor = os.open(self.path.parent, os.O_TMPFILE | os.O_WRONLY, mode)
        except AttributeError, OSError:
            descriptor = os.open(self.scratch, os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode)
        self.file = os.fdopen(descriptor, "wb")

    def sync(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())

    def put_in_place(self) -> None:
        if not self.scratch.exists():
            os.link(f"/proc/self/fd/{self.file.fileno()}", self.scratch, follow_symlinks=True)
        self.scratch.replace(self.path)

    def close(self) -> None:
        self.scratch.unlink(missing_ok=True)
        with suppress(OSError):  # a full disk has been reported by the write that met it
            self.file.close()


@contextmanager
def replacing(path: Path | str, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has succeeded."""
    with _naming(path), closing(Draft(path, mode)) as draft:
        yield draft.file
        draft.sync()
        draft.put_in_place()
        _sync_names(draft.path.parent)


def write_together(folder: Path, files: Mapping[str, Callable[[], Iterable[bytes]]]) -> None:
    """No file takes its place until all are on disk.

    No system renames several files at once, so the folder is marked for that instant.
    """
    with _naming(folder), ExitStack() as stack:
        drafts = [stack.enter_context(closing(Draft(folder / name))) for name in files]
        for draft, content in zip(drafts, files.values(), strict=True):
            draft.file.writelines(content())
            draft.sync()
            if draft.path.exists():  # held open, its space is freed after the renames
                stack.enter_context(draft.path.open("rb"))
        (folder / MIXED).touch()
        for draft in drafts:
            draft.put_in_place()
        (folder / MIXED).unlink()
        _sync_names(folder)


def _sync_names(folder: Path) -> None:
    with suppress(OSError), ExitStack() as stack:  # not every file system can
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        os.fsync(descriptor)


@contextmanager
def _naming(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:  # a full disk names no file
            error.filename = path
        raise


def write_text(path: Path | str, text: str) -> None:
    write_bytes(path, clean_text(text).encode())


def write_bytes(path: Path | str, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_json(path: Path | str, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def json_lines(records: Iterable[dict[str, Any]]) -> Iterator[str]:
    return (json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def guard_cell(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unguard_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
