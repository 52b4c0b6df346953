"""The looks that can end a study early.

The analysis is imported lazily, so that a server whose studies have no such rule never loads it.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

import msgspec
from django.db.models import Count
lazy import numpy as np

from analysis import results
from analysis.reading.layout import Layout
from annotate.db.rows import select
from annotate.db.transactions import Busy, turn, writing
from annotate.models import (
    Annotator,
    Assignment,
    Look,
    Question,
    Recruitment,
    SnippetSet,
    Study,
)
from annotate.results.progress import set_totals
from userfiles import InputError
from userfiles.source import spelling_key
lazy from analysis import stopping
lazy from analysis.comparisons import Contrasts
lazy from analysis.kinds.preferences import Votes, win_rate_gaps
lazy from analysis.panel import FEWEST_IN_A_SAMPLE, Panel
lazy from analysis.tables import load, without_excluded
lazy from annotate.results.table import study_tables


def deciding_question(study: Study, questions: Sequence[Question] = ()) -> Question:
    for each in questions or study.questions.all():
        if spelling_key(study.deciding_question) in ("", spelling_key(each.name)):
            return each
    raise InputError(f'the study has no question "{study.deciding_question}" to decide it')


def look_if_due(study: Study, wait: bool = True) -> None:
    """Without `wait`, a look that someone else is taking is left to them."""
    if not study.until or not _due(study):
        return
    with suppress(Busy), turn(study, "looks", patience=None if wait else 0):
        if due := _due(study):
            study = Study.objects.get(pk=study.pk)
            for snippet_set in study.sets.filter(pk__in=list(due)):
                _look(study, snippet_set, due[snippet_set.pk])


def look_at_the_end(study: Study) -> None:
    """A set that has run out of pages takes its next look early, as no later one may come."""
    if not study.until:
        return
    waiting = Assignment.objects.of(study).counting().filter(saved_at=None, comment="")
    sets = study.sets.filter(size__gt=0, next_look__isnull=False)
    ended = list(sets.exclude(pk__in=waiting.values("snippet__set")))
    if ended and Recruitment.objects.filter(study=study, is_open=True).exists():
        ended = [each for each, tally in set_totals(ended) if not tally.unassigned]
    if not ended:
        return
    with suppress(Busy), turn(study, "looks", patience=0):
        saved = {pk: pages for pk, _, pages in _saved_pages(study)}
        for each in ended:
            seen = max((look.pages for look in looks_of(each)), default=stopping.FEWEST_PAGES - 1)
            if saved.get(each.pk, 0) > seen:
                _look(study, each, saved[each.pk], is_early=True)


def decisions_of(study: Study) -> dict[tuple[str, str], results.Decision]:
    if not study.until or study.difference is None:
        return {}
    question = deciding_question(study)
    return {
        (each.name, question.name): results.Decision(
            study.until,
            study.difference,
            _planned(study, each.system_names(), question)[0],
            looks_of(each),
            study.goes_on,
        )
        for each in study.snippet_sets()
    }


def looks_of(snippet_set: SnippetSet) -> list[results.Look]:
    return [msgspec.convert(each.record, results.Look) for each in snippet_set.looks.all()]


def store_look(snippet_set: SnippetSet, look: results.Look) -> None:
    study = snippet_set.study
    dropped = study.systems.filter(name__in=look.verdict.dropped).values_list("pk", flat=True)
    Look.objects.create(
        set=snippet_set, number=look.number, record=asdict(look), dropped=list(dropped)
    )
    is_decided = look.verdict.decided
    SnippetSet.objects.filter(pk=snippet_set.pk).update(
        next_look=None if is_decided else 0, is_stopped=is_decided and not study.goes_on
    )


def _due(study: Study) -> dict[int, int]:
    """The saved pages of each set whose look is due. This runs after each save."""
    [(is_possible,)] = select(  # from an index alone, where counting by set reads each snippet
        """SELECT MIN(next_look) <= (
               SELECT COUNT(*) FROM annotate_assignment WHERE saved_at IS NOT NULL
               AND annotator_id IN (SELECT id FROM annotate_annotator WHERE study_id = %s))
           FROM annotate_snippetset WHERE study_id = %s""",
        *(study.pk, study.pk),
    )
    counted = _saved_pages(study) if is_possible else []
    return {pk: pages for pk, due, pages in counted if pages >= due}


def _saved_pages(study: Study) -> list[tuple[int, int, int]]:
    """Each open set, its next look and its saved pages that count."""
    return select(
        """SELECT id, next_look, (
               SELECT COUNT(*) FROM annotate_assignment a
               JOIN annotate_annotator p ON p.id = a.annotator_id
               JOIN annotate_snippet n ON n.id = a.snippet_id
               WHERE p.study_id = t.study_id AND excluded_because = '' AND n.set_id = t.id
                   AND saved_at IS NOT NULL AND a.stage <= %s)
           FROM annotate_snippetset t WHERE study_id = %s AND next_look IS NOT NULL AND size > 0""",
        *(study.last_stage, study.pk),
    )


def _look(study: Study, snippet_set: SnippetSet, pages: int, is_early: bool = False) -> None:
    question, looks = deciding_question(study), looks_of(snippet_set)
    systems, last = snippet_set.system_names(), looks[-1].number if looks else 0
    planned_pages = _planned(study, systems, question)[1]
    due = stopping.look_at(last + 1, planned_pages) if len(systems) > 1 else None
    if due is not None and (is_early or pages >= due):
        if _has_everyone_begun(study, snippet_set) and _is_spread_out(study, snippet_set):
            while (later := stopping.look_at(last + 2, planned_pages)) and later <= pages:
                last += 1  # an import may have passed several
            gaps, ratings, excluded = _gaps(study, snippet_set, question)
            dropped = looks[-1].verdict.dropped if looks else []
            verdict = stopping.verdict(gaps, study.until, study.difference or 0, systems, dropped)
            with writing():
                store_look(snippet_set, results.Look(last + 1, pages, ratings, excluded, verdict))
            due = None if verdict.decided else stopping.look_at(last + 2, planned_pages)
        elif not is_early:
            due = pages + math.ceil(pages / 20)
    with writing():
        SnippetSet.objects.filter(pk=snippet_set.pk).update(next_look=due)


def _planned(study: Study, names: list[str], question: Question) -> tuple[int, float]:
    """The ratings and the pages of a study of fixed size."""
    systems = max(len(names), 2)
    scale = question.scale if question.kind == "scale" else None
    ratings = stopping.planned_ratings(systems, study.difference or 1, scale)
    return ratings, ratings / (min(study.responses_per_page or systems, systems) if scale else 1)


def is_a_sample(study: Study, snippet_set: SnippetSet) -> bool:
    """By the people who are to rate it, as the first few to do so must not decide for all."""
    own = Assignment.objects.of(study).counting().filter(snippet__set=snippet_set)
    kinds = [kind for _, kind in own.values_list("annotator", "annotator__kind").distinct()]
    return len(kinds) >= FEWEST_IN_A_SAMPLE or Annotator.Kind.PARTICIPANT in kinds


def _has_everyone_begun(study: Study, snippet_set: SnippetSet) -> bool:
    """A few named annotators are the instrument, and the decision speaks for all of them."""
    own = Assignment.objects.of(study).counting().filter(snippet__set=snippet_set)
    done = own.values("annotator").annotate(done=Count("saved_at")).values_list("done", flat=True)
    return all(done) or is_a_sample(study, snippet_set)


def _is_spread_out(study: Study, snippet_set: SnippetSet) -> bool:
    """Whether the rated snippets come from all over the set, by Kolmogorov's test.

    With typed ranges, one quick annotator's part of a sorted file could otherwise decide it.
    """
    own = Assignment.objects.of(study).counting().filter(snippet__set=snippet_set)
    rated = np.unique(list(own.saved().values_list("snippet__number", flat=True)))
    every = np.arange(1, snippet_set.size + 1)
    if not Recruitment.objects.filter(study=study).exists():
        every = np.unique(list(own.values_list("snippet__number", flat=True)))
    expected, seen = (
        np.arange(1, len(every) + 1) / len(every),
        np.searchsorted(rated, every, "right"),
    )
    return bool(np.abs(seen / len(rated) - expected).max() <= 1.36 / math.sqrt(len(rated)))


def _gaps(
    study: Study, snippet_set: SnippetSet, question: Question
) -> tuple[stopping.Gaps, int, list[str]]:
    """With the count of ratings behind them, and who is excluded."""
    tidy = load(study_tables(study, question), study.scales(), Layout())
    kept, _ = without_excluded(tidy, {})
    table = kept.ratings if question.kind == "scale" else kept.votes
    # As the report lists them: with an answer to any question, and not to this one alone.
    people = study.annotators.excluded().filter(assignments__ratings__response__system__study=study)
    excluded = sorted(set(people.values_list("name", flat=True)))
    if table is not None:
        table = table[table["set"] == snippet_set.name]
    if table is None or table.empty:
        return lambda *_: stopping.UNKNOWN, 0, excluded
    is_crowd, ratings = is_a_sample(study, snippet_set), int((table["same_as"] == "").sum())
    if question.kind == "scale":
        return (
            stopping.score_gaps(Contrasts(Panel(table, question.scale, is_crowd))),
            ratings,
            excluded,
        )
    return win_rate_gaps(Votes(table, is_crowd), question.lower_is_better), ratings, excluded
