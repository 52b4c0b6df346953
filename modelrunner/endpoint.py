"""A model behind an OpenAI-compatible endpoint, named `openai:MODEL` or `openai:MODEL@URL`."""

import os
import random
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import openai
from tqdm import tqdm

from datafiles import InputError
from modelrunner.prompts import chat_messages
from modelrunner.replies import Reply, Request
from modelrunner.settings import Sampling

REQUESTS_AT_ONCE = 4


class EndpointModel:
    def __init__(self, source: str) -> None:
        self.model, *url = re.split("@(?=https?://)", source.removeprefix("openai:"), maxsplit=1)
        key = os.environ.get("OPENAI_API_KEY")
        if not key and not url and "OPENAI_BASE_URL" not in os.environ:
            raise InputError(f"{source} needs OPENAI_API_KEY in the environment")
        # Local servers want no key, but the client insists on one.
        self.client = openai.OpenAI(
            base_url=url[0] if url else None, api_key=key or "none", max_retries=4
        )
        self.revisions: set[str] = set()

    def respond(self, requests: Sequence[Request], sampling: Sampling, label: str) -> list[Reply]:
        if sampling.top_k:
            raise InputError("an endpoint has no top-k; leave out --top-k")
        pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        try:
            replies = pool.map(lambda request: self._ask(request, sampling), requests)
            return list(tqdm(replies, label, len(requests), unit="response", disable=None))
        except openai.OpenAIError as error:
            raise InputError(f"{label}: the endpoint failed: {error}") from error
        finally:
            pool.shutdown(cancel_futures=True)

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
        self.revisions.add(completion.model)
        choice = completion.choices[0]
        return Reply((choice.message.content or "").strip(), choice.finish_reason == "length")
