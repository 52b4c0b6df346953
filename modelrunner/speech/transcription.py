"""Making a REAL set: dialogs' turns, recorded or read aloud, go through Whisper."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from tqdm import tqdm

from modelrunner.dialogs.reading import read_dialogs
from modelrunner.options import Runtime, require
from modelrunner.speech import speaking
from modelrunner.speech.recordings import find_recordings, read_audio, user_turns
from modelrunner.speech.words import standard_words
from userfiles.source import File
lazy from modelrunner.speech.whisper import Whisper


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
    """Add transcripts from the recordings in `audio`, and return the cuts to check by ear."""
    dialogs = read_dialogs(file)
    found = find_recordings(dialogs.dialogs, audio)
    recordings = [(dialog, *each) for dialog, own in found.items() for each in own]
    for _, path, _ in recordings:
        read_audio(path, 16_000, frames=1)  # fail before the slow part
    whisper, doubts = Whisper(model, language, runtime), []
    transcripts = whisper.hear(read_audio(path, whisper.rate) for _, path, _ in recordings)
    bar = tqdm(transcripts, "transcribing", len(recordings), unit="recording", disable=None)
    for (dialog, _, messages), transcript in zip(recordings, bar, strict=True):
        written = [message.text for message in messages]
        heard, doubtful = cut_into_turns(written, transcript)
        dialogs.add_transcripts(setting, zip(messages, heard, strict=True))
        doubts += [DoubtfulCut(dialog, n, _around(written, n), _around(heard, n)) for n in doubtful]
    dialogs.write(out)
    return doubts


def speak_and_transcribe(
    file: File,
    out: Path | str,
    model: str = "openai/whisper-base",
    setting: str = "real",
    language: str | None = None,
    runtime: Runtime = Runtime(),
    noise: float | None = None,
    voices: Sequence[str] = speaking.VOICES,
) -> None:
    """The voices take the dialogs in turn. `noise` is in decibels below the speech."""
    dialogs = read_dialogs(file)
    require(noise is None or -30 <= noise <= 100, "--noise must be from -30 to 100, such as 5")
    speaking.find_piper()
    for voice in voices:
        speaking.voice_files(voice)  # fail before the slow part
    whisper, generator = Whisper(model, language, runtime), np.random.default_rng(0)
    for place, voice in enumerate(voices):
        turns = [t for dialog in dialogs.dialogs[place :: len(voices)] for t in user_turns(dialog)]
        sounds = speaking.speak([turn.text for turn in turns], voice, whisper.rate)
        if noise is not None:
            sounds = (speaking.with_noise(sound, noise, generator) for sound in sounds)
        bar = tqdm(whisper.hear(sounds), voice, len(turns), unit="turn", disable=None)
        dialogs.add_transcripts(setting, zip(turns, bar, strict=True))
    dialogs.write(out)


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


def _around(turns: list[str], cut: int) -> str:
    return " ".join([*turns[cut - 1].split()[-5:], "|", *turns[cut].split()[:5]])
