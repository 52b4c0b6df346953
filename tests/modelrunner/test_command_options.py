"""Each option of the commands for dialogs and models, by its effect on what they write."""

import json
import subprocess

import numpy as np
import pytest
import soundfile
from django.core.management import CommandError

from modelrunner.backends.local import LocalModel
from modelrunner.dialogs.reading import SAMPLE, read_dialogs
from modelrunner.fast import onednn
from modelrunner.provenance import describe
from tests.annotate.helpers import command
from tests.support.installation import Installation, write_lines


@pytest.fixture
def pairs(tmp_path):
    rows = "".join(f"{word},zebra\n" for word in ("i", "the", "a", "you", "it") * 20)
    (tmp_path / "pairs.csv").write_text(f"reference,hypothesis\n{rows}")
    return tmp_path / "pairs.csv"


@pytest.fixture
def generate(tiny_bases, tmp_path):
    def generate(*options, model=tiny_bases["gpt2"]):
        usual = ["--model", f"m={model}", "--snippets", 6, "--max-tokens", 6]
        command("generate", SAMPLE, "--out", tmp_path / "s", *usual, *options)
        return [json.loads(line) for line in (tmp_path / "s").read_text().splitlines()]

    return generate


def said(snippets, system="m"):
    return [snippet["raw_responses"][system] for snippet in snippets]


def heard(snippets):
    return [snippet["model_input"][-1]["text"] for snippet in snippets]


@pytest.mark.parametrize(
    "option",
    ["--temperature 0.01", "--top-p 0.01", "--top-k 2", "--max-tokens 3", "--setting gold"],
)
def test_an_option_that_changes_responses_to_the_same_snippets(generate, option):
    usual, changed = generate(), generate(*option.split())
    assert [each["id"] for each in usual] == [each["id"] for each in changed]
    assert (said(usual), heard(usual)) != (said(changed), heard(changed))


def test_which_snippets_are_drawn_and_what_is_fed(generate, pairs):
    usual = generate()
    assert len(generate("--snippets", 2)) == 2
    assert {each["id"] for each in generate("--seed", 1)} != {each["id"] for each in usual}
    assert all(len(s["model_input"]) == len(s["history"]) for s in generate("--history-turns", 0))
    role = read_dialogs(SAMPLE).messages[1].role
    assert {len(each["history"]) % 2 for each in generate("--target-role", role)} == {1}
    assert heard(generate("--setting", "gold")) == [each["history"][-1]["text"] for each in usual]
    simulated = generate("--setting", "wer-sim", "--wer", 0.1, "--pairs", pairs)
    assert "zebra" in " ".join(heard(simulated))


def test_reference_and_control(generate, tiny_bases):
    made = generate("--reference", "truth", "--control", f"c={tiny_bases['gpt2']}")
    assert set(said(made, "truth")) <= {each.text for each in read_dialogs(SAMPLE).messages}
    assert said(made, "c") == said(generate("--setting", "gold"))


def test_the_system_prompt_reaches_a_chat_model_and_a_cut_sentence_is_dropped(generate):
    options = ["--snippets", 3, "--max-tokens", 30, "--temperature", 0]
    chat = "HuggingFaceTB/SmolLM2-135M-Instruct"
    usual = said(generate(*options, model=chat))
    whole = said(generate(*options, "--whole-sentences", model=chat))
    assert whole != usual
    assert all(map(str.startswith, usual, whole, strict=True))
    assert said(generate(*options, "--system-prompt", "You are a pirate.", model=chat)) != usual


def test_precision_and_device(generate):
    [snippet] = generate("--precision", "bf16", "--snippets", 1)
    assert snippet["generation"]["systems"]["m"]["precision"] == "bfloat16"
    with pytest.raises(CommandError, match='"abacus" is not available'):
        generate("--device", "abacus")


def test_the_plain_path_gives_the_same_responses(generate, tiny_bases, monkeypatch):
    usual = said(generate("--batch-size", 2))
    monkeypatch.setenv("MISHEARD_PLAIN", "1")
    model = LocalModel(tiny_bases["gpt2"])
    assert (model.is_packed, onednn.suits(model.model)) == (False, False)
    assert said(generate()) == usual


def test_distort_and_wer(tmp_path, pairs):
    def distort(*options):
        command("distort", SAMPLE, "--out", tmp_path / "d.jsonl", "--wer", 0.1, *options)
        return (tmp_path / "d.jsonl").read_text()

    assert distort("--seed", 1) != distort()
    assert "zebra" in distort("--pairs", pairs)
    distort("--wer", 0.3)
    rates = json.loads(
        command("wer", tmp_path / "d.jsonl", "--setting", "wer-sim", "--format", "json")
    )
    assert rates["d"]["wer"] == pytest.approx(0.3, abs=0.002)
    lines = [command("wer", SAMPLE, *more).count("\n") for more in ([], ["--per-dialog"])]
    assert lines[1] - lines[0] == 12


