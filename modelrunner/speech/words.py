"""Which words of two texts count as the same. Every word error rate goes by one of these rules."""

import re
import string
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import regex
from text_to_num import alpha2digit

_ASCII_PUNCTUATION = str.maketrans(dict.fromkeys(string.punctuation, " "))
_APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc\u00b4`", "'"))
# Scripts that are written without spaces between words.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_CHARACTER = regex.compile(rf"(?={_UNSPACED})\X")
_PIECE = regex.compile(rf"\s*(?:(?={_UNSPACED})\X|(?:(?!{_UNSPACED})\S)+)")
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}]")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+(?:(?:'|(?<=\d)\.(?=\d))[\p{L}\p{M}\p{N}]+)*")
_LETTERS_AND_APOSTROPHES = bytes(
    ord(each.lower() if each in string.ascii_letters else "'" if each in "'`" else " ")
    for each in map(chr, range(256))
)
_LOOSE_APOSTROPHE = re.compile(r"'(?:(?![a-z])|(?<![a-z]'))")
_DIGIT = re.compile(r"\d")
_AMOUNT = r"\d+(?:\.\d+)?(?: (?:thousand|million|billion))?"
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro"}
_AS_SPOKEN: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(r",(?<=\d,)(?=\d{3}\b)"), ""),
    (re.compile(r":(?<=\d:)00\b"), ""),
    (re.compile(r"[-\u2212](?<![^\s(].)(?=\d)"), "minus "),
    (re.compile(r"%"), " percent "),
    (
        re.compile(rf"([$£€])(?:(\d+)\.(\d\d)\b(?! [mb]illion)|({_AMOUNT}))"),
        lambda found: _money(found[2] or found[4], _CURRENCIES[found[1]], found[3]),
    ),
]
_AS_ONE_NUMBER: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (  # "3.5 million", whose second word is digits by now
        re.compile(r"\b(\d{1,3}(?:\.\d{1,9})?) (100|1000|1000000|1000000000)\b"),
        lambda found: f"{(Decimal(found[1]) * int(found[2])).normalize():f}",
    ),
    (re.compile(r"\b(dollars?|pounds?|euros?) (?:and )?(\d\d?) (?:cents?|pence)\b"), r"\1 \2"),
    # "nineteen eighty-four" is 1984 and "five oh five" is 5:05, so digits in a row are one word.
    (re.compile(r"(?<=\d) (oh )?(?=\d+s?\b)"), lambda gap: "0" if gap[1] else ""),
]
_A_HUNDRED = re.compile(r"a(?<!\wa) (?=(?:hundred|thousand|million|billion)\b)")
_NUMBER_GOES_ON = re.compile(r"\d (?:\d|oh |cent|pence)")
_DECADE = re.compile(r"\b((?:twen|thir|for|fif|six|seven|eigh|nine)t)ies\b")
# Only a text that has one of these, or a digit, needs the slow search for numbers.
_NUMBER_WORDS = frozenset(
    stem + ending
    for stems, endings in [
        ("zero nought one two three five eight nine twelve", [""]),
        ("first second third fifth eighth ninth twelfth", [""]),
        ("four six seven ten eleven hundred thousand million billion", ["", "th"]),
        ("thir four fif six seven eigh nine", ["teen", "teenth"]),
        ("twen thir for fif six seven eigh nine", ["ty", "tieth", "ties"]),
    ]
    for stem in stems.split()
    for ending in endings
)


def plain_words(text: str) -> list[str]:
    return text.lower().translate(_ASCII_PUNCTUATION).split()


def standard_words(text: str) -> list[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_APOSTROPHES))
    is_ascii, has_digits = text.isascii(), _DIGIT.search(text)
    if is_ascii and not has_digits:  # most text, in a third of the time
        text = text.encode().translate(_LETTERS_AND_APOSTROPHES).decode()
        words = (_LOOSE_APOSTROPHE.sub(" ", text) if "'" in text else text).split()
    else:
        text = text.casefold().replace("`", "'")
        if not is_ascii:
            text = _CHARACTER.sub(r" \g<0> ", _INVISIBLE.sub("", text))
        for spelling, spoken in _AS_SPOKEN if has_digits else ():
            text = spelling.sub(spoken, text)
        words = _WORD.findall(text)
    if not has_digits and _NUMBER_WORDS.isdisjoint(words):
        return words
    text = " ".join(words)
    if "ties" in text:
        text = _DECADE.sub(lambda found: f"{_in_digits(f'{found[1]}y')}s", text)
    text = _in_digits(_A_HUNDRED.sub("one ", text))
    if _NUMBER_GOES_ON.search(text):
        for parts, whole in _AS_ONE_NUMBER:
            text = parts.sub(whole, text)
    return text.split()


def _in_digits(text: str) -> str:
    return alpha2digit(text, "en", threshold=0)


def _money(amount: str, currency: str, cents: str | None) -> str:
    return f"{amount} {currency}{'s' * (amount != '1')} {int(cents or 0) or ''}"


class Rule(NamedTuple):
    words: Callable[[str], list[str]]
    description: str


STANDARD = Rule(
    standard_words,
    "after Unicode normalisation and case folding, without punctuation, with English numbers "
    "alike in words and digits, and by character in scripts written without spaces",
)
PLAIN = Rule(plain_words, "lower-cased, with ASCII punctuation replaced by spaces")


def rule(plain: bool) -> Rule:
    return PLAIN if plain else STANDARD


def spans(text: str, by: Rule) -> list[tuple[str, list[str]]]:
    """The text in the smallest pieces that can be compared alone, each with its words."""
    found: list[tuple[str, list[str]]] = []
    for piece in _PIECE.findall(text) if by is STANDARD else re.findall(r"\s*\S+", text):
        found.append((piece, by.words(piece)))
        for length in (2, 3, 4):  # a number can take in words between: "one hundred and five"
            joined = "".join(part for part, _ in found[-length:])
            words = by.words(joined)
            if len(joined) < 200 and words != [w for _, each in found[-length:] for w in each]:
                found[-length:] = [(joined, words)]
                break
    return found
