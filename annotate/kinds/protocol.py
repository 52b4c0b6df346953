"""What every kind of question does."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from analysis.scale import Scale
from userfiles import InputError
from userfiles.source import spelling_key, whole_number

MOST_LABELS = 9  # each has a digit key


class Answer(NamedTuple):
    """As it is stored."""

    value: int
    text: str = ""


class Asked(NamedTuple):
    """A question, as far as a page needs it."""

    pk: int
    text: str
    scale: Scale  # its points are the answers that a check or a practice snippet can expect
    kind: Kind
    is_required: bool = False  # only a remark can be optional


class Kind:
    """As it stands, this is one of some numbered points."""

    name: str
    title: str  # on the Set-up page
    table: str  # the field of `analysis.tables.Tables` that its answers go to
    options: tuple[str, ...] = ("labels",)  # the keys that it takes in a study file
    compares = False  # asked of two responses, not of each

    def scale(self, low: int, high: int, labels: Sequence[str]) -> Scale:
        """From what its author typed."""
        raise NotImplementedError

    def template(self, asked: Asked) -> str:
        """keys.js finds a field's keys from the inputs that it has."""
        return "rate/fields/points.html"

    def hint(self, asked: Asked) -> str:
        """For the instructions."""
        raise NotImplementedError

    def read(self, asked: Asked, form: Mapping[str, str], name: str) -> Answer | None:
        """None if the form's field of that name is not answered."""
        point = whole_number(form.get(name, ""))
        return Answer(point) if point is not None and point in asked.scale.points else None

    def cell(self, asked: Asked, answer: Answer) -> str:
        """In an export, and wherever it is shown."""
        return asked.scale.label(answer.value)

    def parse(self, asked: Asked, cell: str) -> Answer:
        """The opposite of `cell`."""
        return Answer(point_named(asked, cell))

    def point(self, answer: Answer) -> int | None:
        """To grade it by."""
        return answer.value

    def request(self, asked: Asked, point: int) -> str:
        """Completes an attention check's "Please ..."."""
        return f'choose "{asked.scale.label(point)}"'


def numbered(labels: Sequence[str]) -> Scale:
    given = [" ".join(label.split()) for label in labels if label.strip()]
    if not 2 <= len(given) <= MOST_LABELS:
        raise InputError(f"give from 2 to {MOST_LABELS} labels")
    if len(set(map(spelling_key, given))) < len(given):
        raise InputError("two labels are the same")
    return Scale(1, len(given), tuple(given))


def point_named(asked: Asked, label: str) -> int:
    for point, known in zip(asked.scale.points, asked.scale.labels, strict=True):
        if spelling_key(known) == spelling_key(label):
            return point
    raise InputError(f'"{label[:40]}" is not one of: {", ".join(asked.scale.labels)}')
