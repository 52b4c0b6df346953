"""Rating scales."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from userfiles import InputError
from userfiles.source import is_missing, whole_number

MAX_POINTS = 101
MAX_SYSTEMS = 200
AGREEMENT_LABELS = (
    "Strongly Disagree",
    "Disagree",
    "Neither Agree Nor Disagree",
    "Agree",
    "Strongly Agree",
)
_NO_RATING = re.compile(
    r"(n/a|na|not applicable)\b\D*|can(not|'t) (tell|judge|say|rate)\D*|skip(ped)?"
)


@dataclass(frozen=True)
class Scale:
    low: int = 1
    high: int = 5
    labels: tuple[str, ...] = ()
    lower_is_better: bool = False

    def __post_init__(self) -> None:
        if not 2 <= self.high - self.low + 1 <= MAX_POINTS:
            raise InputError(f"a scale runs from low to high and has 2 to {MAX_POINTS} points")

    @classmethod
    def parse(cls, text: str) -> Scale:
        ends = re.fullmatch(r"\s*(-?\d{1,4})\s*(?:-|\u2013|\.\.|to)\s*(-?\d{1,4})\s*", text)
        if not ends:
            raise InputError(f'"{text}" is not a scale; write it like 1-5')
        return cls(int(ends[1]), int(ends[2]))

    def labelled(self, lines: Sequence[str]) -> Scale:
        """With a label for each point, two for the ends, or none."""
        points, labels = len(self.points), [line.strip() for line in lines]
        given = [label for label in labels if label]
        if len(given) in (0, points):
            labels = given
        elif len(labels) != points and len(given) == 2:
            labels = [given[0], *[""] * (points - 2), given[1]]
        elif len(labels) != points:
            raise InputError(f"give {points} labels, two for the ends, or none")
        if len({label.casefold() for label in given}) < len(given):
            raise InputError("two points have the same label")
        return replace(self, labels=tuple(labels))

    def __str__(self) -> str:
        return f"{self.low}-{self.high}" if self.low >= 0 else f"{self.low} to {self.high}"

    @property
    def points(self) -> range:
        return range(self.low, self.high + 1)

    @property
    def midpoint(self) -> float:
        return (self.low + self.high) / 2

    @property
    def sign(self) -> int:
        """Times a rating, it gives something that is better when higher."""
        return -1 if self.lower_is_better else 1

    def label(self, point: int) -> str:
        return self.labels[point - self.low] if self.labels else ""

    def read(self, cell: str) -> int | None:
        """The point that `4`, `4.0`, `4,0`, `Agree` or `4 - Agree` names; None for no rating."""
        text = " ".join(cell.replace("\u2212", "-").casefold().split())
        if (number := whole_number(text)) is not None:
            if number in self.points:
                return number
            raise InputError(f"the rating {cell} is off the scale {self}")
        labels = self.labels or (AGREEMENT_LABELS if self.points == range(1, 6) else ())
        for point, label in zip(self.points, labels, strict=False):
            name = re.escape(label.casefold())
            if label and re.fullmatch(rf"({point}\W+)?{name}\)?( \({point}\))?", text):
                return point
        if text == "neutral" and labels == AGREEMENT_LABELS:
            return self.points[2]
        if is_missing(text) or _NO_RATING.fullmatch(text):
            return None
        raise InputError(f'"{cell[:40]}" is not a whole number or a label of the scale {self}')


class FractionalScale(Scale):
    """A judge's scores may lie between the points."""

    def read(self, cell: str) -> float | None:  # type: ignore[override]
        text = cell.strip().replace("\u2212", "-").replace(",", ".")
        if not re.fullmatch(r"-?\d{0,4}\.\d+([eE]-\d+)?", text):
            return super().read(cell)
        if not self.low <= float(text) <= self.high:
            raise InputError(f"the score {cell} is off the scale {self}")
        return float(text)
