"""Attention over packed tokens.

All rows of a batch pass through the model as one sequence with no padding, so the large matrix
products do no wasted work. Only attention needs to know which token belongs to which row.
Tensors here are [heads, tokens, head size].
"""

from functools import partial
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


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
        attend = partial(scaled_dot_product_attention, dropout_p=dropout, scale=scale)
        attended = [attend(*example) for example in examples]
        return torch.cat([example[0].transpose(0, 1) for example in attended])


class KeyValueCache:
    """Rows that grow token by token, with the keys and values of their earlier tokens kept."""

    def __init__(self, rows: int, capacity: int, device: torch.device) -> None:
        self.rows, self.capacity = rows, capacity
        self.lengths = torch.zeros(rows, dtype=torch.long, device=device)
        self.layers: dict[int, Tensor] = {}  # [2, rows, heads, capacity, head size]

    def extend(self, counts: list[int]) -> None:
        """Prepare for a pass in which row i gets counts[i] new tokens."""
        added = torch.tensor(counts, device=self.lengths.device)
        before = self.lengths[: len(counts)].clone()
        self.row = torch.repeat_interleave(added)
        self.offset = torch.arange(len(self.row)).to(added) - (added.cumsum(0) - added)[self.row]
        self.positions = before[self.row] + self.offset
        self.lengths[: len(counts)] += added
        queries = before[:, None] + torch.arange(max(counts)).to(added)
        keys = torch.arange(int(self.lengths.max())).to(added)
        self.mask = (keys <= queries[:, :, None])[:, None]  # [rows, 1, queries, keys]

    def share_first_row(self) -> None:
        length = int(self.lengths[0])
        self.lengths[:] = length
        for cache in self.layers.values():
            cache[:, 1:, :, :length] = cache[:, :1, :, :length]

    def keep(self, rows: list[int]) -> None:
        """Make `rows` the first rows. Only those that change place are copied."""
        moves = [(new, old) for new, old in enumerate(rows) if new != old]
        for new, old in moves:
            length = int(self.lengths[old])
            for cache in self.layers.values():
                cache[:, new, :, :length] = cache[:, old, :, :length]
        self.lengths = self.lengths[rows]

    def __call__(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float | None, dropout: float
    ) -> Tensor:
        rows, _, queries, keys = self.mask.shape
        heads, key_heads, size = len(q), len(k), k.shape[-1]
        if layer not in self.layers:
            self.layers[layer] = v.new_zeros(2, self.rows, key_heads, self.capacity, size)
        cache = self.layers[layer]
        cache[0, self.row, :, self.positions] = k.transpose(0, 1).to(cache.dtype)
        cache[1, self.row, :, self.positions] = v.transpose(0, 1)
        past = cache[0, :rows, :, :keys], cache[1, :rows, :, :keys]
        if queries == 1:
            # Heads that share keys are attended together, as if they were so many queries.
            grouped = q.transpose(0, 1).reshape(rows, key_heads, -1, size).to(cache.dtype)
            attended = scaled_dot_product_attention(grouped, *past, self.mask, scale=scale)
            return attended.reshape(rows, heads, size)
        padded = cache.new_zeros(rows, heads, queries, size)
        padded[self.row, :, self.offset] = q.transpose(0, 1).to(cache.dtype)
        attended = scaled_dot_product_attention(
            padded, *past, self.mask, scale=scale, enable_gqa=heads != key_heads
        )
        return attended[self.row, :, self.offset]
