"""The record of how snippets were generated."""

from typing import Any, Literal

import msgspec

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
    model: str | None = None  # the name that its conditions share
    condition: str | None = None
    refused: int = 0  # the service's refusal is rated as the response
    missing: dict[str, int] = {}  # responses that were left out, by the reason
    shortened: int = 0  # histories that lost their start, to fit the model
    sent: dict[str, Any] | None = None  # the parameters that an endpoint accepted
    adaptations: list[str] = []  # of the dialog, to what the model takes
    own: dict[str, Any] = {}  # the settings in which it differs from the run


class Record(msgspec.Struct):
    distortion: DistortionRecord  # of `model_input`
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
    conditions: dict[str, DistortionRecord] = {}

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
