"""The kinds of question. A further one is a module here, a template, and a line in KINDS."""

from annotate.kinds.choice import Choice
from annotate.kinds.preference import Preference
from annotate.kinds.protocol import Answer, Asked, Kind
from annotate.kinds.scale import Points
from annotate.kinds.tags import Tags
from annotate.kinds.text import Text
from annotate.models import Question

__all__ = ["KINDS", "Answer", "Asked", "Kind", "asked"]

KINDS: dict[str, Kind] = {
    each.name: each for each in (Points(), Preference(), Choice(), Tags(), Text())
}


def asked(question: Question) -> Asked:
    kind = KINDS[question.kind]
    return Asked(question.pk, question.text, question.scale, kind, question.is_required)
