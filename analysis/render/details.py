"""The part of a report that goes into one set and question."""

import textwrap
from collections.abc import Iterator

from analysis.pairs import MAX_PAIRS
from analysis.render.blocks import Block, Paragraph, Table, number, p_value, reasons, with_interval
from analysis.results import Agreement, AnnotatorSummary, ByWer, Result

ROWS_SHOWN = 40  # of annotators and their pairs; report.json has them all
CONFUSIONS_SHOWN = 3
MOST_PAIRS_LISTED = 15  # the matrix shows any number


def details(result: Result, has_baseline: bool) -> Iterator[Block]:
    yield _systems(result)
    if result.comparisons and (has_baseline or len(result.comparisons) <= MOST_PAIRS_LISTED):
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


def nominal_agreement(title: str, found: dict[str, Agreement]) -> Table:
    rows = [
        [name, f"{each.units:,}"]
        + [with_interval(e, ".3f") for e in (each.observed, each.fleiss_kappa, each.alpha_nominal)]
        for name, each in found.items()
    ]
    header = ["On", "Shared", "Observed", "Fleiss' kappa", "Nominal alpha"]
    notes = reasons({name: each.fleiss_kappa for name, each in found.items()})
    return Table(f"Agreement{title}, with 95% intervals", header, rows, notes)


def _systems(result: Result) -> Table:
    points = [str(point) for point in result.scale.points] if len(result.scale.points) <= 11 else []
    rows = [
        [name, with_interval(score.mean), with_interval(score.share_appropriate, ".0%")]
        + [f"{n:,}" for n in (score.snippets, score.ratings, *score.counts[: len(points)])]
        for name, score in ((each.system, result.systems[each.system]) for each in result.ranking)
    ]
    share = "Above midpoint"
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
    table = shortened("Annotators", header, rows, (0, 7))
    effect = result.position_effect
    table.notes.append(
        "Leniency and Agrees compare with the others on shared responses. Seconds is the median "
        "for a snippet. Position is the change for each place down the screen; for all together, "
        f"{with_interval(effect, '+.3f')}{f' ({effect.reason})' if effect.reason else ''}."
    )
    return table


def _ranking(summary: AnnotatorSummary) -> str:
    text, previous = "", None
    for name, mean in list(summary.system_means.items())[:4]:
        text += name if previous is None else f" {'=' if mean == previous else '>'} {name}"
        previous = mean
    return text + " ..." * (len(summary.system_means) > 4)


def _pairs(result: Result) -> Iterator[Block]:
    pairs = result.annotator_pairs
    if pairs is None:
        yield Paragraph(f"Cohen's kappa is left out: over {MAX_PAIRS} pairs share responses.")
    if not pairs:
        return
    rows = [[p.a, p.b, f"{p.units:,}", with_interval(p.cohen_kappa, ".3f")] for p in pairs]
    table = shortened("Pairs of annotators", ["A", "B", "Shared", "Cohen's kappa"], rows, (0, 1))
    table.notes += reasons({f"{p.a} and {p.b}": p.cohen_kappa for p in pairs[:ROWS_SHOWN]})
    yield table
    points = [str(point) for point in result.scale.points]
    filled = [pair for pair in pairs if len(points) <= min(pair.units, 11)]
    for pair in sorted(filled, key=lambda pair: -pair.units)[:CONFUSIONS_SHOWN]:
        rows = [[point, *map(str, row)] for point, row in zip(points, pair.confusion, strict=True)]
        yield Table(f"Ratings by {pair.a} (rows) and {pair.b} (columns)", ["Rating", *points], rows)


def shortened(
    caption: str, header: list[str], rows: list[list[str]], text_columns: tuple[int, ...]
) -> Table:
    note = f"The first {ROWS_SHOWN} of {len(rows):,}. The JSON report has them all."
    return Table(
        caption, header, rows[:ROWS_SHOWN], [note] * (len(rows) > ROWS_SHOWN), text_columns
    )
