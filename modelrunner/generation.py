"""From dialogs and models to a snippets file."""

import gc
import hashlib
import json
import logging
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec

from modelrunner.backends.protocol import Reply, Request
from modelrunner.backends.registry import backend_for
from modelrunner.dialogs.examples import Example, draw, make_examples, why_no_reply
from modelrunner.dialogs.messages import SIDES
from modelrunner.dialogs.reading import DialogFile, read_dialog_files
from modelrunner.options import Distortion, Runtime, Sampling, require
from modelrunner.record import Record
from modelrunner.style import make_readable, restyle, whole_sentences
from userfiles import InputError
from userfiles.source import File, name_field
from userfiles.writing import json_lines, write_json, write_text

log = logging.getLogger(__name__)

USUAL_SNIPPETS = 100
_SAVED_FORMAT = 2  # of an unfinished run's results

type Stylist = Callable[[str, list[str]], str]  # from a response and its history


@dataclass(frozen=True)
class System:
    name: str
    source: str | None  # None stands for the dialog's true next turn
    is_control: bool = False  # fed the written text


@dataclass(frozen=True)
class Generation:
    distortion: Distortion = Distortion("real")
    snippets: int | None = None  # for each file. None: 100, or all if it has fewer
    seed: int = 0
    history_turns: int = 1  # 0: all
    target_role: str | None = None
    system_prompt: str | None = None  # None: each dialog's own
    sampling: Sampling = Sampling()
    whole_sentences: bool = False
    verbatim: bool = False  # even for a model that has lost case and spacing
    same_style: bool = False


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
    require(plan.snippets is None or plan.snippets >= 1, "--snippets must be at least 1")
    require(not (plan.verbatim and plan.same_style), "choose --verbatim or --same-style, not both")
    require(plan.history_turns >= 0, "--history-turns cannot be negative")
    require(not Path(out).is_dir(), f"{out} is a folder; --out takes a file name")
    drawn = _draw_snippets(files, plan, has_model=any(system.source for system in systems))
    examples = [example for _, example in drawn]
    if advise:
        _point_out_defaults(examples, plan)
    revisions = {
        s.source: backend_for(s.source).revision(s.source, runtime) for s in systems if s.source
    }
    unfinished = Path(f"{out}.partial")
    unfinished.mkdir(parents=True, exist_ok=True)
    responses: dict[str, list[str | None]] = {}
    described, stylists = {}, {}
    for system in systems:
        result = _run(system, revisions, examples, plan, runtime, unfinished)
        replies = [Reply(*reply) for reply in result.pop("replies")]
        responses[system.name] = [
            whole_sentences(reply.text) if reply.was_cut and plan.whole_sentences else reply.text
            for reply in replies
        ]
        empty, cut = sum(r.text == "" for r in replies), sum(r.was_cut for r in replies)
        stylists[system.name] = _stylist(plan, result.pop("loses_style", False))
        is_restyled = stylists[system.name] is not None
        described[system.name] = result | {"empty": empty, "cut": cut, "restyled": is_restyled}
        if empty:
            log.info("%s: %d responses are empty; they are kept and rated", system.name, empty)
        if advise and cut and not plan.whole_sentences:
            cure = "--whole-sentences, --max-tokens and --system-prompt"
            log.info("%s: %d responses were cut off; see %s", system.name, cut, cure)
    if advise and 0 < len(changed := [name for name in names if stylists.get(name)]) < len(names):
        log.info(
            "%s: made readable, as the tokenizer loses case and spacing. If that could give a "
            "system away, --same-style restyles all alike.",
            ", ".join(changed),
        )
    fields = asdict(plan) | {"snippets": plan.snippets or USUAL_SNIPPETS, "systems": described}
    record = msgspec.to_builtins(msgspec.convert(fields, Record))
    snippets = [
        _snippet(
            name, example, {s: texts[i] for s, texts in responses.items()}, stylists, plan, record
        )
        for i, (name, example) in enumerate(drawn)
    ]
    if silent := sum(not snippet["model_input"][-1]["text"].strip() for snippet in snippets):
        log.info("in %d snippets nothing was heard; the models were fed an empty turn", silent)
    write_text(out, "".join(json_lines(snippets)))
    shutil.rmtree(unfinished)
    return snippets


