"""The study files behind `quickstart` and `replicate`."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path

from annotate.launching.launch import Launch
from annotate.models import Study
from modelrunner.dialogs.reading import SAMPLE, DialogFile, read_dialog_files

log = logging.getLogger(__name__)

_ASSIGN = '[assign]\nannotators = ["ana", "ben"]\n'
_QUICKSTART = """\
name = "{name}"
dialogs = {dialogs}
conditions = ["written", "{heard}"]

[generate]
whole_sentences = true
same_style = true

[systems.SmolLM2]
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
system_prompt = "You are chatting with a friend. Reply in one short, casual sentence."

[systems.DistilGPT2]
model = "distilbert/distilgpt2"

"""


def quickstart_study(files: Sequence[Path] = ()) -> Study:
    """The same files give the same study again, with the ratings it has."""
    paths = [path.absolute() for path in files or [SAMPLE]]
    dialogs = read_dialog_files(paths)
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:6]
    name = f"quickstart-{digest}" if files else "quickstart"
    if (study := Study.objects.filter(name=name).first()) and not study.run_file:
        return study
    heard = "real"
    if not all(_has("real", file) for file in dialogs):
        heard = "wer-sim" if all(_has("wer-sim", file) for file in dialogs) else "wer-sim:0.2"
        log.info("Some dialogs have no transcripts, so recognition errors are simulated.")
    folder = paths[0].parent
    names = [os.path.relpath(path, folder) for path in paths]
    text = _QUICKSTART.format(name=name, dialogs=_toml(names), heard=heard)
    return Launch(text + _ASSIGN, folder).run()


def replication_study(name: str, snippets: Path) -> Study:
    """People who were assigned before are left as they are."""
    text = f"name = {_toml(name)}\nsnippet_files = {_toml([snippets.name])}\n\n"
    text += "[generate]\nplain = true\n\n"
    study = Study.objects.filter(name=name).first()
    has_people = study and not study.run_file and study.annotators.outside_the_crowd().exists()
    return Launch(text + _ASSIGN * (not has_people), snippets.parent).run()


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _has(setting: str, file: DialogFile) -> bool:
    return any(setting in message.transcripts for message in file.messages)
