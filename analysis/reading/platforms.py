"""What MTurk and Qualtrics put into their files, and other marks of work that was rejected."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

import pandas as pd

from analysis.reading.layout import squashed
from userfiles.tables import map_distinct

REJECTED = "rejected"

_QUALTRICS_OWN = {
    *("startdate", "enddate", "status", "ipaddress", "progress", "durationinseconds", "finished"),
    *("recordeddate", "responseid", "recipientlastname", "recipientfirstname", "recipientemail"),
    *("externalreference", "locationlatitude", "locationlongitude", "distributionchannel"),
    "userlanguage",
}
_STATUS = ("assignmentstatus", "status", "approvalstatus", "submissionstatus")
_OUT = (REJECTED, "returned", "timedout", "spam", "surveypreview", "surveytest")
# Qualtrics' numbers for a response's type, in an export with numeric values.
_QUALTRICS_STATUS = {
    "1": "Survey Preview",
    "2": "Survey Test",
    "8": "Spam",
    "9": "Spam",
    "12": "Spam",
}
_SNIPPET_FIRST = re.compile(r"(?:q|s|item|snippet)?(?P<snippet>\d+)_(?P<system>.+)", re.IGNORECASE)
_SYSTEM_FIRST = re.compile(r"(?P<system>.+)_(?P<snippet>\d+)")


def is_mturk(names: Collection[str]) -> bool:
    return "hitid" in names and "workerid" in names


def is_qualtrics(names: Collection[str]) -> bool:
    return "responseid" in names and ("startdate" in names or "recordeddate" in names)


def own_columns(headers: Collection[Any]) -> list[Any]:
    """Those that the platform adds to every file. None of them holds a rating."""
    names = set(map(squashed, headers))
    if is_mturk(names) and any(str(each).startswith("Answer.") for each in headers):
        return [each for each in headers if not str(each).startswith(("Input.", "Answer."))]
    return [each for each in headers if is_qualtrics(names) and squashed(each) in _QUALTRICS_OWN]


def without_extra_headers(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[Any, str]]:
    """Under its header, Qualtrics has a row with each column's wording, and one of import ids."""
    headers = {squashed(each): each for each in table}
    if not is_qualtrics(headers):
        return table, {}
    ids = table[headers["responseid"]].astype(str)
    is_wording = (ids.map(squashed) == "responseid").to_numpy()
    wording = table[is_wording].iloc[0].astype(str).to_dict() if is_wording.any() else {}
    return table[~is_wording & ~ids.str.contains("ImportId").to_numpy()], wording


def rejections(table: pd.DataFrame, unused: list[Any]) -> dict[Any, pd.Series]:
    """For each column that gives the work's status, the reason why each row is out, if it is."""
    names = set(map(squashed, table))
    codes = _QUALTRICS_STATUS if is_qualtrics(names) else {}

    def reason(cell: object) -> str:
        status = codes.get(str(cell), str(cell))
        return status.lower() if squashed(status) in _OUT else ""

    found = {
        each: map_distinct(table[each], reason) for each in unused if squashed(each) in _STATUS
    }
    if is_mturk(names) and "Reject" in unused:  # where a requester writes why, before uploading
        found["Reject"] = map_distinct(
            table["Reject"], lambda c: REJECTED * (not pd.isna(c) and c != "")
        )
    return found


def survey_items(
    headers: list[Any], wording: dict[Any, str], are_chosen: bool
) -> dict[Any, tuple[str, str]]:
    """The snippet and system that each column of a survey asks about."""
    for pattern in (_SNIPPET_FIRST, _SYSTEM_FIRST):
        matches = {each: found for each in headers if (found := pattern.fullmatch(str(each)))}
        uses = Counter(found["system"] for found in matches.values())
        if grid := {each: found for each, found in matches.items() if uses[found["system"]] > 1}:
            # A matrix question numbers its rows, and its wording ends in the row's own text.
            texts = defaultdict(set)
            for each, found in grid.items():
                texts[found["system"]].add(
                    wording.get(each, "").partition(" - ")[2].rpartition(" - ")[2]
                )
            names = {
                key: min(text) for key, text in texts.items() if key.isdigit() and len(text) == 1
            }
            if len(set(names.values()) - {""}) < len(texts):
                names = {}
            return {e: (f["snippet"], names.get(f["system"], f["system"])) for e, f in grid.items()}
    # With no systems to tell apart, the items are the columns that open with the same words.
    openings = Counter(wording.get(each, "")[:20] for each in headers)
    usual = max(openings, key=openings.__getitem__, default="")
    if are_chosen:
        return {each: (str(each), "all") for each in headers}
    if openings[usual] < max(2, len(headers) / 2):
        return {}
    return {each: (str(each), "all") for each in headers if wording.get(each, "")[:20] == usual}
