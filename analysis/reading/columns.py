"""Working out what each column of a ratings table is, and bringing it to one rating a row."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.reading import platforms
from analysis.reading.conditions import WRITTEN, condition_name
from analysis.reading.layout import LAST_RESORTS, SPELLINGS, VOTE_SPELLINGS, Layout, squashed
from userfiles import InputError
from userfiles.tables import find_column, is_saved_index, listing, naming_columns

# Often numbers on the scale, but never a system's name.
_NOT_A_SYSTEM = re.compile(
    r"(batch|round|session|group|trial|order|wave|block|list|version|page|phase|hit|task|turn|day"
    r"|condition|age|gender|confidence|difficulty|length|duration|category|topic|lang|language"
    r"|comment|note|remark|best|winner|preferred|preference|mean|average|avg|total"
    r")(s|id|no|nr|num|number)?|(dialog|dialogue|conversation|assignment)(id)?"
)
_A_QUESTION = re.compile(
    r"fluen(t|cy)|coheren(t|ce)|relevan(t|ce)|consisten(t|cy)|adequa(te|cy)|accura(te|cy)|overall"
    r"|quality|safety|toxicity|(appropriate|helpful|natural|informative|engaging|correct)(ness)?"
)
_ROWS_TO_TELL = 10  # fewer could stay alike by chance


@dataclass
class Long:
    table: pd.DataFrame  # one rating a row, with roles and then the `unused` as its columns
    unused: dict[str, Any]  # each header as typed, by its name in `table`
    described: list[str]  # how the columns were read


def lacking(layout: Layout) -> Callable[[Collection[str]], list[str]]:
    """Tells a file's header from a title above it, by the roles that some names leave unfilled."""

    def roles_lacking(keys: Collection[str]) -> list[str]:
        names = set(map(squashed, keys))
        if platforms.is_qualtrics(names):
            return []
        options = {role: {*SPELLINGS[role], *LAST_RESORTS.get(role, ())} for role in SPELLINGS}
        if all(names.intersection(each) for each in VOTE_SPELLINGS.values()):
            options["snippet"] |= {"prompt", "questionid"}
        options |= {role: {squashed(header)} for role, header in layout.columns.items()}
        if layout.annotators or names.isdisjoint(options["annotator"]):
            options["annotator"] |= options["system"] | set(map(squashed, layout.annotators))
            options["annotator"] |= options["snippet"] if len(names) > 2 else set()
        return [role for role in ("snippet", "annotator") if names.isdisjoint(options[role])]

    return roles_lacking


