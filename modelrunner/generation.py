"""From dialogs and models to a snippets file."""

import logging
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import msgspec

from modelrunner.answering import Job, answer
from modelrunner.backends.protocol import REFUSED, SHORTENED, SPENT_ON_THINKING, Reply
from modelrunner.options import Runtime, require
from modelrunner.plan import (
    USUAL_SNIPPETS,
    Cell,
    Drawn,
    Generation,
    System,
    cells_of,
    draw_snippets,
)
from modelrunner.record import Record
from modelrunner.speech.conditions import WRITTEN
from modelrunner.style import make_readable, restyle, whole_sentences
from userfiles import InputError
from userfiles.source import File
from userfiles.writing import json_lines, write_text

__all__ = ["Generation", "System", "generate", "jobs_for"]

log = logging.getLogger(__name__)

type Stylist = Callable[[str, list[str]], str]  # from a response and its history


@dataclass
class _Output:
    """One system's replies, a snippet each."""

    cell: Cell
    replies: list[Reply]
    details: dict[str, Any]
    plan: Generation  # with its model's own settings

    @property
    def stylist(self) -> Stylist | None:
        if self.details.get("loses_style") and not self.plan.verbatim:
            return make_readable
        return restyle if self.plan.same_style else None

    def raw(self, place: int) -> str | None:
        text, was_cut, _ = self.replies[place]
        return whole_sentences(text) if text and was_cut and self.plan.whole_sentences else text

    def record(self) -> dict[str, Any]:
        cell, reasons = self.cell, Counter(r.reason for r in self.replies if r.text is not None)
        unshown = {each.name for each in fields(Runtime)}
        record = self.details | {
            "empty": sum(reply.text == "" for reply in self.replies),
            "cut": sum(reply.was_cut for reply in self.replies),
            "restyled": self.stylist is not None,
            "refused": reasons[REFUSED],
            "shortened": reasons[SHORTENED],
            "missing": dict(Counter(r.reason for r in self.replies if r.text is None)),
            "own": {name: value for name, value in cell.model.own.items() if name not in unshown},
        }
        if not cell.condition:
            return record
        fed = "written" if cell.condition == WRITTEN else "heard"
        return record | {"model": cell.model.name, "condition": cell.condition, "fed": fed}


def generate(
    files: Sequence[File],
    systems: Sequence[System],
    out: Path | str,
    plan: Generation = Generation(),
    runtime: Runtime = Runtime(),
    advise: bool = False,
    drawn: list[Drawn] | None = None,
    keep: bool = False,
) -> list[dict[str, Any]]:
    """Write `plan.snippets` snippets for each file: each system's response under each condition.

    `advise` names the options of the generate command that a user may have wanted. `drawn`
    has the snippets to answer, if they are chosen already. `keep` leaves the replies in
    OUT.partial, where another run finds them.
    """
    cells = cells_of(systems, plan)
    require(not Path(out).is_dir(), f"{out} is a folder; --out takes a file name")
    drawn = drawn or draw_snippets(files, systems, plan)
    if advise:
        _point_out_defaults(drawn, plan)
    unfinished = Path(f"{out}.partial")
    outputs = _outputs(cells, drawn, plan, runtime, unfinished)
    for output in outputs:
        _tell(output, advise)
    if advise and 0 < len(changed := [o.cell.name for o in outputs if o.stylist]) < len(outputs):
        log.info(
            "%s: made readable, as the tokenizer loses case and spacing. If that could give a "
            "system away, --same-style restyles all alike.",
            ", ".join(changed),
        )
    record = _record(plan, outputs)
    snippets = [_snippet(place, each, outputs, plan, record) for place, each in enumerate(drawn)]
    snippets = [snippet for snippet in snippets if snippet["responses"]]
    if silent := sum(not snippet["model_input"][-1]["text"].strip() for snippet in snippets):
        log.info("in %d snippets nothing was heard; the models were fed an empty turn", silent)
    write_text(out, "".join(json_lines(snippets)))
    if not keep:
        shutil.rmtree(unfinished)
    return snippets


def jobs_for(
    cells: list[Cell], drawn: list[Drawn], plan: Generation, runtime: Runtime
) -> list[Job]:
    models = {cell.model.name: cell.model for cell in cells}
    return [
        Job(
            name,
            model.source,
            [each.request(cell, plan) for cell in cells if cell.model is model for each in drawn],
            model.settings(plan.sampling),
            model.settings(runtime),
        )
        for name, model in models.items()
        if model.source
    ]


