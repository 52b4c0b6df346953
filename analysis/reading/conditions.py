"""Which model and condition each system of a ratings table is."""

import numpy as np
import pandas as pd

from userfiles import InputError
from userfiles.source import is_missing
from userfiles.tables import map_distinct

WRITTEN = "written"


def condition_name(typed: str) -> str:
    name = "" if is_missing(typed) else " ".join(typed.casefold().split())
    return WRITTEN if name == "gold" else name


def with_cells(tidy: pd.DataFrame, name: str) -> pd.DataFrame:
    """Gives each pair of a model and a condition a system of its own, if it has none."""
    if not (tidy["condition"] != "").any():
        return tidy
    keys = ["set", "system", "model", "condition"]
    code = tidy.groupby(keys, observed=True, sort=False).ngroup().to_numpy()
    cells = tidy[keys].iloc[np.unique(code, return_index=True)[1]].astype(str)
    cells["model"] = cells["model"].mask(cells["model"] == "", cells["system"])
    twice = cells[cells.duplicated(["set", "model", "condition"]) & (cells["condition"] != "")]
    for row, _, system, model, condition in twice.itertuples():
        raise InputError(
            f'{name}, row {row}: "{system}" is a second system for the model "{model}" under '
            f'"{condition}". Give each its own model, or --column ignore=model'
        )
    is_split = cells["system"].isin(cells.loc[cells.duplicated(["set", "system"]), "system"])
    named = cells["model"] + " (" + cells["condition"] + ")"
    cells["system"] = cells["system"].mask(is_split & (cells["condition"] != ""), named)
    by_row = pd.Series(code, tidy.index)
    return tidy.assign(
        **{each: map_distinct(by_row, cells[each].tolist().__getitem__) for each in keys[1:3]}
    )
