"""Reading JSON and JSON Lines."""

import ast
import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from userfiles import InputError, RowErrors
from userfiles.source import Source, clean_text

MAX_NESTING = 32

_SPACE = re.compile(r"[\s\ufeff]*")  # files joined with cat may each bring a BOM
_SPACE_OR_COMMA = re.compile(r"[\s,]*")


def is_json(source: Source) -> bool:
    """By its name or, for any other name, by how it begins."""
    start = source.data[:200].translate(None, b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
    is_named_so = source.name.lower().endswith((".jsonl", ".json", ".ndjson"))
    return is_named_so or start.startswith((b'{"', b"[{", b"{}", b"[]"))


def list_in_text(text: str) -> list[Any] | None:
    """A list of texts or objects, as json or pandas writes it into a cell."""
    if (text := text.strip()).startswith("[") and text.endswith("]"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                items = parse(text)
                if isinstance(items, list) and all(isinstance(each, str | dict) for each in items):
                    return items
    return None


def read_records(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with the line it starts on: one a line, pretty-printed, or in an array."""
    try:
        text = source.data.decode(json.detect_encoding(source.data))
    except UnicodeDecodeError as error:
        line = source.data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source.name}, line {line}: not UTF-8; save it as UTF-8") from error
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeated_keys)
    position = _skip(_SPACE, text, 0)
    in_array = text.startswith("[", position)
    gap = _SPACE_OR_COMMA if in_array else _SPACE
    position, line, counted = position + in_array, 1, 0
    while (position := _skip(gap, text, position)) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        if in_array and text[position] == "]" and not text[position + 1 :].strip():
            return
        where = f"{source.name}, line {line}"
        try:
            start, (record, position) = position, decoder.raw_decode(text, position)
            brackets = text.count("{", start, position) + text.count("[", start, position)
            too_deep = brackets > MAX_NESTING and _is_too_deep(record)
        except json.JSONDecodeError as error:
            spot = f"line {error.lineno}, column {error.colno}"
            raise InputError(f"{where}: broken JSON ({error.msg}: {spot})") from error
        except RecursionError:
            too_deep = True
        except ValueError as error:
            raise InputError(f"{where}: {error}") from error
        if too_deep:
            raise InputError(f"{where}: nested deeper than the limit of {MAX_NESTING} levels")
        if not isinstance(record, dict):
            raise InputError(f"{where}: expected a JSON object, {{...}}")
        yield line, record
    if in_array:
        raise InputError(f"{source.name}: broken JSON (the closing ] is missing)")


def parse_each[T](rows: Iterator[tuple[str, Any]], parse: Callable[[Any], T]) -> list[T]:
    """Parse (place, row) pairs, and report all that fail, each with its place."""
    parsed, problems = [], []
    for where, row in rows:
        try:
            parsed.append(parse(row))
        except InputError as error:
            problems.append(f"{where}: {error}")
    if problems:
        raise RowErrors(problems)
    return parsed


def fields_of(value: object, what: str) -> dict[str, Any]:
    """An object's fields by lower-case name."""
    if not isinstance(value, dict):
        raise InputError(f"{what} must be an object, {{...}}")
    return {str(key).strip().lower(): field for key, field in value.items()}


def storable(value: Any) -> Any:
    """Without the NULs, half emoji and NaNs that databases refuse in JSON."""
    if isinstance(value, dict):
        return {clean_text(key): storable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [storable(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return clean_text(value) if isinstance(value, str) else value


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f'the key "{key}" appears twice in one object')
            seen.add(key)
    return record


def _is_too_deep(record: object) -> bool:
    level = [record] if isinstance(record, dict | list) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) in (dict, list)
        ]
        if not level:
            return False
    return True
