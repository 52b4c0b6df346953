"""A study's ratings as a table."""

from typing import Any

import numpy as np
import pandas as pd
from django.db.models import CharField, QuerySet
from django.db.models.functions import Cast

from analysis.reading.answers import SIDES
from analysis.reading.cells import empty_column
from analysis.reading.layout import COLUMNS
from analysis.tables import Tables
from annotate.db.rows import id_runs, ids_of, read_by_id, read_rows
from annotate.kinds import Answer, asked
from annotate.models import Assignment, Judgement, Question, Rating, Response, Study
from userfiles.source import is_yes
from userfiles.tables import map_distinct

_VOTE_COLUMNS = [
    *("set", "snippet", "annotator", "question", "left", "right", "winner"),
    *("seconds", "time", "excluded", "dialog"),
]
_ANSWER_COLUMNS = [*COLUMNS[:5], "kind", "answer", *COLUMNS[6:]]


def study_tables(study: Study, only: Question | None = None) -> Tables:
    """The rows of ratings.csv, votes.csv and answers.csv. Attention checks are not among them."""
    table = _everything(study, only)
    questions = {each.name: asked(each) for each in ([only] if only else study.questions.all())}

    def rows_for(part: str) -> pd.DataFrame | None:
        names = [name for name, each in questions.items() if each.kind.table == part]
        if len(names) == len(questions):
            return table
        return table[table["question"].isin(names)] if names else None

    ratings, votes, answers = map(rows_for, Tables._fields)
    if votes is not None:
        votes = votes[votes["same_as"] == ""]  # each of two identical responses has its own votes
        right = dict(read_by_id(Response, np.unique(votes["against"]).tolist(), "system__name"))
        votes = votes.assign(left=votes["system"], right=votes["against"].map(right))
        votes = votes.assign(winner=votes["rating"].map(SIDES))
        votes = votes[_VOTE_COLUMNS]
    if answers is not None:
        kinds = {name: each.kind.name for name, each in questions.items()}
        given = answers[["question", "rating", "text"]].itertuples(index=False)
        cells = [questions[name].kind.cell(questions[name], Answer(*rest)) for name, *rest in given]
        answers = answers.assign(kind=answers["question"].astype(object).map(kinds), answer=cells)[
            _ANSWER_COLUMNS
        ]
    return Tables((table.iloc[:0] if ratings is None else ratings)[COLUMNS], votes, answers)


def judge_table(study: Study) -> pd.DataFrame | None:
    """The rows of judge.csv."""
    scores = Judgement.objects.filter(question__study=study)
    if not study.judge or not scores.exists():
        return None
    table = _frame(
        scores,
        snippet="response__snippet",
        system="response__system",
        name="question__name",
        rating="value",
    )
    table = _with_copies(study, table).join(
        _frame(study.snippets(), "set__name", "number", "dialog"), on="snippet"
    )
    names = dict(study.systems.values_list("pk", "name"))
    table = table.sort_values(["set__name", "number", "system", "name"])
    columns = {
        **{
            "set": table["set__name"],
            "snippet": table["number"],
            "system": table["system"].map(names),
        },
        **{"annotator": study.judge, "question": table["name"], "rating": table["rating"]},
        **{"dialog": table["dialog"], "same_as": table["same_as"].map(names).fillna("")},
    }
    return pd.DataFrame({name: getattr(each, "array", each) for name, each in columns.items()})


def _everything(study: Study, only: Question | None) -> pd.DataFrame:
    ratings = rating_rows(study, only)
    saved = Cast("saved_at", CharField())  # parsing a million dates would take longest of all
    assignments = _frame(
        Assignment.objects.of(study), "annotator", "snippet", "seconds", time=saved
    )
    snippets = _frame(study.snippets(), "set", "number", "dialog")
    systems = dict(read_by_id(Response, np.unique(ratings["response"]).tolist(), "system"))
    ratings["system"] = ratings["response"].map(systems).astype(float)
    assignments["time"] = map_distinct(assignments["time"].astype(object).str[:19], _iso_time)
    table = ratings.dropna(subset="system").join(assignments, on="assignment", how="inner")
    table = table.join(snippets, on="snippet", how="inner")
    table = table.assign(same_as=0) if study.may_show_subsets else _with_copies(study, table)
    table = table.sort_values(
        ["set", "number", "system", "annotator", "question", "against"], ignore_index=True
    )
    people = _frame(study.annotators.all(), "name", "excluded_because")
    table["excluded"] = map_distinct(
        table["annotator"], people["excluded_because"].map(_stated).to_dict().get
    )
    described = _frame(study.systems.all(), "name", "model", "condition")
    names = described["name"].to_dict()
    table["same_as"] = map_distinct(table["same_as"], lambda pk: names.get(pk, ""))
    for column in ("model", "condition"):
        table[column] = map_distinct(table["system"], described[column].to_dict().get)
    for column in ("set", "system", "annotator", "question"):
        rows = getattr(study, f"{column}s")
        table[column] = map_distinct(table[column], dict(rows.values_list("pk", "name")).get)
    table["snippet"], table["position"] = table["number"], table["position"].astype("Int64")
    return table


def repeated_responses(study: Study) -> pd.DataFrame:
    """By ids: each system whose response to a snippet is rated as that of `same_as`."""
    fields = ("snippet", "system", "same_as")
    repeats = Response.objects.filter(same_as__in=study.systems.exclude(condition=""))
    has_any = study.systems.exclude(condition="").exists()  # that spares most studies a scan
    return _frame(repeats if has_any else repeats.none(), *fields).astype(int)


def _with_copies(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    if (repeats := repeated_responses(study)).empty:
        return table.assign(same_as=0)
    rated = table.rename(columns={"system": "same_as"}).astype({"same_as": int})
    return pd.concat([table.assign(same_as=0), rated.merge(repeats, on=["snippet", "same_as"])])


def rating_rows(study: Study, only: Question | None = None) -> pd.DataFrame:
    """By ids, read a few whole assignments at a time."""
    fields = ("assignment", "response", "question", "against", "value", "position")
    parts = [np.empty((0, len(fields)))]
    texts: list[str] = []
    has_texts = only.kind == "text" if only else study.questions.filter(kind="text").exists()
    wanted = Rating.objects.filter(question=only) if only else Rating.objects.of(study)
    for ids in id_runs(ids_of(Assignment.objects.of(study))):
        ratings = wanted.filter(assignment__gte=ids[0], assignment__lte=ids[-1])
        rows = list(ratings.values_list(*fields, *["text"] * has_texts))
        if has_texts:
            texts += [row[-1] for row in rows]
            rows = [row[:-1] for row in rows]
        parts.append(np.array(rows, float).reshape(-1, len(fields)))
    table = pd.DataFrame(np.concatenate(parts), columns=[*fields[:4], "rating", "position"])
    table["text"] = pd.Categorical(texts) if has_texts else empty_column(len(table))
    return table.astype(dict.fromkeys(table.columns[:5], int))


def _frame(rows: QuerySet, *fields: str, **computed: Any) -> pd.DataFrame:
    values = read_rows(rows, *fields, *computed.values())
    return (
        pd.DataFrame(values, columns=["id", *fields, *computed]).astype({"id": int}).set_index("id")
    )


def _stated(reason: str) -> str:
    """In a ratings file, words like "no" in that column mean the opposite."""
    return f'reason given: "{reason}"' if reason and not is_yes(reason) else reason


def _iso_time(text: object) -> str:
    return f"{text.replace(' ', 'T')}Z" if isinstance(text, str) else ""
