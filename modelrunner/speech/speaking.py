"""Reading text aloud with Piper. It runs as an outside program, as it needs another Python."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from modelrunner.speech.recordings import read_audio
from userfiles import InputError

VOICES = ("en_US-ljspeech-medium", "en_US-john-medium")  # both trained on public-domain speech
TEXTS_AT_ONCE = 200
_SAME_EVERY_TIME = ("--noise-scale", "0", "--noise-w-scale", "0")


def find_piper() -> str:
    if not (piper := shutil.which(os.environ.get("MISHEARD_PIPER") or "piper")):
        raise InputError("--speak needs Piper: pipx install --python python3.14 piper-tts")
    return piper


def voice_files(voice: str) -> tuple[str, str]:
    """The model and its settings, for a voice's name or the path of its .onnx file."""
    if voice.endswith(".onnx"):
        return voice, f"{voice}.json"
    try:
        locale, name, quality = voice.split("-")
        path = f"{locale.partition('_')[0]}/{locale}/{name}/{quality}/{voice}.onnx"
        model, settings = (hf_hub_download("rhasspy/piper-voices", path + e) for e in ("", ".json"))
    except Exception as error:  # the hub raises many unrelated kinds
        raise InputError(f'cannot get the Piper voice "{voice}"; one is {VOICES[0]}') from error
    return model, settings


def speak(texts: Sequence[str], voice: str, rate: int) -> Iterator[np.ndarray]:
    """A sound for each text. A text with nothing to pronounce gives silence."""
    model, settings = voice_files(voice)
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        some = [" ".join(text.split()) for text in texts[start : start + TEXTS_AT_ONCE]]
        lines = list(filter(_has_words, some))
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(
                [find_piper(), "-m", model, "-c", settings, "-d", folder, *_SAME_EVERY_TIME],
                input="\n".join(lines).encode(),
                capture_output=True,
                env=os.environ | {"PYTHONUTF8": "1"},
                check=False,
            )
            files = sorted(Path(folder).glob("*.wav"), key=lambda path: int(path.stem))  # by time
            if done.returncode or len(files) != len(lines):
                said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise InputError(f"Piper failed: {said}")
            sounds = (read_audio(path, rate) for path in files)
            for text in some:
                yield next(sounds) if _has_words(text) else np.zeros(rate, np.float32)


def with_noise(sound: np.ndarray, decibels: float, generator: np.random.Generator) -> np.ndarray:
    """White noise, that many decibels below the sound."""
    noisy = sound + generator.normal(0, sound.std() * 10 ** (-decibels / 20), len(sound))
    return (noisy / max(np.abs(noisy).max(), 1)).astype(np.float32)


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))
