"""Finding and reading the recordings of dialogs."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
import soxr

from modelrunner.dialogs.messages import Message
from modelrunner.dialogs.reading import Dialog
from userfiles import InputError

AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg")

type Recording = tuple[Path, list[Message]]  # with the turns that it holds


def user_turns(dialog: Dialog) -> list[Message]:
    """Where neither side is called the user, either may be."""
    return [each for each in dialog.messages if each.role == "user"] or dialog.messages


def find_recordings(dialogs: list[Dialog], folder: Path) -> dict[str, list[Recording]]:
    """By dialog: ID.wav for all of it, or ID_1.wav or ID/1.wav and so on for its turns."""
    ids = {dialog.id for dialog in dialogs}
    whole: dict[str, Path] = {}
    numbered = defaultdict(list)
    for path in sorted([*folder.glob("*"), *folder.glob("*/*")]):
        if path.suffix.lower() not in AUDIO_SUFFIXES:
            continue
        name = path.relative_to(folder).with_suffix("").as_posix()
        if name in ids:
            whole[name] = path
        elif turn := re.fullmatch(r"(.+?)[-_./](?:turn[-_]?)?(\d+)", name):
            numbered[turn[1]].append((int(turn[2]), path))
    if missing := [d.id for d in dialogs if d.id not in whole and d.id not in numbered]:
        raise InputError(
            f"{folder}: {len(missing)} dialogs have no recording, such as {missing[0]}.wav "
            f"or, for its first turn, {missing[0]}_1.wav"
        )
    return {
        dialog.id: [(whole[dialog.id], dialog.messages)]
        if dialog.id in whole
        else _by_turn(dialog, sorted(numbered[dialog.id]))
        for dialog in dialogs
    }


def read_audio(path: Path, rate: int, frames: int = -1) -> np.ndarray:
    try:
        samples, own_rate = soundfile.read(path, frames, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: not readable as audio ({error.error_string})") from error
    if not len(samples):
        raise InputError(f"{path}: the recording is empty")
    return soxr.resample(samples.mean(axis=1), own_rate, rate)


def _by_turn(dialog: Dialog, files: list[tuple[int, Path]]) -> list[Recording]:
    """Only the numbers' order counts, so it does not matter where they start."""
    for turns in (dialog.messages, user_turns(dialog)):
        if len(turns) == len(files) == len(dict(files)):
            return [(path, [turn]) for (_, path), turn in zip(files, turns, strict=True)]
    raise InputError(
        f"{files[0][1]}: one of {len(files)} recordings of a dialog that has "
        f"{len(dialog.messages)} turns, {len(user_turns(dialog))} of them the user's. "
        "Give one for each turn, or for each user turn"
    )
