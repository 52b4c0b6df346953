from annotate.models.crowd import Check, Practice, Recruitment
from annotate.models.material import Question, Response, Snippet, SnippetSet, Study, System
from annotate.models.work import Annotator, Assignment, Rating, RatingChange

__all__ = [
    "Annotator",
    "Assignment",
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
