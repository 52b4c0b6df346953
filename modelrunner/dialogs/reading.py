"""Reading dialogs from JSON or a table, and writing them back with transcripts."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from modelrunner.dialogs import rows
from modelrunner.dialogs.messages import PROMPT_ROLES, SIDES, Message, read_message
from modelrunner.dialogs.rows import DIALOG_ID_KEYS, LIST_KEYS, PROMPT_KEYS, Placed
from modelrunner.speech.conditions import TRANSCRIPT_KEYS
from userfiles import InputError
from userfiles.records import fields_of, is_json, parse_each, read_records
from userfiles.source import File, Source, name_field, text_field
from userfiles.writing import json_lines, write_json, write_text

log = logging.getLogger(__name__)

SAMPLE = Path(__file__).parent / "sample.jsonl"
EXAMPLE = '{"messages": [{"role": "user", "content": "Hi"}, ...]}'

_ID_KEYS = ("id", *DIALOG_ID_KEYS, "question_id", "prompt_id")
_MATERIAL_KEYS = ("input", "context", "passage", "document")  # what a prompt is about
_REPLY_KEYS = ("response", "completion", "output", "answer", "reply", "reference")


@dataclass
class Dialog:
    id: str
    messages: list[Message]
    system_prompt: str = ""
    uses_tools: bool = False
    had_no_roles: bool = False

    @property
    def is_prompt(self) -> bool:
        """The user's words alone: models answer them, but there is no true reply."""
        return {message.role for message in self.messages} == {"user"}


@dataclass
class DialogFile:
    name: str
    path: str
    dialogs: list[Dialog]
    records: list[dict[str, Any]]
    is_keyed_by_id: bool  # one object with a dialog under each id, as Topical-Chat is

    @property
    def messages(self) -> list[Message]:
        return [message for dialog in self.dialogs for message in dialog.messages]

    def transcript_key(self, setting: str) -> str:
        return TRANSCRIPT_KEYS[setting][not self.is_keyed_by_id]

    def add_transcripts(self, setting: str, transcripts: Iterable[tuple[Message, str]]) -> None:
        key = self.transcript_key(setting)
        for message, transcript in transcripts:
            for spelling in [each for each in message.record if each.lower() == key.lower()]:
                del message.record[spelling]
            message.transcripts[setting] = message.record[key] = transcript

    def write(self, path: Path | str) -> None:
        """As JSON, whatever it was read from."""
        if self.is_keyed_by_id:
            write_json(path, self.records[0])
        else:
            write_text(path, "".join(json_lines(self.records)))


def read_dialogs(file: File) -> DialogFile:
    source = Source.of(file)
    if is_json(source):
        placed = [(f"{source.name}, line {line}", record) for line, record in read_records(source)]
    else:
        placed = rows.table_rows(source)
    records = [record for _, record in placed]
    is_keyed = len(records) == 1 and all(isinstance(v, dict) for v in records[0].values())
    if is_keyed:
        ids: Iterable[object] = records[0]
        placed = [(f"{source.name}, dialog {key}", value) for key, value in records[0].items()]
    else:
        placed = _one_for_each_dialog(placed)
        records = [record for _, record in placed]
        ids = (_id_of(record, position) for position, record in enumerate(records, 1))
    items = ((where, (each, record)) for each, (where, record) in zip(ids, placed, strict=True))
    dialogs = parse_each(items, lambda item: _dialog(*item))
    if not dialogs:
        raise InputError(f"{source.name}: holds no dialogs")
    messages = [message for dialog in dialogs for message in dialog.messages]
    if messages and not any(message.text.strip() for message in messages):
        raise InputError(f"{source.name}: the written text is empty in every turn")
    repeated, count = Counter(dialog.id for dialog in dialogs).most_common(1)[0]
    if count > 1:
        raise InputError(f'{source.name}: {count} dialogs have the id "{repeated}"')
    _say_what_was_assumed(source.name, dialogs)
    return DialogFile(source.stem, source.name, dialogs, records, is_keyed)


def read_dialog_files(files: Iterable[File]) -> list[DialogFile]:
    read = [read_dialogs(file) for file in files]
    for first, second in itertools.combinations(read, 2):
        if first.name == second.name:
            raise InputError(
                f'{first.path} and {second.path} would both be the set "{first.name}"; rename one'
            )
    return read


def _one_for_each_dialog(placed: list[Placed]) -> list[Placed]:
    if len(placed) == 1:  # it may wrap them all, as in {"data": [...]}
        where, record = placed[0]
        for key, value in record.items():
            if value and isinstance(value, list) and all(map(_has_turns, value)):
                return [(f'{where}, item {n} of "{key}"', each) for n, each in enumerate(value, 1)]
    if placed and rows.is_a_turn(placed[0][1]) and not _has_turns(placed[0][1]):
        return list(rows.joined(placed))
    return placed


def _has_turns(record: object) -> bool:
    if not isinstance(record, dict):
        return False
    fields = fields_of(record, "a dialog")
    return any(isinstance(fields.get(key), list) for key in LIST_KEYS if key != "content")


