"""Examples as the paper defines them, in any setting, for training, evaluation and generation."""

import itertools
import logging
import random
import re
import string
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from modelrunner.dialogs.messages import SIDES, Message
from modelrunner.dialogs.reading import Dialog, DialogFile
from modelrunner.options import Distortion
from modelrunner.speech.conditions import CONDITIONS
from userfiles import InputError
lazy from modelrunner.speech.simulator import simulate

log = logging.getLogger(__name__)

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_SENTENCE_BREAK = re.compile(r"(?<!\b[A-Z])(?<!\bMr)(?<!\bMrs)(?<!\bDr)[.!?]+[\"')]*\s+(?=\W*\w)")


class Turn(NamedTuple):
    speaker: str  # "user" or "system"
    text: str


class _Spoken(NamedTuple):
    role: str
    written: str
    heard: str | None


@dataclass(frozen=True)
class Example:
    dialog: Dialog
    turns: Sequence[_Spoken]
    index: int  # of the target. A prompt has none, and then this is past its last turn

    @property
    def id(self) -> str:
        return f"{self.dialog.id}:{self.index}"

    @property
    def has_target(self) -> bool:
        return self.index < len(self.turns)

    @property
    def role(self) -> str:
        """In whose place the response is given."""
        return self.turns[self.index].role if self.has_target else "assistant"

    @property
    def target(self) -> str:
        return self.turns[self.index].written

    @property
    def is_multi_sentence(self) -> bool:
        """Whether the last user turn, as written, has more than one sentence."""
        return bool(_SENTENCE_BREAK.search(self.turns[self.index - 1].written))

    def history(self, last: int = 0, *, heard: bool = False) -> list[Turn]:
        """The `last` turns before the target (0: all). `heard` distorts the user's."""
        return [
            Turn("system", turn.written)
            if self._is_system(turn)
            else Turn("user", (turn.heard or "") if heard else turn.written)
            for turn in self._before(last)
        ]

    def was_heard(self, last: int) -> bool:
        return all(self._is_system(t) or t.heard is not None for t in self._before(last))

    def _before(self, last: int) -> Sequence[_Spoken]:
        return self.turns[max(self.index - last, 0) if last else 0 : self.index]

    def _is_system(self, turn: _Spoken) -> bool:
        return turn.role == self.role


def make_examples(
    file: DialogFile,
    distortion: Distortion,
    history_turns: int,
    with_prompts: bool = False,
    role: str | None = None,
) -> list[Example]:
    """Every turn after a dialog's first, if the user turns it will be fed have transcripts.

    With a `role`, other roles' turns are not missed.
    """
    heard = iter(_heard_messages(file, distortion))
    every = []
    for dialog in file.dialogs:
        turns = _join_turns([(message, next(heard)) for message in dialog.messages])
        last = len(turns) - 1 + (with_prompts and dialog.is_prompt)
        every += [Example(dialog, turns, index) for index in range(1, last + 1)]
    if not every:
        raise InputError(f"{file.path}: no dialog has a reply{why_no_reply(file)}")
    usable = [example for example in every if example.was_heard(history_turns)]
    if len(usable) < len(every):
        key = file.transcript_key(distortion.setting)
        if not usable:
            cure = (
                "use --setting wer-sim --wer 0.2 for simulated errors, or --setting gold for none"
            )
            raise InputError(f'{file.path}: the turns to answer have no "{key}"; add it, or {cure}')
        missed = (each.role for each in every if not each.was_heard(history_turns))
        if left_out := sum(not role or each in (role, SIDES.get(role)) for each in missed):
            log.info(
                '%s: left out %d turns that follow a turn with no "%s"', file.name, left_out, key
            )
    return usable


def why_no_reply(file: DialogFile) -> str:
    uses_tools = any(dialog.uses_tools for dialog in file.dialogs)
    return " (a tool call is no reply to rate)" if uses_tools else ""


def draw(examples: Sequence[Example], count: int, seed: int) -> list[Example]:
    """Up to `count` distinct examples, dealt evenly from the dialogs, in random order."""
    generator = random.Random(seed)
    by_dialog = defaultdict(list)
    for example in examples:
        by_dialog[id(example.dialog)].append(example)
    piles = [generator.sample(pile, len(pile)) for pile in by_dialog.values()]
    generator.shuffle(piles)
    dealt = (example for deal in itertools.zip_longest(*piles) for example in deal if example)
    drawn = list(itertools.islice(dealt, count))
    generator.shuffle(drawn)
    return drawn


class Distractors:
    """Random turns of other dialogs. They depend on the written text and the seed alone."""

    def __init__(self, files: Sequence[DialogFile]) -> None:
        self.texts: list[str] = []
        self.spans = {}
        for dialog in (dialog for file in files for dialog in file.dialogs):
            start = len(self.texts)
            self.texts += [message.text for message in dialog.messages]
            self.spans[id(dialog)] = range(start, len(self.texts))

    def choose(self, example: Example, count: int, seed: int) -> list[str]:
        own = self.spans[id(example.dialog)]
        others = len(self.texts) - len(own)
        if others < count:
            raise InputError(f"{count} distractors need as many turns in other dialogs")
        picks = random.Random(f"{seed}:{example.id}").sample(range(others), count)
        return [self.texts[pick + len(own) * (pick >= own.start)] for pick in picks]


def _heard_messages(file: DialogFile, distortion: Distortion) -> Sequence[str | None]:
    messages = file.messages
    if distortion.wer is not None:
        if any("wer-sim" in message.transcripts for message in messages):
            raise InputError(f"{file.path}: already has simulated errors; leave out --wer")
        return simulate([message.text for message in messages], distortion)
    condition = CONDITIONS[distortion.setting]
    if condition.keys:
        return [message.transcripts.get(distortion.setting) for message in messages]
    if condition.drops_punctuation:
        return [" ".join(message.text.translate(_NO_PUNCTUATION).split()) for message in messages]
    return [message.text for message in messages]


def _join_turns(messages: list[tuple[Message, str | None]]) -> list[_Spoken]:
    """Messages in a row from one speaker are one turn."""
    turns = []
    for role, group in itertools.groupby(messages, key=lambda pair: pair[0].role):
        written, heard = zip(*((message.text, text) for message, text in group), strict=True)
        turns.append(
            _Spoken(role or "", " ".join(written), None if None in heard else " ".join(heard))
        )
    return turns
