import copy
import random

import pytest
import torch
import transformers
from scipy.stats import chisquare
from transformers.activations import NewGELUActivation

from modelrunner.backends.local import CachedSteps, LocalModel
from modelrunner.backends.prompts import ChatFormat, Prompt
from modelrunner.backends.protocol import Request, replies_of
from modelrunner.backends.sampling import sample
from modelrunner.dialogs.examples import Turn
from modelrunner.fast import network
from modelrunner.options import Runtime, Sampling

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
REQUESTS = [
    Request([Turn("user", text)], f"seed {i}")
    for i, text in enumerate(["Hello!", "", "Do you like jazz, or is it too loud for you?"])
]


@pytest.fixture(scope="module")
def chat():
    return LocalModel(CHAT)


@pytest.mark.parametrize("kind", network.PACKABLE)
@torch.inference_mode()
def test_cached_logits_equal_uncached_ones(kind, device):
    torch.manual_seed(0)
    sizes = {"vocab_size": 500, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    if "gpt" not in kind:
        sizes |= {"num_key_value_heads": 2, "intermediate_size": 16, "sliding_window": None}
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.3, **sizes)
    plain = transformers.AutoModelForCausalLM.from_config(config).to(device).eval()
    packed = copy.deepcopy(plain)
    network.prepare_for_packing(packed)
    network.prepare_for_inference(packed)
    assert not any(isinstance(module, NewGELUActivation) for module in packed.modules())
    rows = [[1, 2, *range(20, 40)], [1, 2, 3], [1, 2, 9, 8, 7, 6], [1, 2, 5, 4], [1, 2, 4]]
    has_types = kind == "openai-gpt"
    steps = CachedSteps(packed, [Prompt(r, [7] * len(r) if has_types else None) for r in rows], 5)
    for keep in ([0, 1, 2, 3, 4], [0, 4, 2, 3], [2, 1], [1], [0]):
        for row, logits in zip(rows, steps.logits, strict=True):
            ids = torch.tensor([row], device=device)
            types = {"token_type_ids": torch.full_like(ids, 7)} if has_types else {}
            expected = plain(ids, **types).logits[0, -1]
            torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)
        rows = [[*rows[index], 10 + index] for index in keep]
        steps.advance(keep, [row[-1] for row in rows])


@pytest.mark.parametrize(("top_p", "top_k"), [(0.9, 0), (0.3, 0), (1.0, 0), (0.8, 5)])
def test_the_sampler_draws_from_the_exact_nucleus(top_p, top_k, device):
    logits = torch.randn(1, 20, generator=torch.Generator().manual_seed(0))
    warped = logits / 0.7
    if top_k:
        warped = transformers.TopKLogitsWarper(top_k)(None, warped)
    expected = transformers.TopPLogitsWarper(top_p)(None, warped).double().softmax(-1)[0] * 20_000
    generators = [random.Random(0)] * 20_000
    drawn = sample(logits.to(device).expand(20_000, -1), Sampling(0.7, top_p, top_k), generators)
    counts = torch.tensor(drawn).bincount(minlength=20).double()
    assert counts[expected == 0].sum() == 0
    if (expected > 0).sum() > 1:
        assert chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 0.001


def test_other_architectures_get_the_same_responses_through_transformers(tiny_bases):
    packed, padded = LocalModel(tiny_bases["gpt2"]), LocalModel(tiny_bases["gpt2"])
    padded.model = transformers.AutoModelForCausalLM.from_pretrained(tiny_bases["gpt2"])
    padded.model.to(packed.model.device)
    padded.is_packed = False
    sampling = Sampling(temperature=0.01, max_tokens=5)
    assert replies_of(padded, REQUESTS, sampling) == replies_of(packed, REQUESTS, sampling)


