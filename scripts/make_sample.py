"""Remake the sample's transcripts: read each dialog aloud, add noise, and transcribe it.

    pip install piper-tts
    python -m scripts.make_sample

The written text is taken from the sample itself. Piper's voices vary from run to run, so the
errors will differ while their rate stays about the same.
"""

import tempfile
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice

from modelrunner.dialogs.reading import SAMPLE, read_dialogs
from modelrunner.speech.transcription import transcribe
from modelrunner.speech.wer import measure

VOICES = ("ljspeech", "john")  # both trained on public-domain recordings
SIGNAL_TO_NOISE_DB = 1.0
PAUSE_SECONDS = 0.4


def load_voice(name: str) -> PiperVoice:
    path = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    config = hf_hub_download("rhasspy/piper-voices", f"{path}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", path), config)


def speak(voice: PiperVoice, text: str) -> np.ndarray:
    speech = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    pause = np.zeros(int(PAUSE_SECONDS * voice.config.sample_rate))
    return np.concatenate([speech / speech.std(), pause])


def main() -> None:
    voices = [load_voice(name) for name in VOICES]
    generator = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for dialog in read_dialogs(SAMPLE).dialogs:
            turns = [speak(voices[i % 2], m.text) for i, m in enumerate(dialog.messages)]
            sound = np.concatenate(turns)
            sound += generator.normal(size=len(sound)) * 10 ** (-SIGNAL_TO_NOISE_DB / 20)
            path = Path(folder, f"{dialog.id}.wav")
            soundfile.write(path, sound / np.abs(sound).max(), voices[0].config.sample_rate)
        for cut in transcribe(SAMPLE, Path(folder), SAMPLE, "openai/whisper-tiny", language="en"):
            print(cut)
    print(f"WER {measure(read_dialogs(SAMPLE))['wer']:.3f}")


if __name__ == "__main__":
    main()
