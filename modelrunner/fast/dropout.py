"""Dropout with numpy's random numbers. On a CPU, torch's take an eighth of a training step."""

import numpy as np
import torch
from torch import Tensor, nn

from modelrunner import fast


def dropout(x: Tensor, share: float) -> Tensor:
    if not share or x.device.type != "cpu" or not fast.is_on():
        return nn.functional.dropout(x, share)
    generator = np.random.default_rng(int(torch.randint(2**62, ())))  # so torch's seed decides
    kept = torch.from_numpy(generator.random(x.shape, np.float32)).ge_(share)
    return (x * kept.div_(1 - share)).to(x.dtype)


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        return dropout(x, self.p * self.training)
