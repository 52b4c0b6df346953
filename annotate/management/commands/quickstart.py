import os
import sys
import threading
from argparse import ArgumentParser
from pathlib import Path

lazy from tqdm import tqdm

from annotate.hosting import links
from annotate.management.base import MisheardCommand, Options
lazy from annotate.hosting.server import reserving
lazy from annotate.launching.shipped import quickstart_study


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
        # The progress bars' own lock is a system semaphore, which the exec below would leak.
        tqdm.set_lock(threading.RLock())
        with reserving(options["bind"]):
            links.remember_bind(options["bind"])
            study = quickstart_study(options["dialogs"])
        self.say(f'\nThe study "{study}" is ready. Open a link to rate:')
        self.say(*(f"  {person}: {person.link}" for person in study.annotators.outside_the_crowd()))
        # A fresh process, so that the server does not carry torch.
        os.execv(sys.executable, [sys.executable, sys.argv[0], "serve", "--bind", options["bind"]])
