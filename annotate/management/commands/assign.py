from argparse import ArgumentParser

from annotate.assigning import planning, ranges
from annotate.assigning.coverage import coverage
from annotate.db.deleting import remove_annotator
from annotate.hosting import links
from annotate.management.base import MisheardCommand, Options
from annotate.management.stopping_options import add_rule, apply_rule
from annotate.models import Annotator, Study
from userfiles import InputError


class Command(MisheardCommand):
    allows_options_between = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument(
            "people", nargs="*", metavar="NAME=RANGES", help="like ana=1-60; none lists all"
        )
        parser.add_argument("--set", help="default: every set")
        planner = parser.add_mutually_exclusive_group()
        planner.add_argument(
            "--overlap", type=int, metavar="N", help="plan for the names: N shared with the next"
        )
        planner.add_argument(
            "--ratings-per-snippet",
            type=int,
            metavar="K",
            help="plan for the names: K ratings of each",
        )
        planner.add_argument(
            "--hand-over", metavar="NAME", help="move their unrated snippets to the one name given"
        )
        parser.add_argument(
            "--replace", action="store_true", help="take back their other unrated snippets"
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="show the result and save nothing"
        )
        parser.add_argument("--remove", metavar="NAME", help="an annotator who has no ratings")
        add_rule(parser)

    def run(self, options: Options) -> None:
        study, people = Study.named(options["study"]), options["people"]
        if options["remove"]:
            if people or options["set"] or options["dry_run"] or options["hand_over"]:
                raise InputError("--remove takes one name, and no other option")
            remove_annotator(Annotator.named(study, options["remove"]))
            annotators = []
        elif options["hand_over"]:
            if len(people) != 1 or options["set"] or options["dry_run"]:
                raise InputError("--hand-over takes one name to hand to, and no other option")
            handover = planning.hand_over(Annotator.named(study, options["hand_over"]), people[0])
            self.say(handover)
            annotators = [handover.receiver]
        elif people:
            is_planned = (
                options["overlap"] is not None or options["ratings_per_snippet"] is not None
            )
            stops = (options["until"] or study.until or "off") != "off"
            plans = planning.plan_sets(
                study, options["set"], lambda size: _plan(options, size), stops and is_planned
            )
            self.note("\n".join(planning.surprises(study, plans)))
            if options["dry_run"]:
                return self.say(*coverage(study, plans, options["replace"]))
            apply_rule(study, options)
            annotators = planning.assign(study, plans, options["replace"])
        else:
            if not options["dry_run"]:
                apply_rule(study, options)
            annotators = list(study.annotators.outside_the_crowd())
        self.say(*coverage(study), *(f"{each}: {each.link or 'no link'}" for each in annotators))
        self.note(links.reach_note())


def _plan(options: Options, size: int) -> ranges.Plan:
    if options["ratings_per_snippet"] is not None:
        return ranges.plan_repeats(options["people"], size, options["ratings_per_snippet"])
    if options["overlap"] is not None:
        return ranges.plan_overlap(options["people"], size, options["overlap"])
    if not any("=" in entry for entry in options["people"]):
        raise InputError("give ranges, like ana=1-60, or add --overlap or --ratings-per-snippet")
    return ranges.parse_plan(options["people"], size)
