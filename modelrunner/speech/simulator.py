"""WER-SIM: recognition errors at a chosen corpus-level word error rate.

Every word and known phrase enters a race at the speed of its error rate. Errors are made in
order of arrival until the measured rate reaches the target. So with one seed, the errors at a
lower rate are among those at a higher one.
"""

import functools
import itertools
import random
import re
import sys
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from modelrunner.dialogs.reading import SAMPLE, DialogFile, read_dialogs
from modelrunner.options import Distortion
from modelrunner.speech.confusions import LONGEST_PHRASE, WORD, Confusions, phrases, read_pairs
from modelrunner.speech.soundalikes import Choices, SoundAlikes
from modelrunner.speech.words import Rule, rule
from userfiles import InputError
from userfiles.source import File

# What is known of rare words counts as much as this many sightings of the word itself.
PRIOR_SIGHTINGS = 10


def distort(file: File, distortion: Distortion, out: Path | str) -> DialogFile:
    """Write the dialogs again with `message_sim_asr` beside every turn."""
    dialogs = read_dialogs(file)
    messages = dialogs.messages
    heard = simulate([message.text for message in messages], distortion)
    dialogs.add_transcripts("wer-sim", zip(messages, heard, strict=True))
    dialogs.write(out)
    return dialogs


def simulate(texts: list[str], distortion: Distortion) -> list[str]:
    """The texts with errors. Punctuation, and the case of untouched words, stay."""
    simulator = _fitted(tuple(texts), tuple(read_pairs(distortion.pairs or SAMPLE)))
    return simulator.run(distortion.wer or 0, distortion.seed, rule(distortion.plain))


@functools.lru_cache(maxsize=2)  # evaluation runs many rates and seeds on the same texts
def _fitted(texts: tuple[str, ...], pairs: tuple[tuple[str, str], ...]) -> Simulator:
    return Simulator(texts, Confusions(pairs))


