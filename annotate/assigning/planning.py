"""Giving snippets to annotators."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from annotate.assigning.dealing import stage_assignments
from annotate.assigning.ranges import Plan
from annotate.db.rows import delete_rows, ids_of, insert_rows
from annotate.db.staging import Stage, changing
from annotate.models import Annotator, Assignment, SnippetSet, Study
from userfiles import InputError
from userfiles.source import name_field, spelling_key

type Plans = dict[SnippetSet, Plan]


class Handover(NamedTuple):
    receiver: Annotator
    moved: int
    shared: int

    def __str__(self) -> str:
        stayed = f" {self.shared} stay where they were, as {self.receiver} has those already."
        return f"{self.moved} unrated snippets went to {self.receiver}." + stayed * bool(
            self.shared
        )


def plan_sets(
    study: Study, set_name: str | None, plan_for: Callable[[int], Plan], scatter: bool = False
) -> Plans:
    """The plan for each set of some size, with names spelled as the study already has them.

    `scatter` takes the plan's numbers as places in the study's random order.
    """
    spellings = _spellings(study)
    plans: Plans = {}
    for snippet_set in study.snippet_sets(set_name):
        try:
            plan = plan_for(snippet_set.size)
        except InputError as error:
            raise InputError(f"{snippet_set.name}: {error}") from error
        if scatter:
            order = study.shuffled(range(1, snippet_set.size + 1))
            plan = {name: {order[n - 1] for n in numbers} for name, numbers in plan.items()}
        merged = plans[snippet_set] = defaultdict(set)
        for name, numbers in plan.items():
            merged[spellings.setdefault(spelling_key(name), name)] |= numbers
    return plans


def assign(study: Study, plans: Plans, replace: bool = False) -> list[Annotator]:
    """Add to what these people have. With `replace`, take back their other unrated snippets."""
    with changing(study) as stage:
        by_name = _snippet_ids(plans)
        people = _with_newcomers(stage, list(by_name))
        wanted = dict(zip(people, by_name.values(), strict=True))
        taken_back = to_take_back(study, plans) if replace else set()
        stage_assignments(stage, wanted, taken_back)
        with stage.publish():
            _give_links(people)
            if taken_back:
                _remove_untouched(study, people, taken_back)
    return people


def to_take_back(study: Study, plans: Plans) -> set[int]:
    """The unrated assignments of these people, in these sets, that the plans leave out."""
    wanted = {name: set(snippets) for name, snippets in _snippet_ids(plans).items()}
    theirs = Assignment.objects.of(study).filter(annotator__name__in=list(wanted))
    unrated = theirs.untouched().filter(snippet__set__in=list(plans))
    rows = unrated.values_list("pk", "annotator__name", "snippet")
    return {pk for pk, name, snippet in rows if snippet not in wanted[name]}


def named_in(study: Study, plans: Plans) -> list[Annotator]:
    """Those whom the study already has."""
    people = list(study.annotators.filter(name__in={n for plan in plans.values() for n in plan}))
    _refuse_participants(people)
    return people


def surprises(study: Study, plans: Plans) -> list[str]:
    """What assigning these plans does that its author may not expect."""
    people = named_in(study, plans)
    return [
        *(
            f"{p} is excluded, so their snippets cover nothing."
            for p in people
            if p.excluded_because
        ),
        *(f"{p} gets a new link." for p in people if not p.has_link),
    ]


def shuffle_assignments(study: Study) -> None:
    """For a study with no ratings, in a transaction that has locked its annotators."""
    for person in study.annotators.outside_the_crowd():
        rows = list(
            person.assignments.untouched().values_list(
                "pk", "snippet__set", "snippet__number", "snippet", "order"
            )
        )
        place = {number: i for i, number in enumerate(study.shuffled({row[2] for row in rows}))}
        delete_rows(Assignment, [row[0] for row in rows])
        rows.sort(key=lambda row: (row[1], place[row[2]]))
        insert_rows(
            Assignment, ["snippet", "order"], (row[3:] for row in rows), annotator=person.pk
        )


def hand_over(leaver: Annotator, name: str) -> Handover:
    """Move unrated snippets. What the leaver rated stays theirs."""
    study, name = leaver.study, name_field(name, "the receiver's name")
    name = _spellings(study).get(spelling_key(name), name)
    if name == leaver.name:
        raise InputError("hand the snippets to someone else")
    _refuse_participants([leaver])
    with changing(study) as stage:
        [receiver] = _with_newcomers(stage, [name])
        has = set(receiver.assignments.values_list("snippet", flat=True))
        unrated = list(leaver.assignments.untouched().order_by("pk").values_list("pk", "snippet"))
        moving = {pk: snippet for pk, snippet in unrated if snippet not in has}
        stage_assignments(stage, {receiver: list(moving.values())})
        with stage.publish():
            _give_links([receiver])
            moved = _remove_untouched(study, [leaver], set(moving))
            rated_meanwhile = [snippet for pk, snippet in moving.items() if pk not in moved]
            receiver.assignments.filter(snippet__in=rated_meanwhile).delete()
    return Handover(receiver, len(moved), len(unrated) - len(moving))


def _snippet_ids(plans: Plans) -> dict[str, list[int]]:
    """By name, in the order in which they are to be rated."""
    wanted: dict[str, list[int]] = defaultdict(list)
    for snippet_set, plan in plans.items():
        ids = dict(snippet_set.snippets.values_list("number", "pk"))
        in_order = snippet_set.study.shuffled if snippet_set.study.until else sorted
        for name, numbers in plan.items():
            wanted[name] += [ids[number] for number in in_order(numbers)]
    return wanted


def _spellings(study: Study) -> dict[str, str]:
    return {spelling_key(name): name for name in study.annotators.values_list("name", flat=True)}


def _with_newcomers(stage: Stage, names: list[str]) -> list[Annotator]:
    known = {spelling_key(each.name): each for each in stage.study.annotators.all()}
    people = [
        known.get(spelling_key(name)) or Annotator(study=stage.study, name=name, stage=stage.number)
        for name in names
    ]
    _refuse_participants(people)
    if new := [person for person in people if person.pk is None]:
        with stage.step():
            Annotator.stored.bulk_create(new)
    return people


def _refuse_participants(people: list[Annotator]) -> None:
    """Their pay depends on finishing the batch that they took."""
    for person in people:
        if person.is_participant:
            raise InputError(f"{person} is in the crowd, whose snippets come and go in batches")


def _give_links(people: list[Annotator]) -> None:
    """Whoever is given work gets a link: a new one, if theirs was revoked."""
    for person in people:
        if not person.has_link:
            person.renew_link()


def _remove_untouched(study: Study, people: list[Annotator], assignments: set[int]) -> set[int]:
    """Returns those that were removed. The others have been rated since they were chosen."""
    owners = study.annotators.filter(pk__in=[person.pk for person in people])
    owners.lock()
    removed = assignments.intersection(
        ids_of(Assignment.objects.filter(annotator__in=owners).untouched())
    )
    delete_rows(Assignment, removed)
    return removed
