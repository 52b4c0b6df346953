"""fp32 matrix products through oneDNN. On AMD CPUs it is twice as fast as torch's default."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D


def suits(model: Any) -> bool:
    is_cpu_fp32 = model.device.type == "cpu" and model.dtype == torch.float32
    return is_cpu_fp32 and torch.backends.mkldnn.is_available()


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


class TrainableLinear(nn.Module):
    """A linear layer with the same parameters, so that checkpoints do not differ."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.is_transposed = isinstance(layer, Conv1D)  # GPT's weights are [in, out]

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.t() if self.is_transposed else self.weight
        return _Product.apply(x.flatten(0, -2), weight, self.bias).view(*x.shape[:-1], -1)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _linear(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        gradient = gradient.contiguous()
        # In the weight's own layout, or adding it to the earlier batches' would take a copy.
        if weight.is_contiguous():
            for_weight = _linear(gradient.t(), x.t())
        else:
            for_weight = _linear(x.t(), gradient.t()).t()
        for_bias = gradient.sum(0) if ctx.needs_input_grad[2] else None
        return _linear(gradient, weight.t()), for_weight, for_bias


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
