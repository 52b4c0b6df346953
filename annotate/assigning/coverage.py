"""Who has which snippets, where they overlap, and which have nobody."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from annotate.assigning.planning import Plans
from annotate.assigning.ranges import Plan, format_ranges, runs
from annotate.models import Assignment, Rating, SnippetSet, Study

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
    assignments = Assignment.objects.of(study).counting().order_by()
    fields = ["annotator", "snippet__set", "snippet__number"]
    if replace:
        assignments = assignments.annotate(
            is_rated=Exists(Rating.objects.filter(assignment=OuterRef("pk")))
        )
    held: dict[int, Plan] = defaultdict(lambda: defaultdict(set))
    replaced = {(each.pk, name) for each, plan in plans.items() for name in plan if replace}
    for person, set_id, number, *is_rated in assignments.values_list(
        *fields, *["is_rated"] * replace
    ):
        if not replace or is_rated[0] or (set_id, people[person].name) not in replaced:
            held[set_id][people[person].name].add(number)
    crowd = {each.name for each in people.values() if each.is_participant}
    covered = []
    for snippet_set in study.snippet_sets():
        plan = held[snippet_set.pk]
        for name, numbers in plans.get(snippet_set, {}).items():
            plan[name] |= numbers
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
