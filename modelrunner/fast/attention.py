"""Attention over packed tokens.

All rows of a batch pass through the model as one sequence with no padding, so the large matrix
products do no wasted work. Only attention needs to know which token belongs to which row.
Tensors here are [heads, tokens, head size].
"""

import itertools
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from modelrunner.fast.dropout import dropout as drop_out

ALIKE = 0.7  # rows below this share of a longer row's length are not padded to it


class Attention(Protocol):
    positions: Tensor

    def __call__(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float | None, dropout: float
    ) -> Tensor:
        """The attended values, [tokens, heads, head size]."""


class SharedHistory:
    """Each example is its history followed by all its candidates, which see only the history."""

    def __init__(self, lengths: list[list[int]], device: torch.device) -> None:
        """`lengths` has, for each example, the history's length and then each candidate's."""
        self.sizes = [sum(parts) for parts in lengths]
        self.masks, positions = [], []
        for parts in lengths:
            part = torch.repeat_interleave(torch.tensor(parts))
            visible = (part[None, :] == 0) | (part[None, :] == part[:, None])
            self.masks.append(visible.tril().to(device))
            positions += [torch.arange(parts[0])] + [parts[0] + torch.arange(n) for n in parts[1:]]
        self.positions = torch.cat(positions).to(device)

    def __call__(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float | None, dropout: float
    ) -> Tensor:
        examples = zip(*(x[None].split(self.sizes, 2) for x in (q, k, v)), self.masks, strict=True)
        attended = [self._attend(q, k, v, mask, scale, dropout) for q, k, v, mask in examples]
        return torch.cat([example[0].transpose(0, 1) for example in attended])

    @staticmethod
    def _attend(
        q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float | None, dropout: float
    ) -> Tensor:
        if not dropout or q.device.type != "cpu":
            return scaled_dot_product_attention(q, k, v, mask, dropout, scale=scale)
        # With dropout, torch has no fused kernel for CPUs, and its own steps are slower.
        scores = (q * (scale or q.shape[-1] ** -0.5) @ k.mT).masked_fill_(~mask, -torch.inf)
        return drop_out(scores.softmax(-1, dtype=torch.float32), dropout) @ v


class KeyValueCache:
    """Rows that grow token by token, with the keys and values of their earlier tokens kept."""

    def __init__(self, rows: int, capacity: int, device: torch.device) -> None:
        self.rows, self.capacity, self.device = rows, capacity, device
        self.lengths = [0] * rows
        self.layers: dict[int, Tensor] = {}  # [2, rows, heads, capacity, head size]

    def extend(self, counts: list[int]) -> None:
        """Prepare for a pass in which row i gets counts[i] new tokens."""
        added, before = torch.tensor(counts), torch.tensor(self.lengths[: len(counts)])
        self.lengths[: len(counts)] = (before + added).tolist()
        row = torch.repeat_interleave(added)
        offset = torch.arange(len(row)) - (added.cumsum(0) - added)[row]
        self.row, self.offset, self.positions = (
            x.to(self.device) for x in (row, offset, before[row] + offset)
        )
        self.blocks = []
        for rows in _alike(self.lengths[: len(counts)], self.device):
            queries = before[rows, None] + torch.arange(max(counts[rows]))
            mask = torch.arange(max(self.lengths[rows])) <= queries[:, None, :, None]
            tokens = slice(sum(counts[: rows.start]), sum(counts[: rows.stop]))
            self.blocks.append(_Block(rows, tokens, mask.to(self.device)))

    def share_first_row(self) -> None:
        length = self.lengths[0]
        self.lengths = [length] * self.rows
        for cache in self.layers.values():
            cache[:, 1:, :, :length] = cache[:, :1, :, :length]

    def keep(self, rows: list[int]) -> None:
        """Make `rows` the first rows. Only those that change place are copied."""
        self.lengths = [self.lengths[row] for row in rows]
        if moved := [new for new, old in enumerate(rows) if new != old]:
            length = max(self.lengths[new] for new in moved)
            new, old = torch.tensor([moved, [rows[new] for new in moved]], device=self.device)
            for cache in self.layers.values():
                cache[:, new, :, :length] = cache[:, old, :, :length]

    def __call__(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float | None, dropout: float
    ) -> Tensor:
        if layer not in self.layers:
            self.layers[layer] = v.new_zeros(2, self.rows, len(k), self.capacity, k.shape[-1])
        cache = self.layers[layer]
        cache[0, self.row, :, self.positions] = k.transpose(0, 1).to(cache.dtype)
        cache[1, self.row, :, self.positions] = v.transpose(0, 1)
        q = q.transpose(0, 1).to(cache.dtype)
        return torch.cat([self._attend(b, q[b.tokens], cache, scale) for b in self.blocks])

    def _attend(self, block: _Block, q: Tensor, cache: Tensor, scale: float | None) -> Tensor:
        """`q` is [tokens, heads, head size], and so is the result."""
        (rows, _, queries, keys), (_, heads, size) = block.mask.shape, q.shape
        k, v = cache[:, block.rows, :, :keys]
        if queries == 1:
            # Heads that share keys are attended together, as if they were so many queries.
            grouped = q.reshape(rows, k.shape[1], -1, size)
            attended = scaled_dot_product_attention(grouped, k, v, block.mask, scale=scale)
            return attended.reshape(rows, heads, size)
        row, offset = self.row[block.tokens] - block.rows.start, self.offset[block.tokens]
        padded = q.new_zeros(rows, heads, queries, size)
        padded[row, :, offset] = q
        attended = scaled_dot_product_attention(
            padded, k, v, block.mask, scale=scale, enable_gqa=heads != k.shape[1]
        )
        return attended[row, :, offset]


class _Block(NamedTuple):
    """Neighbouring rows that are padded to one length and attended at once."""

    rows: slice
    tokens: slice
    mask: Tensor  # [rows, 1, queries, keys]


def _alike(lengths: list[int], device: torch.device) -> list[slice]:
    """Runs of rows that need little padding. On a GPU, extra calls cost more than padding."""
    if device.type != "cpu":
        return [slice(0, len(lengths))]
    longest_from = [*itertools.accumulate(reversed(lengths), max)][::-1]
    starts = [0]
    for row, longest in enumerate(longest_from):
        if longest < longest_from[starts[-1]] * ALIKE:
            starts.append(row)
    return [slice(*ends) for ends in itertools.pairwise([*starts, len(lengths)])]
