import copy
import math
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch
import transformers
from safetensors.torch import load_file

from benchmarks.double_heads import padded_batch
from modelrunner.backends.local import LocalModel
from modelrunner.backends.prompts import TransferTransfoFormat
from modelrunner.dialogs.examples import Turn
from modelrunner.dialogs.reading import SAMPLE, read_dialogs
from modelrunner.fast import network, onednn
from modelrunner.fast.attention import SharedHistory
from modelrunner.fast.dropout import dropout
from modelrunner.options import Distortion, Runtime, Sampling, Training
from modelrunner.tf2.evaluation import Evaluation, evaluate, run
from modelrunner.tf2.metrics import Outcome, summarise, unigram_f1
from modelrunner.tf2.training import train
from modelrunner.tf2.transfertransfo import Scorer, from_base, make_instance
from tests.support.installation import ROOT, free_port, write_lines
from userfiles import InputError

HISTORIES = [[Turn("user", "Hi!")], [Turn("system", "Do you like jazz?"), Turn("user", "Not much")]]
CANDIDATES = ["Why not?", "I baked some bread today.", "", "Saturn"]


@pytest.mark.parametrize("kind", ["openai-gpt", "gpt2"])
def test_losses_and_gradients_equal_those_of_the_double_heads_model(tiny_bases, kind, device):
    theirs, tokenizer = from_base(tiny_bases[kind], 256, Runtime(device))
    ours = copy.deepcopy(theirs)
    network.prepare_for_packing(ours)
    network.prepare_for_training(ours)
    layout = TransferTransfoFormat(tokenizer, 256)
    instances = [make_instance(layout, history, CANDIDATES, 512) for history in HISTORIES]
    for batch in (instances, instances[1:]):  # the second's gradients are added to the first's
        output, losses = theirs(**padded_batch(batch, device)), Scorer(ours)(batch).losses()
        torch.testing.assert_close(losses, (output.loss, output.mc_loss))
        (output.loss + output.mc_loss).backward()
        sum(losses).backward()
    gradients = [{n: p.grad for n, p in model.named_parameters()} for model in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-4)


def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed():
    ones = torch.ones(400, 500)
    torch.manual_seed(0)
    first, second = dropout(ones, 0.1), dropout(ones, 0.1)
    torch.manual_seed(0)
    assert first.equal(dropout(ones, 0.1))
    assert not first.equal(second)
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert first.mean() == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize("scale", [None, 0.3])
def test_attention_with_next_to_no_dropout_equals_attention_without(scale):
    torch.manual_seed(0)
    attention, qkv = (
        SharedHistory([[4, 2, 3], [1, 1, 2]], torch.device("cpu")),
        torch.randn(3, 2, 13, 8),
    )
    torch.testing.assert_close(attention(0, *qkv, scale, 1e-12), attention(0, *qkv, scale, 0))


def test_speakers_start_apart_and_types_follow_them_in_a_history_of_even_length(tiny_bases):
    model, tokenizer = from_base(tiny_bases["openai-gpt"], 256, Runtime("cpu"))
    layout = TransferTransfoFormat(tokenizer, 256)
    user, system = layout.speakers["user"], layout.speakers["system"]
    embeddings = model.get_input_embeddings().weight
    assert (embeddings[user] - embeddings[system]).norm() > embeddings[user].norm() / 2
    prompt = layout.prompt([Turn("system", "hi"), Turn("user", "yes")], "", 512)
    assert tokenizer.decode(prompt.ids).replace(" ", "") == "<bos><system>hi<user>yes<system>"
    assert prompt.types == [system] * 3 + [user] * 2 + [system]


@pytest.fixture(scope="module")
def reference(tiny_bases, tmp_path_factory):
    """An undisturbed run, and the command that should give the same weights."""
    folder, base = tmp_path_factory.mktemp("reference"), tiny_bases["openai-gpt"]
    settings = Training(base, 2, 2, 2, 0.01, examples=40, history_turns=1, precision="fp32")
    record = train([SAMPLE], folder, settings=settings, valid=[SAMPLE])
    options = "--epochs 2 --accumulate 2 --learning-rate 0.01 --examples 40 --history-turns 1"
    command = [ROOT / "manage.py", "train", SAMPLE, "--base", base, "--precision", "fp32"]
    return folder, settings, record, [*command, *options.split()]


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_training_lowers_validation_perplexity_and_never_overwrites_another_run(reference):
    folder, settings, record, _ = reference
    first, second = record["validation"]
    assert second["perplexity"] < first["perplexity"] < 40_000
    assert train([SAMPLE], folder, settings=settings) == record
    with pytest.raises(InputError, match="other settings"):
        train([SAMPLE], folder, settings=replace(settings, seed=1))


