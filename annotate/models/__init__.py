from annotate.models.material import Question, Response, Snippet, SnippetSet, Study, System
from annotate.models.people import Annotator, Batch
from annotate.models.terms import Check, Practice, Recruitment
from annotate.models.work import Assignment, Rating, RatingChange

__all__ = [
    "Annotator",
    "Assignment",
    "Batch",
    "Check",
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
