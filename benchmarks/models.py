"""Generation, training and evaluation beside transformers and CTranslate2, in fp32.

Each side runs in a process of its own, and is timed after loading and a warm-up.
"""

import json
import sys
import tempfile
from pathlib import Path

from transformers import AutoTokenizer

from benchmarks.measure import header, peer_environment, row, timed
from benchmarks.model_jobs import requests
from modelrunner.backends.local import LocalModel
from modelrunner.options import Runtime
from modelrunner.tf2.transfertransfo import from_base

GPT2, CHAT = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"


def compare(
    what: str, sizes: tuple[int, int], job: str, source: str, *more: tuple[str, list]
) -> None:
    def command(side: str) -> list:
        return [sys.executable, "-m", "benchmarks.model_jobs", f"{side}_{job}", source]

    rates = {}
    for name, program in [("ours", command("our")), ("transformers", command("their")), *more]:
        run = timed([*program, *sizes])
        rates[name] = json.loads(run.output), run.megabytes
    ours, memory = rates.pop("ours")
    for peer, (theirs, their_memory) in rates.items():
        ratios = " / ".join(f"{a / b:.1f}×" for a, b in zip(ours, theirs, strict=True))
        figures = [
            f"{r[0]:.2f} / {r[1]:.2f}, {mb:,.0f} MB"
            for r, mb in [(ours, memory), (theirs, their_memory)]
        ]
        row(what, f"{sizes[0]} / {sizes[1]}", figures[0], f"{peer}: {figures[1]}", ratios)


def ctranslate2(folder: Path, sizes: tuple[int, int]) -> list:
    programs = peer_environment("ctranslate2", "ctranslate2==4.8.*")
    # Its converter needs torch and transformers, and borrows ours.
    convert = f"""import sys; sys.path += {sys.path!r}
from ctranslate2.converters import TransformersConverter
TransformersConverter({GPT2!r}).convert({str(folder)!r})"""
    timed([f"{programs}/python", "-c", convert])
    layout, tokenizer = LocalModel(GPT2).format, AutoTokenizer.from_pretrained(GPT2)
    prompts = {
        size: [
            tokenizer.convert_ids_to_tokens(layout.prompt(r.history, "", 900).ids)
            for r in requests(size)
        ]
        for size in sizes
    }
    (folder / "prompts.json").write_text(json.dumps(prompts))
    return [f"{programs}/python", Path(__file__).with_name("ctranslate2_job.py"), folder]


def main() -> None:
    header("what", "small / large", "Misheard, a second", "peer, a second", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        # Speed does not depend on what the weights have learned.
        for part in from_base("openai-community/openai-gpt", 256, Runtime("cpu")):
            part.save_pretrained(f"{folder}/tf2")
        sizes = 10, 100
        peer = "CTranslate2", ctranslate2(Path(folder, "ct2"), sizes)
        compare("`generate`, GPT-2", sizes, "generate", GPT2, peer)
        compare("`generate`, SmolLM2-135M-Instruct", sizes, "generate", CHAT)
        compare("`generate`, TF2 on GPT", sizes, "generate", f"{folder}/tf2")
        compare("`evaluate`", sizes, "evaluate", f"{folder}/tf2")
        compare("`train`, the paper's settings", (2, 20), "train", f"{folder}/tf2")
