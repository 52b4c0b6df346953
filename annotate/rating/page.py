"""What a rating page shows, whether for real, in practice or in a preview."""

import functools
import html
import itertools
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.safestring import SafeString

from analysis.scale import Scale
from annotate.models.material import Turns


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
    context: Sequence[Sequence[str]] = ()  # each part's label and text

    @property
    def earlier_turns(self) -> SafeString:
        turns = ((t["speaker"], direction(t["text"]), t["text"]) for t in self.history[:-1])
        # Escaped here: format_html_join would take a quarter of the time to render a page.
        item = '<li class="{}" dir="{}">{}</li>'
        return SafeString("\n".join(item.format(*map(html.escape, turn)) for turn in turns))

    @property
    def last_turn(self) -> SafeString:
        text = self.history[-1]["text"]
        return format_html('<p dir="{}">{}</p>', direction(text), text)

    @property
    def only_question(self) -> str:
        """The wording, if there is one question. Several are each worded beside their scale."""
        return self.questions[0].text if len(self.questions) == 1 else ""

    def cards(self) -> list[tuple[str, str, str, SafeString]]:
        """Each response's position, text and direction, and the HTML of its scales."""
        cards = []
        for position, text in enumerate(self.responses, 1):
            scales = []
            for number, question in enumerate(self.questions, 1):
                name = field_name(position, number)
                wording = "" if self.only_question else question.text
                answer = self.answers.get(name, "")[:8]
                scales.append(_scale_html(name, position, wording, question.scale, answer))
            cards.append(
                (
                    str(position),
                    text.rstrip().lstrip("\r\n"),
                    direction(text),
                    SafeString("".join(scales)),
                )
            )
        return cards


def direction(text: str) -> str:
    """A browser goes by the first letter, which is wrong for Hebrew that starts with "iPhone"."""
    kinds = [] if text.isascii() else list(map(unicodedata.bidirectional, text))
    return "rtl" if kinds.count("R") + kinds.count("AL") > kinds.count("L") else "auto"


def field_name(position: int, question: int) -> str:
    """Places on screen, from 1. Nothing in a page may point to a system."""
    return f"r{position}q{question}"


@functools.lru_cache(maxsize=1024)  # the same on every page, and most of the time to render one
def _scale_html(name: str, position: int, wording: str, scale: Scale, answer: str) -> str:
    points = list(itertools.zip_longest(map(str, scale.points), scale.labels, fillvalue=""))
    context = {"name": name, "position": position, "wording": wording, "answer": answer}
    return render_to_string("rate/scale.html", context | {"points": points})
