"""What one page asks: its responses, its pairs, and a field for each question about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from annotate.kinds import Answer, Asked


class Key(NamedTuple):
    """What an answer is to, by ids."""

    response: int
    question: int
    against: int = 0  # the response on the right, in a vote


type Answers = dict[Key, Answer]


class Field(NamedTuple):
    name: str  # by places on screen, from 1. Nothing in a page may point to a system
    key: Key
    question: Asked


@dataclass
class Sheet:
    questions: list[Asked]
    texts: Mapping[int, str]  # by response id
    order: list[int]  # the responses that are each asked about
    pairs: list[tuple[int, int]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if all(question.kind.compares for question in self.questions):
            self.order = []

    @cached_property
    def groups(self) -> list[list[Field]]:
        """The fields of each response, and then those of each pair."""
        each = [(f"r{place}", pk, 0) for place, pk in enumerate(self.order, 1)]
        each += [(f"p{place}", *pair) for place, pair in enumerate(self.pairs, 1)]
        return [
            [
                Field(f"{name}q{number}", Key(response, question.pk, against), question)
                for number, question in enumerate(self.questions, 1)
                if question.kind.compares == bool(against)
            ]
            for name, response, against in each
        ]

    @property
    def fields(self) -> list[Field]:
        return [each for group in self.groups for each in group]

    def read(self, form: Mapping[str, str]) -> Answers:
        """Of the fields that are answered."""
        found = ((key, asked.kind.read(asked, form, name)) for name, key, asked in self.fields)
        return {key: answer for key, answer in found if answer is not None}

    def is_complete(self, answers: Answers) -> bool:
        return len(answers) == len(self.fields)

    def is_answered(self, answers: Answers) -> bool:
        """Complete, which a page of tags and optional remarks is without being looked at."""
        return self.is_complete(answers) and not self.is_complete(self.read({}))
