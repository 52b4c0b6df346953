"""Reading snippets: JSON Lines as `generate` writes them, or a table."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from annotate.exchange.column_roles import Choices
from annotate.exchange.turns import turns_of
from annotate.models.material import Turns, dialog_in, written_and_heard
from modelrunner.dialogs.rows import LIST_KEYS
from modelrunner.speech.wer import word_error_rate
from modelrunner.speech.words import Rule
from userfiles import InputError
from userfiles.records import fields_of, is_json, parse_each, read_records
from userfiles.source import File, Source, name_field, text_field, whole_number
lazy from analysis.reading.conditions import condition_name
lazy from annotate.exchange import snippet_tables
lazy from userfiles.tables import records_as_table

MAX_CONTEXT = 20  # parts


@dataclass(slots=True)
class NewSnippet:
    where: str
    number: int | None  # if the file gives one
    set: str
    id: str
    history: Turns
    model_input: Turns
    context: dict[str, str]  # by label
    responses: dict[str, str]
    raw_responses: dict[str, str]
    generation: dict[str, Any] | None
    set_from: Literal["file name", "file", "user"] = "file"
    dialog: str = ""
    inputs: dict[str, Turns] = field(default_factory=dict)  # by condition
    systems: dict[str, dict[str, str]] = field(default_factory=dict)  # a model and condition each

    @property
    def texts(self) -> list[str]:
        """What annotators read before the responses."""
        return [*self.context.values(), *(turn["text"] for turn in self.history)]

    def wer(self, by: Rule, fed: Turns) -> float | None:
        written, heard = written_and_heard(self.history, fed)
        return word_error_rate(" ".join(written), " ".join(heard), by) if heard else None

    def same_as(self) -> dict[str, str]:
        """For each response that its model also gave under an earlier condition, that system."""
        first: dict[tuple[str, str], str] = {}
        return {
            name: original
            for name, text in self.responses.items()
            if name in self.systems
            if (original := first.setdefault((self.systems[name]["model"], text), name)) != name
        }


class SnippetFile:
    """A file, with what each column is taken for if it has columns."""

    def __init__(self, file: File, choices: Choices = Choices()) -> None:
        self.source, self.choices = Source.of(file), choices
        self.table: Any = None
        if not is_json(self.source):
            self.table = snippet_tables.read_snippet_table(self.source, choices)
        elif _are_flat(record for _, record in read_records(self.source)):
            self.table = records_as_table(read_records(self.source))
        self.roles: dict[str, str] = {}
        if self.table is not None:
            self.roles = snippet_tables.roles_of(self.table, choices, self.source.name)

    def snippets(self) -> list[NewSnippet]:
        name, default_set, last_record = self.source.name, self.source.stem, None
        if self.table is None:
            rows = ((f"{name}, line {n}", self._as_chosen(r)) for n, r in read_records(self.source))
        else:
            snippet_tables.check_roles(self.roles, name)
            rows = snippet_tables.records_of(self.table, self.roles, name)  # type: ignore[assignment]

        def parse(row: tuple[str, dict[str, Any]]) -> NewSnippet:
            nonlocal last_record
            snippet = _snippet(*row, default_set)
            if self.choices.set_name is not None:
                snippet.set = name_field(self.choices.set_name, "--set")
                snippet.set_from = "user"
            if snippet.generation == last_record:  # one copy in memory, not one a line
                snippet.generation = last_record
            last_record = snippet.generation
            return snippet

        if not (snippets := parse_each(((row[0], row) for row in rows), parse)):
            raise InputError(f"{name}: holds no snippets")
        if self.choices.systems and "responses" not in self.roles.values():
            snippets = _with_only(self.choices.systems, snippets, name)
        for key, role in self.choices.roles.items():
            if (
                self.table is None
                and role == "context"
                and not any(key in s.context for s in snippets)
            ):
                raise InputError(f'{name}: no snippet has "{key}"')
        return snippets

    def _as_chosen(self, record: dict[str, Any]) -> dict[str, Any]:
        if not self.choices.roles:
            return record
        fields = fields_of(record, "a snippet")
        context = fields["context"] if isinstance(fields.get("context"), dict) else {}
        for key, role in self.choices.roles.items():
            if (value := fields.pop(key.lower(), None)) is not None and role != "ignore":
                (context if role == "context" else fields)[key if role == "context" else role] = (
                    value
                )
        return fields | {"context": context}


def read_snippets(file: File, choices: Choices = Choices()) -> list[NewSnippet]:
    return SnippetFile(file, choices).snippets()


def _are_flat(records: Iterable[dict[str, Any]]) -> bool:
    """Records with a key for each system, or one for each response, are a table."""
    first = [fields_of(record, "a snippet") for record in itertools.islice(records, 20)]
    if not first or any("responses" in fields for fields in first):
        return False
    is_dialog = "history" not in first[0] and any(
        isinstance(first[0].get(k), list) for k in LIST_KEYS
    )
    return not is_dialog or not first[0].keys().isdisjoint(("model", "response", "output"))


def _snippet(where: str, record: dict[str, Any], default_set: str) -> NewSnippet:
    fields = fields_of(record, "a snippet")
    given, prompt = fields.get("history"), fields.get("prompt")
    if given is None and any(isinstance(fields.get(key), list) for key in LIST_KEYS):
        raise InputError("this is a dialog, not a snippet; run generate on the file first")
    history = turns_of(
        [text_field(prompt, '"prompt"')] if given is None and prompt else given, "history"
    )
    if not history:
        raise InputError('"history" is empty')
    responses = _responses(fields.get("responses"), "responses")
    if not responses:
        raise InputError("there is no response to rate")
    generation, source_id, set_name = fields.get("generation"), fields.get("id"), fields.get("set")
    snippet = NewSnippet(
        where=where,
        number=_number(fields.get("snippet", fields.get("number"))),
        set=name_field(default_set if set_name is None else set_name, '"set"'),
        id="" if source_id in (None, "") else text_field(str(source_id), '"id"'),
        history=history,
        model_input=turns_of(fields.get("model_input") or [], "model_input"),
        context=_context(fields.get("context")),
        responses=responses,
        raw_responses=_responses(fields.get("raw_responses") or {}, "raw_responses"),
        generation=generation if isinstance(generation, dict) else None,
        set_from="file name" if set_name is None else "file",
        inputs=_inputs(fields.get("inputs")),
        systems=_systems(fields.get("systems"), responses),
    )
    dialog = fields.get("dialog", fields.get("dialog_id", fields.get("conversation_id")))
    if isinstance(dialog, str | int | float):
        snippet.dialog = text_field(str(dialog), '"dialog"').strip()
    else:
        snippet.dialog = dialog_in(snippet.id, snippet.set, history)
    return snippet


def _inputs(value: object) -> dict[str, Turns]:
    if not isinstance(value, dict) or not all(isinstance(each, list) for each in value.values()):
        return {}  # another program's use of the name
    return {_condition(name): turns_of(turns, "inputs") for name, turns in value.items()}


def _systems(value: object, responses: dict[str, str]) -> dict[str, dict[str, str]]:
    if not isinstance(value, dict):
        return {}
    systems = {}
    for typed, cell in value.items():
        if not isinstance(cell, dict) or not cell.get("condition"):
            continue
        if (name := _system_name(typed)) not in responses:
            raise InputError(f'"systems" describes "{name}", which has no response here')
        model = name_field(cell.get("model", name), "a system's model")
        systems[name] = {"model": model, "condition": _condition(cell["condition"])}
    return systems


def _condition(typed: object) -> str:
    return condition_name(name_field(typed, "a condition"))


def _context(value: object) -> dict[str, str]:
    if not value or not isinstance(value, dict):
        return {}
    if len(value) > MAX_CONTEXT:
        raise InputError(f'"context" has more than the limit of {MAX_CONTEXT} parts')
    context = {}
    for label, part in value.items():
        lines = part if isinstance(part, list) else [part]  # a persona is often a list of sentences
        text = "\n".join(
            str(line) if isinstance(line, int | float) else text_field(line, f'"{label}"')
            for line in lines
        )
        context[name_field(label, "a label of the context")] = text_field(text, f'"{label}"')
    return context


def _responses(value: object, what: str) -> dict[str, str]:
    if not isinstance(value, dict):
        raise InputError(f'"{what}" is missing, or not an object of system names and texts')
    responses = {
        _system_name(system): text_field(text, f'the response of "{system}"')
        for system, text in value.items()
    }
    if len(responses) < len(value):
        raise InputError(f'two systems in "{what}" have the same name')
    return responses


@functools.lru_cache(maxsize=1_000)
def _system_name(typed: str) -> str:
    return name_field(typed, "a system's name")


def _with_only(systems: Iterable[str], snippets: list[NewSnippet], name: str) -> list[NewSnippet]:
    known = dict.fromkeys(system for snippet in snippets for system in snippet.responses)
    if unknown := [system for system in systems if system not in known]:
        raise InputError(f'{name}: has no system "{unknown[0]}". It has {", ".join(known)}')
    for snippet in snippets:
        snippet.responses = {s: text for s, text in snippet.responses.items() if s in systems}
        snippet.systems = {s: cell for s, cell in snippet.systems.items() if s in systems}
    return [snippet for snippet in snippets if snippet.responses]


def _number(value: object) -> int | None:
    if value in (None, ""):
        return None
    if (number := whole_number(str(value))) is None:
        raise InputError('"snippet" is the number in the set; put other names under "id"')
    return number
