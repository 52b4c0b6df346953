"""Spacing and case: making GPT's output readable, and giving other systems the same style.

GPT writes "i don ' t know !" where others write "I don't know!". Rules that see only its words and
the history on screen rebuild that. Other systems' prose is first reduced to GPT's form.
"""

import itertools
import re
import string
from collections.abc import Iterable

_PLAIN = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2026": "...", "\u2013": "-"}
    | {"\u2014": "--"}
)
_MARK = re.compile(f"([{re.escape(string.punctuation)}])")
_STARTS_A_CLAUSE = "i|you|he|she|it|we|they|that|this|there|the|a|an|but|and|so|which|what|my|not"
_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\w) n ' t\b", "n't"),
        (r"(?<=\w) ' (s|t|d|m|re|ve|ll|em|all|clock|am)\b", r"'\1"),
        (r"(?<!\d{4})(?<=\d) ([.:]) (?=\d)", r"\1"),
        (r"(\$ \d+) \. (?=\d\d\b)", r"\1."),
        (r"\b(https?) : / / ", r"\1://"),
        (r"\bwww \. ", "www."),
        (r"(?<=\d) , (?=\d{3}\b)", ","),
        (r"(?<![\w'])([^\W\d]) \. (?=[^\W\d] \.)", r"\1."),
        (r" \. (com|org|net|edu|gov)\b", r".\1"),
        (r" ?- - ?", " \u2014 "),
        (rf"(?<=[\w.!?]) - (?=(?:{_STARTS_A_CLAUSE})\b(?! -))", " \u2014 "),
        (r"\b(is|was|are|were|of|to|at|about) - (?=\d)", "\\1 \u2212"),
        (r" ?([-/_@]) ?", r"\1"),
        (r'" ([^"]*?) "', r'"\1"'),
        (r'(?<!\S)" (?=\w)', '"'),  # a quotation that was cut off
        (r"\bthe ' (?=\d\d)", "the '"),
        (r"(?<!\S)(?<!\ws )' (.*?) '(?!\S)", r"'\1'"),
        (r"\* (?=\*)", "*"),
        (r"(\*+) ([^*]*?) \1", r"\1\2\1"),
        (r" ([.,!?;:%)\]}]|'(?!\S))", r"\1"),
        (r"([(\[{$#]) ", r"\1"),
    ]
]
_ALWAYS_CAPITALISED = [
    *("I", "AI", "TV", "Dr", "Mr", "Mrs", "January", "February", "April", "June", "July"),
    *("September", "October", "November", "December", "Monday", "Tuesday", "Wednesday"),
    *("Thursday", "Friday", "Saturday", "Sunday"),
]
_WORD = re.compile(r"[^\W\d_]+")
_MID_SENTENCE_WORD = re.compile(r"(?<=[\w,] )[^\W\d_]+")
_SENTENCE_START = re.compile(r"""(^|(?<!\.\w)(?<!\.\.)[.!?]["')]* )(["'(]*)(\w)""")
_LAST_SENTENCE_END = re.compile(r""".*[^\d\s] ?[.!?]["')]*(?=\s|$)""", re.DOTALL)


# What `restyle` leaves whole. A stand-in that reads as a word without case takes its place.
_STAND_IN = "\u01c2\u01c2"
_WHOLE = re.compile(
    r"""
    `+[^`]+`+                                     # code in a sentence
    | (?<!\S)-\ (?=[$£€]?\d)                      # a dash that is no minus sign
    | (?<![^\s"(\[*])                             # a word, from after any opening mark
      (?![\"(\[*])(?=\S*?(?:[\d_=<>{}\\@#\u01c2]|://|\w\w\.\w\w|\w/\w+/|(?<!\S)[/~.-]+/?[a-zA-Z]{2}))
      \S*[^\s.,;:!?")\]*]                         # to before any closing mark
    """,
    re.VERBOSE,
)
_WHOLE_CODE = re.compile(r"`+[^`]+`+")
_FENCED = re.compile(r"(^[ \t]*(?:```|~~~).*?(?:^[ \t]*(?:```|~~~)[^\n]*|\Z))", re.DOTALL | re.M)
_ITEM = re.compile(r"\s*(?:[-*+•>]|\d{1,3}[.)]|#{1,6}) +")
_CODE = re.compile(r"^(?: {2,}|\t)\S|\w\((?!s\))|\s[-+*/=!<>:]?=\s|[;{}]\s*$|^\s*\|.*\|\s*$")


def restyle(response: str, history: Iterable[str] = ()) -> str:
    """As GPT would write it, made readable. Numbers, addresses, code and lists stay whole."""
    names, blocks = _names(history), []
    for number, part in enumerate(_FENCED.split(response)):
        if number % 2:
            blocks.append(part)
            continue
        for paragraph in re.split(r"\n(?:[ \t\r]*\n)+", part):
            lines = [line for line in paragraph.splitlines() if line.strip()]
            if any(_CODE.search(_WHOLE_CODE.sub("", _without_mark(line))) for line in lines):
                blocks.append("\n".join(lines))
            elif any(map(_ITEM.match, lines)):
                blocks.append("\n".join(_restyle_item(line, names) for line in lines))
            elif lines:
                blocks.append(_Prose(_restyle_prose(" ".join(lines), names)))
    text = blocks[0] if blocks else ""
    for before, block in itertools.pairwise(blocks):  # GPT has no paragraphs
        text += (
            " " if isinstance(before, _Prose) and isinstance(block, _Prose) else "\n\n"
        ) + block
    return str(text)


class _Prose(str):
    """A block that may run on into the next."""


def _without_mark(line: str) -> str:
    return line[mark.end() :] if (mark := _ITEM.match(line)) else line


def _restyle_item(line: str, names: dict[str, str]) -> str:
    text = _without_mark(line)
    return line.removesuffix(text) + _restyle_prose(text, names)


def _restyle_prose(text: str, names: dict[str, str]) -> str:
    whole = iter(_WHOLE.findall(text))
    rebuilt = _rebuild(_WHOLE.sub(_STAND_IN, text), names)
    return re.sub(_STAND_IN, lambda _: next(whole), rebuilt)


def make_readable(response: str, history: Iterable[str] = ()) -> str:
    return _rebuild(response, _names(history))


def _rebuild(response: str, names: dict[str, str]) -> str:
    text = " ".join(_MARK.sub(r" \1 ", response.translate(_PLAIN).lower()).split())
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    text = _WORD.sub(lambda word: names.get(word[0], word[0]), text.strip())
    text = re.sub(r"° ?([cf])\b", lambda unit: f"°{unit[1].upper()}", text)
    return _SENTENCE_START.sub(lambda start: start[1] + start[2] + start[3].upper(), text)


def whole_sentences(response: str) -> str:
    """Without the unfinished sentence at its end, unless that is all there is."""
    finished = _LAST_SENTENCE_END.match(response)
    return finished[0] if finished else response


def _names(history: Iterable[str]) -> dict[str, str]:
    """Words that the history capitalises in mid-sentence and never writes in lower case."""
    text = "\n".join(history)
    lower_case = {word for word in _WORD.findall(text) if word.islower()}
    capitalised = (word for word in _MID_SENTENCE_WORD.findall(text) if len(word) > 1)
    names = [word for word in capitalised if word.lower() not in lower_case]
    return {word.lower(): word for word in names + _ALWAYS_CAPITALISED}
