"""A study's snippets in the form in which files give them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
from django.db.models import TextField
from django.db.models.functions import Cast

from annotate.db.rows import in_key_order
from annotate.exchange.snippet_files import NewSnippet
from annotate.models import Response, Snippet, SnippetSet
from annotate.models.material import Turns

SNIPPETS_AT_ONCE = 500


def stored_snippets(snippet_set: SnippetSet) -> Iterable[tuple[int, NewSnippet]]:
    """A set's snippets by number, as a file would give them."""
    systems = dict(snippet_set.study.systems.values_list("pk", "name"))
    described = snippet_set.study.systems.exclude(condition="")
    cells = {each.name: {"model": each.model, "condition": each.condition} for each in described}
    snippet_set.generation = in_key_order(snippet_set.generation)
    for first in range(1, snippet_set.size + 1, SNIPPETS_AT_ONCE):
        numbers = first, min(first + SNIPPETS_AT_ONCE - 1, snippet_set.size)
        snippets = Snippet.objects.filter(set=snippet_set, number__range=numbers)
        responses: dict[int, list[Any]] = defaultdict(list)
        rows = Response.objects.filter(snippet__in=snippets).of_systems()
        for _, snippet, *rest in sorted(
            rows.values_list("pk", "snippet", "system", "text", "raw_text")
        ):
            responses[snippet].append(rest)
        turns = Cast("history", TextField()), Cast("model_input", TextField())
        in_order = snippets.order_by("number").values_list(
            "pk", "number", "source_id", "dialog", "inputs", "context", *turns
        )
        for pk, number, source_id, dialog, inputs, context, history, model_input in list(in_order):
            texts = {systems[system]: text for system, text, _ in responses[pk]}
            raw = {systems[system]: raw for system, _, raw in responses[pk] if raw is not None}
            stored = NewSnippet(
                "",
                number,
                snippet_set.name,
                source_id,
                _turns(history),
                _turns(model_input),
                dict(context or []),
                texts,
                raw,
                snippet_set.generation_of(number),
                dialog=dialog,
                inputs={name: _in_order(fed) for name, fed in sorted((inputs or {}).items())},
                systems={name: cells[name] for name in texts if name in cells},
            )
            yield number, stored


def _turns(stored: str) -> Turns:
    return _in_order(msgspec.json.decode(stored))  # faster than Django's, on most of the bytes


def _in_order(turns: Turns) -> Turns:
    return [{"speaker": turn["speaker"], "text": turn["text"]} for turn in turns]
