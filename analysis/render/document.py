"""The report as a list of headings, paragraphs, tables and figures."""

from collections.abc import Iterator
from functools import partial

from analysis.render import decisions, figures, judge, kinds, prose
from analysis.render.blocks import Block, Figure, Heading, Paragraph, Table, reasons, with_interval
from analysis.render.details import details, shortened
from analysis.render.losses import losses
from analysis.render.methods import methods
from analysis.render.ranks import ranks, table_7
from analysis.results import Estimate, Report, Result

COEFFICIENTS = {
    "observed": "Observed agreement",
    "fleiss_kappa": "Fleiss' kappa",
    "fleiss_kappa_bucketed": "Fleiss' kappa, bucketed",
    "gwet_ac1": "Gwet's AC1",
    "alpha_nominal": "Krippendorff's alpha, nominal",
    "alpha_ordinal": "Krippendorff's alpha, ordinal",
    "alpha_interval": "Krippendorff's alpha, interval",
}


def compose(report: Report) -> list[Block]:
    blocks: list[Block] = [Heading(report.study.title, 1), *_findings(report)]
    if report.results:
        blocks += _results(report)
    has_sets = len({each.set for each in report.everything}) > 1
    for result, kind in kinds.others(report):
        name = prose.question_name(report, result)
        wording = report.study.wording.get(result.question) or name or "Preferences"
        title = _in_brackets(result.set * has_sets)
        blocks += [Heading(wording + title), *kind.blocks(result, title, bool(report.baseline))]
    if any(decision.looks for _, decision in decisions.of(report)):
        blocks.append(Heading("Stopping"))
        for decided, decision in decisions.of(report):
            blocks += decisions.looks(decision, _in_brackets(decided.set * has_sets))
    if report.exclusions:
        rows = [[each.annotator, each.reason, str(each.ratings)] for each in report.exclusions]
        header = ["Annotator", "Reason", "Ratings"]
        blocks += [Heading("Exclusions"), shortened("Excluded annotators", header, rows, (0, 1))]
    if report.everything:
        blocks += [Heading("Methods"), Paragraph(methods(report))]
    for number, figure in enumerate((each for each in blocks if isinstance(each, Figure)), 1):
        figure.number = number
    return [*blocks, Paragraph(report.signature, "signature")]


def _findings(report: Report) -> Iterator[Block]:
    yield Heading("Findings")
    yield from map(Paragraph, prose.findings(report))
    if prose.with_intervals(report):
        yield Paragraph(prose.whom_intervals_speak_for(report))
    yield from (Paragraph(text, "warning") for text in prose.caveats(report))
    for result, title in prose.titled(report):
        where = f"{title}: " * (len(report.everything) > 1)
        yield from (Paragraph(where + warning, "warning") for warning in result.warnings)


def _results(report: Report) -> Iterator[Block]:
    has_sets, has_baseline = len({each.set for each in report.results}) > 1, bool(report.baseline)
    by_question: dict[str, list[Result]] = {}
    for result in report.results:
        by_question.setdefault(result.question, []).append(result)
    titled = [
        (result, _in_brackets(result.set * has_sets, *_asked(report, result)))
        for result in report.results
    ]
    if any(result.robustness for result in report.results):
        yield Heading("The cost of mishearing")
        yield from (part for each in titled if each[0].robustness for part in losses(*each))
    yield Heading("Scores")
    for results in by_question.values():
        if len(results) > 1:
            yield table_7(_in_brackets(*_asked(report, results[0])), results)
    for result, title in titled:
        yield from ranks(result, title, has_baseline)
        caption = f"How each system was rated{title}, in percent, with each snippet counting once."
        yield Figure(caption, "ratings", partial(figures.diverging_bars, result))
    if any(result.judge for result in report.results):
        yield Heading("A model as judge")
        for result, title in titled:
            yield from judge.tables(result, result.judge, title) if result.judge else ()
    yield Heading("Agreement")
    for results in by_question.values():
        yield _agreement(_in_brackets(*_asked(report, results[0])), results)
    for result, title in prose.titled(report):
        yield Heading("In detail" + f": {title}" * (len(report.results) > 1))
        yield from details(result, has_baseline)


def _asked(report: Report, result: Result) -> tuple[str, str]:
    return prose.question_name(report, result), "lower is better" * result.scale.lower_is_better


def _in_brackets(*parts: str) -> str:
    return f" ({', '.join(filter(None, parts))})" if any(parts) else ""


def _agreement(title: str, results: list[Result]) -> Table:
    rows = [["Responses with two or more ratings", *(f"{r.agreement.units:,}" for r in results)]]
    estimates: dict[str, Estimate] = {}
    for key, label in COEFFICIENTS.items():
        rows.append([label, *(with_interval(getattr(r.agreement, key), ".3f") for r in results)])
        estimates |= {f"{label} on {r.set}": getattr(r.agreement, key) for r in results}
    caption = f"Agreement{title}, with 95% intervals"
    return Table(caption, ["Measure", *(r.set for r in results)], rows, reasons(estimates))
