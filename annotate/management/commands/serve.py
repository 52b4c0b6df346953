from argparse import ArgumentParser

from annotate import links
from annotate.accounts import sign_in_details
from annotate.management.base import MisheardCommand, Options


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--bind", default=links.DEFAULT_BIND, help="default: %(default)s")
        parser.add_argument("--workers", type=int, help="processes (default: one a core, up to 4)")

    def run(self, options: Options) -> None:
        from annotate.server import Server, reserving

        with reserving(options["bind"]):
            links.remember_bind(options["bind"])
            self.say(sign_in_details(), f"Serving on {options['bind']}. Stop with Ctrl-C.")
            Server(options["bind"], options["workers"]).run()
