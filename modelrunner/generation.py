"""From dialogs and models to a snippets file."""

import gc
import hashlib
import json
import logging
import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from datafiles import InputError
from datafiles.source import File, name_field
from datafiles.writing import json_lines, write_json, write_text
from modelrunner.dialogs import DialogFile, read_dialog_files
from modelrunner.examples import Example, draw, make_examples
from modelrunner.replies import Reply, Request
from modelrunner.settings import Distortion, Runtime, Sampling, require
from modelrunner.style import restyle, whole_sentences

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class System:
    name: str
    source: str | None  # None stands for the dialog's true next turn
    is_control: bool = False  # fed the written text


@dataclass(frozen=True)
class Generation:
    distortion: Distortion = Distortion("real")
    snippets: int = 100
    seed: int = 0
    history_turns: int = 1  # 0: all
    target_role: str | None = None
    system_prompt: str | None = None  # None: each dialog's own
    sampling: Sampling = Sampling()
    whole_sentences: bool = False
    verbatim: bool = False


def generate(
    files: Sequence[File],
    systems: Sequence[System],
    out: Path | str,
    plan: Generation = Generation(),
    runtime: Runtime = Runtime(),
    advise: bool = False,
) -> list[dict[str, Any]]:
    """Write `plan.snippets` snippets for each file, with a response from each system.

    `advise` names the options of the generate command that a user may have wanted.
    """
    names = [name_field(system.name, "a system's name") for system in systems]
    require(bool(names), "give at least one --model")
    require(len(set(names)) == len(names), "two systems have the same name")
    require(plan.snippets >= 1, "--snippets must be at least 1")
    require(plan.history_turns >= 0, "--history-turns cannot be negative")
    require(not Path(out).is_dir(), f"{out} is a folder; --out takes a file name")
    drawn = _draw_snippets(files, plan)
    examples = [example for _, example in drawn]
    if advise:
        _point_out_defaults(examples, plan)
    revisions = {s.source: _revision(s.source, runtime) for s in systems if s.source}
    unfinished = Path(f"{out}.partial")
    unfinished.mkdir(parents=True, exist_ok=True)
    responses, described = {}, {}
    for system in systems:
        result = _run(system, revisions, examples, plan, runtime, unfinished)
        replies = [Reply(*reply) for reply in result.pop("replies")]
        responses[system.name] = [
            whole_sentences(reply.text) if reply.was_cut and plan.whole_sentences else reply.text
            for reply in replies
        ]
        empty, cut = sum(not r.text for r in replies), sum(r.was_cut for r in replies)
        described[system.name] = result | {"empty": empty, "cut": cut}
        if empty:
            log.info("%s: %d responses are empty; they are kept and rated", system.name, empty)
        if advise and cut and not plan.whole_sentences:
            cure = "--whole-sentences, --max-tokens and --system-prompt"
            log.info("%s: %d responses were cut off; see %s", system.name, cut, cure)
    record = asdict(plan) | {"systems": described}
    snippets = [
        _snippet(name, example, {s: texts[i] for s, texts in responses.items()}, plan, record)
        for i, (name, example) in enumerate(drawn)
    ]
    if silent := sum(not snippet["model_input"][-1]["text"].strip() for snippet in snippets):
        log.info("in %d snippets nothing was heard; the models were fed an empty turn", silent)
    write_text(out, "".join(json_lines(snippets)))
    shutil.rmtree(unfinished)
    return snippets


def candidates(file: DialogFile, plan: Generation) -> list[Example]:
    examples = make_examples(file, plan.distortion, plan.history_turns)
    if plan.target_role:
        examples = [e for e in examples if e.turns[e.index].role == plan.target_role.lower()]
    # Dialogs often open alike, and the same snippet must not be rated as two.
    return list({tuple(example.history()): example for example in examples}.values())


def _draw_snippets(files: Sequence[File], plan: Generation) -> list[tuple[str, Example]]:
    drawn = []
    for file in read_dialog_files(files):
        distinct = candidates(file, plan)
        if len(distinct) < plan.snippets:
            raise InputError(
                f"{file.path}: has {len(distinct)} distinct turns to answer, fewer than the "
                f"{plan.snippets} of --snippets; lower that"
            )
        drawn += [(file.name, example) for example in draw(distinct, plan.snippets, plan.seed)]
    return drawn


def _point_out_defaults(examples: list[Example], plan: Generation) -> None:
    """Two of the paper's choices, which surprise those who bring a chat assistant."""
    if plan.history_turns == 1 and any(example.index > 1 for example in examples):
        log.info("Models are fed the last turn alone; --history-turns 0 feeds all.")
    swapped = sum(example.turns[example.index].role == "user" for example in examples)
    if swapped and not plan.target_role:
        log.info('In %d snippets models speak for the "user"; see --target-role.', swapped)


def _revision(source: str, runtime: Runtime) -> str | None:
    if source.startswith("openai:"):
        return None  # known only from its answers
    from modelrunner.loading import revision_of

    return revision_of(source, runtime)


def _run(
    system: System,
    revisions: dict[str, str | None],
    examples: list[Example],
    plan: Generation,
    runtime: Runtime,
    unfinished: Path,
) -> dict[str, Any]:
    """One system's replies and what made them, from an interrupted run if it got that far."""
    if system.source is None:
        return {"source": "the true next turn", "replies": [(e.target, False) for e in examples]}
    requests = [
        Request(
            example.history(plan.history_turns, heard=not system.is_control),
            f"{plan.seed}:{example.id}",
            example.dialog.system_prompt if plan.system_prompt is None else plan.system_prompt,
        )
        for example in examples
    ]
    revision = revisions[system.source]
    inputs = [system.source, revision, runtime.precision, asdict(plan.sampling), requests]
    saved = unfinished / f"{hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:20]}.json"
    if saved.exists():
        log.info("%s: already done with this model and input", system.name)
    else:
        log.info("%s: generating %d responses", system.name, len(requests))
        made = _respond(system.source, system.name, [*revisions], requests, plan.sampling, runtime)
        without_password = re.sub("(?<=://)[^/]*@", "", system.source)
        write_json(saved, {"source": without_password, "revision": revision} | made)
        gc.collect()  # one model in memory at a time
    return json.loads(saved.read_bytes()) | {"fed": "written" if system.is_control else "heard"}


def _respond(
    source: str,
    name: str,
    sources: list[str],
    requests: list[Request],
    sampling: Sampling,
    runtime: Runtime,
) -> dict[str, Any]:
    if source.startswith("openai:"):
        from modelrunner.endpoint import EndpointModel, key_for

        endpoint = EndpointModel(source, key_for(name, source, sources))
        replies = endpoint.respond(requests, sampling, name)
        return {"replies": replies, "revision": ", ".join(sorted(endpoint.revisions))}
    from modelrunner.decoding import LocalModel

    local = LocalModel(source, runtime)
    return {
        "replies": local.respond(requests, sampling, name),
        "format": local.format.name,
        "precision": str(local.model.dtype).removeprefix("torch."),
    }


def _snippet(
    set_name: str, example: Example, raw: dict[str, str], plan: Generation, record: dict[str, Any]
) -> dict[str, Any]:
    history = example.history()
    written = [turn.text for turn in history]
    return {
        "set": set_name,
        "id": example.id,
        "history": [turn._asdict() for turn in history],
        "model_input": [turn._asdict() for turn in example.history(plan.history_turns, heard=True)],
        "responses": raw if plan.verbatim else {s: restyle(r, written) for s, r in raw.items()},
        "raw_responses": raw,
        "generation": record,
    }
