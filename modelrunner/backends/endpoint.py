"""A model behind an OpenAI-compatible endpoint, named `openai:MODEL` or `openai:MODEL@URL`."""

import os
import random
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

import openai
from tqdm import tqdm

from modelrunner.backends.prompts import chat_messages
from modelrunner.backends.protocol import Reply, Request
from modelrunner.options import Sampling
from userfiles import InputError

REQUESTS_AT_ONCE = 4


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
    def __init__(self, source: str, key: str | None) -> None:
        self.model, url = _split(source)
        if not key and not url and "OPENAI_BASE_URL" not in os.environ:
            raise InputError(f"{source} needs OPENAI_API_KEY in the environment")
        # Local servers want no key, but the client insists on one.
        self.client = openai.OpenAI(base_url=url or None, api_key=key or "none", max_retries=4)
        self.revisions: set[str] = set()

    def respond(self, requests: Sequence[Request], sampling: Sampling, label: str) -> list[Reply]:
        if sampling.top_k:
            raise InputError("an endpoint has no top-k; leave out --top-k")
        pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        try:
            replies = pool.map(lambda request: self._ask(request, sampling), requests)
            return list(tqdm(replies, label, len(requests), unit="response", disable=None))
        except openai.AuthenticationError as error:
            cure = "set OPENAI_API_KEY or, with endpoints on several hosts, MISHEARD_KEY_<NAME>"
            raise InputError(f"{label}: the endpoint refused the key; {cure}") from error
        except openai.OpenAIError as error:
            raise InputError(f"{label}: the endpoint failed: {error}") from error
        finally:
            pool.shutdown(cancel_futures=True)

    def details(self) -> dict[str, Any]:
        return {"revision": ", ".join(sorted(self.revisions))}

    def _ask(self, request: Request, sampling: Sampling) -> Reply:
        messages: Any = chat_messages(request.history, request.system_prompt)
        completion = self.client.chat.completions.create(
            model=self.model,
            messages=messages,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            max_tokens=sampling.max_tokens,
            seed=random.Random(request.seed).getrandbits(31),
        )
        if not getattr(completion, "choices", None):
            raise openai.OpenAIError(f"its answer is not a chat completion: {completion!s:.200}")
        self.revisions.add(completion.model)
        choice = completion.choices[0]
        return Reply((choice.message.content or "").strip(), choice.finish_reason == "length")
