from collections.abc import Mapping, Sequence

from analysis.scale import Scale
from annotate.kinds.protocol import Answer, Asked, Kind
from userfiles import InputError
from userfiles.source import clean_text, whole_number

MAX_REMARK = 2_000


class Text(Kind):
    name, title, table = "text", "A written remark", "answers"
    options = ("required",)

    def scale(self, low: int, high: int, labels: Sequence[str]) -> Scale:
        return Scale()  # the numbers that a check may ask for

    def template(self, asked: Asked) -> str:
        return "rate/fields/text.html"

    def hint(self, asked: Asked) -> str:
        return f"Write a remark{', if you have one' * (not asked.is_required)}. Enter moves on."

    def read(self, asked: Asked, form: Mapping[str, str], name: str) -> Answer | None:
        text = clean_text(form.get(name, "")).strip()[:MAX_REMARK]
        return Answer(0, text) if text or not asked.is_required else None

    def cell(self, asked: Asked, answer: Answer) -> str:
        return answer.text

    def parse(self, asked: Asked, cell: str) -> Answer:
        if len(cell) > MAX_REMARK:
            raise InputError(f"a remark is longer than the limit of {MAX_REMARK:,} characters")
        return Answer(0, cell)

    def point(self, answer: Answer) -> int | None:
        return whole_number(answer.text.strip("\"'. "))

    def request(self, asked: Asked, point: int) -> str:
        return f"write only the number {point}"
