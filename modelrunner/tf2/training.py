"""Fine-tuning TransferTransfo, on one device or, through Accelerate, on several."""

import functools
import hashlib
import json
import logging
import math
import random
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from accelerate.state import PartialState
from accelerate.utils import gather_object
from tqdm import tqdm

from modelrunner.backends.loading import revision_of
from modelrunner.backends.prompts import TransferTransfoFormat
from modelrunner.dialogs.examples import Distractors, Example, draw, make_examples
from modelrunner.dialogs.reading import read_dialogs
from modelrunner.options import Distortion, Runtime, Training, require
from modelrunner.tf2.evaluation import score
from modelrunner.tf2.learning import Learner
from modelrunner.tf2.metrics import summarise
from modelrunner.tf2.transfertransfo import Instance, from_base, make_instance
from userfiles import InputError
from userfiles.source import File
from userfiles.writing import replacing, write_json

log = logging.getLogger(__name__)

RECORD = "training.json"  # written last: it marks a finished checkpoint
RESUME = "resume.pt"
VALIDATION_EXAMPLES = 500


def train(
    files: Sequence[File],
    out: Path,
    distortion: Distortion = Distortion(),
    settings: Training = Training(),
    valid: Sequence[File] = (),
    save_seconds: float = 300,
    trust_model: bool = False,
) -> dict[str, Any]:
    """Train into the folder `out`, or go on with the run that is there. Returns its record."""
    runtime = Runtime(device="cpu", precision="fp32", trust_model=trust_model)
    data = _Split(files, distortion, settings, settings.examples)
    held_out = _Split(valid, distortion, settings, VALIDATION_EXAMPLES) if valid else None
    run = {
        "settings": asdict(settings),
        "distortion": _described(distortion),
        "base_revision": revision_of(settings.base, runtime),
        "data": data.describe(),
    }
    _check_shared(out)
    if finished := _finished_record(out, run):
        log.info("%s: already trained", out)
        return finished
    _prepare_folder(out)
    torch.manual_seed(settings.seed)
    model, tokenizer = from_base(settings.base, settings.history_tokens, runtime)
    trainer = _Trainer(model, tokenizer, settings, data, out, run)
    trainer.fit(held_out, save_seconds)
    return trainer.finish()


def _described(distortion: Distortion) -> dict[str, Any]:
    """The rule is named only where it is not the paper's, by which all earlier runs went."""
    fields = asdict(distortion)
    is_standard = not fields.pop("plain") and distortion.wer is not None
    return fields | ({"wer_rule": "standard"} if is_standard else {})


class _Split:
    def __init__(
        self, files: Sequence[File], distortion: Distortion, settings: Training, limit: int
    ) -> None:
        self.files = [read_dialogs(file) for file in files]
        self.distractors = Distractors(self.files)
        turns = settings.history_turns
        every = [e for file in self.files for e in make_examples(file, distortion, turns)]
        self.examples = draw(every, limit, settings.seed) if limit else every

    def describe(self) -> dict[str, Any]:
        digest = hashlib.sha256()
        for example in self.examples:
            digest.update(json.dumps(example.turns[example.index - 1 : example.index + 1]).encode())
        names = [file.name for file in self.files]
        return {"files": names, "examples": len(self.examples), "sha256": digest.hexdigest()[:16]}