def as_long(
    table: pd.DataFrame, layout: Layout, name: str, is_rating: Callable[[Any], bool]
) -> Long:
    if table.columns.duplicated().any():
        raise InputError(f'{name}: two "{table.columns[table.columns.duplicated()][0]}" columns')
    if other := [role for role in layout.columns if role not in SPELLINGS]:
        raise InputError(
            f'{name}: "{other[0]}" is a role in a table of votes, which needs left, right and '
            "winner, or of answers, which needs kind and answer"
        )
    table, wording = platforms.without_extra_headers(table)
    roles = {role: _find(table, header, name) for role, header in layout.columns.items()}
    spread_role, typed = layout.spread or ("", ())
    spread = [_find(table, header, name) for header in typed]
    ignored = [_find(table, header, name) for header in layout.ignored]
    taken = [*roles.values(), *spread, *ignored]
    if len(set(taken)) < len(taken):
        raise InputError(f"{name}: one column is given two roles")
    if spread and roles.keys() & {spread_role, "rating"}:
        raise InputError(f"--{spread_role}s names the columns with ratings; drop --column for it")
    free = [each for each in table if each not in taken and not is_saved_index(each)]
    roles = _with_known_names(roles, free, {spread_role, "rating"} if spread else set(), name)
    roles = _with_conditions_if_any(table, roles, layout, name)
    # With a column for each system, one of them may be called "model" or "score".
    for role, partner in [] if spread else [("system", "rating"), ("rating", "system")]:
        if role in roles.keys() - layout.columns.keys() and partner not in roles:
            if squashed(roles[role]) != role and _with_ratings(table, [roles[role]], is_rating):
                del roles[role]
                break
    unused = [each for each in free if each not in roles.values()]
    rejections, own = platforms.rejections(table, unused), platforms.own_columns(table.columns)
    unused = [each for each in unused if each not in own and each not in rejections]
    is_survey = platforms.is_qualtrics(set(map(squashed, table))) and "snippet" not in roles
    for role in ("snippet", "annotator"):
        if role not in (*roles, spread_role) and not (is_survey and role == "snippet"):
            cure = ", or --annotators for a column each" if role == "annotator" else ""
            raise InputError(
                f'{name}: there is no "{role}" column. Give --column {role}=HEADER{cure}. '
                f"It has {listing(table)}"
            )
    rated = [] if spread or "rating" in roles else _with_ratings(table, unused, is_rating)
    items = platforms.survey_items(spread or rated, wording, bool(spread)) if is_survey else {}
    if is_survey and not spread:
        _check_survey(items, wording, name)
    if not (spread or items or "rating" in roles):
        if len(rated) == 1 and str(rated[0]).startswith("Answer.") and "system" in roles:
            roles["rating"] = rated[0]
        else:
            spread_role, spread = "system", _systems(table, roles, rated, name)
    naming = naming_columns(spread, unused) if spread_role == "system" else {}
    if naming and len(naming) < len(spread):
        raise InputError(
            f"{name}: {listing(naming.values())} names the system of only some columns"
        )
    has_system = "system" in (*roles, spread_role) or items
    if not (has_system or spread):
        raise InputError(f'{name}: there is no "system" column. Give --column system=HEADER')

    unused = [
        each for each in unused if each not in (*spread, *items, *roles.values(), *naming.values())
    ]
    others = {f"unused {number}": each for number, each in enumerate(unused)}
    long = pd.DataFrame({key: table[header] for key, header in (roles | others).items()})
    if rejections:
        long["rejected"] = pd.concat(rejections, axis=1).astype(object).max(axis=1).to_numpy()
    described = [role if squashed(h) == role else f'{role} from "{h}"' for role, h in roles.items()]
    if not has_system:
        long["system"] = "all"
    if naming:  # the systems change places from row to row
        long = _stacked(long, table[spread])
        long["system"] = table[[naming[each] for each in spread]].to_numpy(object).ravel("F")
        described.append(
            f"ratings from {listing(spread)}, of the systems in {listing(naming.values())}"
        )
    elif items and spread_role == "question":
        snippets, questions = (list(each) for each in zip(*items.values(), strict=True))
        long = _stacked(long, table[list(items)], snippet=snippets, question=questions).assign(
            system="all"
        )
        described.append(
            f"snippets and the questions {listing(dict.fromkeys(questions))} from headers"
        )
    elif items:
        snippets, systems = (list(each) for each in zip(*items.values(), strict=True))
        long = _stacked(long, table[list(items)], snippet=snippets, system=systems)
        described.append(
            f"{len(set(snippets))} snippets by {listing(dict.fromkeys(systems))} from headers"
        )
    elif spread:
        names = [re.sub(r"^Answer\.", "", str(header)) for header in spread]
        long = _stacked(long, table[spread], **{spread_role: names})
        described.append(f"a column for each {spread_role} ({listing(names)})")
    described += [f'rejected work from "{header}"' for header in rejections]
    return Long(long, others, described)


def _check_survey(items: dict[Any, tuple[str, str]], wording: dict[Any, str], name: str) -> None:
    """Loop & Merge numbers its questions, which may differ in the system or in what they ask."""
    numbered = {system for _, system in items.values() if re.fullmatch(r"Q\d+", system)}
    # "How fluent is it?" and "How coherent is it?" are two questions, not two snippets.
    stems = (
        re.findall(r"\w+", wording.get(each, "").partition(" - ")[0].lower()) for each in items
    )
    criteria = [set(filter(_A_QUESTION.fullmatch, words)) for words in stems]
    differ = bool(items) and all(criteria) and not set.intersection(*criteria)
    rows_ask = any(_A_QUESTION.fullmatch(squashed(system)) for _, system in items.values())
    if not items or len(numbered) > 1 or differ or rows_ask:
        raise InputError(
            f"{name}: it is unclear what the survey's columns ask about. Name those with ratings "
            "with --systems, or with --questions if the end of each header is a question"
        )


