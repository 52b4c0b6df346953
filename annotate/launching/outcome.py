"""What a study's author is told once it is ready."""

from annotate.assigning.coverage import coverage
from annotate.crowd.recruiting import forecast
from annotate.models import Recruitment, Study


def links_of(study: Study) -> list[str]:
    lines = [f'The study "{study}" is ready.']
    if people := study.annotators.outside_the_crowd():
        lines += [*map(str, coverage(study)), *(f"{p}: {p.link or 'no link'}" for p in people)]
    if terms := Recruitment.objects.filter(study=study).first():
        lines += [f"The crowd's link: {terms.link}", str(forecast(terms))]
    if not people and not terms:
        lines.append("Nobody is to rate it yet: add [assign] or [recruit], and run it again.")
    return lines
