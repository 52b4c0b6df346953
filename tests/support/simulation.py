"""Simulated ratings: a normal quality for each response, seen through noise and rounded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from annotate.assigning.meetings import pair_at

type Design = Sequence[Sequence[int]]  # each annotator's snippet numbers

PAPER: Design = [range(1, 61), range(41, 101)]
THREE_RATERS: Design = [range(1, 101)] * 3


@dataclass(frozen=True)
class World:
    """Standard deviations of what ratings have in common, beyond the response."""

    leniency: float = 0
    taste: float = 0  # an annotator's, for a system
    dialog: float = 0  # its effect on all systems, and again on each
    dialogs: int | None = None  # among which the snippets are dealt


CROWD = World(leniency=0.35, taste=0.2)


def crowd(
    generator: np.random.Generator, shares: Sequence[float], snippets: int = 100, raters: int = 3
) -> Design:
    """Each snippet goes to a few of the people, who take on work in proportion to `shares`."""
    keenness = generator.exponential(size=(snippets, len(shares))) / np.array(shares)
    chosen = keenness.argsort(axis=1)[:, :raters]
    return [np.flatnonzero((chosen == person).any(axis=1)) + 1 for person in range(len(shares))]


def simulate(
    generator: np.random.Generator, design: Design, effects: Sequence[float], world: World = World()
) -> pd.DataFrame:
    snippet = np.concatenate(design).astype(int)
    systems, snippets = len(effects), snippet.max() + 1
    quality = 3.1 + np.array(effects) + generator.normal(0, 0.45, (snippets, 1))
    quality += generator.normal(0, 0.85, (snippets, systems))
    seen = quality[snippet] + generator.normal(0, 0.7, (len(snippet), systems))
    rater = np.repeat(np.arange(len(design)), [len(each) for each in design])
    dialog = snippet % (world.dialogs or snippets)
    for cluster, on_all, on_each in [
        (rater, world.leniency, world.taste),
        (dialog, world.dialog, world.dialog),
    ]:
        if on_all or on_each:
            size = cluster.max() + 1
            effect = generator.normal(0, on_all, (size, 1))
            seen += (effect + generator.normal(0, on_each, (size, systems)))[cluster]
    names = np.array([f"rater-{i}" for i in range(len(design))])
    table = {
        "snippet": snippet.repeat(systems),
        "system": np.tile([f"system-{i}" for i in range(systems)], len(snippet)),
        "annotator": names[rater.repeat(systems)],
        "rating": seen.round().clip(1, 5).astype(int).ravel(),
    }
    return pd.DataFrame(table | ({"dialog": dialog.repeat(systems)} if world.dialogs else {}))


def rated_apart(table: pd.DataFrame) -> pd.DataFrame:
    """Each annotator keeps one system."""
    systems = table["system"].nunique()
    person, system = (table[c].str.rpartition("-")[2].astype(int) for c in ("annotator", "system"))
    return table[person % systems == system]


def simulate_votes(
    generator: np.random.Generator,
    design: Design,
    strengths: Sequence[float],
    world: World = World(),
    left_bias: float = 0,
) -> pd.DataFrame:
    """One pair on each snippet, dealt as a study deals them. Close calls are ties."""
    snippet = np.concatenate(design).astype(int)
    systems, snippets, seed = len(strengths), snippet.max() + 1, str(generator.integers(100))
    rater = np.repeat(np.arange(len(design)), [len(each) for each in design])
    dialog = snippet % (world.dialogs or snippets)
    seen = (np.array(strengths) + generator.normal(0, 0.8, (snippets, systems)))[snippet]
    seen += generator.normal(0, world.taste, (len(design), systems))[rater]
    seen += generator.normal(0, world.dialog, (dialog.max() + 1, systems))[dialog]
    pairs = np.array([pair_at(place, systems, seed) for place in range(min(snippets, 1_200))])
    pairs = pairs[snippet % len(pairs)]
    left, right = np.where(rater[:, None] % 2, pairs, pairs[:, ::-1]).T
    rows = np.arange(len(snippet))
    lead = seen[rows, left] - seen[rows, right] + left_bias + generator.logistic(0, 0.7, len(rows))
    names = np.array([f"system-{i}" for i in range(systems)])
    return pd.DataFrame(
        {
            "snippet": snippet,
            "dialog": dialog,
            "annotator": np.array([f"rater-{i}" for i in range(len(design))])[rater],
            "left": names[left],
            "right": names[right],
            "winner": np.select([lead > 0.4, lead < -0.4], ["left", "right"], "tie"),
        }
    )
