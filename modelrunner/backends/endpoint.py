"""A model behind an OpenAI-compatible endpoint, named `openai:MODEL` or `openai:MODEL@URL`."""

import os
import random
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from modelrunner.backends.prompts import ADAPTATIONS, ASSISTANT_FIRST, SYSTEM_ROLE, chat_messages
from modelrunner.backends.protocol import (
    REFUSED,
    SHORTENED,
    SPENT_ON_THINKING,
    Reply,
    Request,
    without_thinking,
)
from modelrunner.options import Sampling
from userfiles import InputError


def key_for(name: str, source: str, endpoints: Sequence[str]) -> str | None:
    """A system's own key, or else OPENAI_API_KEY, which no run sends to two hosts."""
    own = os.environ.get(f"MISHEARD_KEY_{re.sub('[^A-Z0-9]', '_', name.upper())}")
    hosts = {urlsplit(_split(each)[1]).netloc for each in endpoints}
    is_for_it = len(hosts) == 1 or not _split(source)[1]
    return own or (os.environ.get("OPENAI_API_KEY") if is_for_it else None)


def _split(source: str) -> tuple[str, str]:
    """The model, and the URL if there is one."""
    model, *url = re.split("@(?=https?://)", source.removeprefix("openai:"), maxsplit=1)
    return model, "".join(url)


class EndpointModel:
    """It learns what the service takes from what the service says it refuses."""

    def __init__(self, source: str, key: str | None, concurrency: int = 4) -> None:
        self.model, url = _split(source)
        if not key and not url and "OPENAI_BASE_URL" not in os.environ:
            raise InputError("it needs OPENAI_API_KEY in the environment")
        url, _, query = url.partition("?")  # Azure's version; the client would put a path after it
        self.client = openai.OpenAI(
            base_url=url or None,
            api_key=key or "none",  # local servers want no key, but the client insists on one
            default_query=dict(parse_qsl(query)),
            max_retries=4,
        )
        self.concurrency = concurrency
        self.revisions: set[str] = set()
        self.refusals: frozenset[str] = frozenset()  # of parameters, or of ADAPTATIONS' keys
        self.sent: dict[str, Any] = {}

    def respond(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[int, Reply]]:
        """After a failure, replies that are on their way still arrive: they are paid for."""
        waiting = enumerate(requests)
        running: dict[Future[Reply], int] = {}
        failure, room = None, 1  # the first goes alone, to learn what is refused
        with ThreadPoolExecutor(self.concurrency) as pool:
            while True:
                for place, request in islice(waiting, 0 if failure else room - len(running)):
                    running[pool.submit(self._ask, request, sampling)] = place
                if not running:
                    break
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    place, room = running.pop(done), self.concurrency
                    if error := done.exception():
                        failure = failure or error
                    else:
                        yield place, done.result()
        if isinstance(failure, openai.AuthenticationError):
            cure = "set OPENAI_API_KEY or, with endpoints on several hosts, MISHEARD_KEY_<NAME>"
            raise InputError(f"the endpoint refused the key; {cure}") from failure
        if isinstance(failure, openai.OpenAIError):
            raise InputError(f"the endpoint failed: {failure}") from failure
        if failure:
            raise failure

    def details(self) -> dict[str, Any]:
        return {
            "revision": ", ".join(sorted(self.revisions)),
            "sent": self.sent,
            "adaptations": [text for key, text in ADAPTATIONS.items() if key in self.refusals],
        }

    def _ask(self, request: Request, sampling: Sampling) -> Reply:
        history = request.history
        while True:
            refusals = self.refusals
            parameters = _parameters(sampling, request.seed, refusals)
            messages: Any = chat_messages(history, request.system_prompt, refusals)
            try:
                completion = self.client.chat.completions.create(
                    model=self.model, messages=messages, extra_body=parameters
                )
                break
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                said = str(error.body).lower()
                if re.search("content[_ ](filter|policy|management)", said):
                    return Reply(None, reason="the service filtered the prompt")
                if re.search("context[_ ](length|window|size)|(prompt|input) is too long", said):
                    if len(history) <= 2:
                        return Reply(None, reason="too long for the model; see --max-tokens")
                    history = history[2:]
                elif refused := _what_is_refused(error, parameters, messages):
                    if refused in refusals or (refused == "top_k" and sampling.top_k):
                        raise
                    self.refusals |= {refused}
                else:
                    raise
        if not getattr(completion, "choices", None):
            raise openai.OpenAIError(f"its answer is not a chat completion: {completion!s:.200}")
        self.revisions = self.revisions | {completion.model or self.model}
        self.sent = parameters | ({"seed": "one for each snippet"} if "seed" in parameters else {})
        reply = _reply(completion.choices[0])
        is_shortened = history is not request.history and not reply.reason
        return reply._replace(reason=SHORTENED) if is_shortened else reply


def _parameters(sampling: Sampling, seed: str, refusals: frozenset[str]) -> dict[str, Any]:
    limit = "max_completion_tokens" if "max_tokens" in refusals else "max_tokens"
    parameters = {  # where a service refuses two together, the earlier one goes
        "top_k": sampling.top_k,  # even 0, or llama.cpp keeps only the likeliest 40 tokens
        "top_p": sampling.top_p,
        "temperature": sampling.temperature,
        "seed": random.Random(seed).getrandbits(31),
        limit: sampling.max_tokens,
    }
    return {name: value for name, value in parameters.items() if name not in refusals - {limit}}


def _what_is_refused(error: Any, parameters: dict[str, Any], messages: list[Any]) -> str | None:
    if error.param in parameters:
        return str(error.param)
    problems = error.body.get("detail") if isinstance(error.body, dict) else None
    if isinstance(problems, list):  # these quote the whole request, so only their places count
        said = " ".join(str(each.get("loc")) for each in problems if isinstance(each, dict))
    else:
        said = str(error.body).lower()
    if named := [name for name in parameters if re.search(rf"\b{name}\b", said)]:
        return named[0]
    roles = [message["role"] for message in messages]
    is_order = re.search("alternate|first message|start with|begin with", said)
    if is_order and "assistant" in roles and roles.index("assistant") < roles.index("user"):
        return ASSISTANT_FIRST
    return SYSTEM_ROLE if "system" in roles and (is_order or "system" in said) else None


def _reply(choice: Any) -> Reply:
    message, was_cut = choice.message, choice.finish_reason == "length"
    text, refusal = message.content or "", message.refusal
    if isinstance(text, list):
        parts = [
            part if isinstance(part, dict) else {"type": "text", "text": part} for part in text
        ]
        refusal = refusal or "".join(part.get("refusal") or "" for part in parts)
        text = "".join(part["text"] for part in parts if part.get("type") == "text")
    if refusal:
        return Reply(refusal.strip(), reason=REFUSED)
    if choice.finish_reason == "content_filter":
        return Reply(None, reason="the service filtered the response")
    if was_cut and not text.strip():
        return Reply(None, reason=SPENT_ON_THINKING)
    return without_thinking(text, was_cut)
