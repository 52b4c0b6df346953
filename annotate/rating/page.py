"""What a rating page shows, whether for real, in practice or in a preview."""

import functools
import html
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.safestring import SafeString

from annotate.kinds import Answer, Asked
from annotate.models.material import Turns
from annotate.rating.markup import block
from annotate.rating.sheet import Answers, Sheet


class Card(NamedTuple):
    texts: list[SafeString]  # one response, or two side by side
    fields: SafeString


@dataclass
class Page:
    history: Turns
    sheet: Sheet
    answers: Answers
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
        """The wording, if there is one question. Several are each worded beside their field."""
        questions = self.sheet.questions
        return questions[0].text if len(questions) == 1 else ""

    def cards(self) -> list[Card]:
        cards, numbers = [], itertools.count(1)
        for fields in self.sheet.groups:
            shown = fields[0].key
            ids = {f"response-{next(numbers)}": pk for pk in (shown.response, shown.against) if pk}
            texts = [self._response(self.sheet.texts[pk], name) for name, pk in ids.items()]
            parts = (
                _field_html(
                    name, " ".join(ids), asked, bool(self.only_question), self.answers.get(key)
                )
                for name, key, asked in fields
            )
            cards.append(Card(texts, SafeString("".join(parts))))
        return cards

    def _response(self, text: str, element_id: str) -> SafeString:
        if text.strip():
            return self._block(text, element_id)
        return format_html(
            '<p id="{}" class="text"><i class="muted">(no response)</i></p>', element_id
        )

    def _block(self, text: str, element_id: str = "") -> SafeString:
        return block(text, self.renders_markdown, element_id)


@functools.lru_cache(maxsize=1024)  # the same on every page, and most of the time to render one
def _field_html(name: str, about: str, asked: Asked, is_alone: bool, answer: Answer | None) -> str:
    context = {
        "name": name,
        "asked": asked,
        "wording": "" if is_alone else asked.text,
        "labelled_by": f"{about} {'question' if is_alone else f'{name}-wording'}",
        "points": [(point, asked.scale.label(point)) for point in asked.scale.points],
        "answer": answer,
        "parts": asked.kind.cell(asked, answer).split("; ") if answer else [],
    }
    return render_to_string(asked.kind.template(asked), context)
