"""Large studies for the benchmarks: real dialog text, and simulated ratings."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import dialogs
from modelrunner.dialogs.examples import make_examples
from modelrunner.dialogs.reading import read_dialogs
from modelrunner.options import Distortion
from tests.support.simulation import simulate

SNIPPETS_A_DIALOG = 8
CELLS = {
    f"system-{i}": {"model": "AB"[i // 2], "condition": ("written", "real")[i % 2]}
    for i in range(4)
}


def snippets(count: int) -> Iterator[dict]:
    examples = make_examples(read_dialogs(dialogs("test_freq_audio")), Distortion("real"), 1)
    for number in range(count):
        example, *others = (examples[(number + 37 * i) % len(examples)] for i in range(5))
        yield {
            "set": "main",
            "id": str(number),
            "dialog": str((number + 1) // SNIPPETS_A_DIALOG),
            "systems": CELLS,
            "history": [turn._asdict() for turn in example.history()],
            "model_input": [turn._asdict() for turn in example.history(1, heard=True)],
            "responses": {f"system-{i}": other.target for i, other in enumerate(others)},
        }


def write_ratings(path: Path, size: int, annotators: int, pages: int) -> Path:
    """Each annotator rates `pages` snippets of `size`, and four systems on each."""
    design = [(np.arange(pages) + number * pages) % size + 1 for number in range(annotators)]
    generator = np.random.default_rng(0)
    table = simulate(generator, design, [0.3, 0.1, 0, 0])
    table["position"] = generator.permuted(
        np.tile([1, 2, 3, 4], (len(table) // 4, 1)), axis=1
    ).ravel()
    table["seconds"] = generator.uniform(5, 90, len(table) // 4).round(1).repeat(4)
    table["dialog"] = table["snippet"] // SNIPPETS_A_DIALOG
    for column in ("model", "condition"):
        table[column] = table["system"].map({name: cell[column] for name, cell in CELLS.items()})
    table.to_csv(path, index=False)
    return path
