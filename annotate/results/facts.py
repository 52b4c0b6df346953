"""What a report may say of a study beyond its ratings. Only what was rated is described."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pandas as pd
from django.db.models import Count, Q

from analysis import results
from annotate.crowd.batches import Standing, standings
from annotate.db.rows import in_key_order
from annotate.models import Assignment, Recruitment, Study
from annotate.results.deciding import is_a_sample
from annotate.results.progress import study_total
from modelrunner.provenance import describe
from modelrunner.speech.words import rule


def facts_of(
    study: Study, counted: pd.DataFrame, wer: Mapping[str, Collection[str]]
) -> results.Study:
    """`counted` has the ratings that enter the report, and `wer` the snippets with a rate."""
    rated = Assignment.objects.of(study).counting().saved()
    total, is_ours = study_total(study), not study.has_outside_ratings
    snippets = sum(each.size for each in study.snippet_sets())
    snippets_rated = rated.aggregate(count=Count("snippet", distinct=True))["count"]
    numbers = counted.groupby("set", observed=True)["snippet"].unique()
    has_wer = any(str(n) in wer.get(name, ()) for name, each in numbers.items() for n in each)
    records = list({str(each): each for each in _records(study, numbers)}.values())
    names = set(counted["annotator"].unique())
    crowd = {p.pk: p.name for p in study.annotators.participants() if p.name in names}
    sampled = set(counted.loc[counted["annotator"].isin(crowd.values()), "set"].unique())
    if study.until:  # as its looks had it
        sampled |= {each.name for each in study.snippet_sets() if is_a_sample(study, each)}
    return results.Study(
        title=study.name,
        # Ratings from elsewhere may have answered other words.
        wording={each.name: each.text for each in study.questions.all() if is_ours},
        labels={q.name: q.labels for q in study.questions.filter(kind__in=["choice", "tags"])},
        cells={s.name: (s.model, s.condition) for s in study.systems.exclude(condition="")},
        generation=records,
        wer_rule=rule(study.has_plain_wer).description if has_wer else "",
        provenance=describe(records, set(counted["system"].unique())),
        completeness=results.Completeness(total.needed, total.done, snippets, snippets_rated),
        collected_here=is_ours,
        shows_subsets=study.may_show_subsets and _lacks_responses(counted),
        has_balanced_order=is_ours and _is_balanced(counted),
        crowd=sorted(sampled),
        recruitment=" ".join(_on_recruitment(study, list(crowd))) if crowd else "",
    )


def _records(study: Study, numbers: pd.Series) -> Iterator[dict[str, Any]]:
    for each in study.sets.filter(name__in=list(numbers.index)):
        for run in each.generation:
            if pd.Series(numbers[each.name]).between(run["first"], run["last"]).any():
                yield in_key_order(run["record"])


def _lacks_responses(counted: pd.DataFrame) -> bool:
    """Whether any rated page had fewer systems than its set has."""
    pages = counted.groupby(["set", "snippet", "annotator"], observed=True)["system"].nunique()
    systems = counted.groupby("set", observed=True)["system"].nunique()
    return bool((pages.groupby("set", observed=True).min() < systems).any())


def _is_balanced(counted: pd.DataFrame) -> bool:
    """Whether each system stood at each place, and about as often."""
    shown = counted[counted["same_as"] == ""]
    for _, rows in shown.groupby("set", observed=True):
        times = rows.groupby(["system", "position"], observed=True).size().unstack(fill_value=0)
        least, most = times.min(axis=1), times.max(axis=1)
        if times.empty or (least == 0).any() or (most - least > (most / 5).clip(lower=1)).any():
            return False
    return len(shown) > 0


def _on_recruitment(study: Study, people: list[int]) -> Iterator[str]:
    """From the batches as they were handed out, since the terms may have changed."""
    every = standings(annotator__study=study)
    batches: list[Standing] = [batch for pk in people for batch in every[pk] if batch.rated]
    sizes = sorted({batch.assigned for batch in batches})
    said = f"Of the annotators, {len(people)} came through a public link"
    if not sizes:
        yield f"{said}."
        return
    size = f"{sizes[0]} to {sizes[-1]}" if sizes[1:] else str(sizes[0])
    yield f"{said} and took batches of {size} snippet{'s' * (sizes[-1] > 1)}."
    terms = Recruitment.objects.get(study=study)
    if terms.checks:
        yield f"A batch held {terms.checks} attention check{'s' * (terms.checks > 1)}."
        failures = (batch.failed for pk in people for batch in every[pk])
        if max(failures) <= terms.allowed_failures:  # nobody was taken back against the rule
            by_rule = Q(excluded_because__in=[terms.exclusion_reason, terms.ONE_ANSWER])
            one_answer = ", or failed one and gave one answer throughout,"
            yield (
                f"By a rule fixed in advance, whoever failed more than {terms.allowed_failures}"
                f"{one_answer * terms.has_instructed_checks} was to be excluded; that applied to "
                f"{study.annotators.filter(by_rule).count() or 'nobody'}."
            )
    if not all(batch.is_done for batch in batches):
        yield "Ratings from unfinished batches are included."
