"""One style of spacing and case for all responses, so that neither gives a system away.

GPT writes "i don ' t know !" where others write "I don't know!". Every response is first reduced
to GPT's form, and then rebuilt by rules that see only its words and the history on screen.
"""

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


def restyle(response: str, history: Iterable[str] = ()) -> str:
    text = " ".join(_MARK.sub(r" \1 ", response.translate(_PLAIN).lower()).split())
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    names = _names(history)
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
