import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from modelrunner.dialogs.reading import read_dialogs
from modelrunner.speech.speaking import VOICES, speak
from modelrunner.speech.transcription import cut_into_turns, speak_and_transcribe, transcribe
from modelrunner.speech.wer import measure
from tests.support.installation import write_lines
from userfiles import InputError

WHISPER = "openai/whisper-tiny"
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


@pytest.fixture
def dialogs(tmp_path):
    roles = ["user", "assistant", "user"]
    messages = [{"role": role, "content": text} for role, text in zip(roles, TURNS, strict=True)]
    return write_lines(tmp_path / "d.jsonl", [{"id": "jazz", "messages": messages}])


def heard(path):
    return [each.transcripts.get("real") for each in read_dialogs(path).messages]


def test_nothing_is_heard_in_silence_or_in_noise(dialogs, tmp_path):
    out = tmp_path / "out.jsonl"
    with pytest.raises(InputError, match=r"jazz\.wav"):
        transcribe(dialogs, tmp_path, out)
    for loudness in (0, 0.1):
        sound = np.random.default_rng(0).normal(0, loudness, (5 * 44_100, 2))
        soundfile.write(tmp_path / "jazz.flac", sound, 44_100)
        transcribe(dialogs, tmp_path, out, WHISPER, language="en")
        assert heard(out) == [""] * 3


def test_each_turn_can_have_its_own_recording(dialogs, tmp_path):
    for number, sound in zip([2, 10], speak(TURNS[::2], VOICES[0], 16_000), strict=True):
        soundfile.write(tmp_path / f"jazz_{number}.wav", sound, 16_000)
    transcribe(dialogs, tmp_path, tmp_path / "out.jsonl", WHISPER, language="en")
    first, second, third = heard(tmp_path / "out.jsonl")
    assert ("like" in first, second, "really" in third) == (True, None, True)
    (tmp_path / "jazz_2.wav").unlink()
    with pytest.raises(InputError, match="one for each turn"):
        transcribe(dialogs, tmp_path, tmp_path / "out.jsonl")


def test_user_turns_are_read_aloud_and_noise_makes_errors(dialogs, tmp_path, monkeypatch):
    out, rates = tmp_path / "out.jsonl", []
    for noise in (None, -8):
        speak_and_transcribe(dialogs, out, WHISPER, language="en", noise=noise, voices=VOICES[:1])
        rates.append(measure(read_dialogs(out))["wer"])
    assert rates[0] < 0.3 < rates[1]
    assert heard(out)[1] is None
    monkeypatch.setenv("MISHEARD_PIPER", "no-such-program")
    with pytest.raises(InputError, match="pipx install"):
        speak_and_transcribe(dialogs, out)
