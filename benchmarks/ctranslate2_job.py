"""Runs in CTranslate2's own environment."""

import json
import statistics
import sys
import time
from pathlib import Path

import ctranslate2

folder, *sizes = sys.argv[1:]
generator = ctranslate2.Generator(folder, compute_type="float32", intra_threads=0)
prompts = json.loads(Path(folder, "prompts.json").read_text())


def rate(batch: list[list[str]]) -> float:
    start = time.perf_counter()
    generator.generate_batch(
        batch,
        max_batch_size=32,  # it sorts by length itself
        min_length=20,
        max_length=20,
        sampling_topk=0,
        sampling_topp=0.9,
        sampling_temperature=0.7,
        include_prompt_in_result=False,
    )
    return len(batch) / (time.perf_counter() - start)


rate(prompts[sizes[0]][:1])
print(json.dumps([statistics.median(rate(prompts[size]) for _ in range(3)) for size in sizes]))
