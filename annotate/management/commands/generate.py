import os
from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import (
    MisheardCommand,
    Options,
    add_distortion,
    add_fields,
    file_to_write,
    from_options,
)
from modelrunner.generation import Generation, System, generate
from modelrunner.options import Distortion, Runtime, Sampling
from userfiles import InputError


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dialogs", nargs="+", type=Path, metavar="DIALOGS")
        parser.add_argument("--out", type=file_to_write, required=True, metavar="FILE")
        sources: Options = {
            "nargs": "+",
            "action": "extend",
            "default": [],
            "metavar": "NAME=SOURCE",
        }
        parser.add_argument("--model", help="a folder, a hub name or openai:MODEL[@URL]", **sources)
        parser.add_argument("--control", help="a model that is fed the written text", **sources)
        parser.add_argument(
            "--reference",
            nargs="?",
            const="original",
            metavar="NAME",
            help="add the true next turn",
        )
        parser.add_argument(
            "--conditions",
            nargs="+",
            action="extend",
            default=[],
            metavar="CONDITION",
            help="answer under each, such as: written real wer-sim:0.3",
        )
        add_distortion(parser, "real")
        parser.set_defaults(setting=None)
        parser.add_argument(
            "--snippets", type=int, help="for each file (default: 100, or all if it has fewer)"
        )
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument(
            "--history-turns", type=int, default=1, help="fed to models; 0 is all (default: 1)"
        )
        parser.add_argument(
            "--target-role", metavar="ROLE", help="respond only in place of this role"
        )
        parser.add_argument("--system-prompt", help="for chat models (default: each dialog's own)")
        parser.add_argument(
            "--whole-sentences", action="store_true", help="drop a sentence that --max-tokens cut"
        )
        style = parser.add_mutually_exclusive_group()
        style.add_argument(
            "--same-style", action="store_true", help="give all systems one spacing and case"
        )
        style.add_argument(
            "--verbatim", action="store_true", help="do not even make GPT's lower case readable"
        )
        add_fields(parser, Sampling)
        add_fields(parser, Runtime)

    def run(self, options: Options) -> None:
        systems = [_system(text, False) for text in options["model"]]
        systems += [_system(text, True) for text in options["control"]]
        if options["reference"]:
            systems.append(System(options["reference"], None))
        if options["conditions"] and (options["setting"] or options["wer"] is not None):
            raise InputError("--conditions takes the place of --setting and --wer: use wer-sim:0.3")
        shared = options["pairs"], options["seed"], options["plain"]
        conditions = [Distortion.parse(text, *shared) for text in options["conditions"]]
        setting = options["setting"] or "real"
        plan = from_options(
            Generation,
            options,
            conditions=conditions,
            distortion=conditions[0]
            if conditions
            else from_options(Distortion, options, setting=setting),
            sampling=from_options(Sampling, options),
        )
        runtime = from_options(Runtime, options)
        made = generate(options["dialogs"], systems, options["out"], plan, runtime, advise=True)
        sizes = sorted({len(snippet["responses"]) for snippet in made})
        self.say(
            f"Wrote {len(made)} snippets with {' to '.join(map(str, sizes))} responses each "
            f"to {options['out']}"
        )


def _system(text: str, is_control: bool) -> System:
    name, _, source = text.partition("=")
    if not source:
        raise InputError(f'"{text}" should be NAME=SOURCE, like GPT-2=openai-community/gpt2')
    return System(name.strip(), os.path.expanduser(source.strip()), is_control)