def _candidates(file: DialogFile, plan: Generation, has_model: bool) -> list[Example]:
    if not has_model and all(dialog.is_prompt for dialog in file.dialogs):
        raise InputError(f"{file.path}: has no true replies{why_no_reply(file)}; give a --model")
    examples = make_examples(file, plan.distortion, plan.history_turns, with_prompts=has_model)
    if plan.target_role:
        typed = plan.target_role.strip().lower()
        roles = sorted({example.role for example in examples})
        role = typed if typed in roles else SIDES.get(typed)
        if role not in roles:
            spoken = sorted({message.role or "" for message in file.messages} | {*roles})
            raise InputError(
                f'{file.path}: no turn to answer has the role "{plan.target_role}". '
                f"Its roles are {', '.join(spoken)}; those that answer are {', '.join(roles)}"
            )
        examples = [example for example in examples if example.role == role]
    # Dialogs often open alike, and the same snippet must not be rated as two.
    return list({tuple(example.history()): example for example in examples}.values())


def _draw_snippets(
    files: Sequence[File], plan: Generation, has_model: bool
) -> list[tuple[str, Example]]:
    drawn, wanted = [], plan.snippets or USUAL_SNIPPETS
    for file in read_dialog_files(files):
        distinct = _candidates(file, plan, has_model)
        if len(distinct) < wanted:
            has = f"{file.path}: has {len(distinct)} distinct turns to answer"
            require(not plan.snippets, f"{has}, fewer than the {wanted} of --snippets; lower that")
            log.info("%s, so all are taken", has)
        drawn += [(file.name, example) for example in draw(distinct, wanted, plan.seed)]
    return drawn


def _stylist(plan: Generation, loses_style: bool) -> Stylist | None:
    if loses_style and not plan.verbatim:
        return make_readable
    return restyle if plan.same_style else None


def _point_out_defaults(examples: list[Example], plan: Generation) -> None:
    """Two of the paper's choices, which surprise those who bring a chat assistant."""
    if plan.history_turns == 1 and any(example.index > 1 for example in examples):
        log.info("Models are fed the last turn alone; --history-turns 0 feeds all.")
    swapped = sum(example.role == "user" for example in examples)
    if swapped and not plan.target_role:
        log.info('In %d snippets models speak for the "user"; see --target-role.', swapped)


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
        targets = [(each.target if each.has_target else None, False) for each in examples]
        if missing := sum(not example.has_target for example in examples):
            log.info("%s: left out of %d snippets, which have no true reply", system.name, missing)
        return {"source": "the true next turn", "replies": targets}
    requests = [
        Request(
            example.history(plan.history_turns, heard=not system.is_control),
            f"{plan.seed}:{example.id}",
            example.dialog.system_prompt if plan.system_prompt is None else plan.system_prompt,
        )
        for example in examples
    ]
    revision = revisions[system.source]
    inputs = [
        _SAVED_FORMAT,
        system.source,
        revision,
        runtime.precision,
        asdict(plan.sampling),
        requests,
    ]
    saved = unfinished / f"{hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:20]}.json"
    if saved.exists():
        log.info("%s: already done with this model and input", system.name)
    else:
        log.info("%s: generating %d responses", system.name, len(requests))
        model = backend_for(system.source).open(system.source, system.name, [*revisions], runtime)
        made = {"replies": model.respond(requests, plan.sampling, system.name)} | model.details()
        del model
        without_password = re.sub("(?<=://)[^/]*@", "", system.source)
        write_json(saved, {"source": without_password, "revision": revision} | made)
        gc.collect()  # one model in memory at a time
    return json.loads(saved.read_bytes()) | {"fed": "written" if system.is_control else "heard"}


def _snippet(
    set_name: str,
    example: Example,
    replies: dict[str, str | None],
    stylists: dict[str, Stylist | None],
    plan: Generation,
    record: dict[str, Any],
) -> dict[str, Any]:
    history = example.history()
    written = [turn.text for turn in history]
    raw = {name: text for name, text in replies.items() if text is not None}
    shown = {n: style(t, written) if (style := stylists[n]) else t for n, t in raw.items()}
    return {
        "set": set_name,
        "id": example.id,
        "history": [turn._asdict() for turn in history],
        "model_input": [turn._asdict() for turn in example.history(plan.history_turns, heard=True)],
        "responses": shown,
        "raw_responses": raw,
        "generation": record,
    }
