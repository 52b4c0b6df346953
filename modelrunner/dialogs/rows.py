"""Dialogs given as rows: one for each turn, each prompt or each whole dialog."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from modelrunner.dialogs.messages import ROLE_KEYS, TEXT_KEYS
from userfiles import InputError
from userfiles.records import fields_of, list_in_text
from userfiles.source import Source, name_field, whole_number
lazy from userfiles.tables import column_key, is_saved_index, read_table

DIALOG_ID_KEYS = (
    *("conversation_id", "dialog_id", "dialogue_id", "conv_id", "conversationid", "dialogid"),
    *("dialogueid", "chat_id", "session_id", "call_id"),
)
LIST_KEYS = (
    *("messages", "conversations", "conversation", "dialog", "dialogue", "turns", "utterances"),
    *("chat", "log", "data", "content", "prompt"),
)
PROMPT_KEYS = ("prompt", "instruction", "question", "query")

_GROUP_KEYS = (*DIALOG_ID_KEYS, "conversation", "dialog", "dialogue", "id")
_ORDER_KEYS = ("turn", "turn_id", "turn_index", "turn_number", "utterance_id", "utterance_idx")

type Placed = tuple[str, dict[str, Any]]  # a record, with where in its file it is


def table_rows(source: Source) -> list[Placed]:
    table = read_table(source, _lacking, keep_text=True)
    table = table[[title for title in table if not is_saved_index(title)]]
    rows = []
    for row, cells in table.rename(columns=column_key).to_dict("index").items():
        # An empty cell cannot tell a missing transcript from silence. It is taken as missing.
        record = {key: cell for key, cell in cells.items() if cell.strip() or key in TEXT_KEYS}
        for key in record.keys() & {*LIST_KEYS} - {"content"}:
            record[key] = list_in_text(record[key]) or record[key]
        rows.append((f"{source.name}, row {row}", record))
    return rows


def is_a_turn(record: dict[str, Any]) -> bool:
    fields = fields_of(record, "a row")
    has_text = any(isinstance(fields.get(key), str) for key in TEXT_KEYS)
    return has_text and not fields.keys().isdisjoint(ROLE_KEYS)


def joined(rows: list[Placed]) -> Iterator[Placed]:
    """A record for each dialog, with its turns in the order of their numbers or else their rows."""
    keys = {key for _, record in rows for key in fields_of(record, "a row")}
    group, order = (
        next((k for k in each if k in keys), None) for each in (_GROUP_KEYS, _ORDER_KEYS)
    )
    if group is None:
        raise InputError(f"{rows[0][0]}: a row for each turn needs a conversation_id column")
    dialogs = defaultdict(list)
    for where, record in rows:
        fields = fields_of(record, "a row")
        if fields.keys().isdisjoint(ROLE_KEYS):
            raise InputError(f"{where}: the role is empty")
        number = whole_number(str(fields.get(order)).strip()) if order else 0
        if number is None:
            raise InputError(f'{where}: "{order}" is not a whole number')
        dialogs[name_field(fields.get(group), f'{where}: "{group}"')].append(
            (number, where, record)
        )
    if len(dialogs) == len(rows) > 1 and group == "id":
        raise InputError(
            f"{rows[0][0]}: each row has an id of its own; add a conversation_id column"
        )
    for dialog_id, turns in dialogs.items():
        turns.sort(key=lambda turn: turn[0])
        yield turns[0][1], {"id": dialog_id, "messages": [record for _, _, record in turns]}


def _lacking(keys: Collection[str]) -> list[str]:
    if any(key in keys for key in (*PROMPT_KEYS, *LIST_KEYS) if key != "content"):
        return []
    needed = {"role": ROLE_KEYS, "text": TEXT_KEYS}
    return [name for name, spellings in needed.items() if not any(k in keys for k in spellings)]
