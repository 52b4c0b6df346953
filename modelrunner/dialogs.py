"""Reading and writing dialogs: Topical-Chat files, and JSON Lines of `messages`."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datafiles import InputError
from datafiles.records import fields_of, parse_each, read_records
from datafiles.source import File, Source, name_field, text_field
from datafiles.writing import json_lines, write_json, write_text

SAMPLE = Path(__file__).parent / "sample" / "sample.jsonl"

# Where each setting's transcript is kept: in Topical-Chat files, and in JSON Lines.
TRANSCRIPT_KEYS = {
    "real": ("message_asr_A", "transcript"),
    "real-b": ("message_asr_B", "transcript_b"),
    "wer-sim": ("message_sim_asr", "message_sim_asr"),
}

EXAMPLE = '{"messages": [{"role": "user", "content": "Hi"}, ...]}'
_PROMPTS = ("system", "developer")


@dataclass
class Message:
    role: str
    text: str
    transcripts: dict[str, str]  # by setting
    record: dict[str, Any]  # as read, so that a file is written back with all its fields


@dataclass
class Dialog:
    id: str
    messages: list[Message]
    system_prompt: str = ""


@dataclass
class DialogFile:
    name: str
    path: str
    dialogs: list[Dialog]
    records: list[dict[str, Any]]
    is_topical_chat: bool

    @property
    def messages(self) -> list[Message]:
        return [message for dialog in self.dialogs for message in dialog.messages]

    def transcript_key(self, setting: str) -> str:
        return TRANSCRIPT_KEYS[setting][not self.is_topical_chat]

    def add_transcripts(self, setting: str, transcripts: Iterable[tuple[Message, str]]) -> None:
        key = self.transcript_key(setting)
        for message, transcript in transcripts:
            message.transcripts[setting] = message.record[key] = transcript

    def write(self, path: Path | str) -> None:
        if self.is_topical_chat:
            write_json(path, self.records[0])
        else:
            write_text(path, "".join(json_lines(self.records)))


def read_dialogs(file: File) -> DialogFile:
    source = Source.of(file)
    if source.name.lower().endswith((".csv", ".tsv", ".xlsx")):
        raise InputError(f"{source.name}: dialogs are JSON Lines, not a table. A line is {EXAMPLE}")
    numbered = list(read_records(source))
    records = [record for _, record in numbered]
    is_topical_chat = len(records) == 1 and all(isinstance(v, dict) for v in records[0].values())
    if is_topical_chat:
        by_id = ((f"{source.name}, dialog {item[0]}", item) for item in records[0].items())
        dialogs = parse_each(by_id, _topical_chat_dialog)
    else:
        by_line = (
            (f"{source.name}, line {line}", (position, record))
            for position, (line, record) in enumerate(numbered, 1)
        )
        dialogs = parse_each(by_line, _messages_dialog)
    if not dialogs:
        raise InputError(f"{source.name}: holds no dialogs")
    repeated, count = Counter(dialog.id for dialog in dialogs).most_common(1)[0]
    if count > 1:
        raise InputError(f'{source.name}: {count} dialogs have the id "{repeated}"')
    return DialogFile(source.stem, source.name, dialogs, records, is_topical_chat)


def read_dialog_files(files: Iterable[File]) -> list[DialogFile]:
    read = [read_dialogs(file) for file in files]
    for first, second in itertools.combinations(read, 2):
        if first.name == second.name:
            raise InputError(
                f'{first.path} and {second.path} would both be the set "{first.name}"; rename one'
            )
    return read


def _topical_chat_dialog(item: tuple[str, dict[str, Any]]) -> Dialog:
    dialog_id, record = item
    return Dialog(name_field(dialog_id, "the id"), _messages(record, "content", "agent", "message"))


def _messages_dialog(item: tuple[int, dict[str, Any]]) -> Dialog:
    position, record = item
    dialog_id = name_field(fields_of(record, "a dialog").get("id", f"dialog-{position}"), '"id"')
    messages = _messages(record, "messages", "role", "content")
    if any(message.role in ("tool", "function") for message in messages):
        raise InputError("a tool's output is not a spoken turn; remove those messages")
    # "system" is a prompt in chat logs, but a speaker where the paper's two labels are used.
    if len({message.role for message in messages} - {"system"}) < 2:
        return Dialog(dialog_id, messages)
    prompt = "\n".join(message.text for message in messages if message.role in _PROMPTS)
    return Dialog(dialog_id, [m for m in messages if m.role not in _PROMPTS], prompt)


def _messages(record: dict[str, Any], list_key: str, role_key: str, text_key: str) -> list[Message]:
    entries = fields_of(record, "a dialog").get(list_key)
    if not isinstance(entries, list):
        raise InputError(f'a dialog needs "{list_key}", a list of {{"{role_key}", "{text_key}"}}')
    messages = []
    for number, entry in enumerate(entries, 1):
        fields = fields_of(entry, f"turn {number}")
        transcripts = {
            setting: text_field(fields[key], f'"{key}" of turn {number}')
            for setting, keys in TRANSCRIPT_KEYS.items()
            for key in map(str.lower, keys)
            if fields.get(key) is not None
        }
        role = name_field(fields.get(role_key), f'"{role_key}" of turn {number}').lower()
        text = text_field(fields.get(text_key), f'"{text_key}" of turn {number}')
        messages.append(Message(role, text, transcripts, entry))
    return messages
