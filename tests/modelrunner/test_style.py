import pytest
from transformers import AutoTokenizer

from modelrunner.dialogs import SAMPLE, read_dialogs
from modelrunner.style import restyle, whole_sentences

READABLE = [
    "I don't know! Do you?",
    "It's $3.50, or 1,000 yen (about 20%).",
    'She said "well-known" at 10:30.',
    "The kids' toys are in the u.s. today.",
    "The dogs' toys and the cats' food.",
    "Wait... it's on example.com.",
    "As an AI, I expect 28°C on Friday.",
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
        assert restyle(tokenizer.decode(tokenizer.encode(text))) == restyle(text)


def test_a_dash_before_a_clause_and_a_minus_sign_are_no_hyphens():
    assert restyle("go there - it was -5") == "Go there \u2014 it was \u22125"


def test_names_take_their_case_from_the_history():
    assert restyle("yes , the nfl is in iowa", ["Is the NFL big?"]) == "Yes, the NFL is in iowa"


def test_only_an_unfinished_last_sentence_is_dropped():
    assert whole_sentences("Sure! It costs 3.5 or so. Then the") == "Sure! It costs 3.5 or so."
    assert whole_sentences("no end in sight") == "no end in sight"
