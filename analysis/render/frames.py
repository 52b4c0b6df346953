"""A report's figures as tidy DataFrames."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from analysis.results import Estimate, Findings, Labels, Preferences, Report, Result

_ENDS = ("low", "high", "reason")


def scores(report: Report) -> pd.DataFrame:
    def rows(result: Result) -> Iterable[tuple[Any, ...]]:
        for each in result.ranking:
            score = result.systems[each.system]
            ranks = each.rank, each.best, each.worst, each.adjusted_mean
            yield each.system, *_parts(score.mean), *ranks, score.snippets, score.ratings

    ranks = ("rank", "best_rank", "worst_rank", "adjusted_mean")
    return _frame(report.results, rows, "system", "mean", *_ENDS, *ranks, "snippets", "ratings")


def comparisons(report: Report) -> pd.DataFrame:
    rest = ("p", "p_holm", "better", "paired", "shared_snippets", "test", "allows_for_annotators")

    def rows(result: Result) -> Iterable[tuple[Any, ...]]:
        for each in result.comparisons:
            yield each.a, each.b, *_parts(each.difference), *(getattr(each, name) for name in rest)

    return _frame(report.results, rows, "a", "b", "difference", *_ENDS, *rest)


def agreement(report: Report) -> pd.DataFrame:
    def rows(result: Result) -> Iterable[tuple[Any, ...]]:
        for name, each in vars(result.agreement).items():
            if isinstance(each, Estimate):
                yield name, *_parts(each), result.agreement.units

    return _frame(report.results, rows, "measure", "value", *_ENDS, "units")


def strengths(report: Report) -> pd.DataFrame:
    def rows(result: Preferences) -> Iterable[tuple[Any, ...]]:
        for each in result.ranking:
            own = result.systems[each.system]
            rest = own.win_rate.value, own.votes, each.rank, each.best, each.worst
            yield each.system, *_parts(own.strength), *rest

    columns = ("system", "strength", *_ENDS, "win_rate", "votes", "rank", "best_rank", "worst_rank")
    return _frame(report.preferences, rows, *columns)


def shares(report: Report) -> pd.DataFrame:
    def rows(result: Labels) -> Iterable[tuple[Any, ...]]:
        for name, label in result.labels.items():
            yield from ((name, system, *_parts(share)) for system, share in label.shares.items())

    return _frame(report.labels, rows, "label", "system", "share", *_ENDS)


def _parts(estimate: Estimate) -> tuple[Any, ...]:
    return estimate.value, estimate.low, estimate.high, estimate.reason


def _frame[F: Findings](
    results: Iterable[F], rows: Callable[[F], Iterable[tuple[Any, ...]]], *columns: str
) -> pd.DataFrame:
    every = [(result.set, result.question, *row) for result in results for row in rows(result)]
    frame = pd.DataFrame(every, columns=["set", "question", *columns])
    numbers = {"value", "strength", "low", "high", "adjusted_mean", "p", "p_holm"}.intersection(
        columns
    )
    return frame.astype(dict.fromkeys(numbers, float))
