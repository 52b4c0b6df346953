"""The one result object that every format is drawn from. Its fields are those of report.json."""

from dataclasses import dataclass, field
from typing import Any

from analysis.scale import Scale


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval. `reason` says why any part of it is missing."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None


@dataclass
class Agreement:
    units: int
    snippets: int
    observed: Estimate
    fleiss_kappa: Estimate
    fleiss_kappa_bucketed: Estimate
    gwet_ac1: Estimate
    alpha_nominal: Estimate
    alpha_ordinal: Estimate
    alpha_interval: Estimate


@dataclass
class AnnotatorPair:
    a: str
    b: str
    units: int
    cohen_kappa: Estimate
    confusion: list[list[int]]  # rows are a's ratings, columns b's


@dataclass
class Disagreement:
    snippet: str
    system: str
    ratings: list[int]
    response: str | None = None


@dataclass
class SystemScore:
    mean: Estimate
    snippets: int
    ratings: int
    share_appropriate: Estimate  # above the scale's midpoint
    counts: list[int]  # ratings at each point
    shares: list[float]  # the same, with every snippet weighing as much


@dataclass
class Comparison:
    a: str
    b: str
    difference: Estimate  # a minus b
    p: float | None
    paired: bool
    shared_snippets: int
    p_holm: float | None = None

    @property
    def better(self) -> str | None:
        if self.p_holm is None or self.p_holm >= 0.05 or not self.difference.value:
            return None
        return self.a if self.difference.value > 0 else self.b


@dataclass
class WerBand:
    band: str
    snippets: int
    means: dict[str, Estimate]


@dataclass
class ByWer:
    bands: list[WerBand]
    slopes: dict[str, Estimate]  # change in score for 0.1 more WER


@dataclass
class AnnotatorSummary:
    ratings: int
    snippets: int
    mean: float
    leniency: float | None  # points above the others, on the responses they share
    agreement: float | None  # share of the others' ratings that equal theirs
    median_seconds: float | None
    identical_answers: bool
    position_effect: float | None
    system_means: dict[str, float]  # best first


@dataclass
class Result:
    set: str
    question: str
    scale: Scale
    snippets: int
    ratings: int
    agreement: Agreement
    systems: dict[str, SystemScore]
    comparisons: list[Comparison]
    winner: str | None
    by_wer: ByWer | None
    annotator_pairs: list[AnnotatorPair] | None  # None when there are too many to list
    disagreements: list[Disagreement]
    annotators: dict[str, AnnotatorSummary]
    position_effect: Estimate  # points gained for each place further down the screen
    warnings: list[str]


@dataclass
class Exclusion:
    annotator: str
    reason: str
    ratings: int


@dataclass
class Completeness:
    """Counted in snippets, over the annotators who are not excluded."""

    assigned: int
    rated: int
    snippets: int
    snippets_rated: int

    @property
    def is_complete(self) -> bool:
        return self.rated == self.assigned and self.snippets_rated == self.snippets


@dataclass
class Study:
    """What is known beyond the ratings. All of it is optional."""

    title: str = "Human evaluation"
    wording: dict[str, str] = field(default_factory=dict)  # by question
    generation: list[dict[str, Any]] = field(default_factory=list)
    completeness: Completeness | None = None
    collected_here: bool = False  # every rating was given on our blind, balanced pages
    wer_rule: str = ""  # completes "words were compared ..."
    recruitment: str = ""  # this and the next are sentences for the methods
    provenance: str = ""


@dataclass
class Report:
    signature: str
    study: Study
    baseline: str | None
    annotators: int
    results: list[Result]
    exclusions: list[Exclusion]
    notes: list[str]
