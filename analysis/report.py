"""Building the report from a ratings table or file."""

import hashlib
import json
import logging
import statistics
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from analysis import __version__, scores
from analysis.agreement import agreement, disagreements
from analysis.annotators import ranking_conflict, summarise_annotators
from analysis.comparisons import Contrasts, comparisons, ranking, winner
from analysis.pairs import annotator_pairs
from analysis.panel import Panel
from analysis.reading.layout import Layout
from analysis.reading.ratings import KEY, Scales, read_ratings, scale_of, tidy_ratings
from analysis.results import Exclusion, Report, Result, Study
from analysis.robustness import robustness
from analysis.scale import Scale
from userfiles import InputError
from userfiles.source import File

log = logging.getLogger(__name__)

MAX_RESULTS = 10_000  # sets times questions: as many as a study can have


def build_report(
    ratings: pd.DataFrame | File,
    scale: Scales | None = None,
    *,
    baseline: str | None = None,
    exclude: Mapping[str, str] | None = None,
    wer: Mapping[str, dict[str, float]] | None = None,
    condition_wer: Mapping[str, Mapping[str, dict[str, float]]] | None = None,
    study: Study | None = None,
    layout: Layout = Layout(),
    lower_is_better: Collection[str] | bool = (),
) -> Report:
    """`scale` is 1-5 unless given. `exclude` has a reason for each annotator to leave out, and
    `wer` the word error rate of what the models heard, by set and snippet. `layout` says what
    columns are, where their names do not.
    `lower_is_better` is true of all questions, or names some. `condition_wer` is like `wer`,
    by set, condition and snippet.
    """
    scales = scale or Scale()
    table = load(ratings, scales, layout)
    if study is None and table.groupby(["set", "question"], observed=True).ngroups > MAX_RESULTS:
        raise InputError(f"more than the limit of {MAX_RESULTS:,} combinations of set and question")
    if baseline is not None and baseline not in table["system"].cat.categories:
        known = ", ".join(table["system"].cat.categories)
        raise InputError(f'the baseline "{baseline}" is not one of the rated systems: {known}')
    scales = _with_directions(scales, table["question"].cat.categories, lower_is_better)
    kept, exclusions = without_excluded(table, exclude or {})
    rates: tuple[Any, Any] = (wer or {}, condition_wer or {})
    results = [
        _result(set_name, question, panel, baseline, *(each.get(set_name, {}) for each in rates))
        for (set_name, question), panel in panels(
            kept, scales, study.crowd if study else ()
        ).items()
    ]
    notes = []
    if scale is None and len(kept) and not {1, 5} <= set(kept["rating"].unique()):
        notes.append(
            f"The scale was taken to be 1-5, but ratings run from {kept['rating'].min()} to "
            f"{kept['rating'].max()}. If it was another, give it (--scale): bucketed kappa, AC1 "
            "and the share above the midpoint depend on it."
        )
    signature = _signature(kept, results, baseline, len(exclusions))
    annotators = kept["annotator"].nunique()
    return Report(signature, study or Study(), baseline, annotators, results, exclusions, notes)


def load(ratings: pd.DataFrame | File, scales: Scales, layout: Layout) -> pd.DataFrame:
    if isinstance(ratings, pd.DataFrame):
        table, reading, has_unused = tidy_ratings(ratings, scales, layout=layout)
        if has_unused:
            log.warning("%s", reading)
        return table
    table, reading, _ = read_ratings(ratings, scales, layout=layout)
    log.info("%s", reading)
    return table


def panels(
    table: pd.DataFrame, scales: Scales, crowd: Collection[str] = ()
) -> dict[tuple[str, str], Panel]:
    groups = table.groupby(["set", "question"], observed=True)
    return {key: Panel(rows, scale_of(key[1], scales), key[0] in crowd) for key, rows in groups}


def without_excluded(
    table: pd.DataFrame, exclude: Mapping[str, str]
) -> tuple[pd.DataFrame, list[Exclusion]]:
    if unknown := [name for name in exclude if name not in table["annotator"].cat.categories]:
        raise InputError(f'there are no ratings by "{unknown[0]}" to exclude')
    is_out = (table["excluded"] != "") | table["annotator"].isin(list(exclude))
    exclusions = [
        Exclusion(
            name,
            exclude.get(name) or max(rows["excluded"].unique()),
            int((rows["same_as"] == "").sum()),
        )
        for name, rows in table[is_out].groupby("annotator", observed=True)
    ]
    return table[~is_out] if exclusions else table, exclusions


