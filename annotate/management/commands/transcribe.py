from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import (
    MisheardCommand,
    Options,
    add_fields,
    file_to_write,
    from_options,
)
from modelrunner.options import Runtime
from modelrunner.speech.conditions import RECOGNISED
lazy from modelrunner.speech.transcription import transcribe


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dialogs", type=Path, metavar="DIALOGS")
        parser.add_argument(
            "--audio", type=Path, required=True, metavar="DIR", help="holds DIALOG-ID.wav for each"
        )
        parser.add_argument("--out", type=file_to_write, required=True, metavar="FILE")
        parser.add_argument("--model", default="openai/whisper-base", help="default: %(default)s")
        parser.add_argument("--setting", choices=RECOGNISED, default="real")
        parser.add_argument("--language", help="such as en (default: detected)")
        add_fields(parser, Runtime, "batch_size")

    def run(self, options: Options) -> None:
        doubts = transcribe(
            options["dialogs"],
            options["audio"],
            options["out"],
            options["model"],
            options["setting"],
            options["language"],
            from_options(Runtime, options),
        )
        self.say(f"Wrote {options['out']}. Cuts to check by ear: {len(doubts)}")
        for cut in doubts:
            self.say(
                f"{cut.dialog}, after turn {cut.turn}",
                f"  written: {cut.written}",
                f"  heard:   {cut.heard}",
            )
