import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from modelrunner.dialogs.reading import SAMPLE, read_dialogs
from modelrunner.style import make_readable, restyle, whole_sentences

READABLE = [
    "I don't know! Do you?",
    "It's $3.50, or 1,000 yen (about 20%).",
    'She said "well-known" at 10:30.',
    "The kids' toys are in the u.s. today.",
    "The dogs' toys and the cats' food.",
    "Wait... it's on example.com.",
    "As an AI, I expect 28°C on Friday.",
    "It costs $1249.50 in all.",
    "Back to the '70s?",
    'Then say "yes',
]


@pytest.mark.parametrize("text", READABLE)
def test_readable_text_is_left_as_it_is(text):
    assert restyle(text) == text


def test_passing_through_gpts_tokenizer_leaves_no_trace():
    tokenizer = AutoTokenizer.from_pretrained("openai-community/openai-gpt")
    texts = [
        *READABLE,
        "THE NFL\n isn't  **that** old",
        *(m.text for m in read_dialogs(SAMPLE).messages),
    ]
    for text in texts:
        assert make_readable(tokenizer.decode(tokenizer.encode(text))) == restyle(text)


def test_a_dash_before_a_clause_and_a_minus_sign_are_no_hyphens():
    assert make_readable("go there - it was - 5") == "Go there \u2014 it was \u22125"


def test_names_take_their_case_from_the_history():
    assert restyle("yes , the nfl is in iowa", ["Is the NFL big?"]) == "Yes, the NFL is in iowa"


def test_only_an_unfinished_last_sentence_is_dropped():
    assert whole_sentences("Sure! It costs 3.5 or so. Then the") == "Sure! It costs 3.5 or so."
    assert whole_sentences("no end in sight") == "no end in sight"


WHOLE = [
    "$1249.50",
    "2*3*4",
    "-5",
    "8:30",
    "1,000",
    "XK7PQ2",
    "www.CVS.com/Rx?id=AbC9",
    "a.B@c.org",
]
WHOLE += ["https://Example.org/A_b", "`Wi-Fi -x`", "snake_Case", "./Run.sh", "7. 2", "204, 310"]


@given(st.lists(st.sampled_from([*WHOLE, "Yes,", "The END.", "(maybe)", "and", "-"]), max_size=8))
def test_one_style_leaves_numbers_addresses_and_code_whole(parts):
    styled = restyle(" ".join(parts))
    assert all(part in styled for part in parts if part in WHOLE)


@pytest.mark.parametrize(
    "text",
    [
        "for Boat in fleet:\n    launch(Boat)\nrest()",
        "Try:\n\n```python\nif X is None:\n\n    return True\n```",
        "Pack:\n- 2 towels\n- 1 lamp",
        "1. Take bus 7.\n2. Walk north.",
    ],
)
def test_one_style_leaves_programs_and_lists_on_their_lines(text):
    assert restyle(text) == text


@given(st.text("aB1 .-`(\n\u01c2*", max_size=14))
def test_one_style_loses_no_letter_or_digit(text):
    assert [c for c in restyle(text).lower() if c.isalnum()] == [
        c for c in text.lower() if c.isalnum()
    ]
