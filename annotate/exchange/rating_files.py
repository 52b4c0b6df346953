"""A file of ratings, votes or other answers, in the one form that an import stores."""

import pandas as pd

from analysis.reading.answers import holds_answers, holds_votes, tidy_answers, tidy_votes
from analysis.reading.layout import Layout
from analysis.reading.ratings import not_empty, raw_table, tidy_ratings
from annotate.kinds import Asked, asked
from annotate.models import Study
from userfiles import InputError
from userfiles.source import Source, spelling_key


def read_answers(
    study: Study, source: Source, set_name: str | None, layout: Layout
) -> tuple[pd.DataFrame, str]:
    """With a `rating` and a `text` as they are stored, and the `right` system of a vote."""
    raw, name = raw_table(source, layout), source.name
    part = (
        "votes"
        if holds_votes(raw, layout)
        else "answers"
        if holds_answers(raw, layout)
        else "ratings"
    )
    every = {each.name: asked(each) for each in study.questions.all()}
    if not (questions := {key: each for key, each in every.items() if each.kind.table == part}):
        raise InputError(f"{name}: holds {part}, but no question of the study is of that kind")
    only = {
        "set": [each.name for each in study.snippet_sets(set_name)],
        "question": list(questions),
    }
    defaults = {column: names[0] for column, names in only.items() if len(names) == 1}
    if part == "ratings":
        scales = {key: each.scale for key, each in questions.items()}
        table, reading, _ = not_empty(tidy_ratings(raw, scales, name, defaults, layout), source)
        return table.assign(text="", right=""), reading
    tidy = tidy_votes if part == "votes" else tidy_answers
    table, reading, _ = not_empty(tidy(raw, name, defaults, layout), source)
    known = {spelling_key(key): each for key, each in questions.items()}
    for row, question in table["question"].drop_duplicates().items():
        if spelling_key(question) not in known:
            raise InputError(f'{name}, row {row}: the study takes no {part} for "{question}"')
    if part == "votes":
        return table.assign(text=""), reading
    return _parsed(table, known, name).assign(right=""), reading


def _parsed(table: pd.DataFrame, questions: dict[str, Asked], name: str) -> pd.DataFrame:
    answers = []
    for row, question, kind, cell in table[["question", "kind", "answer"]].itertuples():
        own = questions[spelling_key(question)]
        try:
            if kind != own.kind.name:
                raise InputError(f'"{question}" is of the kind {own.kind.name}, not {kind}')
            answers.append(own.kind.parse(own, cell))
        except InputError as error:
            raise InputError(f"{name}, row {row}: {error}") from error
    return table.assign(
        rating=[each.value for each in answers], text=[each.text for each in answers]
    )
