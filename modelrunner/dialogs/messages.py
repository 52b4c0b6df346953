"""One message of a dialog, in any of the shapes that chat logs and data sets give it."""

from dataclasses import dataclass
from typing import Any

from modelrunner.speech.conditions import TRANSCRIPT_KEYS
from userfiles import InputError
from userfiles.records import fields_of
from userfiles.source import name_field, spelling_key, text_field

ROLE_KEYS = ("role", "from", "speaker", "author", "sender", "agent", "speaker_idx", "speaker_id")
TEXT_KEYS = ("content", "value", "text", "utterance", "message")
SIDES = {
    **dict.fromkeys(("user", "human", "usr", "customer", "caller", "client", "prompter"), "user"),
    **dict.fromkeys(
        ("assistant", "gpt", "ai", "bot", "chatbot", "model", "agent", "chatgpt", "bard", "bing"),
        "assistant",
    ),
}
PROMPT_ROLES = ("system", "developer")

_TOOL_ROLES = (
    *("tool", "function", "observation", "ipython"),
    *("tool_call", "function_call", "tool_response", "function_response"),
)
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_TOOL_PARTS = ("tool_use", "tool_result", "tool_call", "function_call")
_SILENT_PARTS = (*_TOOL_PARTS, "thinking", "redacted_thinking", "reasoning")
_HEARD_KEYS = [(name, key.lower()) for name, keys in TRANSCRIPT_KEYS.items() for key in keys]


@dataclass(slots=True)
class Message:
    role: str | None  # in lower case, if the file gives one
    text: str
    transcripts: dict[str, str]  # by setting
    record: dict[str, Any]  # as read, so that a file is written back with all its fields
    has_media: bool = False  # a picture or a sound, which is left out


def read_message(entry: Any, what: str) -> Message | None:
    """None for a tool call or a tool's output, which is nobody's speech."""
    if isinstance(entry, str):
        entry = {"content": entry}
    fields = fields_of(entry, what)
    role = fields.get(_first_filled(fields, ROLE_KEYS))
    if isinstance(role, dict):
        role = role.get("role")
    if role is not None:
        role = spelling_key(name_field(role, f"the role of {what}"))
    if role in _TOOL_ROLES or fields.get("type") in ("function_call", "function_call_output"):
        return None
    key = _first_filled(fields, TEXT_KEYS)
    content = fields.get(key)
    kinds: list[str] = []
    if isinstance(content, list):
        content, kinds = _join_parts(content, f"a part of {what}")
    calls_a_tool = fields.get("tool_calls") or fields.get("function_call")
    if not content and (calls_a_tool or any(kind in _TOOL_PARTS for kind in kinds)):
        return None
    transcripts = {
        setting: text_field(fields[key], f'"{key}" of {what}')
        for setting, key in _HEARD_KEYS
        if fields.get(key) is not None
    }
    text = text_field(fields.get("refusal") if content is None else content, f'"{key}" of {what}')
    has_media = not {*_TEXT_PARTS, *_SILENT_PARTS}.issuperset(kinds) if kinds else False
    return Message(role, text, transcripts, entry, has_media)


def _first_filled(fields: dict[str, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        if fields.get(key) is not None:
            return key
    return keys[0]


def _join_parts(parts: list[Any], what: str) -> tuple[str, list[str]]:
    """The text, and the kind of each part."""
    texts, kinds = [], []
    for part in parts:
        fields = {"text": part} if isinstance(part, str) else fields_of(part, what)
        kinds.append(str(fields.get("type", "text")))
        if kinds[-1] in _TEXT_PARTS:
            texts.append(
                text_field(fields.get("text", fields.get("refusal")), f"the text of {what}")
            )
    if not parts:
        raise InputError(f"{what} is missing")
    return "\n".join(texts), kinds
