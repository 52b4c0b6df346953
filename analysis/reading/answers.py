"""Tables of votes between two responses, and of answers that are not points on a scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.reading import cells, platforms
from analysis.reading.conditions import condition_name, with_cells
from analysis.reading.layout import (
    ANSWER_SPELLINGS,
    LAST_RESORTS,
    SPELLINGS,
    VOTE_SPELLINGS,
    Layout,
    squashed,
)
from analysis.reading.ratings import DEFAULTS, KEY, Ratings
from analysis.scale import MAX_SYSTEMS
from userfiles import InputError
from userfiles.source import is_missing, spelling_key
from userfiles.tables import find_column, is_saved_index, listing, map_distinct

LEFT, TIE, RIGHT = 1, 2, 3
SIDES = {LEFT: "left", TIE: "tie", RIGHT: "right"}
ANSWER_KINDS = ("choice", "tags", "text")
TAG_SEPARATOR = ";"

_SHARED = (
    "set",
    "snippet",
    "annotator",
    "question",
    "seconds",
    "time",
    "excluded",
    "counted",
    "dialog",
)
_OF_ANSWERS = ("system", "position", "model", "condition", "same_as")
_WORDS = {
    **dict.fromkeys(["left", "a", "modela", "systema"], LEFT),
    **dict.fromkeys(["right", "b", "modelb", "systemb"], RIGHT),
    **dict.fromkeys(["tie", "tied", "draw", "equal", "same", "tiebothbad", "bothbad"], TIE),
}


def holds_votes(table: pd.DataFrame, layout: Layout) -> bool:
    return _has(table, layout, VOTE_SPELLINGS)


def holds_answers(table: pd.DataFrame, layout: Layout) -> bool:
    return _has(table, layout, ANSWER_SPELLINGS)


def tidy_votes(
    table: pd.DataFrame,
    name: str = "the table",
    defaults: Mapping[str, str] = DEFAULTS,
    layout: Layout = Layout(),
) -> Ratings:
    """The left system is the `system`, and the `rating` is LEFT, TIE or RIGHT."""
    given, tidy, reading = _shared(table, VOTE_SPELLINGS, name, defaults, layout)
    both = cells.names(pd.concat([given["left"], given["right"]]), "system", name)
    if len(both.cat.categories) > MAX_SYSTEMS:
        raise InputError(f"{name}: more than the limit of {MAX_SYSTEMS} systems")
    tidy["system"], tidy["right"] = both.array[: len(tidy)], both.array[len(tidy) :]
    for row in tidy.index[tidy["system"] == tidy["right"]][:1]:
        raise InputError(f"{name}, row {row}: left and right are the same system")
    tidy["rating"] = _outcomes(given["winner"], tidy, name)
    key = [*KEY, "right"]
    return _finished(tidy[tidy["rating"] > 0], key, "rating", "votes", reading, name)


def tidy_answers(
    table: pd.DataFrame,
    name: str = "the table",
    defaults: Mapping[str, str] = DEFAULTS,
    layout: Layout = Layout(),
) -> Ratings:
    spellings = ANSWER_SPELLINGS | {role: SPELLINGS[role] for role in _OF_ANSWERS}
    given, tidy, reading = _shared(table, spellings, name, defaults, layout)
    if "system" not in given:
        raise InputError(f'{name}: there is no "system" column. Give --column system=HEADER')
    tidy["system"] = cells.names(given["system"], "system", name)
    tidy["kind"] = cells.converted(given["kind"], _kind, name)
    tidy["answer"] = given["answer"].astype(object).map(cells.text_of).astype(object).str.strip()
    if "position" in given:
        tidy["position"] = cells.numbers(given["position"], "position", name)
    for column in given.keys() & {"model", "condition", "same_as"}:
        read = condition_name if column == "condition" else cells.plain_name
        tidy[column] = cells.converted(given[column], read, name)
    kinds = tidy.groupby("question", observed=True)["kind"].nunique()
    for question in kinds.index[kinds > 1][:1]:
        raise InputError(f'{name}: the question "{question}" is of two kinds')
    tidy = with_cells(tidy[(tidy["kind"] != "choice") | (tidy["answer"] != "")], name)
    return _finished(tidy, KEY, "answer", "answers", reading, name)


def tags_in(cell: str) -> list[str]:
    return [label for part in cell.split(TAG_SEPARATOR) if (label := part.strip())]


def _has(table: pd.DataFrame, layout: Layout, roles: Mapping[str, tuple[str, ...]]) -> bool:
    if layout.spread or "rating" in layout.columns:
        return False
    names = set(map(squashed, table)) - set(map(squashed, layout.ignored))
    return all(role in layout.columns or names.intersection(roles[role]) for role in roles)


def _shared(
    table: pd.DataFrame,
    own: Mapping[str, tuple[str, ...]],
    name: str,
    defaults: Mapping[str, str],
    layout: Layout,
) -> tuple[dict[str, pd.Series], pd.DataFrame, str]:
    """The column of each role; the tidy form of those that every table has; how they were read."""
    headers = _headers(table, {role: SPELLINGS[role] for role in _SHARED} | dict(own), layout, name)
    given = {role: table[header] for role, header in headers.items()}
    tidy = pd.DataFrame(index=table.index)
    for role in ("set", "question", "snippet", "annotator"):
        if role not in given and role not in defaults:
            raise InputError(f'{name}: there is no "{role}" column. Give --column {role}=HEADER')
        column = given[role] if role in given else pd.Series(defaults[role], table.index)
        tidy[role] = cells.names(column, role, name)
    tidy["dialog"] = cells.dialogs(given.get("dialog"), tidy, name)
    for role in ("model", "condition", "same_as"):
        tidy[role] = cells.empty_column(len(tidy))
    tidy["position"] = np.nan
    tidy["seconds"] = (
        cells.numbers(given["seconds"], "seconds", name) if "seconds" in given else np.nan
    )
    unused = [
        h for h in table if h not in (*headers.values(), *layout.ignored) and not is_saved_index(h)
    ]
    reasons = [pd.Series("", table.index), *platforms.rejections(table, unused).values()]
    for role, read in [("excluded", cells.reason), ("counted", cells.reason_not_counted)]:
        reasons += [map_distinct(given[role], read)] if role in given else []
    tidy["excluded"] = pd.Categorical(np.max([each.to_numpy(object) for each in reasons], axis=0))
    if "time" in given:
        tidy["time"] = given["time"]
    said = ", ".join(
        r if squashed(h) == squashed(r) else f'{r} from "{h}"' for r, h in headers.items()
    )
    return given, tidy, f"columns: {said}" + f"; not used: {listing(unused)}" * bool(unused)


def _headers(
    table: pd.DataFrame, spellings: Mapping[str, tuple[str, ...]], layout: Layout, name: str
) -> dict[str, Any]:
    if wrong := layout.columns.keys() - spellings.keys():
        raise InputError(f'{name}: this kind of table has no role "{min(wrong)}"')
    headers = {role: find_column(table, header, name) for role, header in layout.columns.items()}
    ignored = [find_column(table, header, name) for header in layout.ignored]
    # In a table of votes, "id" is usually that of the pair, and the prompt is what votes share.
    last_resorts = LAST_RESORTS | {"snippet": ("questionid", "prompt", *LAST_RESORTS["snippet"])}
    for role, names in spellings.items():
        free = [each for each in table if each not in (*headers.values(), *ignored)]
        ranks = [names[:1], names[1:], *((each,) for each in last_resorts.get(role, ()))]
        found = next(filter(None, ([h for h in free if squashed(h) in r] for r in ranks)), [])
        if role not in headers and len(found) > 1:
            raise InputError(
                f"{name}: each of {listing(found)} could be the {role}. Give --column {role}=HEADER"
            )
        if found:
            headers.setdefault(role, found[0])
    return headers


def _outcomes(winners: pd.Series, tidy: pd.DataFrame, name: str) -> np.ndarray:
    """0 for no vote. A system's name comes first, so that one may be called "A"."""
    typed = map_distinct(winners, lambda cell: cells.text_of(cell).strip())
    keys, left, right = (
        map_distinct(each, spelling_key).to_numpy(object)
        for each in (typed, tidy["system"], tidy["right"])
    )
    by_word = map_distinct(typed, lambda text: _WORDS.get(squashed(text), 0)).to_numpy(int)
    by_name = np.select([keys == left, keys == right], [LEFT, RIGHT], 0)
    is_empty = map_distinct(typed, is_missing).to_numpy(bool) & (by_name == 0)
    systems = set(map(spelling_key, tidy["system"].cat.categories))
    is_letter = np.isin(keys, list(systems & {"a", "b"}))  # then it is a name, never a side
    by_word = np.where(is_letter, 0, by_word)
    for row in np.flatnonzero((by_name > 0) & (by_word > 0) & (by_name != by_word))[:1]:
        raise InputError(
            f'{name}, row {tidy.index[row]}: "{typed.iloc[row]}" is a system and a side'
        )
    outcomes = np.where(by_name > 0, by_name, by_word)
    for row in np.flatnonzero((outcomes == 0) & ~is_empty)[:1]:
        raise InputError(
            f'{name}, row {tidy.index[row]}: the winner "{typed.iloc[row][:40]}" is not left, '
            "right, tie, or one of the row's two systems"
        )
    return outcomes


def _kind(cell: str) -> str:
    if (kind := cell.strip().lower()) not in ANSWER_KINDS:
        raise InputError(f'the kind "{cell[:40]}" is not one of {", ".join(ANSWER_KINDS)}')
    return kind


def _finished(
    tidy: pd.DataFrame, key: list[str], value: str, noun: str, reading: str, name: str
) -> Ratings:
    distinct = tidy.drop_duplicates([*key, value, "excluded"])
    for row in distinct.index[distinct.duplicated(key)][:1]:
        raise InputError(f"{name}, row {row}: an earlier row has the same question, but differs")
    repeats = f"; {len(tidy) - len(distinct):,} repeated {noun} counted once" * (
        len(distinct) < len(tidy)
    )
    said = f"{name}: {len(distinct):,} {noun}; {reading}{repeats}"
    return Ratings(distinct.sort_values(key, kind="stable"), said, "not used" in reading)
