"""A study's rule for stopping early and the size of its pages, which must fit its questions."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from annotate.assigning.planning import shuffle_assignments
from annotate.crowd import attention
from annotate.db.staging import changing
from annotate.db.transactions import turn, writing
from annotate.models import Question, Study
from annotate.results.deciding import deciding_question, look_if_due
from userfiles import InputError

GOALS = ("best", "ranking")
USUAL_DIFFERENCE = {"scale": 0.075, "preference": 0.1}  # of the scale's range; in win rate
RULE = ("until", "difference", "deciding_question", "responses_per_page")


@contextmanager
def designing(study: Study) -> Iterator[None]:
    """One transaction, during which nobody can rate or join."""
    with changing(study), turn(study, "crowd"), writing():
        study.annotators.lock()
        yield
    look_if_due(study)  # it works out when the first one is


def set_rule(
    study: Study,
    until: str | None = None,
    difference: float | None = None,
    question: str | None = None,
    responses_per_page: int | None = None,
) -> None:
    """What is None stays as it is. An `until` of "off" removes the rule."""
    with designing(study):
        goal = study.until if until is None else until.replace("off", "")
        if not goal and (difference is not None or question):
            raise InputError("a difference and a deciding question go with --until")
        if question is None or question == study.deciding_question:  # else it has other units
            question, difference = (
                study.deciding_question,
                study.difference if difference is None else difference,
            )
        size = study.responses_per_page if responses_per_page is None else responses_per_page
        store_rule(study, goal, difference, question, size)


def store_rule(
    study: Study, until: str, difference: float | None, question: str, responses_per_page: int
) -> None:
    """While `designing`. A difference of None is the usual one."""
    before = Study.stored.values_list(*RULE).get(pk=study.pk)
    study.until, study.responses_per_page = until, responses_per_page
    study.difference, study.deciding_question = (difference, question) if until else (None, "")
    check_rule(study)
    if before == tuple(getattr(study, name) for name in RULE):
        return
    if study.has_ratings():
        raise InputError("the rule for stopping and the size of a page lock with the first rating")
    study.save(update_fields=RULE)
    study.sets.update(next_look=0)
    if study.until and not before[0]:
        shuffle_assignments(study)


@contextmanager
def changing_questions(study: Study) -> Iterator[None]:
    """While `designing`. The rule is held to the new questions, unless the block removes it."""
    if study.has_ratings():
        raise InputError("the questions are locked, because there are ratings")
    units = study.until and _units(deciding_question(study))
    yield
    attention.check_expected_answers(study)
    if study.questions.filter(kind="preference").exists() and study.systems.count() < 2:
        raise InputError("a preference needs two systems, and this study has one")
    if study.until:
        difference = study.difference if _units(deciding_question(study)) == units else None
        store_rule(
            study, study.until, difference, study.deciding_question, study.responses_per_page
        )
    study.sets.update(next_look=0)


def set_directions(study: Study, lower_is_better: Collection[str]) -> None:
    """While `designing`. Annotators never see this, so only a rule for stopping locks it."""
    if study.until and study.has_ratings():
        deciding = deciding_question(study)
        if deciding.lower_is_better != (deciding.name in lower_is_better):
            raise InputError(
                "which end is better is part of the rule for stopping, which is locked"
            )
    study.questions.update(lower_is_better=False)
    study.questions.filter(name__in=list(lower_is_better)).update(lower_is_better=True)


def check_rule(study: Study, questions: Sequence[Question] = ()) -> None:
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
    widest, unit = _units(question)
    if study.difference is None:
        study.difference = round(USUAL_DIFFERENCE[question.kind] * widest, 6)
    if not widest / 200 <= study.difference < widest / 2:
        raise InputError(
            f"the difference must be from {widest / 200:g} to below {widest / 2:g} {unit}"
        )


def go_on(study: Study) -> None:
    """With all systems and all snippets. Decisions that were made stay on record."""
    with turn(study, "looks"), writing():
        Study.objects.filter(pk=study.pk).update(goes_on=True)
        study.sets.update(is_stopped=False)


def _units(question: Question) -> tuple[int, str]:
    return (
        (question.high - question.low, "points") if question.kind == "scale" else (1, "in win rate")
    )
