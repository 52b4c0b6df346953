from argparse import ArgumentParser

from annotate.db import leftovers
from annotate.hosting import links
from annotate.hosting.accounts import sign_in_details
from annotate.management.base import MisheardCommand, Options
from userfiles import InputError
lazy from annotate.hosting.server import Server, reserving
lazy from annotate.wsgi import application


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--bind", default=links.DEFAULT_BIND, help="default: %(default)s")
        parser.add_argument("--workers", type=int, help="processes (default: one a core, up to 4)")

    def run(self, options: Options) -> None:
        if options["workers"] is not None and options["workers"] < 1:
            raise InputError("--workers must be at least 1")
        with reserving(options["bind"]):
            leftovers.sweep()
            links.remember_bind(options["bind"])
            self.say(sign_in_details(), f"Serving on {options['bind']}. Stop with Ctrl-C.")
            Server(application, options["bind"], options["workers"]).run()
