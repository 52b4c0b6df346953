"""The paper's Tables 1 to 6, and whether each of its findings shows in them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit
from tabulate import tabulate

from modelrunner.paper.recipe import Recipe, simulated_model
from modelrunner.tf2.metrics import METRICS, Outcome, format_metrics, over_seeds, summarise

GOLD, NO_PUNC = "TF2-GOLD", "TF2-NO-PUNC"


class Condition(NamedTuple):
    model: str
    setting: str
    rate: float | None = None


class Cell(NamedTuple):
    file: str
    model: str
    setting: str
    rate: float | None

    @property
    def evaluated_in(self) -> str:
        return f"{self.setting.upper()} {self.rate or ''}".strip()

    @property
    def label(self) -> str:
        return f"{Path(self.file).stem} in {self.evaluated_in}"


class Table(NamedTuple):
    title: str
    files: list[str]
    conditions: list[Condition]
    splits: tuple[str, ...] = ("all",)


type Results = dict[Cell, list[list[Outcome]]]  # one list of outcomes a seed


def tables(recipe: Recipe) -> list[Table]:
    clean, splits = Condition(GOLD, "gold"), ("single", "multi", "all")
    simulated = [Condition(GOLD, "wer-sim", rate) for rate in recipe.rates]
    matched = [Condition(simulated_model(rate), "wer-sim", rate) for rate in recipe.rates]
    on_real = [Condition(model, "real") for model in recipe.models()]
    return [
        Table("TF2-GOLD in NO-PUNC", recipe.test, [clean, Condition(GOLD, "no-punc")], splits),
        Table("TF2-GOLD in WER-SIM", recipe.test, [clean, *simulated]),
        Table("TF2-GOLD in REAL", recipe.audio, [clean, on_real[0]]),
        Table("TF2-NO-PUNC in NO-PUNC", recipe.test, [Condition(NO_PUNC, "no-punc")], splits),
        Table("TF2-WER-SIM in WER-SIM", recipe.test, matched),
        Table("Models trained on synthetic errors, in REAL", recipe.audio, on_real[1:]),
    ]


def cells(recipe: Recipe) -> list[Cell]:
    return list(dict.fromkeys(cell for table in tables(recipe) for cell in _cells_of(table)))


def models_for_human_study(recipe: Recipe, results: Results) -> list[str]:
    """TF2-GOLD, and the three others with the lowest REAL perplexity over all audio sets."""

    def real_perplexity(model: str) -> float:
        runs = [results[Cell(file, model, "real", None)][0] for file in recipe.audio]
        return summarise([outcome for run in runs for outcome in run])["perplexity"]

    return [GOLD, *sorted(list(recipe.models())[1:], key=real_perplexity)[:3]]


def render(recipe: Recipe, results: Results, chosen: list[str]) -> str:
    parts = []
    for number, table in enumerate(tables(recipe), 1):
        rows = [
            [Path(cell.file).stem, cell.model, cell.evaluated_in, split, figures["examples"]]
            + format_metrics(figures)
            for cell in _cells_of(table)
            for split, figures in over_seeds(results[cell]).items()
            if split in table.splits
        ]
        header = ["set", "model", "evaluated in", "last turn", "examples", *METRICS.values()]
        if not recipe.f1:
            header, rows = header[:-1], [row[:-1] for row in rows]
        parts += [f"### Table {number}: {table.title}", _markdown(header, rows)]
    header = ["finding", "comparison", "change in perplexity (95% interval)", "verdict"]
    parts += ["### Findings", _markdown(header, list(_findings(recipe, results)))]
    return "\n\n".join([*parts, f"Models for the human study: {', '.join(chosen)}.\n"])


def _findings(recipe: Recipe, results: Results) -> Iterator[list[object]]:
    def compare(files: list[str], before: Condition, after: Condition, sign: int) -> list[str]:
        pairs = [(results[Cell(file, *before)], results[Cell(file, *after)]) for file in files]
        change, margin = paired_change(pairs)
        low, mid, high = (math.expm1(x) for x in (change - margin, change, change + margin))
        agrees = "showed" if change * sign > 0 else "did not show"
        verdict = agrees if abs(change) > margin else "within noise"
        return [f"{mid:+.1%} ({low:+.1%} to {high:+.1%})", verdict]

    clean, real, test = Condition(GOLD, "gold"), Condition(GOLD, "real"), recipe.test
    distorted = {NO_PUNC: Condition(GOLD, "no-punc")}
    distorted |= {simulated_model(r): Condition(GOLD, "wer-sim", r) for r in recipe.rates}
    hurts = "Distortion hurts TF2-GOLD"
    for model, condition in distorted.items():
        yield [hurts, f"{model[4:]} against GOLD", *compare(test, clean, condition, +1)]
    yield [hurts, "REAL against GOLD", *compare(recipe.audio, clean, real, +1)]
    if (low := min(recipe.rates)) < (high := max(recipe.rates)):
        change = compare(
            test, distorted[simulated_model(low)], distorted[simulated_model(high)], +1
        )
        yield ["More errors hurt more", f"WER {high} against {low}", *change]
    for model, condition in distorted.items():
        change = compare(test, condition, condition._replace(model=model), -1)
        yield ["Training on matching errors helps", f"{model} against TF2-GOLD", *change]
    for model in distorted:
        change = compare(recipe.audio, real, real._replace(model=model), -1)
        yield ["On REAL it helps a little", f"{model} against TF2-GOLD", *change]


def paired_change(
    pairs: list[tuple[list[list[Outcome]], list[list[Outcome]]]],
) -> tuple[float, float]:
    """The change in log perplexity on the same examples, and its 95% margin over dialogs."""
    totals: dict[tuple[int, str], np.ndarray] = defaultdict(lambda: np.zeros(2))
    for file, (before, after) in enumerate(pairs):
        for sign, runs in ((-1, before), (+1, after)):
            for outcome in (outcome for run in runs for outcome in run):
                share = np.array([sign * outcome.loss, outcome.tokens / 2]) / len(runs)
                totals[file, outcome.dialog] += share
    losses, tokens = np.array(list(totals.values())).T
    change, count = losses.sum() / tokens.sum(), len(losses)
    if count < 2:
        return change, math.inf
    error = (losses - change * tokens).std(ddof=1) * math.sqrt(count) / tokens.sum()
    return change, stdtrit(count - 1, 0.975) * error


def _cells_of(table: Table) -> list[Cell]:
    return [Cell(file, *condition) for file in table.files for condition in table.conditions]


def _markdown(header: list[str], rows: list[list[object]]) -> str:
    return tabulate(rows, header, tablefmt="github", disable_numparse=True)
