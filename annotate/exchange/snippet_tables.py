"""Snippets in a table: what each column is, and the rows as snippet records."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pandas as pd

from annotate.exchange.column_roles import ROLES, UNCLEAR, Choices
from annotate.exchange.turns import turns_of
from userfiles import InputError
from userfiles.source import Source, name_field
from userfiles.tables import (
    NoHeader,
    column_key,
    find_column,
    is_saved_index,
    listing,
    naming_columns,
    read_table,
)

# For each role: its own name, and then the other names that files give it.
_SPELLINGS = {
    "history": ("history", "dialog", "dialogue", "conversation", "messages", "dialog_history"),
    "prompt": ("prompt", "question", "instruction", "query"),
    "model_input": ("model_input",),
    "set": ("set", "dataset"),
    "id": ("id", "snippet_id", "item_id", "example_id", "prompt_id", "question_id", "item"),
    "snippet": ("snippet", "number"),
    "dialog": ("dialog_id", "dialogue_id", "conversation_id", "conv_id", "chat_id"),
    "system": ("system", "model", "system_name", "model_name", "model_id", "generator"),
    "response": ("response", "output", "answer", "completion", "reply", "generation", "text"),
}
_SPREADSHEET_ERRORS = ("#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#N/A", "#NUM!", "#ERROR!")
_NEVER_A_SYSTEM = re.compile(
    r"(.+_)?(ids?|wer|notes?|comments?|remarks?|ratings?|scores?|annotator|category|categories"
    r"|language|lang|locale|topic|domain|genre|intent|split|subset|dataset|tags?|type|turn|date"
    r"|time|timestamp|difficulty|rationale|explanation|reason(ing)?|feedback|verdict|winner|judge"
    r"|judge?ment)"
)
# These may matter, as what the models heard or as something for annotators to read.
_NEEDS_A_CHOICE = re.compile(
    r"(.+_)?(transcript|transcription|heard|personas?|document|knowledge|context|passage|prompt"
    r"|input|system|response|history)|asr(_text)?|expected(_.+)?"
)


def read_snippet_table(source: Source, choices: Choices) -> pd.DataFrame:
    def lacking(keys: Collection[str]) -> list[str]:
        given = [h for h, role in choices.roles.items() if role in ("history", "prompt")]
        wanted = [*map(column_key, given)] or [*_SPELLINGS["history"], *_SPELLINGS["prompt"]]
        return [] if any(key in keys for key in wanted) else wanted[:1]

    try:
        return read_table(source, lacking, whole_rows=True, keep_text=True)
    except NoHeader:  # its first row, then, so that the user can be shown the columns
        return read_table(source, [], keep_text=True)


def roles_of(table: pd.DataFrame, choices: Choices, name: str) -> dict[str, str]:
    """By header, in the table's order."""
    roles = {find_column(table, header, name): role for header, role in choices.roles.items()}
    # --systems names columns or, with a row for each response, the systems to keep.
    are_headers = {*map(column_key, choices.systems)} <= {*map(column_key, table)}
    if choices.systems and (are_headers or not _is_long(table, roles)):
        roles |= {find_column(table, header, name): "responses" for header in choices.systems}
    free = [header for header in table if header not in roles and not is_saved_index(header)]
    for role, spellings in _SPELLINGS.items():
        if role in roles.values() or (
            role in ("system", "response") and not _is_long(table, roles)
        ):
            continue
        for names in (spellings[:1], spellings[1:]):
            if found := [h for h in free if h not in roles and column_key(h) in names]:
                roles |= dict.fromkeys(found, role if len(found) == 1 else UNCLEAR)
                break
    for header in [each for each in free if roles.get(each) == "system"]:
        if sum(map(_is_sentence, texts := _texts(table[header]))) > len(texts) / 2:
            roles[header] = UNCLEAR  # it may be a system that is called "model"
    rest = [header for header in free if header not in roles]
    candidates = [header for header in table if roles.get(header, "responses") == "responses"]
    naming = set(naming_columns(candidates, rest).values())
    has_sentences = any(_is_prose(table[header]) for header in rest)
    are_systems_known = choices.systems or "response" in roles.values()
    for header in rest:
        key = column_key(header)
        is_later_turn = (
            key == "turn" and "history" not in roles.values() and table[header].nunique() > 1
        )
        if header in naming:
            roles[header] = "naming"
        elif not choices.systems and (is_later_turn or _NEEDS_A_CHOICE.fullmatch(key)):
            roles[header] = UNCLEAR
        elif are_systems_known or _NEVER_A_SYSTEM.fullmatch(column_key(header)):
            roles[header] = "ignore"
        elif _is_labels(table[header], has_sentences):
            roles[header] = UNCLEAR
        else:
            roles[header] = "responses"
    return {header: roles[header] for header in table if header in roles}


