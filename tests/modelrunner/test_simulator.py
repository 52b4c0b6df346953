import jiwer
import pytest

from modelrunner.dialogs.examples import make_examples
from modelrunner.dialogs.reading import SAMPLE, read_dialogs
from modelrunner.options import Distortion
from modelrunner.speech.simulator import distort, simulate
from modelrunner.speech.wer import measure
from modelrunner.speech.words import rule
from userfiles import InputError

TEXTS = [message.text for message in read_dialogs(SAMPLE).messages] + ["", "?!", "İzmir 東京 ß"]


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("target", [0.05, 0.1, 0.15, 0.2, 0.3, 0.4])
def test_the_target_is_hit_by_an_independent_measure(target, plain):
    heard = simulate(TEXTS, Distortion("wer-sim", target, plain=plain))
    written, heard = (
        [" ".join(rule(plain).words(text)) for text in side] for side in (TEXTS, heard)
    )
    assert jiwer.wer(written, heard) == pytest.approx(target, abs=0.005)


def test_the_seed_decides():
    first, again, other = (simulate(TEXTS, Distortion("wer-sim", 0.2, seed=s)) for s in (1, 1, 2))
    assert first == again != other


def test_errors_are_learned_from_the_given_pairs(tmp_path):
    pairs = tmp_path / "pairs.csv"
    pairs.write_text("Reference;Hypothesis\n" + "we recognise speech;we wreck a beach\n" * 200)
    heard = simulate(["We recognise speech!"] * 50, Distortion("wer-sim", 0.3, str(pairs)))
    assert heard.count("We wreck a beach!") >= 12


def test_unknown_words_become_words_that_sound_alike():
    texts = ["knight"] * 200 + ["night", "marmalade"] * 5
    heard = simulate(texts, Distortion("wer-sim", 0.4))[:200]
    assert heard.count("night") > 10
    assert "marmalade" not in heard


def test_a_distorted_file_keeps_its_fields_and_is_used_as_it_is(tmp_path):
    distort(SAMPLE, Distortion("wer-sim", 0.3), tmp_path / "out.jsonl")
    file = read_dialogs(tmp_path / "out.jsonl")
    assert measure(file) == measure(read_dialogs(SAMPLE))
    first = make_examples(file, Distortion("wer-sim"), 1)[0]
    assert first.history(heard=True)[0].text == file.records[0]["messages"][0]["message_sim_asr"]
    with pytest.raises(InputError, match="leave out --wer"):
        make_examples(file, Distortion("wer-sim", 0.1), 1)
