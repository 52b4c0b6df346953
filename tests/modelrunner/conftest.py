import pytest
import torch
import transformers

from modelrunner.dialogs.reading import SAMPLE
from modelrunner.options import Training
from modelrunner.tf2.training import train

BASES = {"openai-gpt": "openai-community/openai-gpt", "gpt2": "distilbert/distilgpt2"}


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def tiny_bases(tmp_path_factory):
    """GPT and GPT-2 with their real tokenizers and a few random weights."""
    folders = {}
    for kind, name in BASES.items():
        torch.manual_seed(0)
        config = transformers.AutoConfig.from_pretrained(name, n_layer=2, n_embd=16, n_head=2)
        folders[kind] = str(tmp_path_factory.mktemp(kind))
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folders[kind])
        transformers.AutoTokenizer.from_pretrained(name).save_pretrained(folders[kind])
    return folders


@pytest.fixture(scope="session")
def checkpoint(tiny_bases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    settings = Training(tiny_bases["openai-gpt"], epochs=1, examples=16, precision="fp32")
    train([SAMPLE], folder, settings=settings)
    return str(folder)
