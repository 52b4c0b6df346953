"""Running a transformers model on packed tokens."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding
from transformers import AttentionInterface
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from modelrunner.fast import onednn
from modelrunner.fast.attention import Attention
from modelrunner.fast.dropout import Dropout

# Architectures whose attention is plainly causal. Tests hold each to transformers' own logits.
PACKABLE = ("openai-gpt", "gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3")


def is_packable(model: Any) -> bool:
    config = model.config
    return config.model_type in PACKABLE and not getattr(config, "sliding_window", None)


def prepare_for_packing(model: Any) -> None:
    if model.config.model_type != "openai-gpt":
        model.set_attn_implementation("misheard")
    # The same function as transformers' own, in one kernel instead of eight.
    _replace_modules(model, NewGELUActivation, lambda _: nn.GELU(approximate="tanh"))


def prepare_for_inference(model: Any) -> None:
    if onednn.suits(model):
        embeddings = model.get_input_embeddings().weight
        _replace_modules(model, (nn.Linear, Conv1D), partial(onednn.pack, embeddings=embeddings))


def prepare_for_training(model: Any, is_mixed_precision: bool = False) -> None:
    _replace_modules(model, nn.Dropout, lambda old: Dropout(old.p).train(old.training))
    if onednn.suits(model) and not is_mixed_precision:  # which already goes to oneDNN
        _replace_modules(model, (nn.Linear, Conv1D), onednn.TrainableLinear)


def hidden_states(model: Any, ids: Tensor, types: Tensor | None, attention: Attention) -> Tensor:
    """[tokens] to [tokens, width]. Token types are looked up in the word embeddings."""
    both = ids[None] if types is None else torch.stack([ids, types])
    # Sparse: the gradient of a few rows is added to the head's, with no second table of zeros.
    is_sparse = ids.is_cpu and model.config.tie_word_embeddings
    embedded = embedding(both, model.get_input_embeddings().weight, sparse=is_sparse).sum(0)
    if model.config.model_type == "openai-gpt":
        return _gpt(model.transformer, embedded, attention)
    return model.base_model(
        inputs_embeds=embedded[None],
        position_ids=attention.positions[None],
        use_cache=False,
        packed_attention=attention,
    ).last_hidden_state[0]


def _gpt(gpt: Any, embedded: Tensor, attention: Attention) -> Tensor:
    """GPT's forward pass: transformers' own has no place to plug attention in."""
    x = gpt.drop(embedded + gpt.positions_embed(attention.positions))
    for layer, block in enumerate(gpt.h):
        heads = block.attn
        q, k, v = heads.c_attn(x).view(len(x), 3, heads.n_head, -1).permute(1, 2, 0, 3)
        dropout = heads.attn_dropout.p if gpt.training else 0.0
        attended = attention(layer, q, k, v, None, dropout).flatten(1)
        x = block.ln_1(x + heads.resid_dropout(heads.c_proj(attended)))
        x = block.ln_2(x + block.mlp(x))
    return x


def _packed_attention(
    module: Any, q: Tensor, k: Tensor, v: Tensor, _mask: None, **options: Any
) -> tuple[Tensor, None]:
    attention = options["packed_attention"]
    scale, dropout = options.get("scaling"), options.get("dropout", 0.0)
    return attention(module.layer_idx, q[0], k[0], v[0], scale, dropout)[None], None


AttentionInterface.register("misheard", _packed_attention)


def _replace_modules(model: nn.Module, kinds: Any, replacement: Any) -> None:
    modules = model.named_modules(remove_duplicate=False)  # GPT's layers share one activation
    for name in [name for name, module in modules if isinstance(module, kinds)]:
        model.set_submodule(name, replacement(model.get_submodule(name)))
