"""Keeping a save from an outdated page from overwriting a newer one.

Each save has a random id, which becomes the version of its snippet's page. A save names the
versions that its author had seen: the one that the page was loaded with, and earlier saves from
that page, which may or may not have arrived.
"""

import re
import secrets
from collections.abc import Mapping
from typing import NamedTuple

from annotate.models import Assignment
from annotate.rating.sheet import Answers


class Outdated(Exception):
    """Something else was saved since this save's page was loaded."""


class Entry(NamedTuple):
    """What someone sent for one snippet."""

    id: str
    seen: list[str]
    answers: Answers | None  # None if it was skipped
    comment: str

    @classmethod
    def of(cls, form: Mapping[str, str], answers: Answers | None, comment: str) -> Entry:
        given = re.fullmatch(r"[0-9a-z]{8,40}", form.get("entry", ""))
        seen = form.get("version", "0").split()
        return cls(given[0] if given else secrets.token_hex(8), seen, answers, comment)


def version_of(assignment: Assignment, ratings: int) -> str:
    """Until its first save, only an import can change it, by adding ratings."""
    return assignment.version or str(ratings)


def is_news(entry: Entry, assignment: Assignment, stored: Answers) -> bool:
    """False for a repeat of the last save."""
    version = version_of(assignment, len(stored))
    is_the_same = (entry.answers or {}) == stored and entry.comment == assignment.comment
    if version not in (entry.id, *entry.seen) and not is_the_same:
        raise Outdated
    return version != entry.id
