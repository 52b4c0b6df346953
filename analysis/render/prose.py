"""The findings and the methods, in sentences."""

from analysis import __version__
from analysis.render.blocks import count, number
from analysis.results import Estimate, Report, Result
from analysis.scale import Scale


def title_of(result: Result, report: Report) -> str:
    has_questions = len({each.question for each in report.results}) > 1
    return f"{result.set}, {result.question}" if has_questions else result.set


def findings(report: Report) -> list[str]:
    if not report.results:
        return ["There are no ratings to report yet."]
    return [
        (f"{title_of(result, report)}: " if len(report.results) > 1 else "")
        + f"{_on_scores(result, report.baseline)} {_on_agreement(result)}"
        for result in report.results
    ]


def caveats(report: Report) -> list[str]:
    said = list(report.notes)
    progress = report.study.completeness
    if progress and not progress.is_complete:
        said.append(
            f"The study is unfinished: {progress.rated:,} of {progress.assigned:,} planned "
            f"pages are rated, and {progress.snippets_rated:,} of the {progress.snippets:,} "
            "snippets have been rated in full."
        )
    if report.exclusions:
        said.append(_on_exclusions(report))
    return said


def methods(report: Report) -> str:
    results, study = report.results, report.study
    systems = {name for result in results for name in result.systems}
    sets = {r.set: r.snippets for r in sorted(results, key=lambda r: r.snippets)}  # the most
    sentences = [
        f"{count(report.annotators, 'annotator')} gave "
        f"{count(sum(result.ratings for result in results), 'rating')} to the responses of "
        f"{count(len(systems), 'system')} on {count(sum(sets.values()), 'snippet')} in "
        f"{count(len(sets), 'set')}.",
        study.provenance,
        study.recruitment,
    ]
    if study.collected_here:
        sentences.append(
            "Annotators saw the written history and all responses to it, without system names, "
            "in an order balanced over screen positions."
        )
    for question, scale in {result.question: result.scale for result in results}.items():
        asked = f'"{study.wording[question]}"' if question in study.wording else question
        rated_for = "" if asked == "rating" else f" for {asked}"
        sentences.append(f"Responses were rated{rated_for} {_on_scale(scale)}.")
    if report.exclusions:
        sentences.append(_on_exclusions(report))
    if study.wer_rule:
        sentences.append(f"For word error rates, words were compared {study.wer_rule}.")
    against = f"against {report.baseline}" if report.baseline else "between all systems"
    sentences.append(
        "A system's score is the mean over snippets of each response's mean rating. Differences "
        f"{against} were tested with two-sided paired t-tests over snippets, with Holm's "
        "correction within each set and question."
    )
    if any(not comparison.paired for result in results for comparison in result.comparisons):
        sentences.append("Systems rated mostly on different snippets were given Welch's test.")
    sentences.append(
        "Agreement was measured on responses with two or more ratings; bucketed kappa merges the "
        "points below the scale's midpoint, and those above it. All intervals are 95% and take "
        "the snippet as the sampling unit (t intervals for scores, jackknife-t for agreement). "
        "They speak for these annotators, not for annotators in general. "
        f"The analysis used Misheard {__version__}."
    )
    return " ".join(filter(None, sentences))


def _on_scores(result: Result, baseline: str | None) -> str:
    best, score = max(result.systems.items(), key=lambda item: item[1].mean.value or 0)
    mean = _in_words(score.mean)
    if len(result.systems) == 1:
        return f"The mean rating is {mean}."
    if result.winner:
        won = _in_words(result.systems[result.winner].mean)
        return f"The tests put {result.winner} above every other system, with a mean of {won}."
    tied = [name for name, each in result.systems.items() if each.mean.value == score.mean.value]
    lead = f"{' and '.join(tied)} share" if len(tied) > 1 else f"{best} has"
    if len(result.comparisons) == 1 and len(result.systems) == 2:
        return f"The test does not separate the two systems; {lead} the highest mean, {mean}."
    supported = sum(comparison.better is not None for comparison in result.comparisons)
    among = f"from {baseline}" if baseline else "between systems"
    return (
        f"The tests show no overall winner; {lead} the highest mean, {mean}. They support "
        f"{supported or 'none'} of the {count(len(result.comparisons), 'difference')} {among}."
    )


def _on_agreement(result: Result) -> str:
    kappa = result.agreement.fleiss_kappa_bucketed
    if kappa.value is None:
        return f"Kappa is undefined: {kappa.reason}."
    shared = count(result.agreement.units, "shared response")
    return (
        f"Bucketed Fleiss' kappa is {_in_words(kappa)} on {shared}; "
        f"on the whole scale it is {number(result.agreement.fleiss_kappa.value)}."
    )


def _on_exclusions(report: Report) -> str:
    ratings = count(sum(exclusion.ratings for exclusion in report.exclusions), "rating")
    return f"Excluded from every figure: {count(len(report.exclusions), 'annotator')}, {ratings}."


def _on_scale(scale: Scale) -> str:
    low, high = (
        f" ({scale.labels[i]})" if scale.labels and scale.labels[i] else "" for i in (0, -1)
    )
    return f"from {scale.low}{low} to {scale.high}{high}"


def _in_words(estimate: Estimate) -> str:
    if estimate.low is None:
        return number(estimate.value)
    return (
        f"{number(estimate.value)} (95% interval {number(estimate.low)} to {number(estimate.high)})"
    )