class _Trainer:
    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        settings: Training,
        data: _Split,
        out: Path,
        run: dict[str, Any],
    ) -> None:
        self.model, self.settings, self.data, self.out, self.run = model, settings, data, out, run
        self.layout = TransferTransfoFormat(tokenizer, settings.history_tokens)
        self.learner = Learner(model, settings)
        self.accelerator = self.learner.accelerator
        self.update_size = settings.batch_size * settings.accumulate
        self.epoch_updates = math.ceil(len(data.examples) / self.update_size)
        self.total = self.epoch_updates * settings.epochs
        self.epochs: list[dict[str, float]] = []
        if (out / RESUME).exists():
            self._resume()

    @property
    def done(self) -> int:
        return self.learner.updates

    def fit(self, held_out: _Split | None, save_seconds: float) -> None:
        is_main = self.accelerator.is_main_process
        bar = tqdm(
            desc=self.out.name,
            total=self.total,
            initial=self.done,
            unit="update",
            mininterval=1,
            disable=not is_main,
        )
        saved_at = time.monotonic()
        for epoch in range(self.done // self.epoch_updates, self.settings.epochs):
            encode = functools.partial(self._instance, epoch=epoch)
            order = list(self.data.examples)
            random.Random(f"{self.settings.seed}:{epoch}").shuffle(order)
            while self.done < (epoch + 1) * self.epoch_updates:
                start = self.done % self.epoch_updates * self.update_size
                # An epoch's last update is filled up from its start, so no process sits idle.
                examples = [order[(start + i) % len(order)] for i in range(self.update_size)]
                rate = self.settings.learning_rate * (1 - self.done / self.total)
                bar.set_postfix(self.learner.update(examples, encode, rate), refresh=False)
                bar.update()
                if is_main and held_out and self.done % self.epoch_updates == 0:
                    self._validate(held_out, epoch)
                if is_main and time.monotonic() - saved_at >= save_seconds:
                    self._save_progress()
                    saved_at = time.monotonic()
        bar.close()

    def finish(self) -> dict[str, Any]:
        precision = self.accelerator.mixed_precision
        record = self.run | {"mixed_precision": precision, "validation": self.epochs}
        if self.accelerator.is_main_process:
            self.model.save_pretrained(self.out)
            self.layout.tokenizer.save_pretrained(self.out)
            write_json(self.out / RECORD, record)
            (self.out / RESUME).unlink(missing_ok=True)
        self.accelerator.wait_for_everyone()
        self.accelerator.free_memory()
        return record

    def _instance(self, example: Example, epoch: int) -> Instance:
        settings = self.settings
        seed = settings.seed * settings.epochs + epoch
        distractors = self.data.distractors.choose(example, settings.candidates - 1, seed)
        history = example.history(settings.history_turns, heard=True)
        candidates = [example.target, *distractors]
        return make_instance(self.layout, history, candidates, self.model.config.n_positions)

    def _validate(self, held_out: _Split, epoch: int) -> None:
        with self.accelerator.autocast():
            outcomes = score(
                self.model.eval(), self.layout, held_out.examples, held_out.distractors
            )
        figures = summarise(outcomes)
        perplexity, recall = figures["perplexity"], figures["r5_at_1"]
        self.epochs.append({"epoch": epoch + 1, "perplexity": perplexity, "r5_at_1": recall})
        log.info("epoch %d: validation perplexity %.2f, R5@1 %.3f", epoch + 1, perplexity, recall)

    def _save_progress(self) -> None:
        state = {"run": self.run, "epochs": self.epochs} | self.learner.state()
        with replacing(self.out / RESUME) as file:
            torch.save(state, file)

    def _resume(self) -> None:
        state = torch.load(self.out / RESUME, map_location="cpu", weights_only=True)
        _check_same_run(self.out, state["run"], self.run)
        self.learner.restore(state)
        self.epochs = state["epochs"]
        log.info("%s: resuming at update %d of %d", self.out, self.done, self.total)


def _check_shared(out: Path) -> None:
    """Only the first process saves. Another that could not see that would start from nothing."""
    PartialState(cpu=not torch.cuda.is_available())  # joins the other processes
    seen = gather_object([((out / RECORD).exists(), (out / RESUME).exists())])
    require(len(set(seen)) == 1, "to resume on several machines, --out must be a shared folder")


def _finished_record(out: Path, run: dict[str, Any]) -> dict[str, Any] | None:
    if not (out / RECORD).exists():
        return None
    record = json.loads((out / RECORD).read_bytes())
    _check_same_run(out, record, run)
    return record


def _prepare_folder(out: Path) -> None:
    if (out / "config.json").exists() and not (out / RESUME).exists():
        if "transfertransfo" not in json.loads((out / "config.json").read_bytes()):
            raise InputError(f"{out} already holds another model; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    for leftover in out.glob(f".{RESUME}.*.tmp"):  # from a kill in mid-save
        leftover.unlink(missing_ok=True)


def _check_same_run(out: Path, earlier: dict[str, Any], run: dict[str, Any]) -> None:
    if changed := [part for part in run if earlier.get(part) != run[part]]:
        raise InputError(
            f"{out} holds a run with other {' and '.join(changed)}; use another folder"
        )
