"""Who has which snippets, where they overlap, and which have nobody."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from annotate.assigning.planning import Plans, named_in, to_take_back
from annotate.assigning.ranges import Plan, format_ranges, runs
from annotate.models import Assignment, SnippetSet, Study

RANGES_SHOWN = 8


@dataclass
class Band:
    label: str
    numbers: set[int]

    @property
    def ranges(self) -> str:
        return format_ranges(self.numbers, RANGES_SHOWN) or "none"

    @property
    def path(self) -> str:
        """For an SVG one unit wide a snippet."""
        return "".join(
            f"M{first - 1} 0H{last}V1H{first - 1}z" for first, last in runs(self.numbers)
        )

    def __str__(self) -> str:
        return f"{self.label}: {self.ranges}" + f" ({len(self.numbers)})" * bool(self.numbers)


@dataclass
class Coverage:
    set: SnippetSet
    people: list[Band]
    overlap: Band
    uncovered: Band

    def __str__(self) -> str:
        bands = [*self.people, self.overlap, self.uncovered]
        return "\n  ".join([f"{self.set.name} ({self.set.size} snippets)", *map(str, bands)])


def coverage(study: Study, plans: Plans | None = None, replace: bool = False) -> list[Coverage]:
    """As it stands, or as it would after assigning `plans`. Excluded work does not count."""
    plans = plans or {}
    people = {each.pk: each for each in study.annotators.all()}
    planned = named_in(study, plans)
    taken_back = to_take_back(study, plans) if replace else set()
    assignments = Assignment.objects.of(study).order_by()
    fields = ("pk", "annotator", "snippet__set", "snippet__number")
    held: dict[int, Plan] = defaultdict(lambda: defaultdict(set))
    counting = assignments.counting(relinked=[each.pk for each in planned])
    for pk, person, set_id, number in counting.values_list(*fields):
        if pk not in taken_back:
            held[set_id][people[person].name].add(number)
    skipped = defaultdict(set)
    for _, person, set_id, number in assignments.skipped().values_list(*fields):
        skipped[set_id, people[person].name].add(number)
    excluded = {each.name for each in planned if each.excluded_because}
    crowd = {each.name for each in people.values() if each.is_participant}
    covered = []
    for snippet_set in study.snippet_sets():
        plan = held[snippet_set.pk]
        for name, numbers in plans.get(snippet_set, {}).items():
            if name not in excluded and (new := numbers - skipped[snippet_set.pk, name]):
                plan[name] |= new
        covered.append(_summarise(snippet_set, plan, crowd))
    return covered


def _summarise(snippet_set: SnippetSet, plan: Plan, crowd: set[str]) -> Coverage:
    raters = Counter(number for numbers in plan.values() for number in numbers)
    bands = [Band(name, plan[name]) for name in sorted(plan.keys() - crowd)]
    if by_crowd := {number for name in plan.keys() & crowd for number in plan[name]}:
        bands.append(Band("the crowd", by_crowd))
    return Coverage(
        snippet_set,
        bands,
        Band("overlap", {number for number, count in raters.items() if count > 1}),
        Band("uncovered", set(range(1, snippet_set.size + 1)) - raters.keys()),
    )
