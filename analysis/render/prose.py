"""The findings, in sentences."""

from analysis.render import decisions, judge, kinds, losses
from analysis.render.blocks import count, in_words, listed, number
from analysis.render.ranks import on_support
from analysis.results import Findings, Report, Result


def title_of(report: Report, result: Findings) -> str:
    return result.set + f", {result.question}" * report.has_questions


def titled(report: Report) -> list[tuple[Result, str]]:
    return [(each, title_of(report, each)) for each in report.results]


def question_name(report: Report, result: Findings) -> str:
    """Nothing for a name that was not chosen, unless it tells questions apart."""
    wording = report.study.wording.get(result.question, "").casefold()
    is_left_over = report.study.completeness and " appropriate" not in f" {wording}"
    if result.question == "rating" or (result.question == "appropriate" and is_left_over):
        return result.question * report.has_questions
    return result.question


def findings(report: Report) -> list[str]:
    if not (several := len(report.everything)):
        return ["There are no ratings to report yet."]
    said: list[tuple[Findings, str]] = [
        (r, decisions.finding(r, d)) for r, d in decisions.of(report)
    ]
    said += [(r, text) for r in report.results for text in losses.findings(r)]
    said += [(r, f"{_on_scores(r)} {_on_agreement(r)}") for r in report.results]
    said += [(r, judge.finding(r.judge)) for r in report.results if r.judge]
    said += [(r, text) for r, kind in kinds.others(report) for text in kind.findings(r)]
    return [f"{title_of(report, result)}: " * (several > 1) + text for result, text in said]


def with_intervals(report: Report) -> list[Findings]:
    return [*report.results, *report.preferences, *report.labels]


def whom_intervals_speak_for(report: Report) -> str:
    results = with_intervals(report)
    material = "dialogs" if any(each.dialogs < each.snippets for each in results) else "snippets"
    opening = f"Intervals and tests speak for {material} like these"
    general = [title_of(report, each) for each in results if each.allows_for_annotators]
    if len(general) == len(results):
        return f"{opening} and for annotators like these."
    these = "this annotator" if report.annotators == 1 else "these annotators"
    exceptions = [f"in {listed(general)}"] * bool(general)
    if any(
        c.allows_for_annotators > r.allows_for_annotators
        for r in report.results
        for c in r.comparisons
    ):
        exceptions.append("in comparisons of systems that different people rated")
    but = f", except {' and '.join(exceptions)}" * bool(exceptions)
    return f"{opening} as rated by {these}, not for annotators in general{but}."


def caveats(report: Report) -> list[str]:
    said = list(report.notes)
    progress = report.study.completeness
    is_open = not all(decision.decided for _, decision in decisions.of(report)) or not any(
        decisions.of(report)
    )
    if progress and is_open and not progress.is_complete:
        said.append(
            f"The study is unfinished: {progress.rated:,} of {progress.assigned:,} planned "
            f"pages are rated, and {progress.snippets_rated:,} of the {progress.snippets:,} "
            "snippets have been rated in full."
        )
    if report.exclusions:
        said.append(on_exclusions(report))
    return said


def _on_scores(result: Result) -> str:
    first, *rest = result.ranking
    mean = in_words(result.systems[first.system].mean)
    if not rest:
        return f"The mean rating is {mean}."
    kind = "mean"
    if first.adjusted_mean is not None:
        kind, mean = "adjusted mean", number(first.adjusted_mean)
    if result.winner:
        side = "below" if result.scale.lower_is_better else "above"
        said = f"The tests put {result.winner} {side} every other system"
        article = "an" if first.adjusted_mean is not None else "a"
        return f"{said}, with {article} {kind} of {mean}." + " Lower is better." * (side == "below")
    tied = [each.system for each in result.ranking if each.rank == first.rank]
    end = "lowest" if result.scale.lower_is_better else "highest"
    lead = f"{listed(tied)} {'share' if tied[1:] else 'has'} the {end} {kind}, {mean}"
    if not any(each.p is not None for each in result.comparisons):
        why = result.comparisons[0].difference.reason if result.comparisons else "no comparison"
        return f"No difference could be tested ({why}); {lead}."
    return f"{on_support(result.comparisons, len(result.systems))} Of the systems, {lead}."


def _on_agreement(result: Result) -> str:
    kappa = result.agreement.fleiss_kappa_bucketed
    if kappa.value is None:
        return f"Kappa is undefined: {kappa.reason}."
    shared = count(result.agreement.units, "shared response")
    return (
        f"Bucketed Fleiss' kappa is {in_words(kappa)} on {shared}; "
        f"on the whole scale it is {number(result.agreement.fleiss_kappa.value)}."
    )


def on_exclusions(report: Report) -> str:
    ratings = count(sum(exclusion.ratings for exclusion in report.exclusions), "rating")
    return f"Excluded from every figure: {count(len(report.exclusions), 'annotator')}, {ratings}."
