"""Adding snippets to a study."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
from django.db.models import TextField
from django.db.models.functions import Cast

from analysis.scale import MAX_SYSTEMS
from annotate.database import chunks, in_key_order, insert_rows, writing
from annotate.models import Response, Snippet, SnippetSet, Study
from annotate.snippet_files import NewSnippet, Turns
from annotate.staging import Stage, staged
from datafiles import InputError, RowErrors
from datafiles.source import clean_text, name_field, spelling_key

SNIPPETS_AT_ONCE = 500


@dataclass
class SetChange:
    name: str
    new: list[NewSnippet]
    unchanged: int
    size_before: int

    def __str__(self) -> str:
        last = self.size_before + len(self.new)
        numbers = f" as {self.size_before + 1}-{last}" if self.new else ""
        return (
            f"{self.name}: {len(self.new)} snippets added{numbers}, {self.unchanged} already there"
        )


def import_snippets(study_name: str, snippets: list[NewSnippet]) -> tuple[Study, list[SetChange]]:
    name = name_field(study_name, "the study's name")
    study = Study.objects.filter(name=name).first()
    changes = None if study else compare(None, snippets)  # a bad file creates no study
    with writing():
        study, is_new = Study.objects.get_or_create(name=name)
        if is_new:
            study.add_default_question()
    try:
        with staged(study) as stage:
            if changes is None or study.snippet_sets():
                changes = compare(study, snippets)
            _write(stage, [change for change in changes if change.new])
    except BaseException:
        if is_new and not study.sets.exists():
            study.delete()
        raise
    return study, changes


def compare(study: Study | None, snippets: list[NewSnippet]) -> list[SetChange]:
    """What an import would add. A snippet is known by its id, or else by its history."""
    sets = {each.name: each for each in study.snippet_sets()} if study else {}
    systems = [system.name for system in study.systems.all()] if study else []
    _check_spelling("set", sets, ((s.where, s.set) for s in snippets))
    named = _check_spelling(
        "system", systems, ((s.where, n) for s in snippets for n in s.responses)
    )
    if named > MAX_SYSTEMS:
        raise InputError(f"a study can have at most {MAX_SYSTEMS} systems")
    by_set = defaultdict(list)
    for snippet in snippets:
        by_set[snippet.set].append(snippet)
    problems: list[str] = []
    changes = [_compare_set(name, sets.get(name), each, problems) for name, each in by_set.items()]
    if problems:
        raise RowErrors(problems)
    return changes


def stored_snippets(snippet_set: SnippetSet) -> Iterable[tuple[int, NewSnippet]]:
    """A set's snippets by number, as a file would give them."""
    systems = dict(snippet_set.study.systems.values_list("pk", "name"))
    snippet_set.generation = in_key_order(snippet_set.generation)
    for first in range(1, snippet_set.size + 1, SNIPPETS_AT_ONCE):
        numbers = first, min(first + SNIPPETS_AT_ONCE - 1, snippet_set.size)
        snippets = Snippet.objects.filter(set=snippet_set, number__range=numbers)
        responses: dict[int, list[Any]] = defaultdict(list)
        rows = Response.objects.filter(snippet__in=snippets).exclude(system=None)
        for _, snippet, *rest in sorted(
            rows.values_list("pk", "snippet", "system", "text", "raw_text")
        ):
            responses[snippet].append(rest)
        turns = (Cast(name, TextField()) for name in ("history", "model_input"))
        in_order = snippets.order_by("number").values_list("pk", "number", "source_id", *turns)
        for pk, number, *content in list(in_order):
            texts = {systems[system]: text for system, text, _ in responses[pk]}
            raw = {systems[system]: raw for system, _, raw in responses[pk] if raw is not None}
            source_id, (history, model_input) = content[0], map(_turns, content[1:])
            stored = NewSnippet(
                "",
                number,
                snippet_set.name,
                source_id,
                history,
                model_input,
                texts,
                raw,
                snippet_set.generation_of(number),
            )
            yield number, stored


def _turns(stored: str) -> Turns:
    turns = msgspec.json.decode(stored)  # faster than Django's decoding, on most of a study's bytes
    return [{"speaker": turn["speaker"], "text": turn["text"]} for turn in turns]  # in this order


