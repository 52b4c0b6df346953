"""TransferTransfo: GPT or GPT-2 with speaker tokens, a language-model head and a choice head."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from modelrunner.backends.loading import load_pretrained, load_weights
from modelrunner.backends.prompts import (
    BOS,
    EOS,
    PAD,
    SPEAKER_TOKENS,
    Prompt,
    TransferTransfoFormat,
)
from modelrunner.dialogs.examples import Turn
from modelrunner.fast import network
from modelrunner.fast.attention import SharedHistory
from modelrunner.options import Runtime
from userfiles import InputError

_CLASSES = {"openai-gpt": "OpenAIGPTDoubleHeadsModel", "gpt2": "GPT2DoubleHeadsModel"}


class Instance(NamedTuple):
    prompt: Prompt
    candidates: list[list[int]]  # the true reply first


class Scores(NamedTuple):
    token_losses: Tensor  # of every true reply's tokens, end to end
    choices: Tensor  # [examples, candidates]

    def losses(self) -> tuple[Tensor, Tensor]:
        first = torch.zeros_like(self.choices[:, 0], dtype=torch.long)
        return self.token_losses.mean(), cross_entropy(self.choices, first)


def model_class(config: Any) -> Any:
    if config.model_type not in _CLASSES:
        raise InputError(f"TransferTransfo is built on GPT or GPT-2, not on {config.model_type}")
    return getattr(transformers, _CLASSES[config.model_type])


def from_base(source: str, history_tokens: int, runtime: Runtime) -> tuple[Any, Any]:
    """A pretrained model and its tokenizer, with new tokens and a new choice head."""
    config = load_pretrained(transformers.AutoConfig, source, runtime)
    model = load_weights(model_class(config), source, runtime, new=("multiple_choice_head.",))
    tokenizer = load_pretrained(transformers.AutoTokenizer, source, runtime)
    special = {"bos_token": BOS, "eos_token": EOS, "pad_token": PAD}
    if tokenizer.add_special_tokens(special | {"extra_special_tokens": [*SPEAKER_TOKENS.values()]}):
        # The default starts new tokens at the mean embedding, where the speakers look alike.
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    if history_tokens > config.n_positions - 16:
        raise InputError(f"the history must leave room for a reply in {config.n_positions} tokens")
    model.config.transfertransfo = {"history_tokens": history_tokens}
    return model, tokenizer


def make_instance(
    layout: TransferTransfoFormat, history: list[Turn], candidates: list[str], positions: int
) -> Instance:
    # The same room in every setting, so that perplexities cover the same tokens.
    room = positions - layout.history_tokens - 2
    return Instance(
        layout.prompt(history, "", positions), [layout.reply(text, room) for text in candidates]
    )


class Scorer(nn.Module):
    """Both heads' outputs, with each history encoded once for all its candidates."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        model.multiple_choice_head.float()  # in 16 bits, close candidates would tie

    def forward(self, instances: Sequence[Instance]) -> Scores:
        ids: list[int] = []
        types: list[int] = []
        predicting: list[int] = []
        ends = []
        for prompt, candidates in instances:
            assert prompt.types
            ids += prompt.ids
            # The true reply comes first, so each of its tokens follows the one that predicts it.
            predicting += range(len(ids) - 1, len(ids) - 1 + len(candidates[0]))
            for candidate in candidates:
                ids += candidate
                ends.append(len(ids) - 1)
            types += prompt.types + prompt.types[-1:] * sum(map(len, candidates))
        tokens, kinds, before, last = (
            torch.tensor(x, device=self.model.device) for x in (ids, types, predicting, ends)
        )
        lengths = [[len(i.prompt.ids), *map(len, i.candidates)] for i in instances]
        attention = SharedHistory(lengths, self.model.device)
        hidden = network.hidden_states(self.model, tokens, kinds, attention)  # [tokens, width]
        logits = self.model.lm_head(hidden[before]).float()
        with torch.autocast(hidden.device.type, enabled=False):
            choices = self.model.multiple_choice_head(hidden[last, None].float())
        return Scores(
            cross_entropy(logits, tokens[before + 1], reduction="none"),
            choices.view(len(instances), -1),
        )
