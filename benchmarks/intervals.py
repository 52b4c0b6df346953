"""Do intervals cover, do tests hold their level, and is `power` right? On simulated ratings."""

import itertools
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.agreement import agreement
from analysis.comparisons import Contrasts, comparisons
from analysis.panel import Panel
from analysis.power import Goal, plan_study, variation_of_pilot
from analysis.results import Estimate
from analysis.robustness import robustness
from analysis.scale import Scale
from analysis.scores import system_scores
from annotate.assigning.meetings import subset_at
from benchmarks.measure import header, row
from tests.support.simulation import (
    CROWD,
    PAPER,
    THREE_RATERS,
    Design,
    World,
    crowd,
    rated_apart,
    simulate,
)

STUDIES = 4_000
SEED = 15
EFFECTS = [0.4, 0, 0, 0]


class Kind(NamedTuple):
    design: Callable[[np.random.Generator], Design]
    world: World = World()
    is_apart: bool = False
    responses_per_page: int = 0

    def draw(self, generator: np.random.Generator, effects: list[float]) -> Panel:
        table = simulate(generator, self.design(generator), effects, self.world)
        if size := self.responses_per_page:
            shown = [
                subset_at(n, len(effects), size, "seed") for n in range(table["snippet"].max() + 1)
            ]
            rows = zip(table["snippet"], table["system"].str[-1].astype(int), strict=True)
            table = table[[system in shown[snippet] for snippet, system in rows]]
        return panel_of(rated_apart(table) if self.is_apart else table)


KINDS = {
    "the paper's": Kind(lambda _: PAPER),
    "three raters on everything": Kind(lambda _: THREE_RATERS),
    "a crowd of 15, three ratings a snippet": Kind(lambda g: crowd(g, [1] * 15), CROWD),
    "a crowd of 30 in which a few do most": Kind(
        lambda g: crowd(g, 1 / np.arange(1, 31) ** 1.5), CROWD
    ),
    "five other people for each system": Kind(lambda _: [range(1, 101)] * 20, CROWD, True),
    "the paper's, from 12 dialogs": Kind(lambda _: PAPER, World(dialog=0.3, dialogs=12)),
    "a crowd of 15, two of the systems on a page": Kind(
        lambda g: crowd(g, [1] * 15), CROWD, False, 2
    ),
}


def panel_of(table: pd.DataFrame) -> Panel:
    """Without the reader's checks, which would take most of the time."""
    table = table.assign(
        dialog=table.get("dialog", ""),
        same_as="",
        model="",
        condition="",
        position=np.nan,
        seconds=np.nan,
    )
    table = table.astype(dict.fromkeys(["snippet", "system", "annotator", "dialog"], "category"))
    return Panel(table.sort_values(["snippet", "system"]), Scale())


def population(world: World) -> Panel:
    """So many snippets, dialogs and annotators that its figures are the true ones."""
    snippets = np.arange(1, 200_001).reshape(-1, 4)
    world = replace(world, dialogs=None)
    return panel_of(simulate(np.random.default_rng(0), [*snippets] * 2, EFFECTS, world))


def covers(estimate: Estimate, truth: float) -> bool:
    return estimate.low is not None and estimate.low <= truth <= estimate.high


def figures(panel: Panel) -> list[Estimate]:
    mean = system_scores(panel)["system-0"].mean
    difference = comparisons(Contrasts(panel), "system-1")[0].difference
    return [mean, difference, agreement(panel).fleiss_kappa_bucketed]


def check_intervals(name: str, studies: int) -> list[str]:
    kind, generator = KINDS[name], np.random.default_rng(SEED)
    truths = [estimate.value for estimate in figures(population(kind.world))]
    found = []
    for _ in range(studies):
        covered = map(covers, figures(kind.draw(generator, EFFECTS)), truths, strict=True)
        among_equals = comparisons(Contrasts(kind.draw(generator, [0] * 4)))
        first = among_equals[0].p < 0.05
        found.append([*covered, first, any(each.better for each in among_equals)])
    return [name, *(f"{share:.1%}" for share in np.mean(found, axis=0))]


def check_losses(name: str, studies: int) -> list[str]:
    """Two models, each written and misheard. In the second study they lose the same."""
    kind, generator = KINDS[name], np.random.default_rng(SEED)

    def found(panel: Panel) -> tuple[list[Estimate], bool]:
        panel.cells = dict(
            zip(panel.systems, itertools.product("AB", ["written", "real"]), strict=True)
        )
        (loss, _), [compared] = robustness(Contrasts(panel))
        return [loss.loss, compared.difference], compared.more_robust is not None

    truths = [each.value for each in found(population(kind.world))[0]]
    shares = [
        [
            *map(covers, found(kind.draw(generator, EFFECTS))[0], truths, strict=True),
            found(kind.draw(generator, [0.4, 0, 0.4, 0]))[1],
        ]
        for _ in range(studies)
    ]
    return [name, *(f"{share:.1%}" for share in np.mean(shares, axis=0))]


def check_power(name: str, studies: int) -> list[str]:
    world, options = PLANS[name]
    generator = np.random.default_rng(SEED)
    people = crowd(generator, [1] * 300, 6_000) if world.taste else [range(1, 3_001)] * 2
    pilot = simulate(generator, people, EFFECTS, replace(world, dialogs=world.dialogs and 600))
    difference = figures(population(world))[1].value
    plan = plan_study(Goal(difference, 0.36, **options), variation_of_pilot(pilot))
    half = (plan.snippets + plan.overlap) // 2
    design = [range(1, half + 1), range(half - plan.overlap + 1, plan.snippets + 1)]
    raters, world = plan.goal.ratings_per_snippet, replace(world, dialogs=plan.dialogs)

    def dealt(generator: np.random.Generator) -> Design:
        return (
            crowd(generator, [1] * plan.annotators, plan.snippets, raters) if raters > 1 else design
        )

    drawn = (Kind(dealt, world).draw(generator, EFFECTS) for _ in range(studies))
    found = np.mean([comparisons(Contrasts(each))[0].better is not None for each in drawn])
    sizes = f"{plan.snippets}, {plan.dialogs}, {plan.annotators}"
    return [name, sizes, f"{plan.power:.1%}", f"{found:.1%}"]


PLANS = {
    "two annotators": (World(), {}),
    "three raters on everything": (World(), {"ratings_per_snippet": 3}),
    "a crowd": (CROWD, {"ratings_per_snippet": 3, "crowd": True}),
    "15 annotators": (CROWD, {"ratings_per_snippet": 3, "annotators": 15}),
    "eight snippets a dialog": (World(dialog=0.3, dialogs=12), {"snippets_per_dialog": 8}),
}


def main(studies: int = STUDIES) -> None:
    with ProcessPoolExecutor(2) as pool:
        header(
            "design", "mean", "difference", "bucketed kappa", "false, one pair", "false, any pair"
        )
        for cells in pool.map(check_intervals, KINDS, [studies] * len(KINDS)):
            row(*cells)
        header("design", "loss", "difference of losses", 'false "more robust"')
        for cells in pool.map(check_losses, KINDS, [studies] * len(KINDS)):
            row(*cells)
        header("plan", "snippets, dialogs, annotators", "power, planned", "power, simulated")
        for cells in pool.map(check_power, PLANS, [studies] * len(PLANS)):
            row(*cells)
