"""Which of a snippet's responses a page has, where that is not all of them."""

import json
import random

from annotate.assigning.meetings import pair_at, subset_at
from annotate.db.rows import select
from annotate.models import Assignment
from annotate.rating.sheet import Answers

LAST_LOOK = 1_000


class Lineup:
    """`systems` is by response. Once a page is answered, it keeps the responses that it had."""

    def __init__(
        self, assignment: Assignment, systems: dict[int, int], answers: Answers, look: int | None
    ) -> None:
        self.assignment, self.systems, self.answers = assignment, systems, answers
        self.study = study = assignment.annotator.study
        [(set_id, set_name, number)] = select(
            """SELECT set_id, name, number FROM annotate_snippet n
               JOIN annotate_snippetset t ON t.id = set_id WHERE n.id = %s""",
            assignment.snippet_id,
        )
        self.place, self.seed = number - 1, f"{study.seed}:{set_name}"
        self.look, dropped = 0, []
        if study.until == "best" and (look is not None or not study.goes_on):
            for number, stored in select(
                """SELECT number, dropped FROM annotate_look WHERE set_id = %s AND number <= %s
                   ORDER BY number DESC LIMIT 1""",
                *(set_id, LAST_LOOK if look is None else look),
            ):
                self.look, dropped = number, json.loads(stored)
        every = sorted(systems, key=systems.__getitem__)
        running = [pk for pk in every if systems[pk] not in dropped]
        # A participant may still have pages after all but one system has lost.
        self.running = running if len(running) > 1 else every

    def order(self) -> list[int]:
        order = list(self.assignment.order)
        if not self.study.may_show_subsets:
            return order
        if not (shown := {key.response for key in self.answers if not key.against}):
            size = self.study.responses_per_page or len(self.running)
            places = subset_at(self.place, len(self.running), size, self.seed)
            shown = {self.running[place] for place in places}
        chance = random.Random(f"{self.seed}:{self.assignment.pk}")
        for repeat in sorted(shown.difference(order)):  # see `Study.may_show_subsets`
            order.insert(chance.randrange(len(order) + 1), repeat)
        return [pk for pk in order if pk in shown or pk not in self.systems]

    def pairs(self) -> list[tuple[int, int]]:
        for key in self.answers:
            if key.against and key.response in self.systems:
                return [(key.response, key.against)]
        if len(self.running) < 2:
            return []
        left, right = (self.running[i] for i in pair_at(self.place, len(self.running), self.seed))
        # Every other annotator has the sides swapped, so that they cancel in an overlap.
        return [(left, right) if self.assignment.annotator.pk % 2 else (right, left)]