def test_evaluate(checkpoint):
    def evaluate(*options):
        usual = ["--examples", 6, "--no-f1", "--format", "json"]
        return json.loads(command("evaluate", checkpoint, SAMPLE, *usual, *options))["sample"][
            "all"
        ]

    usual = evaluate()
    assert (usual["examples"], usual["f1"]) == (6, None)
    for options in (["--history-turns", 0], ["--setting", "no-punc"]):
        assert evaluate(*options)["perplexity"] != usual["perplexity"]
    assert evaluate("--setting", "wer-sim", "--wer", 0.2, "--seeds", 2)["seeds"] == 2
    table = command("evaluate", checkpoint, SAMPLE, "--examples", 2, "--max-tokens", 2)
    assert 0 <= float(table.split()[-1]) <= 1  # F1


def test_each_option_of_train_changes_the_weights(tiny_bases, tmp_path):
    usual = f"--base {tiny_bases['gpt2']} --examples 4 --epochs 1 --accumulate 1 --precision fp32"
    options = [
        *("", "--epochs 2", "--batch-size 1", "--accumulate 2", "--learning-rate 0.01"),
        *("--max-grad-norm 1e-9", "--candidates 2", "--lm-weight 0", "--choice-weight 0"),
        *("--history-tokens 4", "--history-turns 1", "--examples 6", "--seed 1", "--setting real"),
    ]
    weights = set()
    for number, option in enumerate(options):
        command("train", SAMPLE, "--out", tmp_path / str(number), *usual.split(), *option.split())
        weights.add((tmp_path / str(number) / "model.safetensors").read_bytes())
    assert len(weights) == len(options)


def test_transcribe_writes_the_chosen_setting_and_checks_the_language(tmp_path):
    messages = [{"role": "a", "content": "Hi"}, {"role": "b", "content": "Yo"}]
    dialogs = write_lines(tmp_path / "d.jsonl", [{"id": "one", "messages": messages}])
    soundfile.write(tmp_path / "one.wav", np.sin(np.arange(8_000)) * np.hanning(8_000), 8_000)
    usual = [
        dialogs,
        "--audio",
        tmp_path,
        "--out",
        tmp_path / "o",
        "--model",
        "openai/whisper-tiny",
    ]
    command("transcribe", *usual, "--setting", "real-b", "--language", "en")
    assert list(read_dialogs(tmp_path / "o").messages[0].transcripts) == ["real-b"]
    with pytest.raises(CommandError, match=r"whisper-tiny.*klingon"):
        command("transcribe", *usual, "--language", "klingon")


def test_only_a_model_that_loses_case_and_spacing_is_restyled_unless_asked(
    generate, tiny_bases, caplog
):
    def changed(*options):
        made = generate("--model", f"gpt={tiny_bases['openai-gpt']}", "--reference", *options)
        names = {
            n for s in made for n, text in s["responses"].items() if text != s["raw_responses"][n]
        }
        return names, describe([made[0]["generation"]])

    names, methods = changed()
    assert (names, "were restored for gpt;" in methods) == ({"gpt"}, True)
    assert "--same-style restyles all alike" in caplog.text
    caplog.clear()
    assert changed("--verbatim")[0] == set()
    names, methods = changed("--same-style")
    assert ({"gpt", "m"} <= names, "the same spacing and case" in methods) == (True, True)
    assert "--same-style" not in caplog.text


def test_plain_is_the_papers_rule_in_each_command(generate, tmp_path):
    turns = [
        {
            "role": "a",
            "content": "It’s 25 o’clock, isn’t it?",
            "transcript": "it's twenty-five o'clock isn't it",
        }
    ]
    file = write_lines(tmp_path / "d.jsonl", [{"messages": turns}])
    assert "WER 0.0000" in command("wer", file)
    assert "WER 0.0000" not in command("wer", file, "--plain")
    write_lines(file, [{"messages": [{"role": "a", "content": "I don't think it's late."}] * 100}])
    for plain in ([], ["--plain"]):  # they count 5 and 7 words
        command("distort", file, "--wer", 0.2, "--out", tmp_path / "out.jsonl", *plain)
        assert "WER 0.20" in command("wer", tmp_path / "out.jsonl", "--setting", "wer-sim", *plain)
    assert generate("--plain")[0]["generation"]["distortion"]["plain"]


def test_generate_ends_with_its_own_last_line(tiny_bases, tmp_path):
    options = ["--model", f"m={tiny_bases['gpt2']}", "--snippets", 2, "--out", "s.jsonl"]
    with Installation(tmp_path) as site:
        process = site.start(
            "generate",
            SAMPLE,
            *options,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert process.communicate()[0].splitlines()[-1].startswith("Wrote 2 snippets")
