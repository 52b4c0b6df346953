"""fp32 matrix products through oneDNN. On AMD CPUs it is twice as fast as torch's default."""

import ctypes
import mmap
import sys
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from modelrunner import fast

ROWS = 4096  # of a gradient at a time: few enough that the allocator reuses their memory


def suits(model: Any) -> bool:
    is_cpu_fp32 = model.device.type == "cpu" and model.dtype == torch.float32
    return fast.is_on() and is_cpu_fp32 and torch.backends.mkldnn.is_available()


class PackedLinear(nn.Module):
    """For inference: the weights are laid out once, in the order that the CPU reads them."""

    def __init__(self, linear: Any) -> None:
        super().__init__()
        weight = linear.weight.detach()
        weight = weight.t().contiguous() if isinstance(linear, Conv1D) else weight
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight, 64)
        self.bias = linear.bias

    def forward(self, x: Tensor) -> Tensor:
        return _linear(x, self.packed, self.bias)


def pack(linear: Any, embeddings: Tensor) -> PackedLinear:
    """`linear` is of no use afterwards. Its weights may be the embeddings, which stay."""
    packed = PackedLinear(linear)
    if linear.weight.data_ptr() != embeddings.data_ptr():
        _give_back(linear.weight)
        del linear.weight
    return packed


def _give_back(weight: Tensor) -> None:
    """Dropping it frees nothing: a model's file is mapped whole, and malloc keeps the rest."""
    first = -(-weight.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
    size = (weight.data_ptr() + weight.nbytes - first) // mmap.PAGESIZE * mmap.PAGESIZE
    if sys.platform == "linux" and size > 0:
        ctypes.CDLL(None).madvise(ctypes.c_void_p(first), ctypes.c_size_t(size), mmap.MADV_DONTNEED)


class TrainableLinear(nn.Module):
    """A linear layer with the same parameters, so that checkpoints do not differ."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.is_transposed = isinstance(layer, Conv1D)  # GPT's weights are [in, out]

    def forward(self, x: Tensor) -> Tensor:
        y = _Product.apply(x.flatten(0, -2), self.weight, self.bias, self.is_transposed)
        return y.view(*x.shape[:-1], -1)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, is_transposed: bool
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.is_transposed = is_transposed
        return _linear(x, weight.t() if is_transposed else weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor | None, None]:
        x, weight = ctx.saved_tensors
        gradient = gradient.contiguous()
        # Added in place: autograd would take new memory for two copies of the vocabulary's table.
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)
        rows, columns = (x, gradient) if ctx.is_transposed else (gradient, x)
        for total, part in zip(weight.grad.split(ROWS), rows.split(ROWS, 1), strict=True):
            total += _linear(part.t(), columns.t())
        for_bias = gradient.sum(0) if ctx.needs_input_grad[2] else None
        return _linear(gradient, weight if ctx.is_transposed else weight.t()), None, for_bias, None


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
