"""Inclusive ranges of snippet numbers: reading, writing and planning them."""

import itertools
import re
from collections.abc import Iterable

from userfiles import InputError
from userfiles.source import name_field, spelling_key

_RANGE = re.compile(r"(\d{1,9})(?:(-)(\d{1,9})?)?")

type Plan = dict[str, set[int]]  # snippet numbers, by annotator


def parse_ranges(text: str, size: int) -> set[int]:
    """`1-60`, `1-10,41-50`, `7`, `41-` (to the end) or `all`."""
    plain = re.sub(
        r"\s*([-\u2010-\u2015\u2212]|\.\.|\bto\b)\s*", "-", " ".join(text.lower().split())
    )
    if re.search(r"-\d{1,3},\d{3}\b(?!-)", plain):
        raise InputError(f'write "{text}" without a thousands separator, or with a space after ","')
    numbers: set[int] = set()
    for part in re.split(r"[,;\s]+", plain.replace("all", "1-").strip(",; ")):
        if not (found := _RANGE.fullmatch(part)):
            raise InputError(f'"{text}" is not a range; write it like 1-60 or 1-10,41-50')
        first = int(found[1])
        last = int(found[3]) if found[3] else max(size, first) if found[2] else first
        if first > last:
            raise InputError(f"the range {part} runs backwards")
        if first < 1 or last > size:
            raise InputError(f"the range {part} is outside the snippets, which are 1-{size}")
        numbers.update(range(first, last + 1))
    return numbers


def parse_plan(entries: Iterable[str], size: int) -> Plan:
    """From entries like `ana=1-60`."""
    plan: Plan = {}
    for entry in entries:
        name, equals, ranges = entry.partition("=")
        if not equals or "=" in ranges:
            raise InputError(f'"{entry}" should be one name and its ranges, like ana=1-60')
        name = name_field(name, f'the name in "{entry}"')
        plan.setdefault(name, set()).update(parse_ranges(ranges, size))
    return plan


def runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each unbroken run."""
    groups = itertools.groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    spans = (list(group) for _, group in groups)
    return [(span[0][1], span[-1][1]) for span in spans]


def format_ranges(numbers: Iterable[int], most: int | None = None) -> str:
    parts = [f"{first}-{last}" if last > first else str(first) for first, last in runs(numbers)]
    return ", ".join(parts[:most]) + (", ..." if most and len(parts) > most else "")


def plan_overlap(people: list[str], size: int, overlap: int | None = None) -> Plan:
    """Even shares in a chain, each sharing `overlap` with the next. The paper's is a fifth."""
    _check_people(people, 1)
    overlap = round(size / 5) if overlap is None else overlap
    if not 0 <= overlap <= size:
        raise InputError(f"the overlap must be between 0 and the {size} snippets")
    starts = [(size - overlap) * i // len(people) for i in range(len(people) + 1)]
    return {
        name: set(range(start + 1, end + overlap + 1))
        for name, (start, end) in zip(people, itertools.pairwise(starts), strict=True)
    }


def plan_repeats(people: list[str], size: int, ratings_per_snippet: int) -> Plan:
    """Even shares of as many laps through the snippets as each needs ratings."""
    if ratings_per_snippet < 1:
        raise InputError("each snippet needs at least one rating")
    _check_people(people, ratings_per_snippet)
    starts = [size * ratings_per_snippet * i // len(people) for i in range(len(people) + 1)]
    return {
        name: {place % size + 1 for place in range(start, end)}
        for name, (start, end) in zip(people, itertools.pairwise(starts), strict=True)
    }


def _check_people(people: list[str], least: int) -> None:
    if any("=" in name for name in people):
        raise InputError("the planner takes names alone, without ranges")
    if len({spelling_key(name_field(name, "a name")) for name in people}) < len(people):
        raise InputError("a name is given twice")
    if len(people) < least:
        raise InputError(f"this plan needs {least} or more people")
