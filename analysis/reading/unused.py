"""Refusing to drop a column that would change the result."""

import re
from typing import Any

import numpy as np
import pandas as pd

from analysis.reading.layout import squashed
from userfiles import InputError

_A_VERDICT = re.compile(
    r"reject|approv|accept|spam|valid|keep|drop|discard|taint|pass(?!age)|fail|cancel|attention"
    r"|practice|control"
)
_A_CHECK = re.compile(r"bad(ref)?|(attention|quality)(check|control)?|check|control|practice|trap")
_MOST_GROUPS = 50
_UNEVEN = 0.2  # of a system's ratings, between its share in a group and another system's


def check_unused(tidy: pd.DataFrame, key: list[str], unused: dict[str, Any], name: str) -> None:
    """`tidy` still has its repeated rows, and the unused columns."""
    is_repeat = tidy.duplicated(key, keep=False) if unused else None
    for column, header in unused.items():
        codes, values = pd.factorize(tidy[column].astype(str), use_na_sentinel=False)
        if len(values) < 2:
            continue
        ignore = f'or --column "ignore={header}" to leave it out'
        if _A_VERDICT.search(squashed(header)) and len(values) <= 4:
            raise InputError(
                f'{name}: "{header}" may say which ratings count. Give '
                f'--column "excluded={header}" if yes means left out, '
                f'--column "counted={header}" if no does, {ignore}'
            )
        checks = [each for each in values[:_MOST_GROUPS] if _A_CHECK.fullmatch(squashed(each))]
        if checks and len(values) <= 6:
            raise InputError(
                f'{name}: rows with "{checks[0]}" under "{header}" look like checks on annotators. '
                f'Remove them, or give --column "set={header}" to report them apart, {ignore}'
            )
        if len(values) > min(_MOST_GROUPS, max(len(tidy) / 2, 2)):
            continue
        repeats = tidy[is_repeat]
        if len(repeats) and repeats.groupby(key, observed=True)[column].nunique().max() > 1:
            problem = "tells apart ratings that would otherwise be one"
        elif _splits_systems_unevenly(tidy, codes, len(values)):
            problem = "groups the snippets, and the systems were not rated alike in each group"
        else:
            continue
        raise InputError(
            f'{name}: "{header}" {problem}, so dropping it would change the result. '
            f'Give --column "set={header}" to report on each group, {ignore}'
            + '. To measure losses, call one condition "written"'
            * (squashed(header) == "condition")
        )


def _splits_systems_unevenly(tidy: pd.DataFrame, codes: np.ndarray, groups: int) -> bool:
    snippets = tidy.groupby(["set", "snippet"], observed=True).ngroup().to_numpy()
    count = snippets.max() + 1
    if groups > count / 2 or len(np.unique(snippets * groups + codes)) > count:
        return False
    ratings = tidy.assign(group=codes).groupby(["set", "system", "group"], observed=True).size()
    table = ratings.unstack(fill_value=0)
    shares = table.div(table.sum(axis=1), axis=0).groupby("set", observed=True)
    return bool((shares.max() - shares.min()).sum(axis=1).max() / 2 > _UNEVEN)
