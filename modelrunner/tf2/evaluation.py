"""Automatic evaluation of a TransferTransfo checkpoint."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from tqdm import tqdm

from modelrunner.backends.local import LocalModel
from modelrunner.backends.prompts import TransferTransfoFormat
from modelrunner.backends.protocol import Request, replies_of
from modelrunner.dialogs.examples import Distractors, Example, draw, make_examples
from modelrunner.dialogs.reading import DialogFile, read_dialog_files
from modelrunner.options import Distortion, Runtime, Sampling, require
from modelrunner.tf2.metrics import Outcome, over_seeds, unigram_f1
from modelrunner.tf2.transfertransfo import Scorer, make_instance
from userfiles import InputError
from userfiles.source import File

CANDIDATES = 5
EXAMPLES_PER_PASS = 8


@dataclass(frozen=True)
class Evaluation:
    examples: int = 0  # a file; 0 takes all
    history_turns: int = 1
    f1: bool = True
    sampling: Sampling = Sampling()

    def __post_init__(self) -> None:
        require(min(self.examples, self.history_turns) >= 0, "counts cannot be negative")


def evaluate(
    checkpoint: str,
    files: Sequence[File],
    distortion: Distortion = Distortion(),
    seeds: int = 5,
    plan: Evaluation = Evaluation(),
    runtime: Runtime = Runtime(),
) -> dict[str, Any]:
    """Figures for each set. Files that differ only in `_seed_N` are the seeds of one set."""
    require(seeds >= 1, "--seeds must be at least 1")
    dialog_files = read_dialog_files(files)
    model = LocalModel(checkpoint, runtime)
    runs = defaultdict(list)
    for file in dialog_files:
        for offset in range(seeds if distortion.wer is not None else 1):
            seeded = replace(distortion, seed=distortion.seed + offset)
            runs[re.sub(r"_seed_\d+$", "", file.name)].append(run(model, file, seeded, plan))
    return {name: over_seeds(outcomes) for name, outcomes in runs.items()}


def run(
    model: LocalModel,
    file: DialogFile,
    distortion: Distortion,
    plan: Evaluation,
    like: Distortion | None = None,
) -> list[Outcome]:
    """With `like`, only the examples that have a transcript in that setting too."""
    if not isinstance(model.format, TransferTransfoFormat):
        raise InputError("R5@1 needs a choice head: evaluate takes checkpoints made by train")
    examples = make_examples(file, distortion, plan.history_turns)
    if like:
        shared = {example.id for example in make_examples(file, like, plan.history_turns)}
        examples = [example for example in examples if example.id in shared]
    if plan.examples:
        examples = draw(examples, plan.examples, seed=0)
    outcomes = score(model.model, model.format, examples, Distractors([file]), plan.history_turns)
    if not plan.f1:
        return outcomes
    requests = [Request(e.history(plan.history_turns, heard=True), e.id) for e in examples]
    replies = replies_of(model, requests, plan.sampling)
    return [
        outcome._replace(f1=unigram_f1(reply.text or "", example.target))
        for outcome, reply, example in zip(outcomes, replies, examples, strict=True)
    ]


@torch.no_grad()
def score(
    model: Any,
    layout: TransferTransfoFormat,
    examples: Sequence[Example],
    distractors: Distractors,
    history_turns: int = 1,
) -> list[Outcome]:
    scorer, outcomes = Scorer(model), []
    starts = range(0, len(examples), EXAMPLES_PER_PASS)
    for start in tqdm(starts, "scoring", unit="batch", disable=None, leave=False):
        batch = examples[start : start + EXAMPLES_PER_PASS]
        instances = [
            make_instance(
                layout,
                example.history(history_turns, heard=True),
                [example.target, *distractors.choose(example, CANDIDATES - 1, seed=0)],
                model.config.n_positions,
            )
            for example in batch
        ]
        token_losses, choices = scorer(instances)
        losses = token_losses.split([len(instance.candidates[0]) for instance in instances])
        wins = (choices[:, 0] > choices[:, 1:].amax(1)).tolist()  # a tie is no win
        outcomes += [
            Outcome(example.dialog.id, example.is_multi_sentence, float(loss.sum()), len(loss), won)
            for example, loss, won in zip(batch, losses, wins, strict=True)
        ]
    return outcomes
