"""What a recipe will cost, from its arithmetic and a short timing of this machine."""

import statistics
import time
from pathlib import Path

import torch
from transformers import AutoConfig

from modelrunner.backends.loading import DTYPES, choose_device, load_pretrained
from modelrunner.dialogs.reading import read_dialogs
from modelrunner.options import Runtime
from modelrunner.paper import paper_tables
from modelrunner.paper.recipe import Recipe
from modelrunner.tf2.evaluation import CANDIDATES
from modelrunner.tf2.learning import mixed_precision

TOKENS_PER_WORD = 1.35
SHARE_OF_PEAK = 0.6  # of a bare matrix product's speed that a whole model reaches


def estimate_cost(recipe: Recipe, data: Path) -> str:
    settings, models = recipe.training, len(recipe.models())
    files = {name: read_dialogs(data / name) for name in recipe.train + recipe.test + recipe.audio}
    sizes = {name: len(file.messages) - len(file.dialogs) for name, file in files.items()}
    first = files[recipe.train[0]]
    turn = TOKENS_PER_WORD * statistics.fmean(len(m.text.split()) for m in first.messages)
    config = load_pretrained(AutoConfig, (recipe.warm_start or settings).base, Runtime())
    body, head = 12 * config.n_layer * config.n_embd**2, config.vocab_size * config.n_embd

    available = sum(sizes[name] for name in recipe.train)
    runs = [settings] * models + ([recipe.warm_start] if recipe.warm_start else [])
    trained, training = 0, 0.0
    for run in runs:
        examples = run.epochs * min(run.examples or available, available)
        history_turns = run.history_turns or len(first.messages) / len(first.dialogs) / 2
        history = min(turn * history_turns, run.history_tokens)
        trained += examples
        training += 6 * examples * (body * (history + turn * run.candidates) + head * turn)
    evaluated = 0
    for cell in paper_tables.cells(recipe):
        size = sizes[cell.file]
        evaluated += recipe.seeds_at(cell.rate) * min(recipe.examples_of(cell.file) or size, size)
    per_token = body * (CANDIDATES + 1) + head + recipe.f1 * (2 * body + head)
    evaluating = 2 * evaluated * turn * per_token

    device = choose_device("auto")
    seconds = training / _speed(device, mixed_precision(settings.precision))
    seconds += evaluating / _speed(device, "fp32") * SHARE_OF_PEAK  # inference wastes less
    gigabytes = (len(runs) + 3) * (body + head) * 4 / 1e9  # resuming keeps three more copies
    return (
        f"This recipe trains {models} models on {trained:,} examples in all, and evaluates "
        f"{evaluated:,}.\nFrom the start it takes roughly "
        f"{seconds / SHARE_OF_PEAK / 3600:.1f} hours "
        f"on this {device.type.upper()}, and {gigabytes:.1f} GB of disk."
    )


def _speed(device: torch.device, precision: str) -> float:
    """Floating-point operations a second."""
    size = 1024 if device.type == "cpu" else 4096
    matrix = torch.randn(size, size, device=device).to(DTYPES.get(precision, torch.float32))
    times = []
    for _ in range(8):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * size**3 / min(times)
