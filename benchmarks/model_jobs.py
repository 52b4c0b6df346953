"""One side of a model benchmark. Each job loads a model, and returns the work to time."""

import functools
import json
import statistics
import sys
import time
from collections.abc import Callable

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, OpenAIGPTDoubleHeadsModel

from benchmarks.double_heads import padded_batch
from benchmarks.measure import dialogs
from modelrunner.backends.loading import choose_device
from modelrunner.backends.local import LocalModel
from modelrunner.backends.prompts import Format, TransferTransfoFormat, format_for
from modelrunner.backends.protocol import Request, replies_of
from modelrunner.dialogs.examples import Distractors, Example, draw, make_examples
from modelrunner.dialogs.reading import read_dialogs
from modelrunner.options import Distortion, Runtime, Sampling, Training
from modelrunner.tf2.evaluation import EXAMPLES_PER_PASS, score
from modelrunner.tf2.learning import Learner
from modelrunner.tf2.transfertransfo import Instance, make_instance

NEW_TOKENS = 20  # for every response, so that both sides do the same work
PAPER = Training(precision="fp32")
REPEATS, ENOUGH_SECONDS = 3, 20
DEVICE, FP32 = choose_device("auto"), Runtime(precision="fp32")
FILE = read_dialogs(dialogs("test_freq_audio"))
DISTRACTORS = Distractors([FILE])
EXAMPLES = make_examples(FILE, Distortion("real"), 0)

Work = Callable[[int], object]


def examples(count: int) -> list[Example]:
    return draw(EXAMPLES, count, seed=count + 1)


def requests(count: int) -> list[Request]:
    return [Request(example.history(1, heard=True), example.id) for example in examples(count)]


def instances(source: str, count: int, history_turns: int) -> list[Instance]:
    layout = _layout(source)
    return [
        make_instance(
            layout, e.history(history_turns), [e.target, *DISTRACTORS.choose(e, 4, 0)], 512
        )
        for e in examples(count)
    ]


@functools.cache
def _layout(source: str) -> TransferTransfoFormat:
    return TransferTransfoFormat(AutoTokenizer.from_pretrained(source), 256)


def our_generate(source: str) -> Work:
    model = LocalModel(source, FP32)
    model.format.end_tokens = set()
    return lambda count: replies_of(model, requests(count), Sampling(max_tokens=NEW_TOKENS))


@functools.cache
def prompt_format(source: str, model: object = None) -> Format:
    """Ours, for the peers too, without laying out a copy of the weights."""
    model = model or AutoModelForCausalLM.from_pretrained(source)
    return format_for(model, AutoTokenizer.from_pretrained(source))


def their_generate(source: str) -> Work:
    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32).to(DEVICE)
    layout = prompt_format(source, model)
    size = 20 if DEVICE.type == "cpu" else FP32.batch_size  # on a CPU, more means more padding
    sampling = {"do_sample": True, "top_k": 0, "top_p": 0.9, "temperature": 0.7, "pad_token_id": 0}

    def work(count: int) -> None:
        prompts = sorted((layout.prompt(r.history, "", 450).ids for r in requests(count)), key=len)
        for start in range(0, count, size):
            batch = prompts[start : start + size]
            ids = torch.tensor([[-1] * (len(batch[-1]) - len(row)) + row for row in batch])
            ids = ids.to(DEVICE)
            lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
            model.generate(ids.clamp(0), attention_mask=ids.ge(0).long(), **lengths, **sampling)

    return work


def our_evaluate(source: str) -> Work:
    local = LocalModel(source, FP32)
    return lambda count: score(local.model, _layout(source), examples(count), DISTRACTORS)


def their_evaluate(source: str) -> Work:
    model = OpenAIGPTDoubleHeadsModel.from_pretrained(source).to(DEVICE)
    size = 1 if DEVICE.type == "cpu" else EXAMPLES_PER_PASS  # on a CPU, its fastest: least padding

    @torch.no_grad()
    def work(count: int) -> None:
        made = instances(source, count, 1)
        for start in range(0, count, size):
            model(**padded_batch(made[start : start + size], DEVICE)).loss.item()

    return work


def our_train(source: str) -> Work:
    learner = Learner(OpenAIGPTDoubleHeadsModel.from_pretrained(source), PAPER)

    def update(made: list[Instance]) -> None:
        learner.update(made, lambda encoded: encoded, PAPER.learning_rate)

    return _training(source, update)


def their_train(source: str) -> Work:
    model = OpenAIGPTDoubleHeadsModel.from_pretrained(source).to(DEVICE).train()
    adam = torch.optim.Adam(model.parameters(), PAPER.learning_rate, fused=True)

    def update(made: list[Instance]) -> None:
        for start in range(0, len(made), PAPER.batch_size):
            batch = padded_batch(made[start : start + PAPER.batch_size], DEVICE)
            sum(model(**batch)[:2]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), PAPER.max_grad_norm)
        adam.step()
        adam.zero_grad(set_to_none=False)

    return _training(source, update)


def _training(source: str, update: Callable[[list[Instance]], object]) -> Work:
    size = PAPER.batch_size * PAPER.accumulate

    def work(count: int) -> None:
        made = instances(source, count, PAPER.history_turns)
        for start in range(0, count, size):
            update(made[start : start + size])

    return work


def rate(work: Work, size: int) -> float:
    """The median of a few runs, or one long run."""
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        work(size)
        if DEVICE.type == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return size / statistics.median(times)


def main(job: str, source: str, *sizes: str) -> None:
    work = globals()[job](source)
    work(1)
    print(json.dumps([rate(work, int(size)) for size in sizes]))


if __name__ == "__main__":
    main(*sys.argv[1:])
