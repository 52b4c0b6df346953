import os
from argparse import ArgumentParser

from annotate.management.base import MisheardCommand, Options, add_fields, from_options
from annotate.models import Study
from modelrunner.options import Runtime
lazy from annotate.exchange.judging import judge


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument(
            "--model",
            required=True,
            metavar="SOURCE",
            help="a folder, a hub name or openai:MODEL[@URL]",
        )
        parser.add_argument(
            "--max-tokens",
            type=int,
            default=8,
            help="raise it for a model that thinks (default: 8)",
        )
        parser.add_argument("--replace", action="store_true", help="drop an earlier judge's scores")
        add_fields(parser, Runtime)

    def run(self, options: Options) -> None:
        study, source = Study.named(options["study"]), os.path.expanduser(options["model"])
        runtime = from_options(Runtime, options)
        self.say(judge(study, source, options["max_tokens"], runtime, options["replace"]))
