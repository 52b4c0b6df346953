"""Having a model score a study's responses."""

import re
import shutil
from typing import Any, NamedTuple

from django.conf import settings

from analysis.scale import Scale
from analysis.tables import Tables, load_judge
from annotate.db.rows import delete_rows, ids_of, insert_rows, read_rows
from annotate.db.staging import changing
from annotate.db.transactions import writing
from annotate.kinds import asked
from annotate.models import Judgement, Question, Response, Study
from modelrunner.answering import Job, answer, without_secrets
from modelrunner.backends.protocol import Reply, Request
from modelrunner.dialogs.examples import Turn
from modelrunner.options import Runtime, Sampling
from userfiles import InputError
from userfiles.source import Source


class Judged(NamedTuple):
    added: int
    known: int
    unreadable: int

    def __str__(self) -> str:
        rest = f" {self.unreadable:,} replies held no score on the scale." * bool(self.unreadable)
        return f"{self.added:,} model-labelled scores added, {self.known:,} already there.{rest}"


def judge(
    study: Study,
    source: str,
    max_tokens: int = 8,
    runtime: Runtime = Runtime(),
    replace: bool = False,
) -> Judged:
    """It sees one response at a time, with no system's name, and asks only for what is missing."""
    if not (questions := list(study.questions.filter(kind="scale"))):
        raise InputError("a judge answers questions with a scale, and this study has none")
    name, stored = public_name(source), Judgement.objects.filter(question__study=study)
    if study.judge != name and stored.exists() and not replace:
        raise InputError(f"the study has the scores of {study.judge}; --replace drops them")
    known = set() if replace else {(r, q) for _, r, q in read_rows(stored, "response", "question")}
    snippets = {pk: rest for pk, *rest in read_rows(study.snippets(), "history", "context")}
    shown = read_rows(Response.objects.shown().filter(system__study=study), "snippet", "text")
    wanted = {
        (pk, question): Request([Turn("user", _prompt(snippets[snippet], text, question))], "judge")
        for pk, snippet, text in shown
        for question in questions
        if snippet in snippets and (pk, question.pk) not in known
    }
    if not wanted:
        return Judged(0, len(known), 0)
    folder = settings.HOME / "runs" / f"judge-{study.pk}"
    job = Job("judge", source, list(wanted.values()), Sampling(0, 1, 0, max_tokens), runtime)
    [(replies, _)] = answer([job], folder)
    scores = [
        (response, question.pk, score)
        for (response, question), reply in zip(wanted, replies, strict=True)
        if (score := score_in(reply, question.scale)) is not None
    ]
    if not scores and not known:
        said = replies[0].reason or f'"{(replies[0].text or "")[:80]}"'
        raise InputError(f"no reply held a score; the first was {said}. Try a higher --max-tokens")
    _store(study, name, questions, scores, replace)
    shutil.rmtree(folder)
    return Judged(len(scores), len(known), len(wanted) - len(scores))


def public_name(source: str) -> str:
    """For a report, which names no folder and no host."""
    model = without_secrets(source).partition("@")[0]
    return (model.rstrip("/").rpartition("/")[2] if model.startswith(("/", ".")) else model)[:200]


def score_in(reply: Reply, scale: Scale) -> float | None:
    """A label, or the one number that it gives. "4/5" and "4 out of 5" give 4."""
    text = re.sub(r"\s*(/|out of)\s*\d+", "", reply.text or "").strip(" .*\n\"'")
    labels = [label.casefold() for label in scale.labels]
    if text and text.casefold() in labels:
        return scale.low + labels.index(text.casefold())
    opening = re.match(r"-?\d+(\.\d+)?(?!\s*(-|to|or)\s*\d|\d)", text)
    numbers = {opening[0]} if opening else set(re.findall(r"-?\d+(?:\.\d+)?", text))
    if len(numbers) != 1 or (reply.was_cut and not opening):
        return None
    return score if scale.low <= (score := float(numbers.pop())) <= scale.high else None


def _prompt(snippet: list[Any], response: str, question: Question) -> str:
    history, context = snippet
    scale = question.scale
    points = "; ".join(f"{p} means {scale.label(p)}" for p in scale.points if scale.label(p))
    parts = [
        *(f"{label}: {text}" for label, text in context or []),
        "Conversation:\n" + "\n".join(f"{t['speaker'].title()}: {t['text']}" for t in history),
        f"Response to the last turn:\n{response}",
        f"Rate that response from {scale.low} to {scale.high} on this: {question.text}",
        f"{points}." * bool(points),
        "Answer with the number alone.",
    ]
    return "\n\n".join(filter(None, parts))


def _store(
    study: Study,
    name: str,
    questions: list[Question],
    scores: list[tuple[int, int, float]],
    replace: bool,
) -> None:
    with changing(study), writing():
        if [asked(each) for each in study.questions.filter(kind="scale")] != [
            *map(asked, questions)
        ]:
            raise InputError("the questions have changed meanwhile; run it again")
        stored = Judgement.objects.filter(question__study=study)
        if replace:
            delete_rows(Judgement, ids_of(stored))
        known = set(stored.values_list("response", "question"))  # by a run beside this one
        new = (row for row in scores if row[:2] not in known)
        insert_rows(Judgement, ["response", "question", "value"], new)
        Study.objects.filter(pk=study.pk).update(judge=name)


def add_scores(study: Study, source: Source) -> None:
    """From an export's judge.csv, into a study that is being rebuilt."""
    table = load_judge(source, study.scales(), Tables())
    shown = Response.objects.shown().filter(system__study=study)
    rows = read_rows(shown, "snippet__set__name", "snippet__number", "system__name")
    responses = {(set_name, str(number), system): pk for pk, set_name, number, system in rows}
    questions = dict(study.questions.values_list("name", "pk"))
    given = table.loc[table["same_as"] == "", ["set", "snippet", "system", "question", "rating"]]
    scores = []
    for row, *response, question, value in given.itertuples():
        if tuple(response) not in responses or question not in questions:
            raise InputError(
                f"{source.name}, row {row}: the study has no such response or question"
            )
        scores.append((responses[tuple(response)], questions[question], float(value)))
    with writing():
        insert_rows(Judgement, ["response", "question", "value"], set(scores))