def check_roles(roles: Mapping[str, str], name: str) -> None:
    having = {role: [h for h in roles if roles[h] == role] for role in (*ROLES, UNCLEAR)}
    if not (having["history"] or having["prompt"]):
        raise InputError(
            f'{name}: no column is the "history" or the "prompt". Give --column history=HEADER. '
            f"It has {listing(roles)}"
        )
    if having[UNCLEAR]:
        raise InputError(
            f"{name}: it is unclear what {listing(having[UNCLEAR])} holds, and a mistake would be "
            "shown to annotators, or hidden from them. Name the columns of responses with "
            "--systems, those for annotators to read with --context, and others with "
            "--column ROLE=HEADER, such as model_input for what the models heard"
        )
    for role in _SPELLINGS:
        if len(having[role]) > 1:
            raise InputError(f"{name}: {listing(having[role])} cannot all be the {role}")
    is_long = bool(having["system"] and having["response"])
    if is_long == bool(having["responses"]) or (
        not is_long and (having["system"] or having["response"])
    ):
        raise InputError(
            f"{name}: needs a column for each system (--systems), or else one that names the "
            "system and one with its response (--column system=HEADER --column response=HEADER)"
        )


def records_of(
    table: pd.DataFrame, roles: Mapping[str, str], name: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    """As JSON Lines would give them, each with its place."""
    header_of = {role: header for header, role in roles.items() if role in _SPELLINGS}
    systems, context = ([h for h in roles if roles[h] == role] for role in ("responses", "context"))
    naming = naming_columns(systems, [header for header in roles if roles[header] == "naming"])
    merged: dict[object, tuple[str, dict[str, Any]]] = {}
    for row, cells in table[list(roles)].to_dict("index").items():
        where = f"{name}, row {row}"
        cells = {header: None if cell != cell else cell for header, cell in cells.items()}
        for header, cell in cells.items():
            if cell in _SPREADSHEET_ERRORS and roles[header] != "ignore":
                raise InputError(
                    f'{where}: "{header}" holds {cell}. A spreadsheet has taken its text for a '
                    "formula; store that column as text"
                )
        record = {role: cells[header] for role, header in header_of.items()}
        for role in record.keys() & {"id", "set", "snippet", "dialog"}:
            record[role] = record[role].strip() if isinstance(record[role], str) else record[role]
        if prompt := record.pop("prompt", None):  # the last turn, after any history
            try:
                record["history"] = [*turns_of(record.get("history") or [], "history"), prompt]
            except InputError as error:
                raise InputError(f"{where}: {error}") from error
        record["context"] = {header: cells[header] for header in context if cells[header]}
        if "system" not in record:
            names = [
                name_field(cells[naming[h]], f"{where}: the system") if h in naming else h
                for h in systems
            ]
            if len(set(names)) < len(names):
                raise InputError(f"{where}: two responses are by the same system")
            given = zip(names, map(cells.get, systems), strict=True)
            yield where, record | {"responses": {s: text for s, text in given if text is not None}}
            continue
        system, response = (
            name_field(record.pop("system"), f"{where}: the system"),
            record.pop("response"),
        )
        identity = record.get("id") or record.get("snippet") or repr(record)
        first, snippet = merged.setdefault(
            (record.get("set"), identity), (where, record | {"responses": {}})
        )
        if differing := [role for role in record if record[role] != snippet.get(role)]:
            raise InputError(
                f"{where}: this is the snippet of {first}, but its {differing[0]} differs"
            )
        if snippet["responses"].setdefault(system, response) != response:
            raise InputError(
                f'{where}: a second response of "{system}" to the snippet of {first}. '
                "Keep one, or give each snippet an id"
            )
    if "id" in header_of and len(merged) == len(table) > 1:
        if table[header_of.get("history") or header_of["prompt"]].astype(str).duplicated().any():
            header = header_of["id"]
            raise InputError(
                f'{name}: each row has its own "{header}", so each response would be rated alone. '
                f'To group rows by their history, give --column "ignore={header}"'
            )
    yield from merged.values()


def _is_long(table: pd.DataFrame, roles: Mapping[str, str]) -> bool:
    """Whether it has a row for each response."""

    def column(role: str) -> pd.Series | None:
        given = [header for header in roles if roles[header] == role]
        named = [h for h in table if h not in roles and column_key(h) in _SPELLINGS[role]]
        return next((table[header] for header in given + named), None)

    names = column("system")
    if names is None or "responses" in roles.values():
        return False
    return "system" in roles.values() or column("response") is not None


def _texts(column: pd.Series) -> list[str]:
    return [text for cell in column.head(1_000) if cell == cell and (text := str(cell).strip())]


def _is_sentence(text: str) -> bool:
    return text[-1] in ".!?。！？" or len(text.split()) > 5


def _is_prose(column: pd.Series) -> bool:
    return any(map(_is_sentence, _texts(column)))


def _is_labels(column: pd.Series, beside_sentences: bool) -> bool:
    """Short, and either repeating or unlike the other columns: categories, codes or numbers."""
    texts = _texts(column)
    if not texts or _is_prose(column):
        return False
    return beside_sentences or len(set(texts)) <= len(texts) / 2
