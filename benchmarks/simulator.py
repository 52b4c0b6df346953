"""How close simulated errors come to those of Topical-Chat's recogniser A."""

import statistics

from rapidfuzz.distance import Levenshtein

from benchmarks.measure import DATA, dialogs, header, row
from modelrunner.dialogs.reading import DialogFile, read_dialogs
from modelrunner.options import Distortion
from modelrunner.speech.simulator import simulate
from modelrunner.speech.wer import measure
from modelrunner.speech.words import PLAIN, plain_words

KINDS = ("substitutions", "deletions", "insertions")


def mix(files: list[DialogFile], setting: str) -> list[float]:
    counts = [sum(measure(file, setting, PLAIN)[kind] for file in files) for kind in KINDS]
    return [count / sum(counts) for count in counts]


def substitutions(written: str, heard: str) -> list[tuple[str, str]]:
    reference, hypothesis = plain_words(written), plain_words(heard)
    return [
        (reference[edit.src_pos], hypothesis[edit.dest_pos])
        for edit in Levenshtein.editops(reference, hypothesis)
        if edit.tag == "replace"
    ]


def distinct(files: list[DialogFile], setting: str) -> set[tuple[str, str]]:
    messages = [message for file in files for message in file.messages]
    return {pair for m in messages for pair in substitutions(m.text, m.transcripts[setting])}


def main() -> None:
    earnings = DATA / "asr-pairs" / "earnings21.tsv"
    if not earnings.exists():
        return print(f"\nThe simulator's figures need {earnings}")
    audio = [read_dialogs(dialogs(f"test_{name}_audio")) for name in ("freq", "rare")]
    real, file = distinct(audio, "real"), read_dialogs(dialogs("valid_freq"))
    header("errors of", *KINDS, "A's distinct substitutions")
    row("recogniser A", *(f"{share:.1%}" for share in mix(audio, "real")), f"{len(real):,}")
    for name, pairs in [("fitted on Earnings-21", str(earnings)), ("fitted on the sample", None)]:
        runs = []
        for seed in range(5):
            heard = simulate(
                [m.text for m in file.messages], Distortion("wer-sim", 0.3, pairs, seed, plain=True)
            )
            file.add_transcripts("wer-sim", zip(file.messages, heard, strict=True))
            runs.append(
                [*mix([file], "wer-sim"), len(real & distinct([file], "wer-sim")) / len(real)]
            )
        row(name, *(f"{statistics.fmean(column):.1%}" for column in zip(*runs, strict=True)))
