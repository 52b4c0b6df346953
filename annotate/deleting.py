"""The only two ways in which ratings are deleted."""

from django.db.models import Q

from annotate.database import delete_rows, writing
from annotate.models import Assignment, Rating, Response, Snippet, Study
from datafiles import InputError


def delete_study(study: Study) -> None:
    Study.objects.filter(pk=study.pk).update(status=Study.Status.ARCHIVED)  # no more ratings
    delete_rows(Rating.objects.filter(question__study=study))
    delete_rows(Assignment.objects.filter(annotator__study=study))
    delete_rows(Snippet.objects.filter(set__study=study))
    study.delete()


def erase_participant(study: Study, identifier: str) -> None:
    """By platform id or by the name in exports. Their snippets are offered again."""
    matches = Q(platform_id=identifier.lower()) | Q(name=identifier)
    with writing():
        person = study.annotators.filter(matches).first() if identifier else None
        if person is None:
            raise InputError("nobody in this study has that id or name")
        shown = [pk for order in person.assignments.values_list("order", flat=True) for pk in order]
        checks = Response.objects.filter(system=None, snippet__assignments__annotator=person)
        own_checks = set(checks.values_list("pk", flat=True)) & set(shown)
        Rating.objects.filter(assignment__annotator=person).delete()
        Response.objects.filter(pk__in=own_checks).delete()
        person.delete()
