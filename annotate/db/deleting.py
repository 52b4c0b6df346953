"""The only two ways in which a study's ratings are deleted, and removing someone with none."""

from django.db.models import Q

from annotate.db import leftovers
from annotate.db.staging import changing
from annotate.db.transactions import turn, writing
from annotate.models import Annotator, Rating, Response, Study
from userfiles import InputError


def delete_study(study: Study) -> None:
    """One transaction hides it and frees its name. Its rows go afterwards, in short steps."""
    with changing(study):
        with turn(study, "crowd"), writing():
            study.annotators.lock()
            study.is_hidden = True
            study.save(update_fields=["is_hidden"])
        leftovers.purge(study)


def erase_participant(study: Study, identifier: str) -> None:
    """By platform id or by the pseudonym in exports. Their snippets are offered again."""
    matches = Q(platform_id=identifier.lower()) | Q(name=identifier)
    with changing(study), turn(study, "crowd"), writing():
        person = study.annotators.participants().filter(matches).first() if identifier else None
        if person is None:
            raise InputError("no crowd participant in this study has that id or pseudonym")
        study.annotators.filter(pk=person.pk).lock()
        shown = [pk for order in person.assignments.values_list("order", flat=True) for pk in order]
        checks = Response.objects.attention_checks().filter(snippet__assignments__annotator=person)
        own_checks = set(checks.values_list("pk", flat=True)) & set(shown)
        Rating.objects.filter(assignment__annotator=person).delete()
        Response.objects.filter(pk__in=own_checks).delete()
        person.delete()
    leftovers.clear_journal()


def remove_annotator(annotator: Annotator) -> None:
    study = annotator.study
    if annotator.is_participant:
        raise InputError(f"{annotator} is in the crowd; erase them on the Crowd page")
    with changing(study), writing():
        study.annotators.filter(pk=annotator.pk).lock()
        has_ratings = Rating.objects.filter(assignment__annotator=annotator).exists()
        if has_ratings or annotator.assignments.flagged().exists():
            raise InputError(f"{annotator} has sent ratings or flags; exclude them instead")
        annotator.delete()
