"""The only two ways in which a study's ratings are deleted."""

from django.db import connection
from django.db.models import Q

from annotate.database import delete_rows, file_lock, select, writing
from annotate.models import Assignment, Rating, Response, Snippet, Study
from datafiles import InputError


def delete_study(study: Study) -> None:
    Study.objects.filter(pk=study.pk).update(status=Study.Status.ARCHIVED)  # no more ratings
    delete_rows(Rating.objects.filter(question__study=study))
    delete_rows(Assignment.objects.filter(annotator__study=study))
    delete_rows(Snippet.objects.filter(set__study=study))
    study.delete()
    _clear_journal()


def erase_participant(study: Study, identifier: str) -> None:
    """By platform id or by the pseudonym in exports. Their snippets are offered again."""
    matches = Q(platform_id=identifier.lower()) | Q(name=identifier)
    with writing():
        person = (
            study.annotators.filter(matches, is_participant=True).first() if identifier else None
        )
        if person is None:
            raise InputError("no crowd participant in this study has that id or pseudonym")
        shown = [pk for order in person.assignments.values_list("order", flat=True) for pk in order]
        checks = Response.objects.filter(system=None, snippet__assignments__annotator=person)
        own_checks = set(checks.values_list("pk", flat=True)) & set(shown)
        Rating.objects.filter(assignment__annotator=person).delete()
        Response.objects.filter(pk__in=own_checks).delete()
        person.delete()
    _clear_journal()


def _clear_journal() -> None:
    """SQLite's journal file keeps the pages of the last transactions as they were before."""
    if connection.vendor == "sqlite":
        with file_lock("write"):
            select("PRAGMA journal_mode=DELETE")
            select("PRAGMA journal_mode=PERSIST")
