"""Adding snippets to a study."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from analysis.scale import MAX_SYSTEMS
from annotate.db.rows import insert_rows
from annotate.db.staging import Stage, building, changing
from annotate.exchange.slips import likely_slips
from annotate.exchange.snippet_files import NewSnippet
from annotate.exchange.stored_snippets import stored_snippets
from annotate.models import Response, Snippet, SnippetSet, Study
from modelrunner.record import read_record
from modelrunner.speech.words import Rule, rule
from userfiles import InputError, RowErrors
from userfiles.records import storable
from userfiles.source import name_field, spelling_key

SNIPPETS_A_STEP = 2_000
_COLUMNS = ("source_id", "dialog", "wer", "history", "model_input", "inputs", "rates", "context")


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


def import_snippets(
    study_name: str,
    snippets: list[NewSnippet],
    anyway: bool = False,
    plain: bool = False,
    set_up: Callable[[Study], None] = Study.add_default_question,
) -> tuple[Study, list[SetChange]]:
    """`anyway` adds what looks like a slip. `plain` gives a new study the paper's rule for WER."""
    name = name_field(study_name, "the study's name")
    existing = Study.objects.filter(name=name).first()
    with changing(existing) if existing else building(name) as stage:
        study = stage.study
        if existing and plain and not study.has_plain_wer:
            raise InputError(f"{name} counts word errors by the standard rule; leave out --plain")
        if not existing:
            record = read_record(snippets[0].generation)
            study.has_plain_wer = plain or bool(record and record.distortion.plain)
        changes = add_snippets(stage, snippets, anyway)
        if not existing:
            with stage.publish():
                study.save(update_fields=["has_plain_wer"])
                set_up(study)
    return study, changes


def add_snippets(stage: Stage, snippets: list[NewSnippet], anyway: bool = False) -> list[SetChange]:
    changes = compare(stage.study, snippets)
    if not anyway and (slips := likely_slips(stage.study, [s for c in changes for s in c.new])):
        raise InputError("\n".join([*slips, "If that is meant, add --anyway"]))
    if additions := [change for change in changes if change.new]:
        _write(stage, additions)
    return changes


def compare(study: Study | None, snippets: list[NewSnippet]) -> list[SetChange]:
    """What an import would add. A snippet is known by its id, or else by its history."""
    sets = {each.name: each for each in study.snippet_sets()} if study else {}
    systems = study.system_names() if study else []
    _check_spelling("set", sets, ((s.where, s.set) for s in snippets))
    named = _check_spelling(
        "system", systems, ((s.where, n) for s in snippets for n in s.responses)
    )
    if named > MAX_SYSTEMS:
        raise InputError(f"a study can have at most {MAX_SYSTEMS} systems")
    _settle_cells(study, systems, snippets)
    by_set = defaultdict(list)
    for snippet in snippets:
        by_set[snippet.set].append(snippet)
    if len(sets.keys() | by_set.keys()) > max(len(sets), SnippetSet.MAX_PER_STUDY):
        raise InputError(f"a study can have at most {SnippetSet.MAX_PER_STUDY:,} sets")
    problems: list[str] = []
    changes = [_compare_set(name, sets.get(name), each, problems) for name, each in by_set.items()]
    if problems:
        raise RowErrors(problems)
    for change in changes:
        if study and study.until and change.name in sets:
            _check_rule_holds(sets[change.name], change.new)
    return changes


def _check_rule_holds(snippet_set: SnippetSet, new: list[NewSnippet]) -> None:
    """Looks that were taken speak for the systems that the set had then."""
    if new and snippet_set.looks.exists():
        known = set(snippet_set.system_names())
        for snippet in new:
            if late := snippet.responses.keys() - known:
                raise InputError(
                    f"{snippet.where}: {snippet_set.name} is being decided among the systems that "
                    f'it has, so "{min(late)}" cannot join it. Give --set with another name'
                )


def _check_spelling(what: str, known: Iterable[str], uses: Iterable[tuple[str, str]]) -> int:
    spellings = {spelling_key(name): name for name in known}
    for where, name in uses:
        if (first := spellings.setdefault(spelling_key(name), name)) != name:
            raise InputError(f'{where}: the {what} "{name}" is too like "{first}" to tell apart')
    return len(spellings)


