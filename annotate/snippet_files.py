"""Reading snippets: JSON Lines, or a table with a column per system."""

import ast
import functools
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from datafiles import InputError
from datafiles.records import fields_of, parse_each, read_records
from datafiles.source import (
    MAX_TEXT_CHARACTERS,
    File,
    Source,
    clean_text,
    name_field,
    text_field,
    whole_number,
)
from modelrunner.wer import word_error_rate

MAX_TURNS = 1_000
_SPEAKERS = {"user": "user", "system": "system", "assistant": "system"}
_LABEL = re.compile(r"(user|system|assistant)\s*:\s*", re.IGNORECASE)
_COLUMNS = ("set", "id", "history", "model_input", "snippet", "number")
_NOT_A_SYSTEM = re.compile(
    r"(.+_)?(id|transcript|transcription|heard|wer|notes?|comments?|rating|annotator)|asr(_text)?"
    r"|remarks?|topic|turn|date|system|response"
)

Turns = list[dict[str, str]]


@dataclass(slots=True)
class NewSnippet:
    where: str
    number: int | None  # if the file gives one
    set: str
    id: str
    history: Turns
    model_input: Turns
    responses: dict[str, str]
    raw_responses: dict[str, str]
    generation: dict[str, Any] | None

    @property
    def wer(self) -> float | None:
        written, heard = written_and_heard(self.history, self.model_input)
        return word_error_rate(" ".join(written), " ".join(heard)) if heard else None


def written_and_heard(history: Turns, model_input: Turns) -> tuple[list[str], list[str]]:
    """The user turns that the models were fed, in both forms."""
    written, heard = (
        [turn["text"] for turn in turns if turn["speaker"] == "user"]
        for turns in (history, model_input)
    )
    return written[max(len(written) - len(heard), 0) :], heard


def read_snippets(file: File, set_name: str | None = None) -> list[NewSnippet]:
    source = Source.of(file)
    is_json = source.name.lower().endswith((".jsonl", ".json", ".ndjson"))
    if is_json or source.data[:64].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        rows = ((f"{source.name}, line {line}", record) for line, record in read_records(source))
    else:
        rows = ((f"{source.name}, row {row}", record) for row, record in _table_records(source))
    default_set = source.stem
    last_record = None

    def parse(row: tuple[str, dict[str, Any]]) -> NewSnippet:
        nonlocal last_record
        snippet = _snippet(*row, default_set)
        if set_name is not None:
            snippet.set = name_field(set_name, "--set")
        if snippet.generation == last_record:  # one copy in memory, not one a line
            snippet.generation = last_record
        last_record = snippet.generation
        return snippet

    if snippets := parse_each(((row[0], row) for row in rows), parse):
        return snippets
    raise InputError(f"{source.name}: holds no snippets")


def turns_of(value: object, what: str) -> Turns:
    """From a list of turns, or text with one a line. Unlabelled turns end with the user's."""
    if isinstance(value, str):
        value = _turns_in_text(text_field(value, f'"{what}"'))
    if not isinstance(value, list):
        raise InputError(f'"{what}" is missing, or not a list of turns')
    if len(value) > MAX_TURNS:
        raise InputError(f'"{what}" has more than the limit of {MAX_TURNS:,} turns')
    turns = []
    for number, entry in enumerate(value, 1):
        if _is_plain_turn(entry):  # nearly all are, and there may be millions
            turns.append(_turn(entry["speaker"], entry["text"]))
            continue
        where = f'turn {number} of "{what}"'
        fields = {"text": entry} if isinstance(entry, str) else fields_of(entry, where)
        by_position = "system" if (len(value) - number) % 2 else "user"
        speaker = str(fields.get("speaker", fields.get("role", by_position))).strip().lower()
        if speaker not in _SPEAKERS:
            raise InputError(f'the speaker of {where} must be "user" or "system"')
        text = text_field(fields.get("text", fields.get("content")), f"the text of {where}")
        turns.append(_turn(speaker, text))
    return turns


@functools.lru_cache(maxsize=1_000)  # snippets of one dialog repeat its turns: keep one copy
def _turn(speaker: str, text: str) -> dict[str, str]:
    return {"speaker": _SPEAKERS[speaker], "text": text}


def _is_plain_turn(entry: Any) -> bool:
    if type(entry) is not dict or len(entry) != 2 or entry.get("speaker") not in ("user", "system"):
        return False
    text = entry.get("text")
    return type(text) is str and len(text) <= MAX_TEXT_CHARACTERS and clean_text(text) == text


def _snippet(where: str, record: dict[str, Any], default_set: str) -> NewSnippet:
    fields = fields_of(record, "a snippet")
    if "messages" in fields and "history" not in fields:
        raise InputError("this is a dialog, not a snippet; run generate on the file first")
    history = turns_of(fields.get("history"), "history")
    if not history:
        raise InputError('"history" is empty')
    responses = _responses(fields.get("responses"), "responses")
    if not responses:
        raise InputError("there is no response to rate")
    generation, source_id = fields.get("generation"), fields.get("id")
    return NewSnippet(
        where=where,
        number=_number(fields.get("snippet", fields.get("number"))),
        set=name_field(default_set if fields.get("set") is None else fields["set"], '"set"'),
        id="" if source_id in (None, "") else text_field(str(source_id), '"id"'),
        history=history,
        model_input=turns_of(fields.get("model_input") or [], "model_input"),
        responses=responses,
        raw_responses=_responses(fields.get("raw_responses") or {}, "raw_responses"),
        generation=generation if isinstance(generation, dict) else None,
    )


def _responses(value: object, what: str) -> dict[str, str]:
    if not isinstance(value, dict):
        raise InputError(f'"{what}" is missing, or not an object of system names and texts')
    responses = {
        name_field(system, "a system's name"): text_field(text, f'the response of "{system}"')
        for system, text in value.items()
    }
    if len(responses) < len(value):
        raise InputError(f'two systems in "{what}" have the same name')
    return responses


def _table_records(source: Source) -> list[tuple[int, dict[str, Any]]]:
    from datafiles.tables import column_key, is_saved_index, read_table  # pandas is slow to import

    table = read_table(source, ["history"], whole_rows=True)
    keys = {title: column_key(title) for title in table if not is_saved_index(title)}
    known = {title: key for title, key in keys.items() if key in _COLUMNS}
    systems = [title for title in keys if title not in known]
    for title in systems:
        if _NOT_A_SYSTEM.fullmatch(keys[title]):
            raise InputError(
                f'{source.name}: the column "{title}" would be shown to annotators as a response. '
                "Call it id, or model_input if the models heard it, or remove it; if it is a "
                "system, rename it"
            )
    return [
        (
            row,
            {key: cells[title] for title, key in known.items()}
            | {"responses": {system: cells[system] for system in systems}},
        )
        for row, cells in table.to_dict("index").items()
    ]


def _turns_in_text(text: str) -> list[Any]:
    """One a line, or a list as pandas and json write it into a cell."""
    if text.startswith("[") and text.endswith("]"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                turns = parse(text)
                if isinstance(turns, list) and all(isinstance(turn, str | dict) for turn in turns):
                    return turns
    lines = [line.strip() for line in re.split(r"[\r\n]+", text) if line.strip()]
    labels = [match for line in lines if (match := _LABEL.match(line))]
    if len(labels) < len(lines):
        return lines
    return [{"speaker": label[1], "text": label.string[label.end() :]} for label in labels]


def _number(value: object) -> int | None:
    if value in (None, ""):
        return None
    if (number := whole_number(str(value))) is None:
        raise InputError('"snippet" is the number in the set; put other names under "id"')
    return number
