"""Generation, training and evaluation beside transformers, CTranslate2 and llama.cpp, in fp32.

Each side runs in a process of its own, and is timed after loading and a warm-up.
"""

import json
import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

from benchmarks import llama_cpp
from benchmarks.measure import header, peer_environment, row, timed
from benchmarks.model_jobs import NEW_TOKENS, prompt_format, requests
from modelrunner.backends.local import shared_length
from modelrunner.fast.onednn import PackedLinear
from modelrunner.options import Runtime
from modelrunner.tf2.transfertransfo import from_base

CHAT_MODELS = {
    "GPT-2": "openai-community/gpt2",
    "SmolLM2-135M-Instruct": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
SIZES = 10, 100

type Side = Callable[[], tuple[list[float], float]]  # a rate for each size, and peak megabytes


def run_job(*command: object) -> tuple[list[float], float]:
    run = timed(command)
    return json.loads(run.output), run.megabytes


def compare(
    what: str, job: str, source: str, sizes: tuple[int, int] = SIZES, **peers: Side
) -> list[float]:
    def side(name: str) -> Side:
        module = sys.executable, "-m", "benchmarks.model_jobs"
        return partial(run_job, *module, f"{name}_{job}", source, *sizes)

    def shown(rates: list[float], megabytes: float) -> str:
        return f"{rates[0]:.2f} / {rates[1]:.2f}, {megabytes:,.0f} MB"

    ours, memory = side("our")()
    for name, peer in {"transformers": side("their"), **peers}.items():
        theirs, their_memory = peer()
        ratios = " / ".join(f"{a / b:.1f}×" for a, b in zip(ours, theirs, strict=True))
        against = f"{name}: {shown(theirs, their_memory)}"
        row(what, f"{sizes[0]} / {sizes[1]}", shown(ours, memory), against, ratios)
    return ours


def prompts_of(source: str) -> dict[int, list[list[int]]]:
    layout = prompt_format(source)
    return {n: [layout.prompt(each.history, "", 450).ids for each in requests(n)] for n in SIZES}


def own_length(prompts: list[list[int]]) -> float:
    """The mean, without the opening that all share: it need be computed only once."""
    return statistics.mean(map(len, prompts)) - shared_length(prompts)


def ctranslate2(source: str, folder: Path) -> tuple[list[float], float]:
    python = f"{peer_environment('ctranslate2', 'ctranslate2==4.8.*')}/python"
    # Its converter needs torch and transformers, and borrows ours.
    convert = f"""import sys; sys.path += {sys.path!r}
from ctranslate2.converters import TransformersConverter
TransformersConverter({source!r}).convert({str(folder)!r})"""
    timed([python, "-c", convert])
    as_tokens = prompt_format(source).tokenizer.convert_ids_to_tokens
    prompts = {size: list(map(as_tokens, each)) for size, each in prompts_of(source).items()}
    (folder / "prompts.json").write_text(json.dumps(prompts))
    return run_job(python, Path(__file__).with_name("ctranslate2_job.py"), folder, *SIZES)


def with_llama_cpp(source: str, file: Path) -> tuple[list[float], float]:
    llama_cpp.convert(source, file)
    return llama_cpp.rates(file, {n: own_length(each) for n, each in prompts_of(source).items()})


def operations(source: str) -> float:
    """Multiplications and additions by the weights, for one response of the large size."""
    model = AutoModelForCausalLM.from_pretrained(source)
    head = model.get_output_embeddings().weight.numel()
    layers = model.base_model.num_parameters(exclude_embeddings=True)
    tokens = own_length(prompts_of(source)[SIZES[1]]) + NEW_TOKENS - 1
    return 2 * (layers * tokens + head * NEW_TOKENS)


def arithmetic_limit(size: int = 2_048) -> float:
    """Operations a second in the fastest of 20 large matrix products."""
    product = partial(PackedLinear(torch.nn.Linear(size, size, bias=False)), torch.rand(size, size))
    return 2 * size**3 / min(timeit.repeat(product, number=1, repeat=20))


def main() -> None:
    header("what", "small / large", "Misheard, a second", "peer, a second", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        for name, source in CHAT_MODELS.items():
            peers = {"CTranslate2": partial(ctranslate2, source, Path(folder, name))}
            if llama_cpp.program():
                peers["llama.cpp"] = partial(with_llama_cpp, source, Path(folder, f"{name}.gguf"))
            rate = compare(f"`generate`, {name}", "generate", source, **peers)[1]
            limit = arithmetic_limit()
            share = f"{rate * operations(source) / limit:.0%} of it"
            row("", SIZES[1], "", f"the arithmetic limit: {limit / 1e9:.0f} GFLOPS", share)
        # Speed does not depend on what the weights have learned.
        for part in from_base("openai-community/openai-gpt", 256, Runtime("cpu")):
            part.save_pretrained(f"{folder}/tf2")
        compare("`generate`, TF2 on GPT", "generate", f"{folder}/tf2")
        compare("`evaluate`", "evaluate", f"{folder}/tf2")
        compare("`train`, the paper's settings", "train", f"{folder}/tf2", (2, 20))