def test_a_run_that_diverges_leaves_no_checkpoint(reference, tmp_path):
    with pytest.raises(InputError, match="diverged"):
        train([SAMPLE], tmp_path, settings=replace(reference[1], learning_rate=1e30))
    assert not list(tmp_path.iterdir())
    other = replace(reference[1], precision="bf16", examples=4, epochs=1)
    assert train([SAMPLE], tmp_path, settings=other)["mixed_precision"] == "bf16"


def test_a_killed_run_resumes_to_the_same_weights(reference, tmp_path):
    folder, settings, _, command = reference
    process = subprocess.Popen([sys.executable, *command, "--out", tmp_path, "--save-seconds", "0"])
    while not (tmp_path / "resume.pt").exists() and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    process.wait()
    assert not (tmp_path / "training.json").exists()
    train([SAMPLE], tmp_path, settings=settings)
    torch.testing.assert_close(weights(tmp_path), weights(folder))


@pytest.mark.skipif(torch.cuda.device_count() == 1, reason="each process needs a GPU of its own")
def test_two_processes_train_to_the_same_model(reference, tmp_path):
    folder, _, _, command = reference
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    address = ["--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    subprocess.run([*launcher, *address, *command, "--out", tmp_path], check=True)
    plan = Evaluation(16, f1=False)
    one, two = (evaluate(str(f), [SAMPLE], plan=plan)["sample"]["all"] for f in (folder, tmp_path))
    assert two["perplexity"]["mean"] == pytest.approx(one["perplexity"]["mean"], rel=1e-3)


def test_evaluation_splits_examples_alike_in_every_setting_and_spreads_over_seeds(checkpoint):
    plan = Evaluation(12, sampling=Sampling(max_tokens=3))
    gold, simulated = (
        evaluate(checkpoint, [SAMPLE], distortion, 2, plan)["sample"]
        for distortion in (Distortion(), Distortion("wer-sim", 0.3))
    )
    sizes = [[split["examples"] for split in each.values()] for each in (gold, simulated)]
    assert sizes[0] == sizes[1]
    assert sizes[0][0] + sizes[0][1] == sizes[0][2] == 12
    assert gold["all"]["perplexity"]["sd"] is None
    assert simulated["all"]["perplexity"]["sd"] > 0
    # A model that has learned next to nothing spreads its bets over the vocabulary.
    assert math.log(gold["all"]["perplexity"]["mean"]) == pytest.approx(math.log(40_483), abs=0.1)


def test_gold_can_be_held_to_the_examples_that_were_heard(checkpoint, tmp_path):
    records = read_dialogs(SAMPLE).records[:3]
    for message in (message for record in records for message in record["messages"][1::2]):
        del message["transcript"]
    file, model = read_dialogs(write_lines(tmp_path / "d", records)), LocalModel(checkpoint)
    gold, real = (
        run(model, file, Distortion(setting), Evaluation(f1=False), like=Distortion("real"))
        for setting in ("gold", "real")
    )
    assert [o.tokens for o in gold] == [o.tokens for o in real]


def test_f1_ignores_case_punctuation_and_articles():
    assert unigram_f1("The cat, the CAT!", "a cat sat") == pytest.approx(0.5)
    assert unigram_f1("", "") == 0


def test_a_loss_that_is_no_number_gives_no_perplexity():
    with pytest.raises(InputError, match="not a number"):
        summarise([Outcome("dialog", False, float("nan"), 3, False)])


def test_training_in_fp32_on_a_cpu_goes_through_onednn(tiny_bases):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_bases["gpt2"])
    network.prepare_for_training(model)
    is_used = any(isinstance(module, onednn.TrainableLinear) for module in model.modules())
    assert is_used == torch.backends.mkldnn.is_available()
