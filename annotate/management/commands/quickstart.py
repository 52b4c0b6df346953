import os
import sys
from argparse import ArgumentParser
from pathlib import Path

from annotate import links
from annotate.management.base import MisheardCommand, Options


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--dialogs",
            nargs="+",
            type=Path,
            default=[],
            metavar="FILE",
            help="default: the sample",
        )
        parser.add_argument("--bind", default=links.DEFAULT_BIND, help="default: %(default)s")

    def run(self, options: Options) -> None:
        from annotate.assigning import assign_as_in_the_paper
        from annotate.quickstart import quickstart_study
        from annotate.server import reserving

        with reserving(options["bind"]):
            links.remember_bind(options["bind"])
            study = quickstart_study(options["dialogs"])
        self.say(f'\nThe study "{study}" is ready. Open a link to rate:')
        self.say(*(f"  {person}: {person.link}" for person in assign_as_in_the_paper(study)))
        # A fresh process, so that the server does not carry torch.
        os.execv(sys.executable, [sys.executable, sys.argv[0], "serve", "--bind", options["bind"]])
