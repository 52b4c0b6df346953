"""Hearing sounds with Whisper."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor

from modelrunner.backends.loading import load_pretrained, load_weights
from modelrunner.options import Runtime
from userfiles import InputError

SOUNDS_AT_ONCE = 8
LONGEST_PAUSE_SECONDS = 2


class Whisper:
    def __init__(self, source: str, language: str | None, runtime: Runtime) -> None:
        self.processor = load_pretrained(AutoProcessor, source, runtime)
        self.model = load_weights(AutoModelForSpeechSeq2Seq, source, runtime)
        self.source, self.language = source, language
        self.rate = self.processor.feature_extractor.sampling_rate

    def hear(self, sounds: Iterable[np.ndarray]) -> Iterator[str]:
        window = self.processor.feature_extractor.n_samples
        spoken = (without_silence(sound, self.rate) for sound in sounds)
        for is_long, alike in itertools.groupby(spoken, lambda sound: len(sound) > window):
            for batch in itertools.batched(alike, 1 if is_long else SOUNDS_AT_ONCE):
                audible = [sound for sound in batch if len(sound)]
                texts = iter(self._transcribe(audible, is_long) if audible else [])
                yield from (next(texts).strip() if len(sound) else "" for sound in batch)

    def _transcribe(self, sounds: list[np.ndarray], is_long: bool) -> list[str]:
        features = self.processor(
            sounds,
            sampling_rate=self.rate,
            return_tensors="pt",
            truncation=False,
            padding="longest" if is_long else "max_length",
            return_attention_mask=True,
        ).to(self.model.device, self.model.dtype)
        torch.manual_seed(0)
        try:
            tokens = self.model.generate(
                **features,
                language=self.language,
                return_timestamps=True,
                # Whisper's own cure for loops: sample again when a window comes out repetitive.
                temperature=(0.0, 0.2, 0.4, 0.6),
                compression_ratio_threshold=1.35,
                logprob_threshold=-2.0,
                no_speech_threshold=0.6,
            )
        except ValueError as error:  # such as a language that the model does not know
            raise InputError(f"{self.source}: {error}") from error
        return list(self.processor.batch_decode(tokens, skip_special_tokens=True))


def without_silence(sound: np.ndarray, rate: int) -> np.ndarray:
    """Cuts out long stretches of silence or steady noise, where Whisper would invent words.

    Its own threshold misses many, as it can be sure of what it invents. Speech is told by its
    loudness, which rises and falls from syllable to syllable.
    """
    size = rate // 10
    if len(sound) < 2 * size:
        return sound if np.ptp(sound) > 1e-3 else sound[:0]
    frames = sound[: len(sound) // size * size].reshape(-1, size)
    spectrum = np.abs(np.fft.rfft(frames * np.hanning(size))) ** 2 / size
    level = spectrum[:, 20:300].mean(axis=1) + 1e-8  # from 200 to 3,000 Hz
    reach = LONGEST_PAUSE_SECONDS * 5
    around = sliding_window_view(np.pad(level, reach, "edge"), 2 * reach + 1)
    is_near_speech = around.max(axis=1) > 2.5 * around.min(axis=1)
    return sound[np.pad(is_near_speech.repeat(size), (0, len(sound) % size), "edge")]
