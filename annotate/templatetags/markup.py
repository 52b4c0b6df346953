from django import template
from django.utils.safestring import SafeString

from annotate.kinds import KINDS, asked
from annotate.models import Question, Study
from annotate.rating.markup import block

register = template.Library()


@register.filter
def as_shown(text: str, study: Study) -> SafeString:
    return block(text, study.renders_markdown)


@register.filter
def hint(question: Question) -> str:
    return KINDS[question.kind].hint(asked(question))
