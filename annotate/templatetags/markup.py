from django import template
from django.utils.safestring import SafeString

from annotate.models import Study
from annotate.rating.markup import block
from annotate.rating.page import is_wide

register = template.Library()
register.filter(is_wide)


@register.filter
def as_shown(text: str, study: Study) -> SafeString:
    return block(text, study.renders_markdown)
