"""The [[questions]] of a study file."""

from django.core.exceptions import ValidationError

from analysis.scale import AGREEMENT_LABELS
from annotate.kinds import KINDS
from annotate.launching.schema import Table
from annotate.models import Question, Study
from annotate.models.material import DEFAULT_QUESTION_NAME, DEFAULT_WORDING
from modelrunner.options import require
from userfiles import InputError
from userfiles.source import name_field, spelling_key

_LOCKED = ("name", "kind", "text", "low", "high", "labels", "is_required")  # by the first rating


def differ_from(study: Study, questions: list[Question]) -> bool:
    stored, given = (
        [[getattr(question, name) for name in _LOCKED] for question in each]
        for each in (study.questions.all(), questions)
    )
    return stored != given


def questions_in(tables: list[Table]) -> list[Question]:
    require(len(tables) <= Question.MAX_PER_STUDY, f"at most {Question.MAX_PER_STUDY} questions")
    questions = []
    for table in tables:
        kind = KINDS.get(table.get("kind", "scale").lower())
        if kind is None:
            raise InputError(f"[[questions]] kind must be one of: {', '.join(KINDS)}")
        require("text" in table, "[[questions]] needs a text")
        for key in sorted(table.keys() - {"name", "kind", "text", *kind.options})[:1]:
            raise InputError(f'[[questions]] "{key}" does not go with the kind {kind.name}')
        is_default = table["text"] == DEFAULT_WORDING
        ends = table.get("low", 1), table.get("high", 5)
        is_statement = kind.name == "scale" and ends == (1, 5) and table["text"].endswith(".")
        scale = kind.scale(*ends, table.get("labels", AGREEMENT_LABELS if is_statement else ()))
        usual_name = DEFAULT_QUESTION_NAME if is_default else kind.name.replace("scale", "rating")
        question = Question(
            name=name_field(
                table.get("name", usual_name),
                "a question's name",
            ),
            text=table["text"],
            low=scale.low,
            high=scale.high,
            labels=list(scale.labels),
            kind=kind.name,
            is_required=table.get("required", False),
            lower_is_better=table.get("lower_is_better", False),
        )
        try:
            question.clean_fields(exclude=["study", "labels"])
        except ValidationError as error:
            name, messages = next(iter(error.message_dict.items()))
            raise InputError(f"[[questions]] {name}: {messages[0]}") from error
        questions.append(question)
    names = {spelling_key(each.name) for each in questions}
    require(len(names) == len(questions), "each question needs a name of its own")
    return questions
