"""The methods paragraph. People paste it into papers, so each sentence rests on a recorded fact."""

from collections.abc import Iterator

from analysis import __version__
from analysis.render import decisions, judge, kinds
from analysis.render.blocks import count
from analysis.render.prose import (
    on_exclusions,
    question_name,
    whom_intervals_speak_for,
    with_intervals,
)
from analysis.results import Report
from analysis.scale import Scale


def methods(report: Report) -> str:
    parts = (
        _on_rating(report),
        _on_tests(report),
        _on_other_kinds(report),
        _on_savings(report),
        _on_intervals(report),
    )
    sentences = dict.fromkeys(sentence for part in parts for sentence in part if sentence)
    return " ".join([*sentences, f"The analysis used Misheard {__version__}."])


def _on_rating(report: Report) -> Iterator[str]:
    results, study = report.everything, report.study
    systems = {name for result in results for name in result.systems}
    sets = {r.set: r for r in sorted(results, key=lambda r: r.snippets)}.values()  # the fullest
    noun = (
        "rating"
        if results == report.results
        else "vote"
        if results == report.preferences
        else "answer"
    )
    snippets, dialogs = sum(r.snippets for r in sets), sum(r.dialogs for r in sets)
    yield (
        f"{count(report.annotators, 'annotator')} gave "
        f"{count(sum(result.ratings for result in results), noun)} "
        f"{'to' if noun == 'rating' else 'on'} the responses of "
        f"{count(len(systems), 'system')} on {count(snippets, 'snippet')}"
        + f" from {count(dialogs, 'dialog')}" * (dialogs < snippets)
        + f" in {count(len(sets), 'set')}" * (len(sets) > 1)
        + "."
    )
    yield study.provenance
    yield study.recruitment
    if study.collected_here and results == report.preferences:
        yield "Annotators saw the written history and two responses to it, without system names."
    elif study.collected_here:
        order = (
            "an order balanced over screen positions"
            if study.has_balanced_order
            else "shuffled order"
        )
        some = "some of the" if study.shows_subsets else "all"
        responses = f"{some} responses to it, without system names, in {order}"
        shown = responses if len(systems) > 1 else "a response to it"
        yield f"Annotators saw the written history and {shown}."
    if any(sum(s.ratings for s in r.systems.values()) > r.ratings for r in report.results):
        yield (
            "Where a model gave the same response under several conditions, it was rated once; "
            "that rating counts for each of them, and once in agreement."
        )
    for question, result in {result.question: result for result in report.results}.items():
        wording = study.wording.get(question)
        asked = f'"{wording}"' if wording else question_name(report, result)
        yield f"Responses were rated{f' for {asked}' * bool(asked)} {_on_scale(result.scale)}."
    if report.exclusions:
        yield on_exclusions(report)
    if study.wer_rule:
        yield f"For word error rates, words were compared {study.wer_rule}."


def _on_tests(report: Report) -> Iterator[str]:
    if report.results:
        yield "A system's score is the mean over snippets of each response's mean rating."
    every = [each for result in report.results for each in result.comparisons]
    used = {(each.test, each.paired) for each in every}
    tests = [
        name
        for is_used, name in [
            (("t", True) in used, "paired t-tests on the snippets that two systems share"),
            (
                ("t within pages", True) in used,
                "t-tests from a least-squares fit with a term for each page",
            ),
            (("t", False) in used, "Welch's t-tests where they share few snippets or none"),
            (any(test == "sign" for test, _ in used), "sign tests where a difference never varied"),
        ]
        if is_used
    ]
    if tests:
        against = f"against {report.baseline}" if report.baseline else "between all systems"
        is_family = any(sum(c.p is not None for c in r.comparisons) > 1 for r in report.results)
        within = " within each set and question" * (len(report.results) > 1)
        holm = f", with Holm's correction{within}" * is_family
        yield f"Differences {against} were tested two-sided, by {', and by '.join(tests)}{holm}."
    if untested := sum(each.test is None for each in every):
        yield f"The design allowed no test of {count(untested, 'difference')}."
    if any(each.p is not None for result in report.results for each in result.robustness):
        compared = any(c.p is not None for r in report.results for c in r.robustness_comparisons)
        yield (
            "A model's loss is how much worse it scored under a condition than with the written "
            f"text. Losses{' and their differences' * compared} were tested in the same way, "
            f"{'each ' * compared}as a family of their own."
        )


def _on_savings(report: Report) -> Iterator[str]:
    for each in decisions.of(report):
        yield from decisions.methods(*each)
    yield from (judge.methods(each.judge) for each in report.results if each.judge)


def _on_other_kinds(report: Report) -> Iterator[str]:
    for result, kind in kinds.others(report):
        wording, name = report.study.wording.get(result.question), question_name(report, result)
        yield from kind.methods(
            result, f', for "{wording}"' if wording else f", for {name}" * bool(name)
        )


def _on_intervals(report: Report) -> Iterator[str]:
    results = with_intervals(report)
    estimates = [score.mean for each in report.results for score in each.systems.values()]
    estimates += [own.win_rate for each in report.preferences for own in each.systems.values()]
    estimates += [
        s for each in report.labels for x in each.labels.values() for s in x.shares.values()
    ]
    unit = "dialog" if any(each.dialogs < each.snippets for each in results) else "snippet"
    two_way = [each.allows_for_annotators for each in results]
    two_way += [
        c.allows_for_annotators for each in report.results for c in each.comparisons if c.test
    ]
    if any(each.low is not None for each in estimates):
        also = " and by annotator" + ", where those are a sample" * (not all(two_way))
        freedom = ", with Satterthwaite's degrees of freedom" * (any(two_way) or unit == "dialog")
        yield (
            f"Intervals are 95% t intervals from standard errors clustered by {unit}"
            f"{also * any(two_way)}{freedom}."
        )
        yield whom_intervals_speak_for(report)
    if any(each.agreement.units for each in report.results):
        has_interval = any(each.agreement.observed.low is not None for each in report.results)
        yield (
            "Agreement was measured on responses with two or more ratings"
            f"{', with jackknife errors' * has_interval}; bucketed kappa merges the points below "
            "the scale's midpoint, and those above it."
        )


def _on_scale(scale: Scale) -> str:
    low, high = (
        f" ({scale.labels[i]})" if scale.labels and scale.labels[i] else "" for i in (0, -1)
    )
    return (
        f"from {scale.low}{low} to {scale.high}{high}"
        + ", where lower is better" * scale.lower_is_better
    )
