import json
import logging
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from modelrunner.backends.endpoint import key_for
from modelrunner.backends.local import LocalModel
from modelrunner.dialogs.reading import SAMPLE
from modelrunner.generation import Generation, System, generate
from modelrunner.options import Runtime, Sampling
from modelrunner.provenance import describe
from tests.support.installation import free_port, wait_for_port, write_lines
from userfiles import InputError

PLAN = Generation(snippets=6, sampling=Sampling(max_tokens=6))
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_same_seed_gives_the_same_file_and_the_run_is_recorded(checkpoint, tmp_path):
    systems = [System("tuned", checkpoint), System("true", None)]
    for name, seed in [("a", 0), ("b", 0), ("c", 1)]:
        generate([SAMPLE], systems, tmp_path / name, replace(PLAN, seed=seed))
    a, b, c = ((tmp_path / name).read_text() for name in "abc")
    assert a == b != c
    first = json.loads(a.splitlines()[0])
    assert first["history"][-1]["speaker"] == "user"
    assert [turn["speaker"] for turn in first["model_input"]] == ["user"]
    assert first["generation"]["sampling"]["top_p"] == 0.9
    assert first["generation"]["systems"]["tuned"]["revision"].startswith("sha256:")
    methods = describe([first["generation"]] * 2 + [{"by": "another program"}])
    assert re.match(
        r"tuned is a local checkpoint \(sha256:\w+\), with 12 responses at the token limit; "
        r"true is the true next turn\. Models were fed the last turn",
        methods,
    )
    assert methods.count("Models were fed") == 1


def test_a_control_differs_only_where_the_recogniser_erred(tmp_path):
    turns = [("Do you like cats?", "Do you like cats?"), ("What is two plus two?", "")]
    dialogs = [
        {"messages": [{"role": "a", "content": w, "transcript": h}, {"role": "b", "content": "."}]}
        for w, h in turns
    ]
    systems = [
        System(name, "distilbert/distilgpt2", name == "control") for name in ("x", "control")
    ]
    file = write_lines(tmp_path / "d.jsonl", dialogs)
    made = generate([file], systems, tmp_path / "out", replace(PLAN, snippets=2))
    distinct = {s["model_input"][0]["text"]: len(set(s["responses"].values())) for s in made}
    assert distinct == {"Do you like cats?": 1, "": 2}
    assert len(made[0]["generation"]["systems"]["x"]["revision"]) == 40


def test_a_failed_run_resumes_without_redoing_finished_models(checkpoint, tmp_path, caplog):
    broken = shutil.copytree(checkpoint, tmp_path / "broken")
    (broken / "model.safetensors").write_bytes(b"cut short")
    systems, out = [System("first", checkpoint), System("second", str(broken))], tmp_path / "out"
    with pytest.raises(InputError, match="cannot load"):
        generate([SAMPLE], systems, out, PLAN)
    assert not out.exists()
    systems[1] = System("second", checkpoint)
    with caplog.at_level(logging.INFO):
        generate([SAMPLE], systems, out, PLAN, advise=True)
    assert "first: already done" in caplog.text
    assert "first: 6 responses were cut off" in caplog.text
    assert 'In 3 snippets models speak for the "user"' in caplog.text
    assert not Path(f"{out}.partial").exists()


def test_asking_for_more_snippets_than_there_are_is_refused(tmp_path):
    with pytest.raises(InputError, match="has 120 distinct"):
        generate([SAMPLE], [System("true", None)], tmp_path / "out", Generation(snippets=121))


def test_pickled_weights_load_only_when_trusted(tiny_bases, tmp_path):
    folder = shutil.copytree(tiny_bases["gpt2"], tmp_path / "model")
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="--trust-model"):
        LocalModel(str(folder))
    assert LocalModel(str(folder), Runtime(trust_model=True)).is_packed


def test_weights_under_other_names_are_refused_and_not_replaced_by_random_ones(
    tiny_bases, tmp_path
):
    file = shutil.copytree(tiny_bases["gpt2"], tmp_path / "model") / "model.safetensors"
    save_file({f"module.{name}": x.clone() for name, x in load_file(file).items()}, file)
    with pytest.raises(InputError, match=r"lacks \d+ of its weights"):
        LocalModel(str(file.parent))


def test_one_key_never_goes_to_two_hosts(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "general")
    monkeypatch.setenv("MISHEARD_KEY_LAB_2", "own")
    default, lab = "openai:big", "openai:small@http://127.0.0.1:1/v1"
    assert key_for("lab", lab, [lab]) == "general"
    assert key_for("big", default, [default, lab]) == "general"
    assert key_for("lab", lab, [default, lab]) is None
    assert key_for("lab-2", lab, [default, lab]) == "own"


def test_a_models_own_code_is_not_run(tmp_path):
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="--trust-model"):
        LocalModel(str(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_a_model_behind_a_real_endpoint(tmp_path, monkeypatch):
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1"]
    server = subprocess.Popen([*command, "--port", str(port)], stderr=subprocess.DEVNULL)
    try:
        wait_for_port(port, server)
        monkeypatch.setenv("OPENAI_API_KEY", "key-that-must-not-be-recorded")
        systems = [
            System("remote", f"openai:{CHAT}@http://me:key-that-is-a-password@127.0.0.1:{port}/v1")
        ]
        made = generate([SAMPLE], systems, tmp_path / "out", replace(PLAN, snippets=2))
    finally:
        server.kill()
        server.wait()
    assert all(snippet["responses"]["remote"] for snippet in made)
    assert CHAT in made[0]["generation"]["systems"]["remote"]["revision"]
    assert "key-that" not in (tmp_path / "out").read_text()