def _outputs(
    cells: list[Cell], drawn: list[Drawn], plan: Generation, runtime: Runtime, folder: Path
) -> list[_Output]:
    jobs = jobs_for(cells, drawn, plan, runtime)
    answers = {job.name: found for job, found in zip(jobs, answer(jobs, folder), strict=True)}
    replies = {name: iter(found.replies) for name, found in answers.items()}
    outputs = []
    for cell in cells:
        if cell.condition:
            own = [next(replies[cell.model.name]) for _ in drawn]
            details = answers[cell.model.name].details
        else:
            own = [
                Reply(each.example.target)
                if each.example.has_target
                else Reply(None, False, "no true reply")
                for each in drawn
            ]
            details = {"source": "the true next turn"}
        outputs.append(_Output(cell, own, details, cell.model.settings(plan)))
    return outputs


def _tell(output: _Output, advise: bool) -> None:
    name, record = output.cell.name, output.record()
    for reason, count in record["missing"].items():
        cure = "; raise --max-tokens" * (reason == SPENT_ON_THINKING)
        if count == len(output.replies) and output.cell.condition:
            raise InputError(f"{name} gave no response: {reason}{cure}")
        log.warning("%s: left out of %d snippets: %s%s", name, count, reason, cure)
    for key, what in [
        ("empty", "responses are empty; they are kept and rated"),
        ("refused", "requests were refused; the refusal is rated as the response"),
        ("shortened", "histories were too long for the model, and lost their start"),
    ]:
        if record[key]:
            log.warning("%s: %d %s", name, record[key], what)
    if advise and record["cut"] and not output.plan.whole_sentences:
        cure = "--whole-sentences, --max-tokens and --system-prompt"
        log.info("%s: %d responses were cut off; see %s", name, record["cut"], cure)
    if (
        record.get("format") in ("transcript", "dialog", "transfertransfo")
        and output.plan.system_prompt
    ):
        log.info("%s: takes no system prompt, so it got none", name)


def _point_out_defaults(drawn: list[Drawn], plan: Generation) -> None:
    """Two of the paper's choices, which surprise those who bring a chat assistant."""
    examples = [each.example for each in drawn]
    if plan.history_turns == 1 and any(example.index > 1 for example in examples):
        log.info("Models are fed the last turn alone; --history-turns 0 feeds all.")
    swapped = sum(example.role == "user" for example in examples)
    if swapped and not plan.target_role:
        log.info('In %d snippets models speak for the "user"; see --target-role.', swapped)


def _record(plan: Generation, outputs: list[_Output]) -> dict[str, Any]:
    conditions = plan.distortions if len(plan.distortions) > 1 else {}
    values = asdict(plan) | {
        "distortion": asdict(plan.heard),
        "conditions": {name: asdict(each) for name, each in conditions.items()},
        "snippets": plan.snippets or USUAL_SNIPPETS,
        "systems": {output.cell.name: output.record() for output in outputs},
    }
    return dict(msgspec.to_builtins(msgspec.convert(values, Record)))


def _snippet(
    place: int, drawn: Drawn, outputs: list[_Output], plan: Generation, record: dict[str, Any]
) -> dict[str, Any]:
    example = drawn.example
    history = example.history()
    written = [turn.text for turn in history]
    raw, shown, systems = {}, {}, {}
    for output in outputs:
        if (text := output.raw(place)) is not None:
            name, model, condition = output.cell
            raw[name], shown[name] = text, output.stylist(text, written) if output.stylist else text
            if condition:
                systems[name] = {"model": model.name, "condition": condition}
    fed = {
        name: [turn._asdict() for turn in each.history(plan.history_turns, heard=True)]
        for name, each in drawn.by_condition.items()
    }
    return {
        "set": drawn.set,
        "id": example.id,
        "dialog": example.dialog.id,
        "history": [turn._asdict() for turn in history],
        "model_input": fed[plan.heard.name],
        "inputs": {name: turns for name, turns in fed.items() if name != WRITTEN},
        "responses": shown,
        "raw_responses": raw,
        "systems": systems,
        "generation": record,
    }
