"""Simulated ratings: a normal quality for each response, seen through noise and rounded."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

type Design = Sequence[Sequence[int]]  # each annotator's snippet numbers

PAPER: Design = [range(1, 61), range(41, 101)]
THREE_RATERS: Design = [range(1, 101)] * 3


def simulate(
    generator: np.random.Generator, design: Design, effects: Sequence[float]
) -> pd.DataFrame:
    systems, snippets = len(effects), max(map(max, design)) + 1
    quality = 3.1 + np.array(effects) + generator.normal(0, 0.45, (snippets, 1))
    quality += generator.normal(0, 0.85, (snippets, systems))
    snippet = np.concatenate(design)
    seen = quality[snippet] + generator.normal(0, 0.7, (len(snippet), systems))
    rater = np.repeat(np.arange(len(design)), [len(each) for each in design])
    return pd.DataFrame(
        {
            "snippet": snippet.repeat(systems),
            "system": np.tile([f"system-{i}" for i in range(systems)], len(snippet)),
            "annotator": np.array([f"rater-{i}" for i in range(len(design))])[
                rater.repeat(systems)
            ],
            "rating": seen.round().clip(1, 5).astype(int).ravel(),
        }
    )
