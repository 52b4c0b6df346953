import pytest
from hypothesis import given
from hypothesis import strategies as st

from modelrunner.speech.wer import mark_differences, word_error_rate
from modelrunner.speech.words import PLAIN, STANDARD, spans


@pytest.mark.parametrize(
    ("written", "heard"),
    [
        ("it is -5 in B-52", "it is minus five in b fifty two"),
        ("25 cats", "twenty-five cats"),
        ("in 1984", "in nineteen eighty four"),
        ("105 or 1,200", "a hundred and five or twelve hundred"),
        ("at 5:05 or 6:00", "at five oh five or six"),
        ("$3.5 million", "three point five million dollars"),
        ("$1.50", "one dollar and fifty cents"),
        ("20% on the 21st", "twenty percent on the twenty-first"),
        ("the '80s", "the eighties"),
        ("Straße, Cafe\u0301!", "STRASSE café"),
        ("ＡＢＣ\u200b — «oui»", "abc oui"),
        ("هل أنت بخير؟", "هل أنت بخير"),
        ("สวัสดีครับ", "สวัสดี ครับ"),
    ],
)
def test_another_spelling_is_no_error(written, heard):
    assert word_error_rate(written, heard) == 0
    assert not any(differs for side in mark_differences(written, heard) for _, differs in side)


@pytest.mark.parametrize(
    ("written", "heard"),
    [("fifteen", "50"), ("we're", "were"), ("2.5", "25"), ("año", "ano"), ("कि", "का")],
)
def test_another_word_is_an_error(written, heard):
    assert word_error_rate(written, heard) == 1


def test_the_marks_are_on_the_misheard_words():
    written, heard = mark_differences(
        "I like Jazz, a lot. 我想买船票", "i lick jazz a lot 我想买传票"
    )
    assert [text for text, differs in written + heard if differs] == ["like", "船", "lick", "传"]


WORDS = ["one", "hundred", "and", "five", "5", "oh", "cats,", "船票。", "$2", "it’s", "point", "—"]


@given(
    st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join), st.sampled_from([STANDARD, PLAIN])
)
def test_the_pieces_that_are_marked_hold_the_text_and_its_words(text, rule):
    pieces = spans(text, rule)
    assert "".join(piece for piece, _ in pieces) == text
    assert [word for _, words in pieces for word in words] == rule.words(text)


@given(st.text("aB'` -_.\t", max_size=12))
def test_the_short_way_for_ascii_finds_the_same_words(text):
    assert STANDARD.words(f"{text} é")[:-1] == STANDARD.words(text)
