from collections.abc import Sequence

from analysis.scale import Scale
from annotate.kinds.protocol import Answer, Asked, Kind
from userfiles import InputError


class Points(Kind):
    name, title, table = "scale", "A scale", "ratings"
    options = ("low", "high", "labels", "lower_is_better")

    def scale(self, low: int, high: int, labels: Sequence[str]) -> Scale:
        return Scale(low, high).labelled(labels)

    def template(self, asked: Asked) -> str:
        return "rate/fields/number.html" if _is_wide(asked.scale) else super().template(asked)

    def hint(self, asked: Asked) -> str:
        low, high = (_with_label(asked.scale, end) for end in (asked.scale.low, asked.scale.high))
        typing = " Type the number and press Enter, or use the slider." * _is_wide(asked.scale)
        return f"From {low} to {high}.{typing}"

    def cell(self, asked: Asked, answer: Answer) -> str:
        return str(answer.value)

    def parse(self, asked: Asked, cell: str) -> Answer:
        if (point := asked.scale.read(cell)) is None:
            raise InputError("there is no rating")
        return Answer(point)

    def request(self, asked: Asked, point: int) -> str:
        return f"give this response the rating {_with_label(asked.scale, point)}"


def _is_wide(scale: Scale) -> bool:
    """Its points do not each have a key, so they are typed into a box or set on a slider."""
    return scale.low < -9 or scale.high > 9 or len(scale.points) > 10


def _with_label(scale: Scale, point: int) -> str:
    return f"{point} ({label})" if (label := scale.label(point)) else str(point)
