import json
from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import MisheardCommand, Options, add_plain
from modelrunner.dialogs.reading import read_dialog_files
from modelrunner.speech.conditions import TRANSCRIPT_KEYS
from modelrunner.speech.wer import measure
from modelrunner.speech.words import rule


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dialogs", nargs="+", type=Path, metavar="DIALOGS")
        parser.add_argument(
            "--setting", type=str.lower, choices=list(TRANSCRIPT_KEYS), default="real"
        )
        add_plain(parser)
        parser.add_argument("--format", choices=["text", "json"], default="text")
        parser.add_argument(
            "--per-dialog", action="store_true", help="list the rate of each dialog"
        )

    def run(self, options: Options) -> None:
        files = read_dialog_files(options["dialogs"])
        rates = {
            file.name: measure(file, options["setting"], rule(options["plain"])) for file in files
        }
        if options["format"] == "json":
            return self.say(json.dumps(rates, indent=2))
        for name, rate in rates.items():
            kinds = ("substitutions", "deletions", "insertions")
            errors = sum(rate[kind] for kind in kinds) or 1
            self.say(
                f"{name}: WER {rate['wer']:.4f} on {rate['words']:,} words, "
                f"{rate['min']:.3f} to {rate['max']:.3f} by dialog",
                "  " + ", ".join(f"{rate[kind] / errors:.0%} {kind}" for kind in kinds),
            )
            if options["per_dialog"]:
                self.say(*(f"  {value:.3f}  {dialog}" for dialog, value in rate["dialogs"].items()))
        self.note(f"Words were compared {rule(options['plain']).description}.")
