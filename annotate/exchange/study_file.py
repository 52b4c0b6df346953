"""study.json: all that an export holds beside the texts and the ratings."""

from dataclasses import replace
from datetime import MAXYEAR, MINYEAR, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from analysis.results import Decision
from analysis.scale import Scale
from annotate.kinds import KINDS
from annotate.models import Question
from userfiles import InputError
from userfiles.records import read_records, storable
from userfiles.source import Source, name_field, spelling_key
from userfiles.writing import MIXED

FORMAT = 2

type Ranges = dict[str, str]  # by set


class QuestionEntry(Struct):
    name: str
    text: str
    low: int
    high: int
    labels: list[str]
    lower_is_better: bool = False
    kind: str = "scale"
    is_required: bool = False

    @property
    def scale(self) -> Scale:
        return Scale(self.low, self.high, tuple(self.labels), self.lower_is_better)


class BatchEntry(Struct):
    ranges: Ranges
    expires_at: Annotated[datetime, Meta(tz=True)]
    failed_checks: Annotated[int, Meta(ge=0, le=1_000)]

    def __post_init__(self) -> None:
        if not is_storable_time(self.expires_at):
            raise ValueError("expires_at is out of range")


class AnnotatorEntry(Struct):
    name: str
    kind: Literal["named", "participant", "imported"]
    is_revoked: bool
    excluded_because: str
    ranges: Ranges
    batches: list[BatchEntry]
    # For someone excluded or revoked: their snippets, by how many people had them then.
    planned: dict[Annotated[int, Meta(ge=1, le=100_000)], Ranges] = {}


class TermsEntry(Struct):
    """An export is shared, so the crowd's link and codes are not among these."""

    ratings_per_snippet: int
    batch: int
    batches_per_person: int
    max_participants: int
    expiry_minutes: int
    checks: int
    allowed_failures: int
    consent: str
    has_instructed_checks: bool = False


class CheckEntry(Struct):
    response: str
    passing_low: int
    passing_high: int


class PracticeEntry(CheckEntry):
    history: str
    feedback: str
    other: str = ""


class DecisionEntry(Struct):
    set: str
    question: str
    decision: Decision


class StudyFile(Struct):
    misheard_study: int
    name: str
    status: Literal["open", "paused", "closed", "archived"]
    instructions: str
    has_outside_ratings: bool
    has_plain_wer: bool
    questions: Annotated[list[QuestionEntry], Meta(min_length=1, max_length=Question.MAX_PER_STUDY)]
    annotators: list[AnnotatorEntry]
    recruitment: TermsEntry | None
    checks: list[CheckEntry]
    practice: list[PracticeEntry]
    renders_markdown: bool = False
    until: Literal["", "best", "ranking"] = ""
    difference: float | None = None
    deciding_question: Annotated[str, Meta(max_length=200)] = ""
    goes_on: bool = False
    responses_per_page: Annotated[int, Meta(ge=0, le=200)] = 0
    judge: Annotated[str, Meta(max_length=200)] = ""
    seed: Annotated[str, Meta(max_length=64)] = ""
    decisions: list[DecisionEntry] = []


class _AnnotatorOfVersion1(Struct):
    name: str
    excluded_because: str
    is_participant: bool
    ranges: Ranges


def is_storable_time(time: datetime) -> bool:
    """At the very ends of the calendar, a time cannot be turned into UTC."""
    return time.tzinfo is not None and MINYEAR < time.year < MAXYEAR


def check_whole(folder: Path) -> None:
    if (folder / MIXED).exists():
        raise InputError(f"{folder}: its last export was cut short; export the study again")


def read_study_file(source: Source) -> StudyFile:
    path, record = source.name, _record(source)
    version = record.get("misheard_study")
    if type(version) is not int or version < 1:
        raise InputError(f"{path}: not the settings of an exported study")
    if version > FORMAT:
        raise InputError(f"{path}: written by a newer Misheard; upgrade to open it")
    try:
        settings = msgspec.convert(
            _from_version_1(record) if version == 1 else record, StudyFile, str_keys=True
        )
        _check(settings)
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"{path}: damaged ({error})") from error
    return settings


def is_export_of(folder: Path, study_name: str) -> bool:
    try:
        record = _record(folder / "study.json")
    except InputError:
        return (folder / MIXED).exists()
    return "misheard_study" in record and record.get("name") == study_name


def _record(file: Source | Path) -> dict[str, Any]:
    return storable(next((record for _, record in read_records(Source.of(file))), {}))


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    """It had no status, revoked links or batches. Without a batch, a participant gets no link."""
    people = msgspec.convert(record.get("annotators"), list[_AnnotatorOfVersion1])
    entries: list[dict[str, Any]] = [
        {
            "name": person.name,
            "kind": "participant" if person.is_participant else "named",
            "is_revoked": person.is_participant,
            "excluded_because": person.excluded_because,
            "ranges": person.ranges,
            "batches": [],
        }
        for person in people
    ]
    return record | {"status": "open", "has_plain_wer": True, "annotators": entries}


def _check(settings: StudyFile) -> None:
    for what in ("question", "annotator"):
        names = [each.name for each in getattr(settings, f"{what}s")]
        if any(name_field(name, f"a name under {what}s") != name for name in names):
            raise InputError(f"a name under {what}s has stray spaces")
        if len(set(map(spelling_key, names))) < len(names):
            raise InputError(f"two {what}s have the same name")
    for question in settings.questions:
        if question.kind not in KINDS:
            raise InputError(f'"{question.name}" is of an unknown kind')
        if question.kind != "scale":
            whole = KINDS[question.kind].scale(question.low, question.high, question.labels)
            if whole != replace(question.scale, lower_is_better=False):
                raise InputError(f'the labels of "{question.name}" do not fit its kind')
        if len(question.labels) not in (0, len(question.scale.points)):
            raise InputError(f'"{question.name}" needs a label for each point, or none')
    if not settings.recruitment and any(p.kind == "participant" for p in settings.annotators):
        raise InputError("there are participants, but no recruitment")
