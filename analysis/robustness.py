"""What each model loses when it mishears, and which loses least."""

import itertools

from analysis.comparisons import Contrasts, correct, is_supported
from analysis.intervals import p_value, t_interval
from analysis.reading.conditions import WRITTEN
from analysis.results import Estimate, Loss, LossComparison


def robustness(contrasts: Contrasts) -> tuple[list[Loss], list[LossComparison]]:
    """The losses are corrected as one family, and their differences as another."""
    systems = {cell: system for system, cell in contrasts.panel.cells.items()}
    sign = contrasts.panel.scale.sign  # a loss is for the worse, whichever way the scale runs
    cells = [cell for cell in systems if cell[1] != WRITTEN and (cell[0], WRITTEN) in systems]

    def loss(model: str, condition: str, times: int = 1) -> dict[str, float]:
        return {systems[model, WRITTEN]: sign * times, systems[model, condition]: -sign * times}

    def tested(weights: dict[str, float]) -> tuple[Estimate, float | None]:
        value, error, *_ = contrasts.of(weights)
        return t_interval(value, error), p_value(value, error)

    losses = [Loss(*cell, *tested(loss(*cell))) for cell in cells]
    compared = [
        LossComparison(a, b, condition, *tested(loss(a, condition) | loss(b, condition, -1)))
        for (a, condition), (b, other) in itertools.combinations(cells, 2)
        if condition == other
    ]
    correct(losses)
    correct(compared)
    for each in filter(is_supported, compared):
        each.more_robust = each.b if (each.difference.value or 0) > 0 else each.a
    return losses, compared
