"""Making assignments: which responses an annotator gets for a snippet, and in what order."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from annotate.assigning.ordering import Order, balanced_orders
from annotate.db.rows import IDS_AT_ONCE
from annotate.db.staging import Stage
from annotate.models import Annotator, Assignment, Response


class Responses(NamedTuple):
    """A snippet's set, and its response ids by system id."""

    set: int
    by_system: dict[int, int]


class NewAssignment(NamedTuple):
    annotator: int
    snippet: int
    order: list[int]


def stage_assignments(
    stage: Stage, wanted: Mapping[Annotator, list[int]], leaving: Collection[int] = ()
) -> None:
    known = responses_of({snippet for snippets in wanted.values() for snippet in snippets})
    new = (deal(person, snippets, known, leaving) for person, snippets in wanted.items())
    stage.insert(Assignment, NewAssignment._fields, itertools.chain.from_iterable(new))


def deal(
    annotator: Annotator,
    snippets: list[int],
    known: dict[int, Responses],
    leaving: Collection[int] = (),
) -> list[NewAssignment]:
    """For the snippets that they lack, balanced with their assignments that are not `leaving`."""
    rows = Assignment.stored.filter(annotator=annotator).values_list("pk", "snippet", "order")
    had = {snippet: order for pk, snippet, order in rows if pk not in leaving}
    new = [snippet for snippet in snippets if snippet not in had]
    if not new:
        return []
    known |= responses_of(each for each in (*had, *new) if each not in known)
    orders: dict[Order, dict[int, list[Order]]] = defaultdict(lambda: defaultdict(list))
    for snippet, shown in had.items():
        system_of = {response: system for system, response in known[snippet].by_system.items()}
        order = tuple(system_of[response] for response in shown if response in system_of)
        orders[tuple(sorted(order))][known[snippet].set].append(order)
    groups = defaultdict(list)
    for snippet in new:
        groups[known[snippet].set, tuple(sorted(known[snippet].by_system))].append(snippet)
    dealt = {}
    for (set_id, systems), group in groups.items():
        by_set, seed = orders[systems], f"{annotator.study.secret}:{annotator.pk}"
        elsewhere = [order for other in by_set if other != set_id for order in by_set[other]]
        fresh = balanced_orders(systems, len(group), by_set[set_id], elsewhere, seed)
        by_set[set_id] += fresh
        for snippet, order in zip(group, fresh, strict=True):
            dealt[snippet] = [known[snippet].by_system[system] for system in order]
    return [NewAssignment(annotator.pk, snippet, dealt[snippet]) for snippet in new]


def responses_of(snippets: Iterable[int], with_repeats: bool = False) -> dict[int, Responses]:
    """Those that are shown, unless `with_repeats`."""
    every = Response.objects.of_systems() if with_repeats else Response.objects.shown()
    found: dict[int, Responses] = {}
    for ids in itertools.batched(snippets, IDS_AT_ONCE):
        rows = every.filter(snippet__in=ids)
        for snippet, set_id, system, pk in rows.values_list(
            "snippet", "snippet__set", "system", "pk"
        ):
            found.setdefault(snippet, Responses(set_id, {})).by_system[system] = pk
    return found
