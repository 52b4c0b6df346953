from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import MisheardCommand, Options, add_fields, from_options
from modelrunner.settings import Runtime


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dialogs", type=Path, metavar="DIALOGS")
        parser.add_argument(
            "--audio", type=Path, required=True, metavar="DIR", help="holds DIALOG-ID.wav for each"
        )
        parser.add_argument("--out", type=Path, required=True, metavar="FILE")
        parser.add_argument("--model", default="openai/whisper-base", help="default: %(default)s")
        parser.add_argument("--setting", choices=["real", "real-b"], default="real")
        parser.add_argument("--language", help="such as en (default: detected)")
        add_fields(parser, Runtime, "batch_size")

    def run(self, options: Options) -> None:
        from modelrunner.transcription import transcribe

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
