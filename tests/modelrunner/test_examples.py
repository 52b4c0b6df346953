import json
from collections import Counter

import pytest

from modelrunner.dialogs.examples import Distractors, draw, make_examples
from modelrunner.dialogs.reading import SAMPLE, read_dialog_files, read_dialogs
from modelrunner.options import Distortion
from modelrunner.speech.wer import measure
from modelrunner.speech.words import PLAIN
from userfiles import InputError
from userfiles.source import Source


def dialog(*turns):
    messages = [dict(zip(("role", "content", "transcript"), t, strict=False)) for t in turns]
    return read_dialogs(Source("d.jsonl", json.dumps({"messages": messages}).encode()))


THREE = [("a", "One, two!", "won"), ("b", "Don't.", "dough"), ("a", "Three?", ""), ("b", "Four")]


def test_labels_run_backwards_from_the_target_and_only_the_user_is_misheard():
    _, second, third = make_examples(dialog(*THREE), Distortion("real"), 0)
    assert second.history(heard=True) == [("system", "One, two!"), ("user", "dough")]
    assert third.history(heard=True) == [("user", "won"), ("system", "Don't."), ("user", "")]
    assert third.history(1) == [("user", "Three?")]
    assert (second.target, third.target) == ("Three?", "Four")


def test_no_punc_removes_punctuation_from_user_turns():
    third = make_examples(dialog(*THREE), Distortion("no-punc"), 0)[2]
    assert [turn.text for turn in third.history(heard=True)] == ["One two", "Don't.", "Three"]


@pytest.mark.parametrize("role", ["system", "developer"])
def test_a_prompt_is_no_turn_and_messages_in_a_row_are_one(role):
    file = dialog((role, "Be kind"), ("user", "Hi"), ("user", "there"), ("assistant", "Yes"))
    [example] = make_examples(file, Distortion(), 1)
    assert example.history() == [("user", "Hi there")]
    assert example.dialog.system_prompt == "Be kind"


def test_a_turn_without_a_transcript_is_never_fed_as_if_it_had_one():
    file = dialog(("user", "Hi", "high"), ("assistant", "Yes"), ("user", "Bye", "by"))
    assert [example.target for example in make_examples(file, Distortion("real"), 1)] == ["Yes"]
    with pytest.raises(InputError, match="transcript_b"):
        make_examples(file, Distortion("real-b"), 1)


@pytest.mark.parametrize(
    ("text", "is_multi"),
    [("Hi. Bye", True), ("Hi there!", False), ("Mr. J. Li has 3.5.", False), ("No?! ok", True)],
)
def test_sentences_are_counted_in_the_written_turn(text, is_multi):
    [example] = make_examples(dialog(("a", text), ("b", "x")), Distortion("no-punc"), 1)
    assert example.is_multi_sentence == is_multi


def test_a_draw_is_distinct_seeded_and_spread_over_dialogs():
    examples = make_examples(read_dialogs(SAMPLE), Distortion("real"), 1)
    drawn = [example.id for example in draw(examples, 30, seed=1)]
    assert len(set(drawn)) == 30
    assert set(Counter(name.split(":")[0] for name in drawn).values()) == {2, 3}
    assert drawn == [example.id for example in draw(examples, 30, seed=1)]
    assert drawn != [example.id for example in draw(examples, 30, seed=2)]


def test_distractors_come_from_other_dialogs_and_ignore_the_setting():
    file = read_dialogs(SAMPLE)
    distractors = Distractors([file])
    gold, real = (make_examples(file, Distortion(setting), 1) for setting in ("gold", "real"))
    for one, other in zip(gold, real, strict=True):
        chosen = distractors.choose(one, 4, 0)
        assert chosen == distractors.choose(other, 4, 0)
        assert not set(chosen) & {message.text for message in one.dialog.messages}


def test_bad_dialogs_are_reported_by_line():
    data = b'{"messages": []}\n\n{"messages": [{"role": "user"}]}\n{"lines": []}'
    with pytest.raises(InputError, match=r'(?s)line 3: "content" of turn 1 is missing.*line 4'):
        read_dialogs(Source("d.jsonl", data))


def test_the_sample_has_a_wer_near_a_fifth():
    assert measure(read_dialogs(SAMPLE))["wer"] == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(
    ("name", "setting", "examples", "rates"),
    [
        ("test_freq_audio", "real", 840, (0.2532, 0.117, 0.394)),
        ("test_freq_audio", "real-b", 840, (0.2144, 0.089, 0.350)),
        ("test_rare_audio", "real", 853, (0.1931, 0.095, 0.390)),
        ("test_rare_audio", "real-b", 853, (0.1559, 0.076, 0.334)),
    ],
)
def test_the_audio_sets_give_the_known_figures(outside_data, name, setting, examples, rates):
    file = read_dialogs(outside_data / "topical-chat" / f"{name}.json")
    found = measure(file, setting, PLAIN)
    assert (round(found["wer"], 4), round(found["min"], 3), round(found["max"], 3)) == rates
    assert len(make_examples(file, Distortion(setting), 1)) == examples


def test_two_files_of_one_name_would_be_one_set_and_are_refused():
    with pytest.raises(InputError, match='both be the set "sample"'):
        read_dialog_files([SAMPLE, Source("other/sample.jsonl", SAMPLE.read_bytes())])
