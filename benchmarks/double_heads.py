"""Batches as the original TransferTransfo lays them out: each candidate behind its own history."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from modelrunner.tf2.transfertransfo import Instance


def padded_batch(
    instances: list[Instance], device: torch.device | str = "cpu"
) -> dict[str, Tensor]:
    ids, types, labels = [], [], []
    for prompt, candidates in instances:
        assert prompt.types
        for index, reply in enumerate(candidates):
            ids.append(prompt.ids + reply)
            types.append(prompt.types + prompt.types[-1:] * len(reply))
            labels.append([-100] * len(prompt.ids) + ([-100] * len(reply) if index else reply))

    def padded(rows: list[list[int]], value: int) -> Tensor:
        matrix = pad_sequence([torch.tensor(row) for row in rows], True, value)
        return matrix.view(len(instances), -1, matrix.shape[-1])

    batch = {
        "input_ids": padded(ids, 0),
        "token_type_ids": padded(types, 0),
        "labels": padded(labels, -100),
        "mc_token_ids": torch.tensor([len(row) - 1 for row in ids]).view(len(instances), -1),
        "mc_labels": torch.zeros(len(instances), dtype=torch.long),
    }
    return {name: tensor.to(device) for name, tensor in batch.items()}
