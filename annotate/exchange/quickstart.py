"""A first study, from small real models."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from django.conf import settings

from annotate.exchange.snippet_files import read_snippets
from annotate.exchange.snippet_import import import_snippets
from annotate.models import Study
from modelrunner.dialogs.reading import SAMPLE, DialogFile, read_dialog_files
from modelrunner.generation import Generation, System, generate
from modelrunner.options import Distortion
from userfiles.source import Source

log = logging.getLogger(__name__)

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SYSTEMS = (
    System("SmolLM2", CHAT_MODEL),
    System("SmolLM2-written", CHAT_MODEL, is_control=True),
    System("DistilGPT2", "distilbert/distilgpt2"),
    System("original", None),
)
PLAN = Generation(
    system_prompt="You are chatting with a friend. Reply in one short, casual sentence.",
    whole_sentences=True,
    same_style=True,
)


def quickstart_study(files: Sequence[Path] = ()) -> Study:
    """The same files give the same study again, with the ratings it has."""
    sources = [Source.of(file) for file in files or [SAMPLE]]
    digest = hashlib.sha256(b"".join(source.data for source in sources)).hexdigest()[:6]
    name = f"quickstart-{digest}" if files else "quickstart"
    study = Study.objects.filter(name=name).first()
    if study and study.snippet_sets():
        return study
    dialogs = read_dialog_files(sources)
    plan = PLAN
    if not all(_has("real", file) for file in dialogs):
        is_simulated = all(_has("wer-sim", file) for file in dialogs)
        plan = replace(plan, distortion=Distortion("wer-sim", None if is_simulated else 0.2))
        log.info("Some dialogs have no transcripts, so recognition errors are simulated.")
    out = settings.HOME / f"{name}.jsonl"
    generate(sources, SYSTEMS, out, plan)
    return import_snippets(name, read_snippets(out))[0]


def _has(setting: str, file: DialogFile) -> bool:
    return any(setting in message.transcripts for message in file.messages)
