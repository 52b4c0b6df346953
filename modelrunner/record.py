"""The record of how snippets were generated, and what a report's methods say of it."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

import msgspec

from modelrunner.backends.registry import backend_for
from modelrunner.speech.conditions import CONDITIONS


class DistortionRecord(msgspec.Struct):
    setting: str
    wer: float | None
    pairs: str | None = None
    seed: int = 0
    plain: bool = True  # as in records from before there were two rules

    def __post_init__(self) -> None:
        if self.setting not in CONDITIONS:
            raise ValueError(f"unknown setting {self.setting}")


class SamplingRecord(msgspec.Struct):
    temperature: int | float
    top_p: int | float
    top_k: int
    max_tokens: int


class SystemRecord(msgspec.Struct):
    source: str
    revision: str | None = None
    format: str | None = None
    precision: str | None = None
    fed: Literal["heard", "written"] | None = None  # the true next turn is fed nothing
    empty: int = 0
    cut: int = 0  # responses that reached the limit on tokens
    restyled: bool = False


class Record(msgspec.Struct):
    distortion: DistortionRecord
    snippets: int
    seed: int
    history_turns: int
    target_role: str | None
    system_prompt: str | None
    sampling: SamplingRecord
    whole_sentences: bool
    verbatim: bool
    systems: dict[str, SystemRecord]
    same_style: bool | None = None  # earlier records had one style unless they were verbatim

    @property
    def has_one_style(self) -> bool:
        if self.same_style is None:
            return not self.verbatim
        return all(system.restyled for system in self.systems.values())


def read_record(stored: dict[str, Any] | None) -> Record | None:
    """None for what another program has put under the same key."""
    try:
        return msgspec.convert(stored, Record)
    except msgspec.ValidationError:
        return None


def describe(stored: Iterable[dict[str, Any]]) -> str:
    records = [read_record(each) for each in stored]
    cut: Counter[str] = Counter()
    for record in filter(None, records):
        for name, system in record.systems.items():
            model = backend_for(system.source).public_name(system.source, system.revision or "")
            cut[f"{name} is {model}"] += system.cut
    systems = [
        f"{system}, with {n:,} response{'s' * (n > 1)} at the token limit" if n else system
        for system, n in cut.items()
    ]
    unknown = "Some responses were made by another program, whose record is in snippets.jsonl."
    runs = dict.fromkeys(_on_run(record) if record else unknown for record in records)
    return " ".join([f"{'; '.join(systems)}."] * bool(systems) + [*runs])


def _on_run(record: Record) -> str:
    turns, sampling, distortion = record.history_turns, record.sampling, record.distortion
    fed = {0: "the whole history", 1: "the last turn"}.get(turns, f"the last {turns} turns")
    role = f' spoke for the role "{record.target_role}" and' if record.target_role else ""
    heard = CONDITIONS[distortion.setting].description
    rate = f" (WER {distortion.wer})" if distortion.wer is not None else ""
    controls = [name for name, system in record.systems.items() if system.fed == "written"]
    return (
        f"Models{role} were fed {fed}, with user turns {heard}{rate}"
        + (f"; as a control, {' and '.join(controls)} got the written text" if controls else "")
        + f". Responses of up to {sampling.max_tokens} tokens were sampled at temperature "
        f"{sampling.temperature}, top-p {sampling.top_p} and top-k {sampling.top_k} "
        f"(seed {record.seed})"
        + (", with unfinished last sentences removed" if record.whole_sentences else "")
        + _on_style(record)
    )


def _on_style(record: Record) -> str:
    if record.has_one_style:
        return ", and all were given the same spacing and case."
    if names := [name for name, system in record.systems.items() if system.restyled]:
        return f". Case and spacing, lost in tokenizing, were restored for {', '.join(names)}."
    return "."
