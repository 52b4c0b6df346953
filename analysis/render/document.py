"""The report as a list of headings, paragraphs, tables and figures."""

import textwrap
from collections.abc import Iterator
from functools import partial

from analysis.pairs import MAX_PAIRS
from analysis.render import figures, prose
from analysis.render.blocks import (
    Block,
    Figure,
    Heading,
    Paragraph,
    Table,
    number,
    p_value,
    reasons,
    with_interval,
)
from analysis.results import AnnotatorSummary, ByWer, Estimate, Report, Result

ROWS_SHOWN = 40  # of annotators and their pairs; report.json has them all
CONFUSIONS_SHOWN = 3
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
    blocks: list[Block] = [Heading(report.study.title, 1), Heading("Findings")]
    blocks += [Paragraph(text) for text in prose.findings(report)]
    blocks += [Paragraph(text, "warning") for text in prose.caveats(report)]
    titled = [(prose.title_of(result, report), result) for result in report.results]
    for title, result in titled:
        where = f"{title}: " if len(titled) > 1 else ""
        blocks += [Paragraph(where + warning, "warning") for warning in result.warnings]
    if titled:
        blocks.append(Heading("Scores"))
    for title, result in titled:
        caption = (
            f"How each system was rated, in percent, with each snippet counting once: {title}."
        )
        blocks.append(Figure(caption, partial(figures.diverging_bars, result)))
        if any(comparison.difference.low is not None for comparison in result.comparisons):
            caption = (
                f"Differences with 95% intervals: {title}. A filled point is supported after "
                "Holm's correction."
            )
            blocks.append(Figure(caption, partial(figures.differences, result)))
    for question in dict.fromkeys(result.question for result in report.results):
        results = [result for result in report.results if result.question == question]
        blocks += [_table_7(question, results), _agreement(question, results)]
    for title, result in titled:
        blocks += [Heading(f"In detail: {title}"), *_details(result)]
    if report.exclusions:
        rows = [[each.annotator, each.reason, str(each.ratings)] for each in report.exclusions]
        header = ["Annotator", "Reason", "Ratings"]
        blocks += [Heading("Exclusions"), _shortened("Excluded annotators", header, rows, (0, 1))]
    if titled:
        blocks += [Heading("Methods"), Paragraph(prose.methods(report))]
    return [*blocks, Paragraph(report.signature, "signature")]


def _table_7(question: str, results: list[Result]) -> Table:
    rows = [
        [name]
        + [
            with_interval(result.systems[name].mean) + " *" * (name == result.winner)
            if name in result.systems
            else "not rated"
            for result in results
        ]
        for name in dict.fromkeys(name for result in results for name in result.systems)
    ]
    notes = reasons({f"{n} on {r.set}": s.mean for r in results for n, s in r.systems.items()})
    if any(result.winner for result in results):
        notes.append("* Above every other system, with p < 0.05 after Holm's correction.")
    caption = f"Mean rating{_named(question)}, with 95% intervals"
    return Table(caption, ["System", *(result.set for result in results)], rows, notes)


def _agreement(question: str, results: list[Result]) -> Table:
    rows = [["Responses with two or more ratings", *(f"{r.agreement.units:,}" for r in results)]]
    estimates: dict[str, Estimate] = {}
    for key, label in COEFFICIENTS.items():
        rows.append([label, *(with_interval(getattr(r.agreement, key), ".3f") for r in results)])
        estimates |= {f"{label} on {r.set}": getattr(r.agreement, key) for r in results}
    caption = f"Agreement{_named(question)}, with 95% intervals"
    return Table(caption, ["Measure", *(r.set for r in results)], rows, reasons(estimates))


def _named(question: str) -> str:
    return "" if question == "rating" else f" ({question})"


def _details(result: Result) -> Iterator[Block]:
    yield _systems(result)
    if result.comparisons:
        yield _comparisons(result)
    if result.by_wer:
        yield _by_wer(result.by_wer)
    yield _annotators(result)
    yield from _pairs(result)
    if result.disagreements:
        has_text = any(each.response is not None for each in result.disagreements)
        rows = [
            [each.snippet, each.system, textwrap.shorten(" ".join(map(str, each.ratings)), 40)]
            + [textwrap.shorten(each.response or "", 70, placeholder="...")] * has_text
            for each in result.disagreements
        ]
        header = ["Snippet", "System", "Ratings"] + ["Response"] * has_text
        yield Table("Responses that annotators disagree on most", header, rows, [], (0, 1, 2, 3))


