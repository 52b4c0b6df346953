"""Building the report from a ratings table or file."""

import hashlib
import json
import statistics
from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from analysis import __version__, scores
from analysis.agreement import agreement, disagreements
from analysis.annotators import ranking_conflict, summarise_annotators
from analysis.comparisons import Contrasts, comparisons, ranking, winner
from analysis.judge import judged
from analysis.kinds.labels import labels
from analysis.kinds.preferences import Votes, preferences, win_rate_gaps
from analysis.kinds.remarks import remarks
from analysis.pairs import annotator_pairs
from analysis.panel import Panel
from analysis.reading.layout import Layout
from analysis.reading.ratings import (
    KEY,
    Scales,
    scale_of,
)
from analysis.results import Decision, Findings, Report, Result, Study
from analysis.robustness import robustness
from analysis.scale import Scale
from analysis.stopping import Gaps, score_gaps, verdict
from analysis.tables import Tables, by_result, load, load_judge, names_in, present, without_excluded
from userfiles import InputError
from userfiles.source import File

MAX_RESULTS = 10_000  # sets times questions: as many as a study can have


def build_report(
    ratings: pd.DataFrame | File | Tables,
    scale: Scales | None = None,
    *,
    baseline: str | None = None,
    exclude: Mapping[str, str] | None = None,
    wer: Mapping[str, dict[str, float]] | None = None,
    condition_wer: Mapping[str, Mapping[str, dict[str, float]]] | None = None,
    study: Study | None = None,
    layout: Layout = Layout(),
    lower_is_better: Collection[str] | bool = (),
    judge: pd.DataFrame | File | None = None,
    decisions: Mapping[tuple[str, str], Decision] | None = None,
) -> Report:
    """A table of ratings, of votes or of other answers is known by its columns.

    `scale` is 1-5 unless given. `exclude` has a reason for each annotator to leave out. `wer` has
    the word error rate of what the models heard, by set and snippet, and `condition_wer` the same
    by set, condition and snippet. `layout` says what columns are, where their names do not.
    `lower_is_better` is true of all questions, or names some. `judge` has a model's scores.
    `decisions` has, by set and question, the looks of a study that could stop early.
    """
    scales, facts = scale or Scale(), study or Study()
    tables = load(ratings, scales, layout)
    _check(tables, baseline, exclude or {}, has_limit=study is None)
    lower = _lower(tables, lower_is_better)
    kept, exclusions = without_excluded(tables, exclude or {})
    report = Report("", facts, baseline, len(names_in(kept, "annotator")), [], exclusions, [])
    by_judge = {} if judge is None else dict(iter(by_result(load_judge(judge, scales, tables))))
    for (set_name, question), rows in by_result(kept.ratings):
        own = scale_of(question, scales)
        own = replace(own, lower_is_better=own.lower_is_better or question in lower)
        decision = (decisions or {}).get((set_name, question))
        contrasts = Contrasts(Panel(rows, own, set_name in facts.crowd, decision is not None))
        rates = (wer or {}).get(set_name, {}), (condition_wer or {}).get(set_name, {})
        report.results.append(result := _result(set_name, question, contrasts, baseline, *rates))
        result.decision = decision and _settled(decision, result, report, score_gaps(contrasts))
        if (scores := by_judge.get((set_name, question))) is not None:
            result.judge = judged(contrasts, scores, result.comparisons)
    for (set_name, question), rows in by_result(kept.votes):
        is_lower, is_crowd = question in lower, set_name in facts.crowd
        decision = (decisions or {}).get((set_name, question))
        found = preferences(rows, is_lower, facts.cells, baseline, is_crowd, decision is not None)
        if decision:
            gaps = win_rate_gaps(Votes(rows, is_crowd), is_lower)
            found.decision = _settled(decision, found, report, gaps)
        report.preferences.append(found)
    for (set_name, question), rows in by_result(kept.answers):
        if rows["kind"].iloc[0] == "text":
            report.remarks.append(remarks(rows, set_name in facts.crowd))
        else:
            known = facts.labels.get(question, [])
            report.labels.append(labels(rows, known, baseline, set_name in facts.crowd))
    if scale is None and kept.ratings is not None:
        report.notes += _on_the_assumed_scale(kept.ratings["rating"])
    if judge is not None and not any(
        r.judge and r.judge.agreement.responses for r in report.results
    ):
        report.notes.append("The judge has scored no response that people have rated.")
    report.signature = _signature(kept, report)
    return report


