"""What a document is made of, whatever its format, and how figures are written in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from analysis.render.drawing import Drawing
from analysis.results import Estimate


@dataclass
class Heading:
    text: str
    level: int = 2


@dataclass
class Paragraph:
    text: str
    kind: str = ""  # "warning" or "signature"


@dataclass
class Table:
    caption: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    text_columns: tuple[int, ...] = (0,)  # the others hold numbers


@dataclass
class Figure:
    caption: str
    kind: str  # for the names of its files
    plot: Callable[[], Drawing]  # only formats that show it pay for it
    in_text: Table | None = None  # what stands for it where no picture can
    number: int = 0

    @property
    def name(self) -> str:
        return f"figure-{self.number}-{self.kind}"

    def draw(self, format: str) -> bytes:
        return self._drawing.save(format)

    @cached_property
    def _drawing(self) -> Drawing:
        return self.plot()


type Block = Heading | Paragraph | Table | Figure


def number(value: float | None, style: str = ".2f") -> str:
    return "n/a" if value is None else format(value, style.replace(".", "z."))


def with_interval(estimate: Estimate, style: str = ".2f") -> str:
    if estimate.value is None:
        return "undefined"
    if estimate.low is None:
        return number(estimate.value, style)
    low, high = number(estimate.low, style), number(estimate.high, style)
    return f"{number(estimate.value, style)} [{low}, {high}]"


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else number(p, ".3f")


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def in_words(estimate: Estimate, unit: str = "", style: str = ".2f") -> str:
    if estimate.low is None:
        return number(estimate.value, style) + unit
    low, high = number(estimate.low, style), number(estimate.high, style)
    return f"{number(estimate.value, style)}{unit} (95% interval {low} to {high})"


def listed(names: Sequence[str]) -> str:
    if len(names) > 6:
        return f"{', '.join(names[:5])} and {len(names) - 5} others"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def reasons(estimates: dict[str, Estimate]) -> list[str]:
    """Why figures or intervals are missing: each reason once, with all it applies to."""
    names: dict[str, list[str]] = {}
    for name, estimate in estimates.items():
        if estimate.reason:
            names.setdefault(estimate.reason, []).append(name)
    return [
        f"{'; '.join(each) if len(each) <= 6 else 'Several figures'}: {reason}."
        for reason, each in names.items()
    ]


def without_figures(blocks: list[Block]) -> list[Block]:
    shown = (each.in_text if isinstance(each, Figure) else each for each in blocks)
    return list(filter(None, shown))
