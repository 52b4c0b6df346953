"""What a run of `generate` is to make: its systems, and the snippets that they answer."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from modelrunner.backends.protocol import Request
from modelrunner.dialogs.examples import Example, draw, make_examples, why_no_reply
from modelrunner.dialogs.messages import SIDES
from modelrunner.dialogs.reading import DialogFile, read_dialog_files
from modelrunner.options import Distortion, Runtime, Sampling, require
from modelrunner.speech.conditions import WRITTEN
from userfiles import InputError
from userfiles.source import File, name_field, spelling_key

log = logging.getLogger(__name__)

USUAL_SNIPPETS = 100


@dataclass(frozen=True)
class System:
    name: str
    source: str | None  # None stands for the dialog's true next turn
    is_control: bool = False  # fed the written text
    own: Mapping[str, Any] = field(default_factory=dict)  # values for some of OWN_SETTINGS

    def settings[T: (Generation, Sampling, Runtime)](self, shared: T) -> T:
        names = {each.name for each in fields(shared)}
        return replace(shared, **{k: v for k, v in self.own.items() if k in names})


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
    conditions: Sequence[Distortion] = ()  # if given, in place of `distortion`

    def __post_init__(self) -> None:
        require(self.snippets is None or self.snippets >= 1, "--snippets must be at least 1")
        require(
            not (self.verbatim and self.same_style), "choose --verbatim or --same-style, not both"
        )
        require(self.history_turns >= 0, "--history-turns cannot be negative")
        names = [each.name for each in self.conditions]
        require(len(set(names)) == len(names), "a condition is given twice")

    @property
    def distortions(self) -> dict[str, Distortion]:
        return {each.name: each for each in self.conditions or [self.distortion]}

    @property
    def role(self) -> str:
        return (self.target_role or "").strip().lower()

    @property
    def heard(self) -> Distortion:
        """The condition that a snippet's `model_input` shows."""
        every = list(self.distortions.values())
        return next((each for each in every if each.name != WRITTEN), every[0])


OWN_SETTINGS = (
    *("system_prompt", "history_turns", "whole_sentences", "verbatim"),
    *(each.name for kind in (Sampling, Runtime) for each in fields(kind)),
)


class Cell(NamedTuple):
    """One system of the snippets file: a model under a condition."""

    name: str
    model: System
    condition: str  # empty for the true next turn


class Drawn(NamedTuple):
    set: str
    by_condition: dict[str, Example]

    @property
    def example(self) -> Example:
        return next(iter(self.by_condition.values()))

    def request(self, cell: Cell, plan: Generation) -> Request:
        """The seed is the snippet's, so that conditions differ only in what was heard."""
        own, example = (
            cell.model.settings(plan),
            self.by_condition.get(cell.condition, self.example),
        )
        prompt = example.dialog.system_prompt if own.system_prompt is None else own.system_prompt
        history = example.history(own.history_turns, heard=cell.condition != WRITTEN)
        return Request(history, f"{plan.seed}:{example.id}", prompt)


def cells_of(systems: Sequence[System], plan: Generation) -> list[Cell]:
    """A control is the `written` condition of the model that has its source."""
    require(bool(systems), "give at least one --model")
    conditions, cells = list(plan.distortions), []
    uncontrolled = [
        s for s in systems if s.source and not s.is_control and WRITTEN not in conditions
    ]
    for system in systems:
        if system.source is None:
            cells.append(Cell(system.name, system, ""))
        elif system.is_control:
            twins = [s for s in uncontrolled if (s.source, s.own) == (system.source, system.own)]
            uncontrolled = [each for each in uncontrolled if each not in twins[:1]]
            cells.append(Cell(system.name, twins[0] if twins else system, WRITTEN))
        else:
            names = [system.name + f" ({each})" * (len(conditions) > 1) for each in conditions]
            cells += map(Cell, names, [system] * len(names), conditions, strict=True)
    names = [spelling_key(name_field(cell.name, "a system's name")) for cell in cells]
    require(len(set(names)) == len(names), "two systems have the same name")
    return cells


def draw_snippets(
    files: Sequence[File], systems: Sequence[System], plan: Generation
) -> list[Drawn]:
    """Of the turns that can be fed under every condition."""
    has_model = any(system.source for system in systems)
    depths = [system.settings(plan).history_turns for system in systems] + [plan.history_turns]
    depth, drawn, wanted = min(depths) and max(depths), [], plan.snippets or USUAL_SNIPPETS
    for file in read_dialog_files(files):
        if not has_model and all(dialog.is_prompt for dialog in file.dialogs):
            raise InputError(
                f"{file.path}: has no true replies{why_no_reply(file)}; give a --model"
            )
        made = {
            name: {e.id: e for e in make_examples(file, distortion, depth, has_model, plan.role)}
            for name, distortion in plan.distortions.items()
        }
        usable = [
            e for e in made[plan.heard.name].values() if all(e.id in m for m in made.values())
        ]
        require(bool(usable), f"{file.path}: no turn has transcripts for all the conditions")
        distinct = _candidates(file, usable, plan)
        if len(distinct) < wanted:
            has = f"{file.path}: has {len(distinct)} distinct turns to answer"
            require(not plan.snippets, f"{has}, fewer than the {wanted} of --snippets; lower that")
            log.info("%s, so all are taken", has)
        drawn += [
            Drawn(file.name, {name: examples[each.id] for name, examples in made.items()})
            for each in draw(distinct, wanted, plan.seed)
        ]
    return drawn


def _candidates(file: DialogFile, examples: list[Example], plan: Generation) -> list[Example]:
    if typed := plan.role:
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
