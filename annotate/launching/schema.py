"""What a study file may hold, and reading it."""

import dataclasses
import difflib
import json
import re
import tomllib
from collections.abc import Mapping
from typing import Any

import msgspec

from modelrunner.answering import without_secrets
from modelrunner.options import Runtime, Sampling
from modelrunner.plan import OWN_SETTINGS
from userfiles import InputError

type Table = dict[str, Any]

_Names = list[str] | str
GENERATE: Table = {
    **{each.name: each.type for kind in (Sampling, Runtime) for each in dataclasses.fields(kind)},
    **dict.fromkeys(["seed", "history_turns", "snippets"], int),
    **dict.fromkeys(["system_prompt", "target_role", "setting", "pairs"], str),
    **dict.fromkeys(["whole_sentences", "same_style", "verbatim", "plain"], bool),
    **{"wer": float, "reference": str | bool, "conditions": _Names},
}
_SYSTEM = {"model": str, "control": bool, **{name: GENERATE[name] for name in OWN_SETTINGS}}
_QUESTION = {
    **dict.fromkeys(["name", "kind", "text"], str),
    **{"low": int, "high": int, "labels": list[str], "lower_is_better": bool, "required": bool},
}
_ASSIGN = {"annotators": _Names, "overlap": int, "ratings_per_snippet": int, "set": str}
_RECRUIT = {
    **dict.fromkeys(["ratings_per_snippet", "batch", "batches_per_person", "checks"], int),
    **dict.fromkeys(["max_participants", "expiry_minutes", "allowed_failures"], int),
    **dict.fromkeys(["completion_code", "failed_code", "consent"], str),
}
RULE = {"until": str, "difference": float, "question": str, "responses_per_page": int}
_SECTIONS = {"generate": GENERATE, "assign": _ASSIGN | RULE, "recruit": _RECRUIT | RULE}
_TOP = {
    **{"name": str, "instructions": str, "markdown": bool},
    **{"dialogs": _Names, "snippet_files": _Names, "snippets": int, "conditions": _Names},
    **{"systems": dict[str, dict[str, Any]], "questions": list[dict[str, Any]]},
    **dict.fromkeys(_SECTIONS, dict[str, Any]),
}
_HOMES = {"before the first [table]": _TOP} | {f"under [{n}]": s for n, s in _SECTIONS.items()}
_STRING_OR_COMMENT = re.compile(
    r"""(\"{3}(?:\\.|[^\\])*?\"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*')|\#[^\n]*""",
    re.DOTALL,
)


def parse(text: str) -> Table:
    """With the shared options of `generate` all in that table, and the stopping rule in "rule"."""
    try:
        file = _checked(tomllib.loads(text), _TOP, "")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"not TOML: {error}") from error
    for name, keys in _SECTIONS.items():
        if name in file:
            file[name] = _checked(file[name], keys, f"[{name}] ")
    systems, questions = file.get("systems", {}), file.get("questions", [])
    file["systems"] = {n: _checked(s, _SYSTEM, f"[systems.{n}] ") for n, s in systems.items()}
    file["questions"] = [_checked(each, _QUESTION, "[[questions]] ") for each in questions]
    file["rule"] = {
        name: file[section].pop(name)
        for section in ("assign", "recruit")
        for name in RULE.keys() & file.get(section, {})
    }
    shared = file.setdefault("generate", {})
    for name in file.keys() & {"snippets", "conditions"}:
        if name in shared:
            raise InputError(f'"{name}" is given twice')
        shared[name] = file.pop(name)
    if "name" not in file:
        raise InputError('it needs a name, as in name = "pilot"')
    if bool(file.get("dialogs")) == bool(file.get("snippet_files")):
        raise InputError('it needs either "dialogs" or "snippet_files"')
    if file.get("snippet_files") and (file["systems"] or shared.keys() - {"plain"}):
        raise InputError('systems and their options go with "dialogs"; snippets have responses')
    return file


def without_keys(text: str) -> str:
    """To be stored and exported: no secret in a URL or a comment, and no completion code."""

    def clean(found: re.Match[str]) -> str:
        if not found[1]:
            has_key = re.search("key|token|secret|password|sk-|://", found[0], re.IGNORECASE)
            return "# (a comment that may have held a key)" if has_key else found[0]
        key = re.search(r"(\w+)[\"']?\s*=\s*$", text[max(found.start() - 200, 0) : found.start()])
        if key and key[1].lower().endswith("code"):
            return '""'
        value = tomllib.loads(f"value = {found[0]}")["value"]
        is_source = re.fullmatch(r"\s*[\w-]+:\S+\s*", value) and without_secrets(value) != value
        return json.dumps(without_secrets(value), ensure_ascii=False) if is_source else found[0]

    return _STRING_OR_COMMENT.sub(clean, text)


def _checked(table: Table, keys: Mapping[str, Any], where: str) -> Table:
    checked = {}
    for typed, value in table.items():
        name = typed.lower().replace("-", "_")
        if name not in keys:
            raise InputError(f'{where}has no key "{typed}". {_advice(name, keys)}')
        if name in checked:
            raise InputError(f'{where}"{name}" is given twice')
        try:
            checked[name] = msgspec.convert(value, keys[name])
        except msgspec.ValidationError as error:
            raise InputError(f"{where}{name}: {error}") from error
        if keys[name] is _Names and isinstance(value, str):
            checked[name] = [value]
    return checked


def _advice(name: str, keys: Mapping[str, Any]) -> str:
    if re.search("(^|_)key$", name):
        return "Keys are read from OPENAI_API_KEY or MISHEARD_KEY_<NAME>, never from the file"
    if homes := [place for place, known in _HOMES.items() if name in known]:
        return f"It goes {homes[0]}"
    return f'The nearest is "{difflib.get_close_matches(name, keys, 1, cutoff=0)[0]}"'
