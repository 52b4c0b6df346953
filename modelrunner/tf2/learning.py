"""One update of a TransferTransfo model's weights, shared among the processes of a run."""

import contextlib
import random
from collections.abc import Callable
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState

from modelrunner.fast import network
from modelrunner.options import Training, require
from modelrunner.tf2.transfertransfo import Instance, Scorer
from userfiles import InputError


def mixed_precision(choice: str) -> str:
    require(choice != "fp16" or torch.cuda.is_available(), "training in fp16 needs a CUDA GPU")
    if choice != "auto":
        return "no" if choice == "fp32" else choice
    if torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "no"


class Learner:
    def __init__(self, model: Any, settings: Training) -> None:
        self.model, self.settings = model, settings
        self.updates = 0
        AcceleratorState._reset_state()  # or an earlier run in this process fixes the precision
        self.accelerator = Accelerator(
            cpu=not torch.cuda.is_available(), mixed_precision=mixed_precision(settings.precision)
        )
        require(
            settings.accumulate % self.accelerator.num_processes == 0,
            "--accumulate must be a multiple of the number of processes",
        )
        network.prepare_for_packing(model)
        model.to(self.accelerator.device)
        network.prepare_for_training(model, self.accelerator.mixed_precision != "no")
        adam = torch.optim.Adam(model.parameters(), settings.learning_rate, fused=True)
        self.scorer, self.optimizer = self.accelerator.prepare(Scorer(model), adam)

    def update[T](
        self, examples: list[T], encode: Callable[[T], Instance], learning_rate: float
    ) -> dict[str, float]:
        """Every process gives all the examples, but encodes and reports only its own share."""
        settings, accelerator, size = self.settings, self.accelerator, self.settings.batch_size
        self.scorer.train()
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        batches = [examples[start : start + size] for start in range(0, len(examples), size)]
        mine = range(accelerator.process_index, len(batches), accelerator.num_processes)
        losses = torch.zeros(2, device=accelerator.device)
        for number in mine:
            # Dropout is seeded by the batch, so that neither resuming nor more devices changes it.
            torch.manual_seed(
                random.Random(f"{settings.seed}:{self.updates}:{number}").getrandbits(63)
            )
            is_last = number == mine[-1]
            with contextlib.nullcontext() if is_last else accelerator.no_sync(self.scorer):
                lm, choice = self.scorer([encode(each) for each in batches[number]]).losses()
                loss = settings.lm_weight * lm + settings.choice_weight * choice
                accelerator.backward(loss / len(mine))
            losses += torch.stack([lm, choice]).detach() / len(mine)
        norm = accelerator.clip_grad_norm_(self.model.parameters(), settings.max_grad_norm)
        if not (accelerator.scaler or norm.isfinite()):  # in fp16, the scaler skips such updates
            raise InputError("training diverged; try a lower --learning-rate in another folder")
        self.optimizer.step()
        self.optimizer.zero_grad(set_to_none=False)  # new memory costs more than zeroing the old
        self.updates += 1
        return dict(zip(("lm", "choice"), losses.tolist(), strict=True))

    def state(self) -> dict[str, Any]:
        return {
            "done": self.updates,
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.accelerator.scaler and self.accelerator.scaler.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.updates = state["done"]
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        if self.accelerator.scaler and state.get("scaler"):
            self.accelerator.scaler.load_state_dict(state["scaler"])
