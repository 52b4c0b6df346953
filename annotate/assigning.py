"""Giving snippets to annotators."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from annotate.database import chunks, insert_rows, writing
from annotate.models import Annotator, Assignment, Response, SnippetSet, Study
from annotate.models.material import new_token
from annotate.ordering import Order, balanced_orders
from annotate.ranges import Plan, plan_overlap
from datafiles import InputError
from datafiles.source import name_field, spelling_key

Plans = dict[SnippetSet, Plan]


class Responses(NamedTuple):
    """A snippet's set, and its response ids by system id."""

    set: int
    by_system: dict[int, int]


class Handover(NamedTuple):
    receiver: Annotator
    moved: int
    shared: int

    def __str__(self) -> str:
        stayed = f" {self.shared} stay where they were, as {self.receiver} has those already."
        return f"{self.moved} unrated snippets went to {self.receiver}." + stayed * bool(
            self.shared
        )


def plan_sets(study: Study, set_name: str | None, plan_for: Callable[[int], Plan]) -> Plans:
    """The plan for each set of some size, with names spelled as the study already has them."""
    spellings = _spellings(study)
    plans: Plans = {}
    for snippet_set in study.snippet_sets(set_name):
        try:
            plan = plan_for(snippet_set.size)
        except InputError as error:
            raise InputError(f"{snippet_set.name}: {error}") from error
        merged = plans[snippet_set] = defaultdict(set)
        for name, numbers in plan.items():
            merged[spellings.setdefault(spelling_key(name), name)] |= numbers
    return plans


def assign(study: Study, plans: Plans, replace: bool = False) -> list[Annotator]:
    """Add to what these people have. With `replace`, take back their other unrated snippets."""
    ids = {each: dict(each.snippets.values_list("number", "pk")) for each in plans}
    wanted: dict[str, list[int]] = defaultdict(list)
    for snippet_set, plan in plans.items():
        for name, numbers in plan.items():
            wanted[name] += [ids[snippet_set][number] for number in sorted(numbers)]
    known = responses_of({snippet for snippets in wanted.values() for snippet in snippets})
    annotators = []
    # One annotator a transaction, so that others can go on rating. Repeating it is harmless.
    for name, snippets in wanted.items():
        with writing():
            annotator = _annotator(study, name)
            if replace:
                _take_back(annotator, plans, set(snippets))
            add_pages(annotator, snippets, known)
        annotators.append(annotator)
    return annotators


def assign_as_in_the_paper(study: Study) -> list[Annotator]:
    """Unless people were assigned before: then those are left as they are."""
    if assigned := list(study.annotators.filter(is_participant=False)):
        return assigned
    return assign(study, plan_sets(study, None, lambda size: plan_overlap(["ana", "ben"], size)))


def hand_over(leaver: Annotator, name: str) -> Handover:
    """Move unrated snippets. What the leaver rated stays theirs."""
    study, name = leaver.study, name_field(name, "the receiver's name")
    name = _spellings(study).get(spelling_key(name), name)
    if name == leaver.name:
        raise InputError("hand the snippets to someone else")
    with writing():
        receiver = _annotator(study, name)
        has = set(receiver.assignments.values_list("snippet", flat=True))
        unrated = list(leaver.assignments.untouched().order_by("pk").values_list("pk", "snippet"))
        moving = {page: snippet for page, snippet in unrated if snippet not in has}
        _remove(moving)
        add_pages(receiver, list(moving.values()), {})
    return Handover(receiver, len(moving), len(unrated) - len(moving))


def add_pages(annotator: Annotator, snippets: list[int], known: dict[int, Responses]) -> None:
    had = dict(annotator.assignments.values_list("snippet", "order"))
    new = [snippet for snippet in snippets if snippet not in had]
    known = known | responses_of({*had, *new} - known.keys())
    orders: dict[Order, dict[int, list[Order]]] = defaultdict(lambda: defaultdict(list))
    for snippet, shown in had.items():
        system_of = {response: system for system, response in known[snippet].by_system.items()}
        order = tuple(system_of[response] for response in shown if response in system_of)
        orders[tuple(sorted(order))][known[snippet].set].append(order)
    groups = defaultdict(list)
    for snippet in new:
        groups[known[snippet].set, tuple(sorted(known[snippet].by_system))].append(snippet)
    pages = {}
    for (set_id, systems), group in groups.items():
        by_set, seed = orders[systems], f"{annotator.study.secret}:{annotator.pk}"
        elsewhere = [order for other in by_set if other != set_id for order in by_set[other]]
        fresh = balanced_orders(systems, len(group), by_set[set_id], elsewhere, seed)
        by_set[set_id] += fresh
        for snippet, order in zip(group, fresh, strict=True):
            pages[snippet] = [known[snippet].by_system[system] for system in order]
    rows = [(annotator.pk, snippet, pages[snippet]) for snippet in new]
    insert_rows(Assignment, ["annotator", "snippet", "order"], rows)


def responses_of(snippets: Iterable[int]) -> dict[int, Responses]:
    found: dict[int, Responses] = {}
    for ids in chunks(snippets, 900):
        rows = Response.objects.filter(snippet__in=ids).exclude(system=None)
        for snippet, set_id, system, pk in rows.values_list(
            "snippet", "snippet__set", "system", "pk"
        ):
            found.setdefault(snippet, Responses(set_id, {})).by_system[system] = pk
    return found


def _spellings(study: Study) -> dict[str, str]:
    return {spelling_key(name): name for name in study.annotators.values_list("name", flat=True)}


def _annotator(study: Study, name: str) -> Annotator:
    """Whoever is given work gets a link: a new one, if theirs was revoked."""
    annotator, _ = Annotator.objects.select_for_update().get_or_create(study=study, name=name)
    if not annotator.token:
        annotator.set_token(new_token())
    return annotator


def _take_back(annotator: Annotator, sets: Iterable[SnippetSet], keep: set[int]) -> None:
    unrated = annotator.assignments.untouched().filter(snippet__set__in=list(sets))
    _remove(pk for pk, snippet in list(unrated.values_list("pk", "snippet")) if snippet not in keep)


def _remove(pages: Iterable[int]) -> None:
    for ids in chunks(pages, 900):
        Assignment.objects.filter(pk__in=ids).untouched().delete()
