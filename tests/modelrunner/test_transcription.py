import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from modelrunner.dialogs.reading import read_dialogs
from modelrunner.speech.transcription import cut_into_turns, transcribe
from tests.support.installation import write_lines
from userfiles import InputError

TURNS = ["Do you like jazz?", "I love it, don't you?", "Not really."]


def test_sure_cuts_are_not_listed():
    heard = "Do you lick jazz? I love it. Don't you not really"
    assert cut_into_turns(TURNS, heard) == (
        ["Do you lick jazz?", "I love it. Don't you", "not really"],
        [],
    )


def test_a_cut_among_errors_is_listed_and_put_at_the_end_of_a_sentence():
    heard, doubtful = cut_into_turns(TURNS, "Do you like jas? Eye of love it don't you not really")
    assert heard[:2] == ["Do you like jas?", "Eye of love it don't you"]
    assert doubtful == [1]


_TEXT = st.lists(st.sampled_from(["a", "b.", "it's", "-", "d?"]), max_size=6).map(" ".join)


@given(st.lists(_TEXT, min_size=1, max_size=5), _TEXT)
def test_every_heard_word_lands_in_one_turn_in_order(turns, transcript):
    heard, _ = cut_into_turns(turns, transcript)
    assert len(heard) == len(turns)
    assert " ".join(heard).split() == transcript.split()


def test_a_recording_goes_through_whisper(tmp_path):
    messages = [{"role": str(i % 2), "content": text} for i, text in enumerate(TURNS)]
    dialogs = write_lines(tmp_path / "d.jsonl", [{"id": "jazz", "messages": messages}])
    out = tmp_path / "out.jsonl"
    with pytest.raises(InputError, match=r"jazz\.wav"):
        transcribe(dialogs, tmp_path, out)
    soundfile.write(tmp_path / "jazz.flac", np.zeros((44_100, 2)), 44_100)
    doubts = transcribe(dialogs, tmp_path, out, "openai/whisper-tiny", language="en")
    assert [doubt.turn for doubt in doubts] == [1, 2]  # nothing was said
    assert all("real" in message.transcripts for message in read_dialogs(out).messages)
