"""The `misheard` command."""

import gc
import os
import sys
from pathlib import Path

lazy from django.core.management import execute_from_command_line

from analysis import __version__
from userfiles import InputError

COMMANDS = {
    "Start": {
        "run": "take a study file from dialogs to annotators' links",
        "quickstart": "generate a small study with real models, assign it and serve it",
        "fetch_data": "download Topical-Chat",
    },
    "Models": {
        "generate": "make snippets: each model's response to what was heard",
        "wer": "measure the word error rate of transcripts",
        "distort": "add simulated recognition errors to dialogs",
        "transcribe": "add transcripts to dialogs, from recordings or by reading them aloud",
        "train": "fine-tune TransferTransfo",
        "evaluate": "measure a checkpoint's perplexity, R5@1 and F1",
        "replicate": "run the paper's experiments from a recipe",
    },
    "Studies": {
        "import_snippets": "add snippets to a study, creating it if it is new",
        "assign": "give annotators ranges of snippets, and print their links",
        "recruit": "open a study to a crowd, and print its public link",
        "studies": "list the studies with their progress",
        "serve": "run the rating server",
        "admin": "create an admin account, or give one a new password",
    },
    "Results": {
        "report": "report on a study or a ratings file",
        "judge": "have a model score a study's responses, as a help to people's ratings",
        "export_results": "write a study's ratings, snippets, settings and report",
        "import_ratings": "add ratings that were made elsewhere",
        "import_study": "rebuild a study from its export",
        "exclude": "leave an annotator out of the results, or take them back",
        "power": "work out how many snippets, dialogs and annotators a study needs",
        "backup": "copy all studies and accounts to one file",
        "restore": "load a backup",
    },
}
SUMMARIES = {name: summary for group in COMMANDS.values() for name, summary in group.items()}


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(__version__)
    elif arguments in ([], ["help"], ["--help"], ["-h"]):
        print(_overview(Path(sys.argv[0]).name))
    else:
        # By default, collecting garbage takes a fifth of the time of imports and large files.
        gc.set_threshold(200_000, 20, 100)
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        os.environ["DJANGO_SETTINGS_MODULE"] = "annotate.settings"
        try:
            execute_from_command_line()
            if "torch" not in sys.modules:  # its compiler would report what is left as leaks
                gc.freeze()  # nor is it worth collecting on the way out
        except InputError as error:  # from the settings; commands report their own
            sys.exit(f"Error: {error}")


def _overview(program: str) -> str:
    lines = [f"usage: {program} COMMAND [--help] ..."]
    for title, group in COMMANDS.items():
        lines += ["", title, *(f"  {name:<17}{summary}" for name, summary in group.items())]
    return "\n".join(lines)