class Simulator:
    def __init__(self, texts: tuple[str, ...], confusions: Confusions) -> None:
        self.texts = texts
        self.has_digits = [bool(re.search(r"\d", text)) for text in texts]
        known: dict[str, str] = {}  # one string object a word saves most of the memory
        self.turns = [
            [known.setdefault(word, word) for word in map(str.lower, WORD.findall(text))]
            for text in texts
        ]
        frequencies = Counter(itertools.chain.from_iterable(self.turns))
        mistakes = _mistakes(frequencies, confusions)
        self.choices = {
            said: (
                [(heard, max(_word_count(said), _word_count(heard))) for heard in choices],
                list(itertools.accumulate(choices.values())),
            )
            for said, choices in mistakes.items()
        }
        self.rates = {said: sum(choices.values()) for said, choices in mistakes.items()}

    def run(self, wer: float, seed: int, by: Rule) -> list[str]:
        references = [list(map(sys.intern, by.words(text))) for text in self.texts]
        wanted = wer * sum(map(len, references)) - 0.5
        heard = [list(turn) for turn in self.turns]
        errors, distances, total = self._make_errors(heard, seed), [0] * len(heard), 0
        while total < wanted:
            # Neighbouring errors can merge or cancel. So measure, once they may be enough.
            changed, at_most = set(), total
            for turn, most_wrong in errors:
                changed.add(turn)
                if (at_most := at_most + most_wrong) >= wanted:
                    break
            if not changed:
                raise InputError(f"these pairs cannot give a word error rate of {wer} on this text")
            for turn in changed:
                distance = Levenshtein.distance(references[turn], by.words(self._text(turn, heard)))
                total += distance - distances[turn]
                distances[turn] = distance
        return [_rewrite(*each) for each in zip(self.texts, self.turns, heard, strict=True)]

    def _text(self, turn: int, heard: list[list[str]]) -> str:
        """To be measured. Punctuation is slow to put back, and counts only in a number."""
        if self.has_digits[turn]:
            return _rewrite(self.texts[turn], self.turns[turn], heard[turn])
        return " ".join(heard[turn])

    def _make_errors(self, heard: list[list[str]], seed: int) -> Iterator[tuple[int, int]]:
        """Changes `heard`, and yields each error's turn and the most wrong words it can add."""
        chance = random.Random(seed).random
        for turn, start, end in self._race(seed):
            said = self.turns[turn][start:end]
            if heard[turn][start:end] != said:  # an earlier error overlaps this one
                continue
            options, weights = self.choices[" ".join(said)]
            drawn = bisect(weights, chance() * weights[-1], hi=len(weights) - 1)
            mistake, most_wrong = options[drawn]
            heard[turn][start:end] = [mistake] + [""] * (len(said) - 1)
            yield turn, most_wrong

    def _race(self, seed: int) -> Iterator[tuple[int, int, int]]:
        """(turn, first word, end) of every place that can go wrong, in order of arrival."""
        tokens = [token for turn in self.turns for token in (*turn, "")]  # "" parts the turns
        starts = np.cumsum([0] + [len(turn) + 1 for turn in self.turns])
        lookup = self.rates.get
        places, lengths, speeds = [], [], []
        for length in range(1, LONGEST_PHRASE + 1):
            rates = np.fromiter(map(lookup, phrases(tokens, length), itertools.repeat(0)), float)
            places.append(np.flatnonzero(rates))
            lengths.append(np.full(len(places[-1]), length, np.int8))
            speeds.append(rates[places[-1]])
        place, size, speed = np.concatenate(places), np.concatenate(lengths), np.concatenate(speeds)
        generator = np.random.default_rng(random.Random(seed).getrandbits(64))
        order = np.argsort(generator.exponential(size=len(speed)) / speed)
        for chunk in np.array_split(order, len(order) // 100_000 + 1):
            turn = np.searchsorted(starts, place[chunk], side="right") - 1
            first = place[chunk] - starts[turn]
            yield from zip(
                turn.tolist(), first.tolist(), (first + size[chunk]).tolist(), strict=True
            )


def _mistakes(frequencies: Counter[str], confusions: Confusions) -> dict[str, Choices]:
    """For each word and known phrase, the probability of each way to mishear it."""
    alikes = SoundAlikes(frequencies + confusions.vocabulary)
    singles, splits = alikes.one_word(list(frequencies)), alikes.two_words(list(frequencies))
    rare_rate, lengths = confusions.rare_word_errors()
    mistakes = {}
    for said in itertools.chain(frequencies, (p for p in confusions.heard_as if " " in p)):
        counts: Choices = dict(confusions.heard_as.get(said, {}))
        if said in frequencies:
            # The more different mistakes a word has shown, the more it has yet to show.
            unseen = PRIOR_SIGHTINGS * rare_rate + len(counts)
            guesses = {0: {"": 1.0}, 1: singles[said], 2: splits[said] or singles[said]}
            for length, count in lengths.items():
                weight = unseen * count / lengths.total() / (sum(guesses[length].values()) or 1)
                for guess, share in guesses[length].items():
                    counts[guess] = counts.get(guess, 0) + weight * share
        sightings = confusions.seen[said] + PRIOR_SIGHTINGS
        if counts:
            mistakes[said] = {heard: count / sightings for heard, count in counts.items()}
    return mistakes


def _word_count(phrase: str) -> int:
    """At most, by either rule. Some scripts are counted by character."""
    return phrase.count(" ") + phrase.count("'") + 1 if phrase.isascii() else len(phrase)


def _rewrite(text: str, said: list[str], heard: list[str]) -> str:
    if said == heard:
        return text
    pieces = WORD.split(text)  # gap, word, gap, word, ..., gap
    for index, (before, after) in enumerate(zip(said, heard, strict=True)):
        if before != after:
            place = 2 * index + 1
            capital = after[:1].upper()
            keeps_capital = pieces[place].istitle() and before != "i" and len(capital) == 1
            pieces[place] = capital + after[1:] if keeps_capital else after
            if not after:
                pieces[place - 1] = pieces[place - 1].rstrip(" ")
    return "".join(pieces).strip()
