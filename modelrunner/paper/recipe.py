"""A TOML recipe for the paper's experiments."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from modelrunner.options import Distortion, Training, require
from userfiles import InputError
from userfiles.source import Source

RECIPES = Path(__file__).parent / "recipes"


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Recipe:
    train: list[str]
    test: list[str]
    audio: list[str]
    valid: list[str] = field(default_factory=list)
    rates: list[float] = field(default_factory=lambda: [0.1, 0.15, 0.2, 0.3])
    seeds: int = 5
    pairs: str | None = None
    test_examples: int = 0  # a file; 0 takes all
    audio_examples: int = 0
    f1: bool = True  # generating responses for it doubles the time to evaluate
    snippets: int = 100
    training: Training = Training()
    warm_start: Training | None = None  # one run in GOLD, from which every model goes on

    def __post_init__(self) -> None:
        require(all([self.train, self.test, self.audio, self.rates]), "a list is empty")
        require(min(self.seeds, self.snippets) >= 1, "seeds and snippets must be at least 1")
        require(not {*self.train} & {*self.test, *self.audio}, "never train on a test file")
        require(min(self.test_examples, self.audio_examples) >= 0, "counts cannot be negative")
        require(
            not self.warm_start or self.training.base in (Training.base, self.warm_start.base),
            "with a warm start, give base under [warm_start]",
        )
        self.models()  # checks the rates

    def examples_of(self, file: str) -> int:
        return self.audio_examples if file in self.audio else self.test_examples

    def seeds_at(self, rate: float | None) -> int:
        """Only simulated errors differ from seed to seed."""
        return self.seeds if rate else 1

    def models(self) -> dict[str, Distortion]:
        """Each model's name and the setting it is trained in. The paper trains on seed 1."""
        return {"TF2-GOLD": Distortion("gold"), "TF2-NO-PUNC": Distortion("no-punc")} | {
            simulated_model(rate): Distortion("wer-sim", rate, self.pairs, 1, plain=True)
            for rate in self.rates
        }


def simulated_model(rate: float) -> str:
    return f"TF2-WER-SIM-{rate}"


def read_recipe(name: str) -> Recipe:
    """`paper`, `laptop`, or a path."""
    shipped = RECIPES / f"{name}.toml"
    source = Source.of(shipped if name in ("paper", "laptop") else name)
    try:
        return TypeAdapter(Recipe).validate_python(tomllib.loads(source.data.decode("utf-8-sig")))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError(f"{source.name}: {'; '.join(problems)}") from error
    except (ValueError, InputError) as error:
        raise InputError(f"{source.name}: {error}") from error
