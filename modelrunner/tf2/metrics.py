"""Perplexity, R5@1 and unigram F1."""

import math
import statistics
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from modelrunner.speech.words import plain_words
from userfiles import InputError

SPLITS = ("single", "multi", "all")
METRICS = {"perplexity": "PPL", "r5_at_1": "R5@1", "f1": "F1"}


class Outcome(NamedTuple):
    """How a model did on one example."""

    dialog: str
    is_multi: bool
    loss: float  # summed over the target's tokens
    tokens: int
    ranked_first: bool
    f1: float | None = None


def unigram_f1(response: str, target: str) -> float:
    """As ParlAI defines it: lower-cased, without punctuation and articles."""
    said, wanted = (
        Counter(word for word in plain_words(text) if word not in ("a", "an", "the"))
        for text in (response, target)
    )
    shared = (said & wanted).total()
    return 2 * shared / (said.total() + wanted.total()) if shared else 0.0


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    f1 = [outcome.f1 for outcome in outcomes if outcome.f1 is not None]
    loss = sum(o.loss for o in outcomes) / sum(o.tokens for o in outcomes)
    if not loss < math.log(sys.float_info.max):
        raise InputError("the perplexity is not a number: training diverged, or 16 bits overflowed")
    return {
        "perplexity": math.exp(loss),
        "r5_at_1": statistics.fmean(outcome.ranked_first for outcome in outcomes),
        "f1": statistics.fmean(f1) if f1 else None,
    }


def over_seeds(runs: Sequence[Sequence[Outcome]]) -> dict[str, Any]:
    """For each split that has examples, each metric's mean and deviation over the runs."""
    result = {}
    for split in SPLITS:
        parts = [
            [o for o in run if split == "all" or o.is_multi == (split == "multi")] for run in runs
        ]
        if all(parts):
            figures = [summarise(part) for part in parts]
            result[split] = {"examples": len(parts[0]), "seeds": len(runs)} | {
                metric: _spread([each[metric] for each in figures]) for metric in METRICS
            }
    return result


def format_metrics(split: dict[str, Any]) -> list[str]:
    cells = []
    for metric in METRICS:
        digits = 2 if metric == "perplexity" else 3
        figures = [] if split[metric] is None else [split[metric]["mean"], split[metric]["sd"]]
        cells.append(" \u00b1 ".join(f"{x:.{digits}f}" for x in figures if x is not None) or "-")
    return cells


def _spread(values: list[Any]) -> dict[str, float | None] | None:
    if None in values:
        return None
    deviation = statistics.stdev(values) if len(values) > 1 else None
    return {"mean": statistics.fmean(values), "sd": deviation}