def _find(table: pd.DataFrame, header: str, name: str) -> Any:
    prefixed = [each for each in table if each in (f"Input.{header}", f"Answer.{header}")]
    return prefixed[0] if prefixed and header not in table else find_column(table, header, name)


def _with_known_names(
    given: dict[str, Any], free: list[Any], filled: set[str], name: str
) -> dict[str, Any]:
    roles = {}
    for role, spellings in SPELLINGS.items():
        if role in given:
            roles[role] = given[role]
        elif role not in filled and not (role == "model" and "system" in filled):
            ranks = [
                spellings[:1],
                spellings[1:],
                *((each,) for each in LAST_RESORTS.get(role, ())),
            ]
            found = next(filter(None, ([h for h in free if squashed(h) in r] for r in ranks)), [])
            if len(found) > 1:
                raise InputError(
                    f"{name}: each of {listing(found)} could be the {role}. "
                    f"Give --column {role}=HEADER"
                )
            if found:
                roles[role] = found[0]
    return roles


def _with_conditions_if_any(
    table: pd.DataFrame, roles: dict[str, Any], layout: Layout, name: str
) -> dict[str, Any]:
    """Many files have a "condition" that is not about what models heard. Ours has `written`."""
    cells = table[roles["condition"]].unique() if "condition" in roles else []
    has_written = any(condition_name(str(cell)) == WRITTEN for cell in cells)
    if "condition" in layout.columns and not has_written:
        raise InputError(f'{name}: one condition must be "{WRITTEN}", to measure losses against')
    is_export = "same_as" in roles
    dropped = set() if has_written or is_export else {"condition", "model"}
    if roles.get("model") == roles.get("system"):
        dropped.add("model")
    if "system" not in roles and "model" in roles:
        roles["system"] = roles.pop("model")
    return {role: header for role, header in roles.items() if role not in dropped}


def _with_ratings(
    table: pd.DataFrame, headers: list[Any], is_rating: Callable[[Any], bool]
) -> list[Any]:
    """A column of text holds none. One with a few stray cells does, and those get their errors."""
    return [
        header
        for header in headers
        if not _NOT_A_SYSTEM.fullmatch(squashed(header))
        and not str(header).startswith("Input.")
        and any(map(is_rating, table[header].unique()[:1_000]))
    ]


def _systems(table: pd.DataFrame, roles: dict[str, Any], rated: list[Any], name: str) -> list[Any]:
    """The columns that are systems, in a table that has no column for the rating."""
    if "system" in roles or not rated:
        raise InputError(
            f'{name}: there is no "rating" column. Give --column rating=HEADER, or --questions '
            f"or --systems for a column each. It has {listing(table)}"
        )
    if asked := [header for header in rated if _A_QUESTION.fullmatch(squashed(header))]:
        raise InputError(
            f'{name}: "{asked[0]}" looks like a question, not a system. Name the columns with '
            "ratings with --questions or --systems"
        )
    for role in ("snippet", "annotator"):
        groups = table[roles[role]]
        if len(groups) - groups.nunique() >= _ROWS_TO_TELL and len(rated) > 2:
            varies = table[rated].groupby(groups, observed=True).nunique().max() > 1
            if varies.any() and (
                fixed := [h for h in rated if not varies[h] and table[h].nunique() > 1]
            ):
                raise InputError(
                    f'{name}: "{fixed[0]}" goes with the {role}, so it may not be a system. '
                    "Name the columns that are with --systems"
                )
    return rated


def _stacked(shared: pd.DataFrame, ratings: pd.DataFrame, **names: list[str]) -> pd.DataFrame:
    """One copy of the rows for each column of ratings, with what that column stands for."""
    rows, columns = ratings.shape
    long = shared.iloc[np.tile(np.arange(rows), columns)]
    labels = {role: pd.Categorical(each).repeat(rows) for role, each in names.items()}
    return long.assign(rating=ratings.to_numpy(object).ravel("F"), **labels)
