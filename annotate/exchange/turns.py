"""A history's turns, from a list or from the text of a cell."""

import functools
import re
from typing import Any

from annotate.models.material import Turns
from modelrunner.dialogs.messages import SIDES, read_message
from userfiles import InputError
from userfiles.records import list_in_text
from userfiles.source import text_field

MAX_TURNS = 1_000

_SPEAKERS = {role: "user" if side == "user" else "system" for role, side in SIDES.items()}
_SPEAKERS["system"] = "system"
_LABEL = re.compile(rf" ?({'|'.join(_SPEAKERS)})[ \t]*:[ \t]*", re.IGNORECASE)
_ANY_NAME = re.compile(r"(\w+(?: \w+)?): +(.*)")
_ALWAYS_LABELS = ("user", "human", "system", "assistant")
_ONE_TEXT = re.compile(r"\S[ \t]*\n([ \t]*\n\s*|  +|\t)\S")  # it has paragraphs or indents


def turns_of(value: object, what: str) -> Turns:
    """Turns without a speaker take turns, and end with the user's."""
    if isinstance(value, str):
        text = text_field(value, f'"{what}"')
        value = listed if (listed := list_in_text(text)) is not None else _turns_in_text(text)
    if not isinstance(value, list):
        raise InputError(f'"{what}" is missing, or not a list of turns')
    if len(value) > MAX_TURNS:
        raise InputError(f'"{what}" has more than the limit of {MAX_TURNS:,} turns')
    turns = []
    for number, entry in enumerate(value, 1):
        if _is_plain_turn(entry):  # nearly all are, and there may be millions
            turns.append(_turn(entry["speaker"], entry["text"]))
        elif message := read_message(entry, where := f'turn {number} of "{what}"'):
            role = message.role or ("system" if (len(value) - number) % 2 else "user")
            if role not in _SPEAKERS:
                raise InputError(f'the speaker of {where} is "{role}"; call it "user" or "system"')
            turns.append(_turn(_SPEAKERS[role], message.text))
    return turns


@functools.lru_cache(maxsize=1_000)  # snippets of one dialog repeat its turns: keep one copy
def _turn(speaker: str, text: str) -> dict[str, str]:
    return {"speaker": speaker, "text": text_field(text, "a turn")}


def _is_plain_turn(entry: Any) -> bool:
    is_pair = type(entry) is dict and len(entry) == 2 and type(entry.get("text")) is str
    return is_pair and entry.get("speaker") in ("user", "system")


def _turns_in_text(text: str) -> list[Any]:
    text = re.sub(r"\A\s*\n|\r(?=\n)", "", text.rstrip()).replace("\r", "\n")
    lines = text.split("\n")
    if not _LABEL.match(lines[0]):
        if _ONE_TEXT.search(text):
            return [text]
        named = [_ANY_NAME.fullmatch(line.strip()) for line in lines]
        if (
            all(named)
            and len({*(speakers := [each[1] for each in named if each])}) == 2
            and (len(speakers) > 2 or {*speakers} == {"A", "B"})
        ):
            sides = ["user" if name == speakers[-1] else "system" for name in speakers]
            return [
                {"speaker": s, "text": each[2]}
                for s, each in zip(sides, named, strict=True)
                if each
            ]
        if not any(map(_LABEL.match, lines)):
            return [line.strip() for line in lines if line.strip()]
    turns: list[tuple[str | None, list[str]]] = []
    names: dict[str, str] = {}  # of each side: once it is "Assistant", "Model: X5" is only text
    for line in lines:
        name = label[1].lower() if (label := _LABEL.match(line)) else ""
        usual = names.setdefault(_SPEAKERS[name], name) if name and name != "system" else name
        if label and (name in _ALWAYS_LABELS or name == usual):
            turns.append((_SPEAKERS[name], [line[label.end() :]]))
        elif turns:
            turns[-1][1].append(line)
        else:
            turns.append((None, [line]))
    opener = "system" if len(turns) > 1 and turns[1][0] == "user" else "user"
    return [
        {"speaker": speaker or opener, "text": "\n".join(parts).strip("\n").rstrip()}
        for speaker, parts in turns
    ]
