"""What users can choose, with the paper's values as defaults. Quick to import."""

import re
from dataclasses import dataclass, field

from modelrunner.speech.conditions import CONDITIONS, WRITTEN
from userfiles import InputError

PRECISIONS = ("auto", "fp32", "bf16", "fp16")


def require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


@dataclass(frozen=True)
class Distortion:
    """What happens to user turns. `wer`, `pairs` and `seed` steer the simulator."""

    setting: str = "gold"
    wer: float | None = None
    pairs: str | None = None
    seed: int = 0
    # The paper's rule for the rate. Not in the repr, which names replications' saved results.
    plain: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        require(self.setting in CONDITIONS, f"the setting must be one of {', '.join(CONDITIONS)}")
        require(self.pairs is None or self.wer is not None, "--pairs goes with --wer")
        if self.wer is not None:
            require(self.setting == "wer-sim", "--wer goes with --setting wer-sim")
            require(0 <= self.wer <= 0.6, "--wer must be between 0 and 0.6, such as 0.2")

    @classmethod
    def parse(
        cls, text: str, pairs: str | None = None, seed: int = 0, plain: bool = False
    ) -> Distortion:
        """From a name like `real` or `wer-sim:0.3`."""
        setting, _, rate = text.strip().lower().partition(":")
        setting = "gold" if setting == WRITTEN else setting
        known = ", ".join([WRITTEN, *list(CONDITIONS)[1:], "wer-sim:0.3"])
        is_known = setting in CONDITIONS and (not rate or setting == "wer-sim")
        require(is_known, f'"{text}" is not a condition. There are: {known}')
        require(
            not rate or bool(re.fullmatch(r"\d*\.?\d+", rate)), f'write "{text}" like wer-sim:0.3'
        )
        return cls(setting, float(rate) if rate else None, pairs if rate else None, seed, plain)

    @property
    def name(self) -> str:
        if self.setting == "gold":
            return WRITTEN
        return self.setting if self.wer is None else f"{self.setting}:{self.wer:g}"


@dataclass(frozen=True)
class Sampling:
    temperature: float = field(default=0.7, metadata={"help": "0 takes the likeliest token"})
    top_p: float = field(default=0.9, metadata={"help": "the probability the nucleus holds"})
    top_k: int = field(default=0, metadata={"help": "0 keeps every token"})
    max_tokens: int = field(default=40, metadata={"help": "the longest response"})

    def __post_init__(self) -> None:
        require(self.temperature >= 0, "the temperature cannot be negative")
        require(0 < self.top_p <= 1, "top-p must be above 0 and at most 1")
        require(self.top_k >= 0, "top-k cannot be negative")
        require(self.max_tokens >= 1, "max-tokens must be at least 1")


@dataclass(frozen=True)
class Runtime:
    """How a model is loaded and run."""

    device: str = field(default="auto", metadata={"help": "cpu, cuda, cuda:1, mps"})
    precision: str = field(
        default="auto",
        metadata={"help": "auto is fp32 on a CPU, else the model's own", "choices": PRECISIONS},
    )
    batch_size: int = field(default=64, metadata={"help": "responses made at once"})
    concurrency: int = field(default=4, metadata={"help": "requests to an endpoint at once"})
    trust_model: bool = field(
        default=False, metadata={"help": "let a model run its own code and load pickled weights"}
    )

    def __post_init__(self) -> None:
        require(self.precision in PRECISIONS, f"precision must be one of {', '.join(PRECISIONS)}")
        require(self.batch_size >= 1, "the batch size must be at least 1")
        require(1 <= self.concurrency <= 1_000, "the concurrency must be from 1 to 1,000")


@dataclass(frozen=True)
class Training:
    base: str = field(
        default="openai-community/openai-gpt", metadata={"help": "a GPT or GPT-2 model"}
    )
    epochs: int = 3
    batch_size: int = 2
    accumulate: int = field(default=8, metadata={"help": "batches in an update, over all devices"})
    learning_rate: float = field(default=6.25e-5, metadata={"help": "falls linearly to 0"})
    max_grad_norm: float = 1.0
    candidates: int = field(default=5, metadata={"help": "the true reply and its distractors"})
    lm_weight: float = 1.0
    choice_weight: float = 1.0
    history_tokens: int = 256
    history_turns: int = field(default=0, metadata={"help": "0 keeps all"})
    examples: int = field(default=0, metadata={"help": "train on a random part; 0 takes all"})
    precision: str = field(
        default="auto",
        metadata={"help": "auto is mixed precision where it is native", "choices": PRECISIONS},
    )
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "accumulate", "history_tokens"):
            require(getattr(self, name) >= 1, f"{name} must be at least 1")
        require(self.candidates >= 2, "candidates must be at least 2")
        for name in ("learning_rate", "max_grad_norm"):
            require(getattr(self, name) > 0, f"{name} must be above 0")
        weights = self.lm_weight, self.choice_weight
        require(min(weights) >= 0 and any(weights), "loss weights cannot be negative, or both 0")
        require(min(self.examples, self.history_turns) >= 0, "counts cannot be negative")
        require(self.precision in PRECISIONS, f"precision must be one of {', '.join(PRECISIONS)}")
