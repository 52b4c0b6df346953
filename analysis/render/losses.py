"""The cost of mishearing, in sentences, tables and a figure."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from analysis.comparisons import is_supported
from analysis.render import figures
from analysis.render.blocks import (
    Block,
    Figure,
    Table,
    in_words,
    listed,
    number,
    p_value,
    reasons,
    with_interval,
)
from analysis.render.details import shortened
from analysis.results import Estimate, Loss, Result

MOST_IN_A_SENTENCE = 3


def findings(result: Result) -> list[str]:
    conditions = dict.fromkeys(each.condition for each in result.robustness)
    return [_on_condition(result, condition) for condition in conditions]


def losses(result: Result, title: str) -> Iterator[Block]:
    caption = f"Each model's score by what it heard{title}, with 95% intervals."
    yield Figure(caption, "mishearing", partial(figures.score_by_condition, result))
    rows = [
        [each.model, each.condition, with_interval(each.loss, "+.2f"), p_value(each.p_holm)]
        for each in sorted(result.robustness, key=lambda e: (e.condition, e.loss.value))
    ]
    notes = reasons({f"{e.model} under {e.condition}": e.loss for e in result.robustness})
    notes.append("A loss is how much worse the model scores than when it is fed the written text.")
    header = ["Model", "Condition", "Loss", "p (Holm)"]
    yield Table(f"Losses{title}, with 95% intervals", header, rows, notes, (0, 1))
    if compared := sorted(result.robustness_comparisons, key=lambda e: (e.p is None, e.p)):
        rows = [
            [e.a, e.b, e.condition, with_interval(e.difference, "+.2f"), p_value(e.p_holm)]
            + [e.more_robust or ""]
            for e in compared
        ]
        header = ["A", "B", "Condition", "A's loss minus B's", "p (Holm)", "More robust"]
        table = shortened(f"Differences between losses{title}", header, rows, (0, 1, 2, 5))
        table.notes += reasons({f"{e.a} and {e.b}": e.difference for e in compared})
        yield table


def _on_condition(result: Result, condition: str) -> str:
    own = [each for each in result.robustness if each.condition == condition]
    own.sort(key=lambda each: each.loss.value or 0)
    rate = result.condition_wer.get(condition)
    opening = f'Under "{condition}"' + (f" (word error rate {rate:.0%})" if rate else "")
    if len(own) <= MOST_IN_A_SENTENCE:
        said = f"{opening}, {listed([_on_loss(each) for each in own])} against the written text."
    else:
        least, most = (f"{number(e.loss.value)} for {e.model}" for e in (own[0], own[-1]))
        said = f"{opening}, losses against the written text run from {least} to {most}."
    shown = [each.model for each in own if is_supported(each) and (each.loss.value or 0) > 0]
    if shown:
        said += f" The tests show a loss for {listed(shown)}."
    else:
        said += " The tests do not show a loss."
    if len(own) == 1:
        return said
    compared = (each for each in result.robustness_comparisons if each.condition == condition)
    wins = Counter(each.more_robust for each in compared)
    best = next((each.model for each in own if wins[each.model] == len(own) - 1), None)
    return said + (f" {best} loses least." if best else " They do not show which loses least.")


def _on_loss(each: Loss) -> str:
    value, low, high = each.loss.value or 0, each.loss.low, each.loss.high
    if value >= 0:
        return f"{each.model} loses {in_words(each.loss, ' points')}"
    gain = Estimate(-value) if low is None or high is None else Estimate(-value, -high, -low)
    return f"{each.model} gains {in_words(gain, ' points')}"