def _systems(result: Result) -> Table:
    points = [str(point) for point in result.scale.points] if len(result.scale.points) <= 11 else []
    rows = [
        [name, with_interval(score.mean), with_interval(score.share_appropriate, ".0%")]
        + [f"{n:,}" for n in (score.snippets, score.ratings, *score.counts[: len(points)])]
        for name, score in result.systems.items()
    ]
    share = "Appropriate" if result.question == "appropriate" else "Above midpoint"
    note = f"{share}: the share of ratings above {result.scale.midpoint:g}, averaged over snippets."
    header = ["System", "Mean", share, "Snippets", "Ratings", *points]
    return Table("Scores, and the count of each rating", header, rows, [note])


def _comparisons(result: Result) -> Table:
    rows = [
        [
            each.a,
            each.b,
            with_interval(each.difference, "+.2f"),
            p_value(each.p),
            p_value(each.p_holm),
            f"{each.shared_snippets:,}" if each.paired else "unpaired",
            each.better or "",
        ]
        for each in result.comparisons
    ]
    notes = reasons({f"{each.a} and {each.b}": each.difference for each in result.comparisons})
    notes.append("Intervals are not corrected, so one can miss 0 while Holm's p stays above 0.05.")
    header = ["A", "B", "A minus B", "p", "p (Holm)", "Pairs", "Better"]
    return Table("Differences between systems", header, rows, notes, (0, 1, 6))


def _by_wer(by_wer: ByWer) -> Table:
    rows = [
        [name, *(with_interval(band.means[name]) for band in by_wer.bands)]
        + [with_interval(slope, "+.2f")]
        for name, slope in by_wer.slopes.items()
    ]
    estimates = {f"{n} at WER {b.band}": e for b in by_wer.bands for n, e in b.means.items()}
    notes = reasons(estimates | {f"Slope of {n}": slope for n, slope in by_wer.slopes.items()})
    notes.append(
        "Snippets with many errors may be harder in other ways. A system that was fed the written "
        "text shows how much."
    )
    header = ["System", *(f"{b.band} (n={b.snippets})" for b in by_wer.bands), "Per 0.1 WER"]
    return Table("Scores by the word error rate of what the models heard", header, rows, notes)


def _annotators(result: Result) -> Table:
    rows = [
        [
            name + " (one answer only)" * each.identical_answers,
            f"{each.snippets:,}",
            number(each.mean),
            number(each.leniency, "+.2f"),
            number(each.agreement, ".0%"),
            number(each.median_seconds, ".0f"),
            number(each.position_effect, "+.2f"),
            _ranking(each),
        ]
        for name, each in result.annotators.items()
    ]
    header = [
        "Annotator",
        "Snippets",
        "Mean",
        "Leniency",
        "Agrees",
        "Seconds",
        "Position",
        "Ranking",
    ]
    table = _shortened("Annotators", header, rows, (0, 7))
    effect = result.position_effect
    table.notes.append(
        "Leniency and Agrees compare with the others on shared responses. Seconds is the median "
        "for a snippet. Position is the change for each place down the screen; for all together, "
        f"{with_interval(effect, '+.3f')}{f' ({effect.reason})' if effect.reason else ''}."
    )
    return table


def _ranking(summary: AnnotatorSummary) -> str:
    text, previous = "", None
    for name, mean in list(summary.system_means.items())[:6]:
        text += name if previous is None else f" {'=' if mean == previous else '>'} {name}"
        previous = mean
    return text + " ..." * (len(summary.system_means) > 6)


def _pairs(result: Result) -> Iterator[Block]:
    pairs = result.annotator_pairs
    if pairs is None:
        yield Paragraph(f"Cohen's kappa is left out: over {MAX_PAIRS} pairs share responses.")
    if not pairs:
        return
    rows = [[p.a, p.b, f"{p.units:,}", with_interval(p.cohen_kappa, ".3f")] for p in pairs]
    table = _shortened("Pairs of annotators", ["A", "B", "Shared", "Cohen's kappa"], rows, (0, 1))
    table.notes += reasons({f"{p.a} and {p.b}": p.cohen_kappa for p in pairs[:ROWS_SHOWN]})
    yield table
    points = [str(point) for point in result.scale.points]
    filled = [pair for pair in pairs if len(points) <= min(pair.units, 11)]
    for pair in sorted(filled, key=lambda pair: -pair.units)[:CONFUSIONS_SHOWN]:
        rows = [[point, *map(str, row)] for point, row in zip(points, pair.confusion, strict=True)]
        yield Table(f"Ratings by {pair.a} (rows) and {pair.b} (columns)", ["Rating", *points], rows)


def _shortened(
    caption: str, header: list[str], rows: list[list[str]], text_columns: tuple[int, ...]
) -> Table:
    note = f"The first {ROWS_SHOWN} of {len(rows):,}. The JSON report has them all."
    return Table(
        caption, header, rows[:ROWS_SHOWN], [note] * (len(rows) > ROWS_SHOWN), text_columns
    )
