"""Generating responses from a local model."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    GenerationConfig,
)

from modelrunner import fast
from modelrunner.backends.loading import load_pretrained, load_weights
from modelrunner.backends.prompts import ADAPTATIONS, Prompt, format_for
from modelrunner.backends.protocol import SHORTENED, Reply, Request, without_thinking
from modelrunner.backends.sampling import sample
from modelrunner.fast import network
from modelrunner.fast.attention import KeyValueCache
from modelrunner.options import Runtime, Sampling
from modelrunner.tf2 import transfertransfo
from userfiles import InputError

TOKENS_PER_BATCH = 12_000  # bounds the cache when histories are long


class LocalModel:
    def __init__(self, source: str, runtime: Runtime = Runtime()) -> None:
        config = load_pretrained(AutoConfig, source, runtime)
        tokenizer = load_pretrained(AutoTokenizer, source, runtime)
        kind: Any = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        if tuned := getattr(config, "transfertransfo", None):
            kind = transfertransfo.model_class(config)
        self.model = load_weights(kind, source, runtime)
        self.format = format_for(self.model, tokenizer)
        window = getattr(config.get_text_config(), "max_position_embeddings", None)
        self.positions = window or getattr(config, "n_positions", None) or 2048
        # A recurrent model takes no attention mask, so padding would change its responses.
        is_recurrent = config.model_type == "rwkv"
        self.batch_size = 1 if is_recurrent else runtime.batch_size
        # transformers cannot generate with TransferTransfo's token types.
        self.is_packed = network.is_packable(self.model) and bool(fast.is_on() or tuned)
        if self.is_packed:
            network.prepare_for_packing(self.model)
            network.prepare_for_inference(self.model)

    def respond(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[int, Reply]]:
        room = self.positions - sampling.max_tokens
        if room < 8:
            raise InputError(f"--max-tokens must stay below the model's {self.positions} positions")
        limit = self.positions if self.model.config.is_encoder_decoder else room
        drafts = [
            _Draft(place, self.format.prompt(each.history, each.system_prompt, limit), each.seed)
            for place, each in enumerate(requests)
        ]
        decode = self._decode_packed if self.is_packed else self._decode_padded
        for batch in _batches(drafts, self.batch_size, sampling.max_tokens):
            with torch.inference_mode():
                decode(batch, sampling)
            yield from ((draft.place, self._reply(draft)) for draft in batch)

    def _reply(self, draft: _Draft) -> Reply:
        text = self.format.text(draft.tokens)
        opening = self.format.tokenizer.decode(draft.prompt.ids[-4:]).rstrip()
        reply = without_thinking("<think>" * opening.endswith("<think>") + text, not draft.ended)
        is_shortened = draft.prompt.is_shortened and not reply.reason
        return reply._replace(reason=SHORTENED) if is_shortened else reply

    def details(self) -> dict[str, Any]:
        return {
            "format": self.format.name,
            "precision": str(self.model.dtype).removeprefix("torch."),
            "loses_style": self.format.loses_style,
            "adaptations": [ADAPTATIONS[each] for each in self.format.adaptations],
        }

    def _advance(self, drafts: list[_Draft], logits: Tensor, sampling: Sampling) -> list[int]:
        if not drafts[0].tokens:  # as in TransferTransfo, a response has at least one token
            logits[:, list(self.format.end_tokens)] = -torch.inf
        if not logits.amax(-1).isfinite().all():
            raise InputError("the model's output is not a number; try --precision fp32")
        tokens = sample(logits, sampling, [draft.generator for draft in drafts])
        for draft, token in zip(drafts, tokens, strict=True):
            if not draft.ended:
                draft.tokens.append(token)
                draft.ended = token in self.format.end_tokens
        return tokens

    def _decode_packed(self, drafts: list[_Draft], sampling: Sampling) -> None:
        steps = CachedSteps(self.model, [draft.prompt for draft in drafts], sampling.max_tokens)
        for remaining in reversed(range(sampling.max_tokens)):
            self._advance(drafts, steps.logits, sampling)
            rows = _close_gaps([not draft.ended for draft in drafts])
            if not rows or not remaining:
                return
            drafts = [drafts[row] for row in rows]
            steps.advance(rows, [draft.tokens[-1] for draft in drafts])

    def _decode_padded(self, drafts: list[_Draft], sampling: Sampling) -> None:
        """Any other architecture: transformers runs the model, and we choose the tokens."""

        def choose(_ids: Tensor, logits: Tensor) -> Tensor:
            tokens = torch.tensor(self._advance(drafts, logits, sampling), device=logits.device)
            return torch.full_like(logits, -torch.inf).scatter(1, tokens[:, None], 0)

        width = max(len(draft.prompt.ids) for draft in drafts)
        rows = [(draft.prompt.ids, [-1] * (width - len(draft.prompt.ids))) for draft in drafts]
        # An encoder counts positions from the left, whatever the mask says.
        is_encoded = self.model.config.is_encoder_decoder
        padded = [ids + padding if is_encoded else padding + ids for ids, padding in rows]
        ids = torch.tensor(padded, device=self.model.device)
        # A fresh config, so that none of the model's own sampling settings apply.
        self.model.generation_config = GenerationConfig(
            max_new_tokens=sampling.max_tokens,
            eos_token_id=sorted(self.format.end_tokens) or None,
            pad_token_id=0,
            decoder_start_token_id=self.model.generation_config.decoder_start_token_id,
        )
        self.model.generate(
            ids.clamp(0), attention_mask=ids.ge(0).long(), logits_processor=[choose]
        )


class CachedSteps:
    """The next-token `logits` of a batch of prompts, step by step."""

    def __init__(self, model: Any, prompts: list[Prompt], steps: int) -> None:
        self.model = model
        ids = [prompt.ids for prompt in prompts]
        types = [prompt.types for prompt in prompts if prompt.types]
        self.reply_type = types[0][-1] if types else None
        self.cache = KeyValueCache(len(ids), max(map(len, ids)) + steps, model.device)
        # A chat template's opening is the same in every row, so it is computed once.
        shared = 0 if types else shared_length([row[:-1] for row in ids])
        if shared:
            self._feed([ids[0][:shared]], [])
            self.cache.share_first_row()
        self._feed([row[shared:] for row in ids], types)

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        """Go on with `rows` alone, each given its next token."""
        self.cache.keep(rows)
        types = [] if self.reply_type is None else [[self.reply_type]] * len(rows)
        self._feed([[token] for token in tokens], types)

    def _feed(self, ids: list[list[int]], types: list[list[int]]) -> None:
        def flat(rows: list[list[int]]) -> Tensor:
            return torch.tensor([token for row in rows for token in row], device=self.model.device)

        counts = [len(row) for row in ids]
        self.cache.extend(counts)
        kinds = flat(types) if types else None
        hidden = network.hidden_states(self.model, flat(ids), kinds, self.cache)
        self.logits = self.model.get_output_embeddings()(hidden[flat([counts]).cumsum(0) - 1])


class _Draft:
    def __init__(self, place: int, prompt: Prompt, seed: str) -> None:
        self.place, self.prompt = place, prompt
        self.generator = random.Random(seed)
        self.tokens: list[int] = []
        self.ended = False


def _batches(drafts: list[_Draft], size: int, new_tokens: int) -> list[list[_Draft]]:
    """Batches of similar prompt length and even size, the longest first."""
    waiting = sorted(drafts, key=lambda draft: -len(draft.prompt.ids))
    batches = []
    while waiting:
        fits = max(1, min(size, TOKENS_PER_BATCH // (len(waiting[0].prompt.ids) + new_tokens)))
        even = math.ceil(len(waiting) / math.ceil(len(waiting) / fits))
        batches.append(waiting[:even])
        del waiting[:even]
    return batches


def shared_length(rows: list[list[int]]) -> int:
    columns = zip(*rows, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda column: len(set(column)) == 1, columns))


def _close_gaps(is_live: list[bool]) -> list[int]:
    """The live rows, with the last ones moved into the places of finished rows."""
    count = sum(is_live)
    spare = [row for row in range(count, len(is_live)) if is_live[row]]
    return [row if is_live[row] else spare.pop() for row in range(count)]
