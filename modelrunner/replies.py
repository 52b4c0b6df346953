"""What every kind of model is asked, and what it answers."""

from typing import NamedTuple

from modelrunner.examples import Turn


class Request(NamedTuple):
    history: list[Turn]
    seed: str
    system_prompt: str = ""


class Reply(NamedTuple):
    text: str
    was_cut: bool  # by the limit on tokens