def _check_spelling(what: str, known: Iterable[str], uses: Iterable[tuple[str, str]]) -> int:
    spellings = {spelling_key(name): name for name in known}
    for where, name in uses:
        if (first := spellings.setdefault(spelling_key(name), name)) != name:
            raise InputError(f'{where}: the {what} "{name}" is too like "{first}" to tell apart')
    return len(spellings)


class _Identities:
    """Without ids, the second snippet with some history is matched to the second stored one."""

    def __init__(self) -> None:
        self.seen: Counter[tuple[str, ...]] = Counter()

    def of(self, snippet: NewSnippet) -> tuple[Any, int]:
        key = ("id", snippet.id) if snippet.id else ("text", *(t["text"] for t in snippet.history))
        self.seen[key] += 1
        return key, self.seen[key]


def _compare_set(
    name: str, snippet_set: SnippetSet | None, snippets: list[NewSnippet], problems: list[str]
) -> SetChange:
    identify = _Identities().of
    new = {}
    for snippet in snippets:
        key, occurrence = identify(snippet)
        if snippet.id and occurrence > 1:
            problems.append(f'{snippet.where}: the id "{snippet.id}" is used twice in {name}')
        new[key, occurrence] = snippet
    identify = _Identities().of
    for number, stored in stored_snippets(snippet_set) if snippet_set else ():
        again = new.pop(identify(stored), None)
        if again and _content(again) != _content(stored):
            problems.append(
                f"{again.where}: this is snippet {number} of {name}, but its text or systems "
                "differ. Snippets cannot be changed; import these into another study, or with --set"
            )
    size = snippet_set.size if snippet_set else 0
    for number, snippet in enumerate(new.values(), size + 1):
        if snippet.number not in (None, number):
            problems.append(
                f"{snippet.where}: this is numbered {snippet.number}, but would be snippet "
                f'{number} of its set. Sort the rows, or put the numbers under "id"'
            )
    return SetChange(name, list(new.values()), len(snippets) - len(new), size)


def _content(snippet: NewSnippet) -> tuple[Turns, Turns, dict[str, str]]:
    return snippet.history, snippet.model_input, snippet.responses


def _write(stage: Stage, changes: list[SetChange]) -> None:
    study = stage.study
    names = dict.fromkeys(name for c in changes for snippet in c.new for name in snippet.responses)
    with stage.step():
        systems = {name: study.systems.get_or_create(name=name)[0].pk for name in names}
        sets = [study.sets.get_or_create(name=change.name)[0] for change in changes]
    for snippet_set, change in zip(sets, changes, strict=True):
        numbered = list(enumerate(change.new, change.size_before + 1))
        for chunk in chunks(numbered, SNIPPETS_AT_ONCE * 4):
            rows = [(snippet_set.pk, n, s.id, s.wer, s.history, s.model_input) for n, s in chunk]
            with stage.step():
                fields = ["set", "number", "source_id", "wer", "history", "model_input"]
                insert_rows(Snippet, fields, rows)
                written = snippet_set.snippets.filter(number__gte=chunk[0][0])
                ids = dict(written.values_list("number", "pk"))
                responses = (
                    (ids[number], systems[name], text, snippet.raw_responses.get(name))
                    for number, snippet in chunk
                    for name, text in snippet.responses.items()
                )
                insert_rows(Response, ["snippet", "system", "text", "raw_text"], responses)
        snippet_set.size = numbered[-1][0]
        snippet_set.generation += _generation_runs(numbered)
    with stage.step():
        SnippetSet.objects.bulk_update(sets, ["size", "generation"])


def _generation_runs(numbered: list[tuple[int, NewSnippet]]) -> list[dict[str, Any]]:
    runs = []
    for record, group in itertools.groupby(numbered, key=lambda pair: pair[1].generation):
        if record:
            numbers = [number for number, _ in group]
            runs.append({"first": numbers[0], "last": numbers[-1], "record": _storable(record)})
    return runs


def _storable(value: Any) -> Any:
    """Without the NULs, half emoji and NaNs that databases refuse in JSON."""
    if isinstance(value, dict):
        return {clean_text(key): _storable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_storable(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return clean_text(value) if isinstance(value, str) else value