def test_a_response_does_not_depend_on_its_batch(checkpoint):
    sampling = Sampling(temperature=0.01, max_tokens=5)
    together, alone = (LocalModel(checkpoint, Runtime(batch_size=size)) for size in (8, 1))
    assert replies_of(together, REQUESTS, sampling) == replies_of(alone, REQUESTS, sampling)


def test_a_chat_model_answers_through_its_template_and_stops_at_the_end_of_its_turn(chat):
    request = Request([Turn("user", "What is the capital of France?")], "0", "Answer briefly.")
    [reply] = replies_of(chat, [request], Sampling(temperature=0))
    assert "Paris" in reply.text
    assert not reply.was_cut


def test_a_control_token_in_a_dialog_stays_text(chat, checkpoint):
    for model, token in [(chat, "<|im_end|>"), (LocalModel(checkpoint), "<eos>")]:
        control = model.format.tokenizer.convert_tokens_to_ids(token)
        plain, hostile = (model.format.prompt([Turn("user", t)], "", 99) for t in ("x", token))
        assert hostile.ids.count(control) == plain.ids.count(control)


def test_a_long_history_loses_its_beginning(chat, checkpoint, tiny_bases):
    history = [Turn("system", "first " * 300), Turn("user", "middle " * 300 + "last")]
    for model in (chat, LocalModel(checkpoint), LocalModel(tiny_bases["gpt2"])):
        ids = model.format.prompt(history, "", 80).ids
        assert len(ids) <= 80
        assert "last" in model.format.tokenizer.decode(ids)


def test_an_encoder_decoder_model_answers_as_with_transformers():
    model = LocalModel("google/flan-t5-small")
    requests = [*REQUESTS[:3], Request([Turn("user", "word " * 900 + "Do you like cats?")], "0")]
    replies = replies_of(model, requests, Sampling(temperature=0, max_tokens=12))
    for request, reply in zip(requests, replies, strict=True):
        ids = torch.tensor([model.format.prompt(request.history, "", model.positions).ids])
        theirs = model.model.generate(ids.to(model.model.device), max_new_tokens=12)[0]
        assert reply.text == model.format.text(theirs.tolist()) != ""
    assert [reply.reason for reply in replies] == ["", "", "", "shortened"]


@pytest.mark.parametrize("kind", ["blenderbot", "blenderbot-small"])
def test_blenderbot_reads_the_history_through_its_encoder(kind, tiny_bases, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bases["gpt2"])
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sizes = {f"{part}_{name}": n for part in ("encoder", "decoder") for name, n in sizes.items()}
    ends = {"eos_token_id": tokenizer.eos_token_id, "forced_eos_token_id": None}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), d_model=16, init_std=1.0, **sizes, **ends
    )
    torch.manual_seed(0)
    plain = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    for part in (plain, tokenizer):
        part.save_pretrained(tmp_path)
    model = LocalModel(str(tmp_path), Runtime("cpu"))
    replies = replies_of(model, REQUESTS, Sampling(temperature=0, max_tokens=6))
    for request, reply in zip(REQUESTS, replies, strict=True):
        ids = torch.tensor([model.format.prompt(request.history, "", model.positions).ids])
        assert reply.text == model.format.text(
            plain.generate(ids, max_new_tokens=6)[0, 1:].tolist()
        )
    assert len({reply.text for reply in replies}) > 1


@pytest.mark.parametrize("on_system", ["{{ raise_exception('System role not supported') }}", ""])
def test_a_template_that_takes_no_system_prompt_gets_it_in_the_first_turn(tiny_bases, on_system):
    model = LocalModel(tiny_bases["gpt2"])
    model.format.tokenizer.chat_template = (
        "{% for m in messages %}{% if m.role == 'system' %}"
        + on_system
        + "{% else %}[{{ m.content }}]{% endif %}{% endfor %}"
    )
    chat = ChatFormat(model.format.tokenizer, model.model)
    prompt = chat.prompt([Turn("user", "Hi")], "Be brief.", 100)
    assert chat.tokenizer.decode(prompt.ids) == "[Be brief.\n\nHi]"