def _id_of(record: dict[str, Any], position: int) -> object:
    fields = fields_of(record, "a dialog")
    return next((fields[key] for key in _ID_KEYS if key in fields), f"dialog-{position}")


def _dialog(dialog_id: object, record: dict[str, Any]) -> Dialog:
    fields = fields_of(record, "a dialog")
    entries = _entries(record, fields)
    read = [read_message(entry, f"turn {number}") for number, entry in enumerate(entries, 1)]
    messages = list(filter(None, read))
    dialog = Dialog(name_field(dialog_id, "the id"), messages, uses_tools=None in read)
    roles = {message.role for message in messages}
    if roles == {None}:
        dialog.had_no_roles = True
        for message, role in zip(messages, itertools.cycle(["user", "assistant"])):
            message.role = role
    elif None in roles:
        number = next(n for n, each in enumerate(read, 1) if each and each.role is None)
        raise InputError(f"turn {number} has no role")
    else:
        _separate_prompt(dialog)
        _name_the_sides(dialog.messages)
    if not dialog.system_prompt:
        given = fields.get("system_prompt", fields.get("system"))
        dialog.system_prompt = text_field(given, '"system"') if isinstance(given, str) else ""
    return dialog


def _entries(record: dict[str, Any], fields: dict[str, Any]) -> list[Any]:
    """The record's turns, each made an object in it, so that a transcript can be added."""
    keys = [key for key in LIST_KEYS if isinstance(fields.get(key), list)]
    if len(keys) > 1 and "messages" not in keys:
        raise InputError(f'both "{keys[0]}" and "{keys[1]}" are lists of turns; keep one')
    if keys:
        entries = fields[keys[0]]
        # Benchmarks such as MT-Bench list the user's questions. The first can be answered alone.
        is_benchmark = "question_id" in fields or keys[0] == "prompt"
        if is_benchmark and entries and all(isinstance(e, str) for e in entries):
            entries = record["messages"] = [{"role": "user", "content": entries[0]}]
        entries[:] = [{"content": each} if isinstance(each, str) else each for each in entries]
        if isinstance(speakers := fields.get("speakers"), list) and len(speakers) == len(entries):
            for entry, speaker in zip(entries, speakers, strict=True):
                if isinstance(entry, dict):
                    entry.setdefault("role", speaker)
        return entries
    prompt = next((fields[key] for key in PROMPT_KEYS if fields.get(key) is not None), None)
    if prompt is None:
        keys = list(record)[:10]
        raise InputError(
            f'a dialog needs a list of turns or a "prompt", as in {EXAMPLE}. This has {keys}'
        )
    text = text_field(prompt, "the prompt")
    for key in _MATERIAL_KEYS:
        if fields.get(key):
            text += "\n\n" + text_field(fields[key], f'"{key}"')
    earlier = fields.get("history") or []
    if not isinstance(earlier, list) or not all(
        isinstance(e, list) and len(e) == 2 for e in earlier
    ):
        raise InputError('beside a prompt, "history" must be a list of [user, assistant] pairs')
    turns = [
        {"role": r, "content": t}
        for pair in earlier
        for r, t in zip(("user", "assistant"), pair, strict=True)
    ]
    heard = {key: fields[key] for _, key in TRANSCRIPT_KEYS.values() if key in fields}
    replies = [fields[key] for key in _REPLY_KEYS if isinstance(fields.get(key), str)]
    record["messages"] = [*turns, {"role": "user", "content": text, **heard}] + [
        {"role": "assistant", "content": reply} for reply in replies[:1] if reply.strip()
    ]
    return record["messages"]


def _separate_prompt(dialog: Dialog) -> None:
    """ "system" is a prompt in chat logs, but a speaker where the paper's two labels are used."""
    roles = [message.role for message in dialog.messages]
    speakers = set(roles) - set(PROMPT_ROLES)
    if len(speakers) > 1 or "system" not in itertools.dropwhile(PROMPT_ROLES.__contains__, roles):
        dialog.system_prompt = "\n".join(m.text for m in dialog.messages if m.role in PROMPT_ROLES)
        dialog.messages = [m for m in dialog.messages if m.role not in PROMPT_ROLES]


def _name_the_sides(messages: list[Message]) -> None:
    """`human` is the user and `gpt` the assistant, unless that would make two speakers one."""
    roles = {message.role or "" for message in messages}
    sides = {role: SIDES.get(role, role) for role in roles}
    if len(set(sides.values())) >= min(len(roles), 2):
        for message in messages:
            message.role = sides[message.role or ""]


def _say_what_was_assumed(name: str, dialogs: list[Dialog]) -> None:
    if count := sum(dialog.had_no_roles for dialog in dialogs):
        log.info("%s: %d dialogs name no speakers; the user is taken to begin", name, count)
    if count := sum(message.has_media for dialog in dialogs for message in dialog.messages):
        log.info("%s: pictures, sounds or files are left out of %d turns", name, count)
