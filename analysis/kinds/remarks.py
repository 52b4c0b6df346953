"""Written remarks, which are listed and not scored."""

import pandas as pd

from analysis.panel import Panel
from analysis.results import Remark, Remarks
from analysis.scale import Scale


def remarks(table: pd.DataFrame, is_crowd: bool) -> Remarks:
    """Of one set and question."""
    panel = Panel(table.assign(rating=1), Scale(), is_crowd)
    systems: dict[str, list[Remark]] = {name: [] for name in panel.systems}
    written = table.loc[table["answer"] != "", ["system", "snippet", "annotator", "answer"]]
    for system, *rest in written.itertuples(index=False):
        systems[system].append(Remark(*rest))
    count = int(((table["answer"] != "") & (table["same_as"] == "")).sum())
    findings = panel.findings(*table[["set", "question"]].iloc[0])
    findings["ratings"] = count
    return Remarks(**findings, systems=systems)
