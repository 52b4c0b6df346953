from collections.abc import Iterator
from functools import partial

from analysis.render import figures
from analysis.render.blocks import (
    Block,
    Figure,
    Table,
    count,
    in_words,
    listed,
    p_value,
    reasons,
    with_interval,
)
from analysis.render.details import nominal_agreement, shortened
from analysis.results import Labels

LABELS_A_TABLE = 4


def findings(result: Labels) -> Iterator[str]:
    differing = [
        f'"{n}"' for n, each in result.labels.items() if any(c.better for c in each.comparisons)
    ]
    is_tested = any(c.p is not None for each in result.labels.values() for c in each.comparisons)
    said = f"{count(result.ratings, 'answer')}, with no difference that could be tested."
    if differing:
        said = f"The tests show that systems differ in how often they get {listed(differing)}."
    elif is_tested:
        said = "The tests show no difference between systems in how often they get any label."
    if result.agreement and result.agreement.fleiss_kappa.value is not None:
        said += f" Fleiss' kappa is {in_words(result.agreement.fleiss_kappa)}."
    yield said


def blocks(result: Labels, title: str, has_baseline: bool) -> Iterator[Block]:
    names = list(result.labels)
    for start in range(0, len(names), LABELS_A_TABLE):
        some = {name: result.labels[name] for name in names[start : start + LABELS_A_TABLE]}
        rows = [
            [system, *(with_interval(each.shares[system], ".0%") for each in some.values())]
            for system in result.systems
        ]
        notes = reasons(
            {f"{n} of {s}": e for n, each in some.items() for s, e in each.shares.items()}
        )
        yield Table(f"Share of responses with each label{title}", ["System", *some], rows, notes)
    if 0 < len(names) * len(result.systems) <= figures.MOST_SHARES:
        caption = f"Shares with 95% intervals{title}."
        yield Figure(caption, "shares", partial(figures.shares, result))
    compared = [(name, c) for name, each in result.labels.items() for c in each.comparisons]
    if compared:
        compared.sort(key=lambda pair: (pair[1].p is None, pair[1].p))
        rows = [
            [name, c.a, c.b, with_interval(c.difference, "+.0%"), p_value(c.p_holm), c.better or ""]
            for name, c in compared
        ]
        header = ["Label", "A", "B", "A minus B", "p (Holm)", "More often"]
        yield shortened(f"Differences in shares{title}, clearest first", header, rows, (0, 1, 2, 5))
    by_label = {name: each.agreement for name, each in result.labels.items()}
    if by_label:
        yield nominal_agreement(
            title, ({"Which label": result.agreement} if result.agreement else {}) | by_label
        )


def methods(result: Labels, asked: str) -> Iterator[str]:
    action = "one label" if result.kind == "choice" else "any labels that applied"
    yield f"Annotators gave each response {action}{asked}."
    yield "A label's share is the mean over snippets of the share of annotators who gave it."
    if any(c.p is not None for each in result.labels.values() for c in each.comparisons):
        yield "Differences in shares had two-sided tests, with Holm's correction over all labels."
