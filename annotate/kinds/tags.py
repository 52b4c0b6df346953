from collections.abc import Mapping, Sequence

from analysis.scale import Scale
from annotate.kinds.protocol import Answer, Asked, Kind, numbered, point_named
from userfiles import InputError
lazy from analysis.reading.answers import tags_in


class Tags(Kind):
    """An answer has a bit for each label, from the lowest up."""

    name, title, table = "tags", "Any of several labels", "answers"

    def scale(self, low: int, high: int, labels: Sequence[str]) -> Scale:
        if any(";" in label for label in labels):
            raise InputError('a tag cannot hold a ";", which stands between tags in an export')
        return numbered(labels)

    def template(self, asked: Asked) -> str:
        return "rate/fields/tags.html"

    def hint(self, asked: Asked) -> str:
        return "Tick any that apply, or none, with their number keys. Enter moves on."

    def read(self, asked: Asked, form: Mapping[str, str], name: str) -> Answer:
        return Answer(
            sum(_bit(point) for point in asked.scale.points if form.get(f"{name}t{point}"))
        )

    def cell(self, asked: Asked, answer: Answer) -> str:
        ticked = (point for point in asked.scale.points if answer.value & _bit(point))
        return "; ".join(map(asked.scale.label, ticked))

    def parse(self, asked: Asked, cell: str) -> Answer:
        return Answer(sum({_bit(point_named(asked, label)) for label in tags_in(cell)}))

    def point(self, answer: Answer) -> int | None:
        return answer.value.bit_length() if answer.value.bit_count() == 1 else None

    def request(self, asked: Asked, point: int) -> str:
        return f'tick only "{asked.scale.label(point)}"'


def _bit(point: int) -> int:
    return 1 << (point - 1)
