"""What every kind of model is asked, and what it answers."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from modelrunner.dialogs.examples import Turn
from modelrunner.options import Sampling


class Request(NamedTuple):
    history: list[Turn]
    seed: str
    system_prompt: str = ""


class Reply(NamedTuple):
    text: str
    was_cut: bool  # by the limit on tokens


class Responder(Protocol):
    def respond(self, requests: Sequence[Request], sampling: Sampling, label: str) -> list[Reply]:
        """One reply for each request, in order. `label` names the system in messages."""

    def details(self) -> dict[str, Any]:
        """Once it has responded: fields of the system's record, and perhaps `loses_style`."""
