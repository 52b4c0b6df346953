from argparse import ArgumentParser
from pathlib import Path

from annotate.management.base import (
    MisheardCommand,
    Options,
    add_fields,
    file_to_write,
    from_options,
)
from modelrunner.options import Runtime, require
from modelrunner.speech.conditions import RECOGNISED
lazy from modelrunner.dialogs.reading import read_dialogs
lazy from modelrunner.speech.speaking import VOICES
lazy from modelrunner.speech.transcription import speak_and_transcribe, transcribe
lazy from modelrunner.speech.wer import measure


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dialogs", type=Path, metavar="DIALOGS")
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument(
            "--audio", type=Path, metavar="DIR", help="holds ID.wav, or ID_1.wav... for each turn"
        )
        source.add_argument(
            "--speak", action="store_true", help="have Piper's voices read the user turns"
        )
        parser.add_argument(
            "--noise", type=float, metavar="DB", help="this far below the voice; lower is harder"
        )
        parser.add_argument(
            "--voices",
            nargs="+",
            metavar="VOICE",
            help="Piper's names (default: two of US English)",
        )
        parser.add_argument("--out", type=file_to_write, required=True, metavar="FILE")
        parser.add_argument("--model", default="openai/whisper-base", help="default: %(default)s")
        parser.add_argument("--setting", choices=RECOGNISED, default="real")
        parser.add_argument("--language", help="such as en (default: detected)")
        add_fields(parser, Runtime, "batch_size", "concurrency")

    def run(self, options: Options) -> None:
        file, out = options["dialogs"], options["out"]
        hearing = {name: options[name] for name in ("model", "setting", "language")}
        hearing["runtime"] = from_options(Runtime, options)
        if options["speak"]:
            voices = options["voices"] or VOICES
            speak_and_transcribe(file, out, noise=options["noise"], voices=voices, **hearing)
            rate = measure(read_dialogs(out), options["setting"])["wer"]
            return self.say(f"Wrote {out}. Its word error rate is {rate:.1%}.")
        require(options["noise"] is None and not options["voices"], "those options go with --speak")
        doubts = transcribe(file, options["audio"], out, **hearing)
        self.say(f"Wrote {options['out']}. Cuts to check by ear: {len(doubts)}")
        for cut in doubts:
            self.say(
                f"{cut.dialog}, after turn {cut.turn}",
                f"  written: {cut.written}",
                f"  heard:   {cut.heard}",
            )
