"""Word error rate, and where two texts differ."""

import itertools
from collections import Counter
from typing import Any

from rapidfuzz.distance import Levenshtein

from modelrunner.dialogs.reading import DialogFile
from modelrunner.speech.words import STANDARD, Rule, spans
from userfiles import InputError

_ERROR_NAMES = {"replace": "substitutions", "delete": "deletions", "insert": "insertions"}

type Marked = list[tuple[str, bool]]  # runs of text, and whether each differs


def word_error_rate(written: str, heard: str, by: Rule = STANDARD) -> float:
    """A text with no words counts as one word long, so that the rate is always defined."""
    reference = by.words(written)
    return Levenshtein.distance(reference, by.words(heard)) / max(len(reference), 1)


def measure(file: DialogFile, setting: str = "real", by: Rule = STANDARD) -> dict[str, Any]:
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
                reference, heard = by.words(message.text), by.words(message.transcripts[setting])
                edits.update(edit.tag for edit in Levenshtein.editops(reference, heard))
                length += len(reference)
        errors += edits
        total_words += length
        if length:
            rates[dialog.id] = edits.total() / length
    if not rates:
        key = file.transcript_key(setting)
        if any(setting in message.transcripts for message in file.messages):
            raise InputError(f'{file.path}: the written text is empty wherever there is a "{key}"')
        raise InputError(f'{file.path}: no turn has a "{key}"')
    return {
        "wer": errors.total() / total_words,
        "min": min(rates.values()),
        "max": max(rates.values()),
        **{name: errors[tag] for tag, name in _ERROR_NAMES.items()},
        "words": total_words,
        "rule": by.description,
        "dialogs": rates,
    }


def mark_differences(written: str, heard: str, by: Rule = STANDARD) -> tuple[Marked, Marked]:
    """Marks just the words that the rate counts as errors."""
    left, right = spans(written, by), spans(heard, by)
    edits = Levenshtein.editops(
        *([w for _, words in side for w in words] for side in (left, right))
    )
    return (
        _marked(left, {edit.src_pos for edit in edits if edit.tag != "insert"}),
        _marked(right, {edit.dest_pos for edit in edits if edit.tag != "delete"}),
    )


def _marked(pieces: list[tuple[str, list[str]]], wrong: set[int]) -> Marked:
    bounds = itertools.pairwise(itertools.accumulate((len(w) for _, w in pieces), initial=0))
    flagged = zip(pieces, (not wrong.isdisjoint(range(*each)) for each in bounds), strict=True)
    marked = []
    for differs, run in itertools.groupby(flagged, key=lambda pair: pair[1]):
        text = "".join(piece for (piece, _), _ in run)
        gap = text[: len(text) - len(text.lstrip())] if differs else ""
        marked += [(gap, False)] * bool(gap) + [(text[len(gap) :], differs)]
    return marked
