"""What a user can say about a ratings file, and the names by which its columns are known."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from userfiles import InputError

# For each role: its own name, and then the other names that files give it.
SPELLINGS = {
    "set": ("set", "dataset", "testset", "subset", "split", "corpus"),
    "snippet": (
        *("snippet", "snippetid", "item", "itemid", "example", "exampleid", "sample", "sampleid"),
        *(
            "instance",
            "instanceid",
            "promptid",
            "docid",
            "sid",
            "segid",
            "segmentid",
            "unit",
            "unitid",
        ),
    ),
    "system": ("system", "systemname", "systemid", "sys", "sysid", "model", "modelname", "modelid"),
    "annotator": (
        *("annotator", "annotatorid", "worker", "workerid", "rater", "raterid", "judge", "coder"),
        *("participant", "participantid", "evaluator", "respondent", "prolificpid", "userid"),
    ),
    "question": ("question", "criterion", "aspect", "dimension"),
    "rating": ("rating", "score", "value", "label", "grade", "judgment", "judgement"),
    "position": ("position",),
    "seconds": ("seconds", "worktimeinseconds"),
    "time": ("time", "timestamp", "date", "datetime", "submittime", "recordeddate"),
    "excluded": ("excluded", "exclude"),
    "dialog": (
        *("dialog", "dialogid", "dialogue", "dialogueid"),
        *("conversation", "conversationid", "convid", "chatid"),
    ),
    "model": ("model",),  # beside a "system" column, or else it is the system
    "condition": ("condition",),
    "same_as": ("sameas",),  # the system whose identical response was the one rated
    "counted": (),  # its opposite, as in a column called "valid"
}
COLUMNS = list(SPELLINGS)[:-1]  # those of an export
# Taken only where a file has none of the names above.
LAST_RESORTS = {"snippet": ("id", "hitid"), "annotator": ("user", "responseid")}
# Tables of votes and of answers have these in place of a rating.
VOTE_SPELLINGS = {
    "left": ("left", "modela", "systema", "leftsystem", "leftmodel"),
    "right": ("right", "modelb", "systemb", "rightsystem", "rightmodel"),
    "winner": ("winner", "preferred", "preference", "vote", "better"),
}
ANSWER_SPELLINGS = {"kind": ("kind",), "answer": ("answer",)}
IGNORE = "ignore"
ROLES = [*SPELLINGS, *VOTE_SPELLINGS, *ANSWER_SPELLINGS, IGNORE]


def squashed(header: object) -> str:
    """'Worker ID' and 'WorkerId' are one name. MTurk puts a prefix before a task's own columns."""
    return re.sub(r"^(input|answer)\.|[\W_]+", "", str(header).strip().lower())


@dataclass(frozen=True)
class Layout:
    """Headers are matched without regard to case. All that is not given is worked out."""

    columns: Mapping[str, str] = field(default_factory=dict)  # the header for a role
    ignored: Sequence[str] = ()
    # Columns that each hold the ratings of one system, annotator or question.
    systems: Sequence[str] = ()
    annotators: Sequence[str] = ()
    questions: Sequence[str] = ()

    def __post_init__(self) -> None:
        if unknown := [role for role in self.columns if role not in ROLES or role == IGNORE]:
            roles = ", ".join(ROLES)
            raise InputError(f'"{unknown[0]}" is not a role for a column. There are: {roles}')
        if sum(map(bool, (self.systems, self.annotators, self.questions))) > 1:
            raise InputError("give only one of --systems, --annotators and --questions")

    @classmethod
    def of(cls, pairs: Sequence[tuple[str, str]], **spread: Sequence[str]) -> Layout:
        """From (role, header) pairs, as --column gives them."""
        columns = dict(pair for pair in pairs if pair[0] != IGNORE)
        ignored = [header for role, header in pairs if role == IGNORE]
        if len(columns) + len(ignored) < len(pairs):
            raise InputError("--column gives one role to two columns")
        return cls(columns, ignored, **spread)

    @property
    def spread(self) -> tuple[str, Sequence[str]] | None:
        """The role that headers stand for, and those headers."""
        given = {"system": self.systems, "annotator": self.annotators, "question": self.questions}
        return next(((role, headers) for role, headers in given.items() if headers), None)
