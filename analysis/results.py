"""The one result object that every format is drawn from. Its fields are those of report.json."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

lazy from pandas import DataFrame

from analysis.scale import Scale
lazy from analysis.render import document, frames, html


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
    model: str | None = None
    condition: str | None = None


@dataclass
class Comparison:
    a: str
    b: str
    difference: Estimate  # a minus b
    p: float | None
    paired: bool
    shared_snippets: int
    test: str | None  # "t", "t within pages" or "sign"
    allows_for_annotators: bool
    p_holm: float | None = None
    better: str | None = None  # if the corrected test supports it


@dataclass
class Rank:
    system: str
    rank: int
    best: int  # and `worst`: the ranks that the tests leave open
    worst: int
    adjusted_mean: float | None  # where systems were rated on partly different snippets


@dataclass
class Loss:
    model: str
    condition: str
    loss: Estimate  # how much worse its score is than with the written text
    p: float | None
    p_holm: float | None = None


@dataclass
class LossComparison:
    a: str
    b: str
    condition: str
    difference: Estimate  # a's loss minus b's
    p: float | None
    p_holm: float | None = None
    more_robust: str | None = None  # if the corrected test supports it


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
class Verdict:
    """What one look found."""

    decided: bool
    best: str | None
    order: list[str]  # of the systems still in the running, best first
    dropped: list[str]
    open_pairs: list[list[str]]
    growth: float | None  # how many times the data it may take, if the gaps stay as they are


@dataclass
class Look:
    number: int
    pages: int
    ratings: int
    excluded: list[str]  # annotators, at the time
    verdict: Verdict


@dataclass
class Decision:
    goal: str  # "best" or "ranking"
    difference: float
    ratings_planned: int
    looks: list[Look]
    goes_on: bool = False  # the admin had the rest rated, whatever was decided
    decided: bool = False
    best: str | None = None
    ratings_used: int = 0  # at the deciding look, or so far
    # If exclusions have changed since: whether today's ratings lead to the same decision.
    still_holds: bool | None = None


@dataclass
class JudgedSystem:
    judge_only: Estimate
    combined: Estimate  # people's score, sharpened by the judge's
    bias: Estimate  # the judge less people, on the responses that both scored


@dataclass
class JudgedComparison:
    a: str
    b: str
    difference: Estimate  # combined
    p: float | None
    worth: float | None  # how many times the ratings would give people alone this precision
    p_holm: float | None = None
    better: str | None = None


@dataclass
class JudgeAgreement:
    responses: int  # that both scored
    correlation: float | None  # with people's mean rating
    mean_absolute_difference: float | None


@dataclass
class Judged:
    """Model-labelled scores, and what they add to people's."""

    name: str
    scores: int
    systems: dict[str, JudgedSystem]
    comparisons: list[JudgedComparison]
    agreement: JudgeAgreement
    worth: float | None  # the median over comparisons, or with one system, for its score
    worth_at_most: float | None  # were there no end of snippets for the judge alone


@dataclass
class Findings:
    """What any kind of question has, for one set."""

    set: str
    question: str
    snippets: int
    dialogs: int  # a snippet whose dialog is not known counts as one
    ratings: int  # or votes, or answers
    allows_for_annotators: bool  # in every interval; a comparison may do so even if not


@dataclass
class Result(Findings):
    """Of a scale."""

    scale: Scale
    agreement: Agreement
    systems: dict[str, SystemScore]
    comparisons: list[Comparison]
    ranking: list[Rank]  # best first
    winner: str | None
    robustness: list[Loss]
    robustness_comparisons: list[LossComparison]
    condition_wer: dict[str, float]  # the mean over rated snippets, where it is known
    by_wer: ByWer | None
    annotator_pairs: list[AnnotatorPair] | None  # None when there are too many to list
    disagreements: list[Disagreement]
    annotators: dict[str, AnnotatorSummary]
    position_effect: Estimate  # points gained for each place further down the screen
    warnings: list[str]
    decision: Decision | None = None
    judge: Judged | None = None


@dataclass
class Standing:
    strength: Estimate  # Bradley-Terry, as logs that are centred on 0
    win_rate: Estimate  # against the opponents that it met, with a tie as half a win
    votes: int


@dataclass
class Pair(Comparison):
    """Its difference is between strengths."""

    votes: int = 0
    win_rate: float | None = None  # a's, in those votes


@dataclass
class VoteLoss:
    model: str
    condition: str
    written_win_rate: Estimate  # against the same model's response to what it heard
    votes: int
    p: float | None
    p_holm: float | None = None


@dataclass
class Preferences(Findings):
    lower_is_better: bool  # the chosen response is the worse one
    systems: dict[str, Standing]
    pairs: list[Pair]
    ranking: list[Rank]
    winner: str | None
    ties: float  # their share of the votes
    left_win_rate: Estimate  # between systems of equal strength
    agreement: Agreement
    robustness: list[VoteLoss]
    decision: Decision | None = None

    @property
    def comparisons(self) -> list[Pair]:
        return self.pairs


@dataclass
class Label:
    shares: dict[str, Estimate]  # by system
    comparisons: list[Comparison]  # `better` is the system that gets the label more often
    agreement: Agreement


@dataclass
class Labels(Findings):
    kind: str  # "choice" or "tags"
    systems: list[str]
    labels: dict[str, Label]
    agreement: Agreement | None  # on which label, for a choice


@dataclass
class Remark:
    snippet: str
    annotator: str
    text: str


@dataclass
class Remarks(Findings):
    systems: dict[str, list[Remark]]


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
    wording: dict[str, str] = field(default_factory=dict)  # by question, where it is known
    labels: dict[str, list[str]] = field(default_factory=dict)  # of choices and tags, in order
    cells: dict[str, tuple[str, str]] = field(
        default_factory=dict
    )  # systems' models and conditions
    generation: list[dict[str, Any]] = field(default_factory=list)
    completeness: Completeness | None = None
    collected_here: bool = False  # every rating was given on our blind pages
    shows_subsets: bool = False  # some pages did not have every system's response
    has_balanced_order: bool = False  # as the recorded positions show
    crowd: list[str] = field(default_factory=list)  # the sets that recruited participants rated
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
    preferences: list[Preferences] = field(default_factory=list)
    labels: list[Labels] = field(default_factory=list)
    remarks: list[Remarks] = field(default_factory=list)

    @property
    def everything(self) -> list[Result | Preferences | Labels | Remarks]:
        return [*self.results, *self.preferences, *self.labels, *self.remarks]

    @cached_property
    def has_questions(self) -> bool:
        return len({each.question for each in self.everything}) > 1

    def scores(self) -> DataFrame:
        """A row for each set, question and system, best first."""
        return frames.scores(self)

    def comparisons(self) -> DataFrame:
        return frames.comparisons(self)

    def agreement(self) -> DataFrame:
        """A row for each set, question and measure."""
        return frames.agreement(self)

    def strengths(self) -> DataFrame:
        """A row for each set, preference question and system, best first."""
        return frames.strengths(self)

    def shares(self) -> DataFrame:
        """A row for each set, question, label and system."""
        return frames.shares(self)

    def _repr_html_(self) -> str:
        return html.fragment(document.compose(self))
