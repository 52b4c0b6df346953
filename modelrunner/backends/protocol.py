"""What every kind of model is asked, and what it answers."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

lazy from tqdm import tqdm

from modelrunner.dialogs.examples import Turn
from modelrunner.options import Sampling


class Request(NamedTuple):
    history: list[Turn]
    seed: str
    system_prompt: str = ""


class Reply(NamedTuple):
    text: str | None  # None leaves the response out, for the `reason`
    was_cut: bool = False  # by the limit on tokens
    reason: str = ""  # beside a text: "refused", or "shortened" for its history


REFUSED, SHORTENED = "refused", "shortened"
SPENT_ON_THINKING = "all its tokens went on thinking"


class Responder(Protocol):
    def respond(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[int, Reply]]:
        """Each request's place and its reply, in any order. A reply is kept once it is yielded."""

    def details(self) -> dict[str, Any]:
        """Fields of the system's record as they stand, and perhaps `loses_style`."""


def without_thinking(text: str, was_cut: bool) -> Reply:
    """Some chat templates open the thinking themselves, so that only its end is in the text."""
    before, has_end, after = text.partition("</think>")
    has_start = before.lstrip().startswith("<think>")
    if has_start or (has_end and "<think>" not in before and after[:1] in ("", "\n")):
        if not after.strip():
            return Reply(None, reason=SPENT_ON_THINKING if was_cut else "only thinking")
        text = after
    return Reply(text.strip(), was_cut)


def replies_of(model: Responder, requests: Sequence[Request], sampling: Sampling) -> list[Reply]:
    """In the order of the requests."""
    replies = model.respond(requests, sampling)
    bar = tqdm(replies, "responding", len(requests), unit="response", disable=None, leave=None)
    return [reply for _, reply in sorted(bar)]
