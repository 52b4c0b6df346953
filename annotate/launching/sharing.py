"""The [assign] of a study file."""

import sys
from collections.abc import Collection, Mapping

from annotate.assigning import planning, ranges
from annotate.launching.schema import Table
from annotate.models import Study
from modelrunner.options import require
from userfiles.source import spelling_key


class Sharing:
    def __init__(self, options: Table) -> None:
        self.options, self.entries = options, options.get("annotators", [])
        self.is_typed = any("=" in each for each in self.entries)
        require(bool(self.entries), '[assign] needs annotators, as in annotators = ["ana", "ben"]')
        both = {"overlap", "ratings_per_snippet"} <= options.keys()
        require(not both, '[assign] takes "overlap" or "ratings_per_snippet"')

    @property
    def people(self) -> list[str]:
        return [spelling_key(each.partition("=")[0].strip()) for each in self.entries]

    def plan(self, size: int, most_overlap: int = sys.maxsize) -> ranges.Plan:
        if "ratings_per_snippet" in self.options:
            return ranges.plan_repeats(self.entries, size, self.options["ratings_per_snippet"])
        overlap = self.options.get("overlap")
        if self.is_typed and overlap is None:
            return ranges.parse_plan(self.entries, size)
        return ranges.plan_overlap(self.entries, size, overlap and min(overlap, most_overlap))

    def pages(self, sizes: Mapping[str, int]) -> int:
        only = self.options.get("set", "").casefold()
        chosen = [size for name, size in sizes.items() if only in ("", name.casefold())]
        require(bool(chosen), f'[assign] names the set "{only}", but there are: {", ".join(sizes)}')
        return sum(len(numbers) for size in chosen for numbers in self.plan(size).values())

    def assign(self, study: Study, sizes: Mapping[str, int], listed: Collection[str]) -> None:
        """Earlier runs have shared out sets of those `sizes` among the `listed` people."""
        people = {spelling_key(each.name): each for each in study.annotators.all()}
        scatter = bool(study.until) and not self.is_typed
        plans = planning.plan_sets(study, self.options.get("set"), self.plan, scatter)
        for snippet_set, plan in plans.items():
            done = sizes.get(snippet_set.name, 0)
            added = self._shares_after(done, snippet_set.size, plan)
            for name in list(plan):
                person = people.get(key := spelling_key(name))
                is_active = person and person.has_link and not person.excluded_because
                if key in listed:
                    plan[name] = added[key] if is_active else set()
                if not plan[name]:
                    del plan[name]
        if any(plans.values()):
            planning.assign(study, plans)

    def _shares_after(self, done: int, size: int, whole: ranges.Plan) -> ranges.Plan:
        """Added snippets are shared out among themselves, unless ranges are typed."""
        if self.is_typed or done in (0, size):
            return {spelling_key(name): {n for n in own if n > done} for name, own in whole.items()}
        plan = self.plan(size - done, most_overlap=size - done)
        return {spelling_key(name): {done + n for n in own} for name, own in plan.items()}