def _with_directions(scales: Scales, questions: pd.Index, lower: Collection[str] | bool) -> Scales:
    if not lower:
        return scales
    known = {name.casefold(): scale_of(name, scales) for name in questions}
    for name in list(known) if lower is True else [lower] if isinstance(lower, str) else lower:
        known[name.casefold()] = replace(scale_of(name, known), lower_is_better=True)
    return known


def _result(
    set_name: str,
    question: str,
    panel: Panel,
    baseline: str | None,
    wer: dict[str, float],
    condition_wer: Mapping[str, dict[str, float]],
) -> Result:
    contrasts, given = Contrasts(panel), panel.as_given
    systems, compared = scores.system_scores(panel), comparisons(contrasts, baseline)
    losses, compared_losses = robustness(contrasts)
    rates = {
        condition: [by_snippet[name] for name in panel.snippets if name in by_snippet]
        for condition, by_snippet in condition_wer.items()
    }
    has_one_wer = len({loss.condition for loss in losses}) <= 1
    annotators, position_effect = summarise_annotators(given)
    result = Result(
        set=set_name,
        question=question,
        scale=panel.scale,
        snippets=len(panel.snippets),
        dialogs=int(panel.dialog.max()) + 1,
        ratings=len(given.rating),
        allows_for_annotators=panel.is_a_sample,
        agreement=agreement(given),
        systems=systems,
        comparisons=compared,
        ranking=ranking(panel, systems, compared),
        winner=winner(panel.systems, compared),
        robustness=losses,
        robustness_comparisons=compared_losses,
        condition_wer={name: statistics.fmean(each) for name, each in rates.items() if each},
        by_wer=scores.by_wer(panel, wer) if wer and has_one_wer else None,
        annotator_pairs=annotator_pairs(given),
        disagreements=disagreements(given),
        annotators=annotators,
        position_effect=position_effect,
        warnings=[],
    )
    result.warnings = _warnings(result, given)
    return result


def _warnings(result: Result, panel: Panel) -> list[str]:
    warnings = []
    observed, kappa = result.agreement.observed.value, result.agreement.fleiss_kappa.value
    if observed is not None and kappa is not None and observed >= 0.6 and kappa <= observed / 2.5:
        warnings.append(
            f"Annotators agree {observed:.0%} of the time, yet kappa is {kappa:.2f}: ratings crowd "
            "into few categories, so chance agreement is high. Read Gwet's AC1 beside it."
        )
    if conflict := ranking_conflict(panel, result.annotators):
        warnings.append(conflict)
    if constant := [name for name, each in result.annotators.items() if each.identical_answers]:
        names = ", ".join(constant) if len(constant) <= 5 else f"{len(constant)} annotators"
        warnings.append(f"{names} gave the same answer throughout.")
    effect = result.position_effect
    if effect.low is not None and effect.high is not None and effect.low * effect.high > 0:
        warnings.append(f"Ratings change by {effect.value:+.2f} for each place down the screen.")
    if unpaired := sum(not comparison.paired for comparison in result.comparisons):
        warnings.append(
            f"{unpaired} of {len(result.comparisons)} comparisons are unpaired, because the two "
            "systems were rated mostly on different snippets."
        )
    if result.ranking[0].adjusted_mean is not None:
        warnings.append(
            "Not every system was rated on every snippet. Each difference uses the snippets that "
            "the two systems share, so it may not equal the difference of their means. Systems "
            "are ranked by adjusted means, which follow those differences."
        )
    return warnings


def _signature(
    table: pd.DataFrame, results: list[Result], baseline: str | None, excluded: int
) -> str:
    digest = hashlib.sha256(table["rating"].to_numpy("<i8").tobytes())
    for column in [*KEY, "dialog", "condition"]:
        names = table[column].cat.remove_unused_categories().cat
        digest.update(json.dumps(names.categories.tolist()).encode())
        digest.update(names.codes.to_numpy("<i8").tobytes())
    parts = {
        "misheard": __version__,
        "scale": ",".join(
            dict.fromkeys(str(r.scale) + "(lower)" * r.scale.lower_is_better for r in results)
        )
        or "none",
        "ci": "95-dialog" + "-annotator" * any(each.allows_for_annotators for each in results),
        "test": "t-holm",
        "baseline": baseline or "none",
        "excluded": excluded,
        "data": digest.hexdigest()[:12],
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())
