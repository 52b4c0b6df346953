"""Choices and tags. Each label is analysed as a scale of its own, from 0 (no) to 1 (yes)."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from analysis.agreement import agreement
from analysis.comparisons import Contrasts, comparisons, correct, is_supported
from analysis.panel import Panel
from analysis.reading.answers import tags_in
from analysis.results import Agreement, Estimate, Label, Labels
from analysis.scale import MAX_POINTS, Scale
from analysis.scores import system_scores
from userfiles import InputError
from userfiles.source import spelling_key


def labels(
    table: pd.DataFrame, known: Sequence[str], baseline: str | None, is_crowd: bool
) -> Labels:
    """Of one set and question. The `known` labels come first, even if nobody gave them."""
    set_name, question, kind = table[["set", "question", "kind"]].iloc[0]
    code, cells = pd.factorize(table["answer"])
    given = [tags_in(cell) if kind == "tags" else [cell] for cell in cells]
    names: dict[str, str] = {}
    for label in [*known, *sorted(label for each in given for label in each)]:
        names.setdefault(spelling_key(label), label)
    if len(names) > MAX_POINTS:
        raise InputError(f'"{question}" has more than the limit of {MAX_POINTS} labels')
    keys = [set(map(spelling_key, each)) for each in given]

    def panel_of(by_cell: list[int], high: int) -> Panel:
        rating = pd.Series(by_cell).to_numpy(int)[code]
        return Panel(table.assign(rating=rating), Scale(0, max(high, 1)), is_crowd)

    found = {}
    for key, name in names.items():
        panel = panel_of([key in each for each in keys], 1)
        shares = {system: score.mean for system, score in system_scores(panel).items()}
        found[name] = Label(
            shares, comparisons(Contrasts(panel), baseline), agreement(panel.as_given)
        )
    family = [each for label in found.values() for each in label.comparisons]
    correct(family)
    for each in family:
        each.better = each.better if is_supported(each) else None
    places = {key: place for place, key in enumerate(names)}
    whole = panel_of([places[min(each)] if each else 0 for each in keys], len(names) - 1)
    return Labels(
        **whole.findings(set_name, question),
        kind=kind,
        systems=whole.systems,
        labels=found,
        agreement=nominal(agreement(whole.as_given)) if kind == "choice" else None,
    )


def nominal(found: Agreement) -> Agreement:
    unordered = Estimate(reason="labels have no order")
    return replace(
        found, fleiss_kappa_bucketed=unordered, alpha_ordinal=unordered, alpha_interval=unordered
    )
