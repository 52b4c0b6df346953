from argparse import ArgumentParser

from annotate.hosting.accounts import sign_in_details
from annotate.management.base import MisheardCommand, Options


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def run(self, options: Options) -> None:
        self.say(sign_in_details(options["name"]))
