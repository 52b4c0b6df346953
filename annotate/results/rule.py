"""Setting a study's rule for stopping early, and the size of its pages."""

from annotate.assigning.planning import shuffle_assignments
from annotate.db.staging import changing
from annotate.db.transactions import turn, writing
from annotate.models import Question, Study
from annotate.results.deciding import deciding_question, look_if_due
from userfiles import InputError

GOALS = ("best", "ranking")
USUAL_DIFFERENCE = {"scale": 0.075, "preference": 0.1}  # of the scale's range; in win rate
RULE = ("until", "difference", "deciding_question", "responses_per_page")


def set_rule(
    study: Study,
    until: str | None = None,
    difference: float | None = None,
    question: str | None = None,
    responses_per_page: int | None = None,
) -> None:
    """What is None stays as it is. An `until` of "off" removes the rule."""
    with changing(study), turn(study, "crowd"), writing():
        before = [getattr(study, name) for name in RULE]
        study.until = study.until if until is None else until.replace("off", "")
        if not study.until and (difference is not None or question):
            raise InputError("a difference and a deciding question go with --until")
        study.deciding_question = study.deciding_question if question is None else question
        study.difference = study.difference if difference is None else difference
        if responses_per_page is not None:
            study.responses_per_page = responses_per_page
        if not study.until:
            study.difference, study.deciding_question = None, ""
        check_rule(study)
        if before == [getattr(study, name) for name in RULE]:
            return
        study.annotators.lock()
        if study.has_ratings():
            raise InputError(
                "the rule for stopping and the size of a page lock with the first rating"
            )
        study.save(update_fields=RULE)
        study.sets.update(next_look=0)
        if study.until and not before[0]:
            shuffle_assignments(study)
    look_if_due(study)  # it works out when the first one is


def check_rule(study: Study, questions: list[Question] | None = None) -> None:
    """It also fills in the usual difference."""
    if study.responses_per_page not in (0, *range(2, 201)):
        raise InputError("a page needs two responses or more; 0 shows all")
    if not study.until:
        return
    if study.until not in GOALS:
        raise InputError('--until takes "best", "ranking" or "off"')
    question = deciding_question(study, questions)
    if question.kind not in USUAL_DIFFERENCE:
        raise InputError(f'"{question.name}" cannot decide the study: name a scale or a preference')
    widest = question.high - question.low if question.kind == "scale" else 1
    if study.difference is None:
        study.difference = round(USUAL_DIFFERENCE[question.kind] * widest, 6)
    if not widest / 200 <= study.difference < widest / 2:
        unit = "points" if question.kind == "scale" else "in win rate"
        raise InputError(
            f"the difference must be from {widest / 200:g} to below {widest / 2:g} {unit}"
        )


def go_on(study: Study) -> None:
    """With all systems and all snippets. Decisions that were made stay on record."""
    with turn(study, "looks"), writing():
        Study.objects.filter(pk=study.pk).update(goes_on=True)
        study.sets.update(is_stopped=False)
