"""Making a REAL set: a recording of each dialog goes through Whisper and is cut into turns."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
import torch
from rapidfuzz.distance import Levenshtein
from tqdm import tqdm
from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor

from modelrunner.backends.loading import load_pretrained, load_weights
from modelrunner.dialogs.reading import read_dialogs
from modelrunner.options import Runtime
from modelrunner.speech.words import standard_words
from userfiles import InputError
from userfiles.source import File

AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg")


@dataclass(frozen=True)
class DoubtfulCut:
    dialog: str
    turn: int  # the cut follows this turn, counted from 1
    written: str
    heard: str


def transcribe(
    file: File,
    audio: Path,
    out: Path | str,
    model: str = "openai/whisper-base",
    setting: str = "real",
    language: str | None = None,
    runtime: Runtime = Runtime(),
) -> list[DoubtfulCut]:
    """Add transcripts from `audio`/<dialog id>.wav, and return the cuts to check by ear."""
    dialogs = read_dialogs(file)
    found = {p.stem: p for p in sorted(audio.glob("*")) if p.suffix.lower() in AUDIO_SUFFIXES}
    if missing := [dialog.id for dialog in dialogs.dialogs if dialog.id not in found]:
        raise InputError(
            f"{audio}: {len(missing)} dialogs have no recording, such as {missing[0]}.wav"
        )
    for dialog in dialogs.dialogs:
        _read_audio(found[dialog.id], 16_000, frames=1)  # fail before the slow part
    recogniser = Whisper(model, language, runtime)
    doubts = []
    for dialog in tqdm(dialogs.dialogs, desc="transcribing", unit="dialog", disable=None):
        written = [message.text for message in dialog.messages]
        try:
            transcript = recogniser.hear(found[dialog.id])
        except ValueError as error:  # such as a language that the model does not know
            raise InputError(f"{model}: {error}") from error
        heard, doubtful = cut_into_turns(written, transcript)
        dialogs.add_transcripts(setting, zip(dialog.messages, heard, strict=True))
        doubts += [
            DoubtfulCut(dialog.id, turn, _around(written, turn), _around(heard, turn))
            for turn in doubtful
        ]
    dialogs.write(out)
    return doubts


def cut_into_turns(turns: list[str], transcript: str) -> tuple[list[str], list[int]]:
    """Each turn's part of the transcript, and the turns after which the cut is in doubt.

    A cut is sure when the words on both sides of it were heard correctly and side by side.
    """
    tokens = transcript.split()
    token_of = [index for index, token in enumerate(tokens) for _ in _words(token)]
    reference = [word for turn in turns for word in _words(turn)]
    hypothesis = [word for token in tokens for word in _words(token)]
    token_of.append(len(tokens))
    landing, matched = [len(hypothesis)] * (len(reference) + 1), {}
    for step in Levenshtein.opcodes(reference, hypothesis):
        for offset, said in enumerate(range(step.src_start, step.src_end)):
            landing[said] = step.dest_start + (0 if step.tag == "delete" else offset)
            if step.tag == "equal":
                matched[said] = landing[said]
    cuts, doubtful = [0], []
    ends = itertools.accumulate(len(_words(turn)) for turn in turns[:-1])
    for turn, end in enumerate(ends, 1):
        cut = token_of[landing[end]]
        if end not in matched or matched.get(end - 1) != landing[end] - 1:
            doubtful.append(turn)
            # Among the misheard words around the cut, a sentence's end is the best guess.
            low = max((token_of[h] + 1 for s, h in matched.items() if s < end), default=0)
            high = min((token_of[h] for s, h in matched.items() if s >= end), default=len(tokens))
            stops = [at for at in range(max(low, 1), high + 1) if tokens[at - 1][-1] in ".?!"]
            cut = min((abs(at - cut), at) for at in stops or [cut])[1]
        cuts.append(max(cut, cuts[-1]))
    bounds = itertools.pairwise([*cuts, len(tokens)])
    return [" ".join(tokens[start:end]) for start, end in bounds][: len(turns)], doubtful


def _words(text: str) -> list[str]:
    """Token by token, as a cut can fall between any two."""
    return [word for token in text.split() for word in standard_words(token)]


class Whisper:
    def __init__(self, source: str, language: str | None, runtime: Runtime) -> None:
        self.processor = load_pretrained(AutoProcessor, source, runtime)
        self.model = load_weights(AutoModelForSpeechSeq2Seq, source, runtime)
        self.language = language

    def hear(self, recording: Path) -> str:
        rate = self.processor.feature_extractor.sampling_rate
        samples = _read_audio(recording, rate)
        is_long = len(samples) > self.processor.feature_extractor.n_samples
        features = self.processor(
            samples,
            sampling_rate=rate,
            return_tensors="pt",
            truncation=False,
            padding="longest" if is_long else "max_length",
            return_attention_mask=True,
        ).to(self.model.device, self.model.dtype)
        torch.manual_seed(0)
        tokens = self.model.generate(
            **features,
            language=self.language,
            return_timestamps=True,
            # Whisper's own cure for loops: sample again when a window comes out repetitive.
            temperature=(0.0, 0.2, 0.4, 0.6),
            compression_ratio_threshold=1.35,
            logprob_threshold=-2.0,
        )
        return self.processor.batch_decode(tokens, skip_special_tokens=True)[0]


def _read_audio(path: Path, rate: int, frames: int = -1) -> np.ndarray:
    try:
        samples, own_rate = soundfile.read(path, frames, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: not readable as audio ({error.error_string})") from error
    if not len(samples):
        raise InputError(f"{path}: the recording is empty")
    return soxr.resample(samples.mean(axis=1), own_rate, rate)


def _around(turns: list[str], cut: int) -> str:
    return " ".join([*turns[cut - 1].split()[-5:], "|", *turns[cut].split()[:5]])
