from argparse import ArgumentParser

from annotate.db.transactions import writing
from annotate.management.base import MisheardCommand, Options
from annotate.models import Annotator, Study
from userfiles.source import name_field


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("annotator")
        action = parser.add_mutually_exclusive_group(required=True)
        action.add_argument("--reason", help="stated in the report")
        action.add_argument("--undo", action="store_true")

    @writing()
    def run(self, options: Options) -> None:
        annotator = Annotator.named(Study.named(options["study"]), options["annotator"])
        annotator.set_excluded(
            "" if options["undo"] else name_field(options["reason"], "the reason")
        )
        self.say(f"{annotator} is {'back in' if options['undo'] else 'left out of'} the results")