def _settle_cells(study: Study | None, names: list[str], snippets: list[NewSnippet]) -> None:
    """A system keeps the model and condition that it first came with, or the lack of them."""
    stored = study.systems.filter(name__in=names) if study else []
    cells = {
        s.name: {"model": s.model, "condition": s.condition} if s.condition else None
        for s in stored
    }
    if not any(cells.values()) and not any(snippet.systems for snippet in snippets):
        return
    for snippet in snippets:
        for name in snippet.responses:
            given = snippet.systems.get(name)
            if cell := cells.setdefault(name, given):
                if given not in (None, cell):
                    raise InputError(
                        f'{snippet.where}: "{name}" is already the model "{cell["model"]}" under '
                        f'"{cell["condition"]}"; give this system another name'
                    )
                snippet.systems[name] = cell
            else:
                snippet.systems.pop(name, None)
    taken: dict[tuple[str, ...], str] = {}
    for name, cell in cells.items():
        if cell and (first := taken.setdefault(tuple(cell.values()), name)) != name:
            raise InputError(f'"{name}" and "{first}" are one model under one condition')


class _Identities:
    """Without ids, the second snippet with some history is matched to the second stored one."""

    def __init__(self) -> None:
        self.seen: Counter[tuple[str, ...]] = Counter()

    def of(self, snippet: NewSnippet) -> tuple[Any, int]:
        key = ("id", snippet.id) if snippet.id else ("text", *snippet.texts)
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


def _content(snippet: NewSnippet) -> tuple[object, ...]:
    return snippet.history, snippet.model_input, snippet.context, snippet.responses


def _write(stage: Stage, changes: list[SetChange]) -> None:
    study, by = stage.study, rule(stage.study.has_plain_wer)
    names = dict.fromkeys(name for c in changes for snippet in c.new for name in snippet.responses)
    cells = {name: cell for c in changes for s in c.new for name, cell in s.systems.items()}
    with stage.step():
        systems = {
            name: study.systems.get_or_create(name=name, defaults=cells.get(name))[0].pk
            for name in names
        }
        sets = [study.sets.get_or_create(name=change.name)[0] for change in changes]
    for snippet_set, change in zip(sets, changes, strict=True):
        numbered = list(enumerate(change.new, change.size_before + 1))
        for chunk in itertools.batched(numbered, SNIPPETS_A_STEP):
            rows = [(snippet_set.pk, number, *_columns(snippet, by)) for number, snippet in chunk]
            with stage.step():
                insert_rows(Snippet, ["set", "number", *_COLUMNS], rows)
                written = snippet_set.snippets.filter(number__gte=chunk[0][0])
                ids = dict(written.values_list("number", "pk"))
                responses = (
                    (
                        ids[number],
                        systems[name],
                        text,
                        snippet.raw_responses.get(name),
                        systems.get(same_as.get(name, "")),
                    )
                    for number, snippet in chunk
                    for same_as in [snippet.same_as()]
                    for name, text in snippet.responses.items()
                )
                insert_rows(
                    Response, ["snippet", "system", "text", "raw_text", "same_as"], responses
                )
        snippet_set.size = numbered[-1][0]
        snippet_set.generation += _generation_runs(numbered)
    with stage.publish():
        SnippetSet.objects.bulk_update(sets, ["size", "generation"])


def _columns(snippet: NewSnippet, by: Rule) -> tuple[object, ...]:
    rates = {condition: snippet.wer(by, fed) for condition, fed in snippet.inputs.items()}
    return (
        *(snippet.id, snippet.dialog, snippet.wer(by, snippet.model_input)),
        *(snippet.history, snippet.model_input, snippet.inputs or None, rates or None),
        [*snippet.context.items()] or None,
    )


def _generation_runs(numbered: list[tuple[int, NewSnippet]]) -> list[dict[str, Any]]:
    runs = []
    for record, group in itertools.groupby(numbered, key=lambda pair: pair[1].generation):
        if record:
            numbers = [number for number, _ in group]
            runs.append({"first": numbers[0], "last": numbers[-1], "record": storable(record)})
    return runs
