from annotate.models.material import Question, Response, Snippet, SnippetSet, Study, System
from annotate.models.people import Annotator, Batch
from annotate.models.savings import Judgement, Look
from annotate.models.terms import Check, Practice, Recruitment
from annotate.models.work import Assignment, Rating, RatingChange

__all__ = [
    "Annotator",
    "Assignment",
    "Batch",
    "Check",
    "Judgement",
    "Look",
    "Practice",
    "Question",
    "Rating",
    "RatingChange",
    "Recruitment",
    "Response",
    "Snippet",
    "SnippetSet",
    "Study",
    "System",
]
