"""What a recogniser made of each word and phrase, counted from reference/hypothesis pairs."""

import itertools
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable

from rapidfuzz.distance import Levenshtein

from modelrunner.dialogs.reading import read_dialogs
from userfiles import InputError
from userfiles.records import is_json
from userfiles.source import File, Source
lazy from userfiles.tables import column_key, read_table

LONGEST_PHRASE = 3
RARE = 3  # words seen at most this often stand in for words never seen

_LETTERS = rf"[^\s{re.escape(string.punctuation)}]+"
WORD = re.compile(rf"({_LETTERS}(?:'{_LETTERS})*)")  # "don't" is misheard as a whole


def read_pairs(file: File) -> list[tuple[str, str]]:
    """A table with reference and hypothesis columns, or dialogs with transcripts."""
    source = Source.of(file)
    if is_json(source):
        messages = read_dialogs(source).messages
        return [(m.text, m.transcripts["real"]) for m in messages if "real" in m.transcripts]
    table = read_table(source, ["reference", "hypothesis"]).rename(columns=column_key)
    return list(zip(table["reference"], table["hypothesis"], strict=True))


class Confusions:
    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self.heard_as: dict[str, Counter[str]] = defaultdict(Counter)
        self.seen: Counter[str] = Counter()  # words and phrases of the references
        self.vocabulary: Counter[str] = Counter()
        for written, heard in pairs:
            reference, hypothesis = WORD.findall(written.lower()), WORD.findall(heard.lower())
            self.vocabulary.update(reference)
            for length in range(1, LONGEST_PHRASE + 1):
                self.seen.update(phrases(reference, length))
            for said, mistaken in _errors(reference, hypothesis):
                self.heard_as[" ".join(said)][" ".join(mistaken)] += 1
        if not self.heard_as:
            raise InputError("the pairs hold no recognition errors to learn from")

    def rare_word_errors(self) -> tuple[float, Counter[int]]:
        """How often a rare word is misheard, and as how many words (0, 1, 2 or more)."""
        rare = [word for word, count in self.vocabulary.items() if count <= RARE]
        lengths = Counter({1: 1})  # a start, so that tiny sets of pairs still give errors
        for word in rare:
            for mistaken, count in self.heard_as.get(word, {}).items():
                lengths[min(len(mistaken.split()), 2)] += count
        return lengths.total() / (sum(self.vocabulary[word] for word in rare) + 1), lengths


def phrases(tokens: list[str], length: int) -> Iterable[str]:
    return map(" ".join, zip(*(tokens[start:] for start in range(length)), strict=False))


def _errors(reference: list[str], hypothesis: list[str]) -> Iterable[tuple[list[str], list[str]]]:
    """Each run of errors. An insertion alone is tied to the word beside it."""
    steps = Levenshtein.opcodes(reference, hypothesis)
    for is_match, group in itertools.groupby(steps, key=lambda step: step.tag == "equal"):
        run = list(group)
        if is_match or not reference:
            continue
        start, end = run[0].src_start, run[-1].src_end
        said, mistaken = reference[start:end], hypothesis[run[0].dest_start : run[-1].dest_end]
        if not said and end < len(reference):
            said, mistaken = [reference[end]], [*mistaken, reference[end]]
        elif not said:
            said, mistaken = reference[-1:], [reference[-1], *mistaken]
        # Longer runs are mostly skipped or invented passages, not mishearings.
        if len(said) <= LONGEST_PHRASE and len(mistaken) <= LONGEST_PHRASE + 1:
            yield said, mistaken
