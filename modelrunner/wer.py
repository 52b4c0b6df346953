"""Word error rate, with both sides lower-cased and ASCII punctuation replaced by spaces."""

import string
from collections import Counter
from typing import Any

from rapidfuzz.distance import Levenshtein

from datafiles import InputError
from modelrunner.dialogs import DialogFile

PUNCTUATION_TO_SPACE = str.maketrans(dict.fromkeys(string.punctuation, " "))
_ERROR_NAMES = {"replace": "substitutions", "delete": "deletions", "insert": "insertions"}


def words(text: str) -> list[str]:
    return text.lower().translate(PUNCTUATION_TO_SPACE).split()


def word_error_rate(written: str, heard: str) -> float:
    """A text with no words counts as one word long, so that the rate is always defined."""
    reference = words(written)
    return Levenshtein.distance(reference, words(heard)) / max(len(reference), 1)


def measure(file: DialogFile, setting: str = "real") -> dict[str, Any]:
    """The corpus rate, each dialog's rate, and the count of each kind of error.

    Turns are aligned one by one, and those without a transcript are left out.
    """
    errors: Counter[str] = Counter()
    rates, total_words = {}, 0
    for dialog in file.dialogs:
        edits: Counter[str] = Counter()
        length = 0
        for message in dialog.messages:
            if setting in message.transcripts:
                reference, heard = words(message.text), words(message.transcripts[setting])
                edits.update(edit.tag for edit in Levenshtein.editops(reference, heard))
                length += len(reference)
        errors += edits
        total_words += length
        if length:
            rates[dialog.id] = edits.total() / length
    if not rates:
        raise InputError(f'{file.path}: no turn has a "{file.transcript_key(setting)}"')
    return {
        "wer": errors.total() / total_words,
        "min": min(rates.values()),
        "max": max(rates.values()),
        **{name: errors[tag] for tag, name in _ERROR_NAMES.items()},
        "words": total_words,
        "dialogs": rates,
    }
