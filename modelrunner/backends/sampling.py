"""Choosing the next token."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from modelrunner.options import Sampling


def sample(logits: Tensor, sampling: Sampling, generators: Sequence[random.Random]) -> list[int]:
    """Exact nucleus sampling without a sort.

    Draw from the whole distribution. If the tokens likelier than the draw already hold top-p, it
    lies outside the nucleus: draw again among those. Each row has its own generator, so that a
    response does not depend on the rest of its batch.
    """
    if sampling.temperature == 0:
        return logits.argmax(-1).tolist()
    logits = logits.float() / sampling.temperature
    if 0 < sampling.top_k < logits.shape[-1]:
        logits = logits.masked_fill(logits < logits.topk(sampling.top_k).values[:, -1:], -torch.inf)
    weights = logits.softmax(-1)  # [rows, vocabulary]
    chosen = torch.empty(len(logits), dtype=torch.long)
    pending = torch.arange(len(logits))
    while len(pending):
        cumulative = weights.cumsum(-1)
        # In (0, 1], so that a token of weight 0 is never hit.
        points = weights.new_tensor([[1 - generators[row].random()] for row in pending.tolist()])
        drawn = torch.searchsorted(cumulative, points * cumulative[:, -1:])
        chosen[pending] = drawn[:, 0].cpu()
        likelier = weights.where(weights > weights.gather(1, drawn), 0)
        outside = likelier.sum(-1) >= sampling.top_p
        pending, weights = pending[outside.cpu()], likelier[outside]
    return chosen.tolist()
