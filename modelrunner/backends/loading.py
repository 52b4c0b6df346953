"""Loading models and tokenizers without running their code or unpickling them."""

import hashlib
import os
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from huggingface_hub.utils import enable_progress_bars
from transformers import AutoConfig

from modelrunner.options import Runtime
from userfiles import InputError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

# Otherwise asking for safetensors has an outside service convert a model that has none.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
# cuDNN's attention plans anew for each shape, and ours change at every step.
torch.backends.cuda.enable_cudnn_sdp(False)
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
enable_progress_bars()  # but keep the bars of downloads


def load_pretrained(kind: Any, source: str, runtime: Runtime, **options: Any) -> Any:
    try:
        return kind.from_pretrained(source, trust_remote_code=runtime.trust_model, **options)
    except Exception as error:  # transformers and the hub raise many unrelated kinds
        cause = str(error).strip().split("\n")[0]
        if source.startswith((".", "/")) and not Path(source).is_dir():
            cause = "there is no such folder"
        if "safetensors" in cause or "custom code" in cause:
            cause += " Pickled weights and a model's own code are loaded only with --trust-model."
        raise InputError(f'cannot load "{source}" as a folder or a hub name: {cause}') from error


def load_weights(kind: Any, source: str, runtime: Runtime, new: tuple[str, ...] = ()) -> Any:
    """`new` names the parts that may be missing, because they are yet to be trained."""
    device = choose_device(runtime.device)
    dtype = DTYPES.get(runtime.precision, torch.float32 if device.type == "cpu" else "auto")
    safetensors_only = None if runtime.trust_model else True
    options = {"dtype": dtype, "use_safetensors": safetensors_only, "output_loading_info": True}
    model, loading = load_pretrained(kind, source, runtime, **options)
    # transformers fills in random numbers for weights that it does not find.
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith(new)):
        raise InputError(f'"{source}" lacks {len(missing)} of its weights, such as {missing[0]}')
    return model.to(device).eval()


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f'the device "{name}" is not available here') from error


def revision_of(source: str, runtime: Runtime) -> str:
    """A hub model's commit, or a checksum of a folder's weights and settings."""
    load_pretrained(AutoConfig, source, runtime)  # a clear error when there is no such model
    if not Path(source).is_dir():
        return Path(hf_hub_download(source, "config.json", local_files_only=True)).parent.name
    digest = hashlib.sha256()
    for path in sorted(Path(source).iterdir()):
        if path.suffix in (".safetensors", ".bin", ".json", ".jinja"):
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return f"sha256:{digest.hexdigest()[:16]}"
