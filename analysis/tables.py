"""The tables that a report is built from."""

import logging
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from analysis.panel import Panel
from analysis.reading.answers import holds_answers, holds_votes, tidy_answers, tidy_votes
from analysis.reading.layout import SPELLINGS, Layout, squashed
from analysis.reading.ratings import DEFAULTS, Scales, not_empty, raw_table, scale_of, tidy_ratings
from analysis.results import Exclusion
from analysis.scale import FractionalScale, Scale
from userfiles.source import File, Source, spelling_key
from userfiles.tables import map_distinct

log = logging.getLogger(__name__)


class Tables(NamedTuple):
    """A study's answers, in the forms of an export's files. Any may be left out."""

    ratings: pd.DataFrame | None = None
    votes: pd.DataFrame | None = None
    answers: pd.DataFrame | None = None  # to choices, tags and texts


def load(given: pd.DataFrame | File | Tables, scales: Scales, layout: Layout) -> Tables:
    if isinstance(given, Tables):
        readers: Any = (partial(tidy_ratings, scales=scales), tidy_votes, tidy_answers)
        parts = zip(readers, given, strict=True)
        return Tables(*(None if t is None or t.empty else read(t).table for read, t in parts))
    source = None if isinstance(given, pd.DataFrame) else Source.of(given)
    table, name = (raw_table(source, layout), source.name) if source else (given, "the table")
    if holds_votes(table, layout):
        part, read = "votes", tidy_votes(table, name, layout=layout)
    elif holds_answers(table, layout):
        part, read = "answers", tidy_answers(table, name, layout=layout)
    else:
        part, read = "ratings", tidy_ratings(table, scales, name, layout=layout)
    if source:
        log.info("%s", not_empty(read, source).reading)
    elif read.has_unused:
        log.warning("%s", read.reading)
    return Tables(**{part: read.table})


def present(tables: Tables) -> list[pd.DataFrame]:
    return [table for table in tables if table is not None]


def names_in(tables: Tables, *columns: str) -> set[str]:
    parts = (table[each] for table in present(tables) for each in columns if each in table)
    return {name for part in parts for name in part.unique()}


def by_result(table: pd.DataFrame | None) -> Iterable[tuple[tuple[str, str], pd.DataFrame]]:
    return [] if table is None else table.groupby(["set", "question"], observed=True)


def panels(table: pd.DataFrame | None, scales: Scales) -> list[Panel]:
    return [Panel(rows, scale_of(question, scales)) for (_, question), rows in by_result(table)]


def without_excluded(tables: Tables, exclude: Mapping[str, str]) -> tuple[Tables, list[Exclusion]]:
    kept: list[pd.DataFrame | None] = []
    found: dict[str, Exclusion] = {}
    for table in tables:
        if table is not None:
            is_out = (table["excluded"] != "") | table["annotator"].isin(list(exclude))
            for name, rows in table[is_out].groupby("annotator", observed=True):
                reason = exclude.get(name) or max(rows["excluded"].unique())
                exclusion = found.setdefault(name, Exclusion(name, reason, 0))
                exclusion.ratings += int((rows["same_as"] == "").sum())
            table = table[~is_out] if is_out.any() else table
        kept.append(table)
    return Tables(*kept), list(found.values())


def load_judge(given: pd.DataFrame | File, scales: Scales, tables: Tables) -> pd.DataFrame:
    """A ratings table whose scores may be fractions. It needs no column for the judge's name."""
    source = None if isinstance(given, pd.DataFrame) else Source.of(given)
    table: Any
    table, name = (
        (raw_table(source, Layout()), source.name) if source else (given, "the judge's table")
    )
    if not set(map(squashed, table)) & set(SPELLINGS["annotator"]):
        table = table.assign(annotator=source.stem if source else "the judge")

    def between(scale: Scale) -> Scale:
        return FractionalScale(scale.low, scale.high, scale.labels)

    own = (
        between(scales) if isinstance(scales, Scale) else {q: between(s) for q, s in scales.items()}
    )
    known = {each: sorted(names_in(Tables(tables.ratings), each)) for each in ("set", "question")}
    defaults = DEFAULTS | {each: names[0] for each, names in known.items() if len(names) == 1}
    judge = tidy_ratings(table, own, name, defaults).table
    for column in ("set", "question", "system"):
        spelled = {spelling_key(each): each for each in names_in(Tables(tables.ratings), column)}
        judge[column] = map_distinct(judge[column], lambda n, s=spelled: s.get(spelling_key(n), n))  # type: ignore[misc]
    return judge[judge["excluded"] == ""]
