"""What a rating page shows, whether for real, in practice or in a preview."""

import functools
import html
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from analysis.scale import Scale
from annotate.models.material import Turns
from annotate.rating.markup import block


class Asked(NamedTuple):
    """A question, as far as a page needs it."""

    pk: int
    text: str
    scale: Scale


@dataclass
class Page:
    history: Turns
    responses: list[str]
    questions: list[Asked]
    answers: Mapping[str, str]  # by field name
    renders_markdown: bool
    context: Sequence[Sequence[str]] = ()  # each part's label and text

    @property
    def earlier_turns(self) -> SafeString:
        # Joined here: format_html_join would take a quarter of the time to render a page.
        items = (
            f'<li class="{html.escape(turn["speaker"])}">{self._block(turn["text"])}</li>'
            for turn in self.history[:-1]
        )
        return SafeString("\n".join(items))

    @property
    def last_turn(self) -> SafeString:
        return self._block(self.history[-1]["text"])

    @property
    def shown_context(self) -> list[tuple[str, SafeString]]:
        return [(label, self._block(text)) for label, text in self.context]

    @property
    def only_question(self) -> str:
        """The wording, if there is one question. Several are each worded beside their scale."""
        return self.questions[0].text if len(self.questions) == 1 else ""

    def cards(self) -> list[tuple[int, SafeString | None, SafeString]]:
        """Each response's position, its text if it has any, and its scales."""
        cards = []
        for position, text in enumerate(self.responses, 1):
            scales = []
            for number, question in enumerate(self.questions, 1):
                name = field_name(position, number)
                wording = "" if self.only_question else question.text
                answer = self.answers.get(name, "")[:8]
                scales.append(_scale_html(name, position, wording, question.scale, answer))
            shown = self._block(text, f"response-{position}") if text.strip() else None
            cards.append((position, shown, SafeString("".join(scales))))
        return cards

    def _block(self, text: str, element_id: str = "") -> SafeString:
        return block(text, self.renders_markdown, element_id)


def is_wide(scale: Scale) -> bool:
    """Its points do not each have a key, so they are typed into a box or set on a slider."""
    return scale.low < -9 or scale.high > 9 or len(scale.points) > 10


def field_name(position: int, question: int) -> str:
    """Places on screen, from 1. Nothing in a page may point to a system."""
    return f"r{position}q{question}"


@functools.lru_cache(maxsize=1024)  # the same on every page, and most of the time to render one
def _scale_html(name: str, position: int, wording: str, scale: Scale, answer: str) -> str:
    points = list(itertools.zip_longest(map(str, scale.points), scale.labels, fillvalue=""))
    context = {"name": name, "position": position, "wording": wording, "answer": answer}
    template = "rate/wide_scale.html" if is_wide(scale) else "rate/scale.html"
    return render_to_string(template, context | {"points": points, "scale": scale})