def _check(tables: Tables, baseline: str | None, exclude: Collection[str], has_limit: bool) -> None:
    counts = (t.groupby(["set", "question"], observed=True).ngroups for t in present(tables))
    if has_limit and sum(counts) > MAX_RESULTS:
        raise InputError(f"more than the limit of {MAX_RESULTS:,} combinations of set and question")
    if baseline is not None and baseline not in (systems := names_in(tables, "system", "right")):
        known = ", ".join(sorted(systems))
        raise InputError(f'the baseline "{baseline}" is not one of the rated systems: {known}')
    if exclude and (unknown := set(exclude) - names_in(tables, "annotator")):
        raise InputError(f'there are no ratings by "{min(unknown)}" to exclude')


def _lower(tables: Tables, given: Collection[str] | bool) -> set[str]:
    if not given:
        return set()
    known = {name.casefold(): name for name in names_in(tables, "question")}
    named = list(known) if given is True else [given] if isinstance(given, str) else given
    if unknown := [name for name in named if name.casefold() not in known]:
        raise InputError(f'the question "{unknown[0]}" is not one of: {", ".join(known.values())}')
    return {known[name.casefold()] for name in named}


def _on_the_assumed_scale(ratings: pd.Series) -> list[str]:
    if ratings.empty or {1, 5} <= set(ratings.unique()):
        return []
    return [
        f"The scale was taken to be 1-5, but ratings run from {ratings.min()} to {ratings.max()}. "
        "If it was another, give it (--scale): bucketed kappa, AC1 and the share above the "
        "midpoint depend on it."
    ]


def _settled(decision: Decision, result: Findings, report: Report, gaps: Gaps) -> Decision:
    """A decision stands as it was made. If exclusions have changed since, it is tried again."""
    if not decision.looks or not (last := decision.looks[-1]).verdict.decided:
        return replace(decision, ratings_used=result.ratings)
    made = replace(decision, decided=True, best=last.verdict.best, ratings_used=last.ratings)
    if {each.annotator for each in report.exclusions} != set(last.excluded):
        systems = [*last.verdict.order, *last.verdict.dropped]
        again = verdict(gaps, decision.goal, decision.difference, systems)
        made.still_holds = again.decided and again.best == made.best
    return made


def _result(
    set_name: str,
    question: str,
    contrasts: Contrasts,
    baseline: str | None,
    wer: dict[str, float],
    condition_wer: Mapping[str, dict[str, float]],
) -> Result:
    panel, given = contrasts.panel, contrasts.panel.as_given
    systems, compared = scores.system_scores(panel), comparisons(contrasts, baseline)
    losses, compared_losses = robustness(contrasts)
    rates = {
        condition: [by_snippet[name] for name in panel.snippets if name in by_snippet]
        for condition, by_snippet in condition_wer.items()
    }
    has_one_wer = len({loss.condition for loss in losses}) <= 1
    annotators, position_effect = summarise_annotators(given)
    result = Result(
        **panel.findings(set_name, question),
        scale=panel.scale,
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
            "Not every system was rated on every snippet. Differences are taken within snippets, "
            "so they may not equal the differences of the means. Systems "
            "are ranked by adjusted means, which follow those differences."
        )
    return warnings


def _signature(tables: Tables, report: Report) -> str:
    digest = hashlib.sha256()
    for table in present(tables):
        if "rating" in table:
            digest.update(table["rating"].to_numpy("<i8").tobytes())
        for column in table.columns.intersection([*KEY, "dialog", "condition", "right", "answer"]):
            names = table[column].astype("category").cat.remove_unused_categories().cat
            digest.update(json.dumps(names.categories.tolist()).encode())
            digest.update(names.codes.to_numpy("<i8").tobytes())
    scales = (str(r.scale) + "(lower)" * r.scale.lower_is_better for r in report.results)
    is_sample = any(each.allows_for_annotators for each in report.everything)
    parts = {
        "misheard": __version__,
        "scale": ",".join(dict.fromkeys(scales)) or "none",
        "ci": "95-dialog" + "-annotator" * is_sample,
        "test": "t-holm"
        + "-looks" * any(getattr(each, "decision", None) for each in report.everything),
        "baseline": report.baseline or "none",
        "excluded": len(report.exclusions),
        "data": digest.hexdigest()[:12],
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())
