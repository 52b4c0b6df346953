"""Systems in order, and all their pairs."""

from collections.abc import Iterator, Sequence
from functools import partial

from analysis.render import figures
from analysis.render.blocks import Block, Figure, Table, count, number, reasons, with_interval
from analysis.results import Comparison, Preferences, Rank, Result

MOST_IN_A_TABLE = 6  # systems. The matrix of more is a figure
STAR = "* Better than every other system, with p < 0.05 after Holm's correction."


def ranks(result: Result, title: str, has_baseline: bool) -> Iterator[Block]:
    yield _ranking(result, title)
    size = len(result.systems)
    if size > 2 and not has_baseline:
        yield all_pairs(result, title)
    has_intervals = any(each.difference.low is not None for each in result.comparisons)
    if has_intervals and (has_baseline or size <= MOST_IN_A_TABLE):
        caption = (
            f"Differences with 95% intervals{title}. A filled point is supported after Holm's "
            "correction."
        )
        yield Figure(caption, "differences", partial(figures.differences, result))


def all_pairs(result: Result | Preferences, title: str) -> Block:
    if len(result.systems) <= MOST_IN_A_TABLE:
        return _matrix(result, title)
    caption = (
        f"All pairs{title}: the row's score less the column's, with columns in the order of the "
        "rows. Purple: the row is better, by the corrected test. Orange: it is worse. Grey: the "
        "test does not tell them apart."
    )
    return Figure(caption, "pairs", partial(figures.matrix, result), _verdicts(result, title))


def on_support(pairs: Sequence[Comparison], systems: int) -> str:
    """For a result with no winner."""
    tested = [each for each in pairs if each.p is not None]
    if not tested:
        return "No difference could be tested."
    if systems == 2:
        return "The test does not separate the two systems."
    supported, untested = sum(each.better is not None for each in tested), len(pairs) - len(tested)
    rest = f"; {untested} more could not be tested" * bool(untested)
    share = f"{supported or 'none'} of {count(len(tested), 'difference')}"
    if len(pairs) < systems * (systems - 1) // 2:
        return f"The tests support {share} from {pairs[0].b}{rest}."
    return f"The tests show no overall winner, and support {share} between systems{rest}."


def possible_ranks(rank: Rank) -> str:
    return str(rank.best) + f" to {rank.worst}" * (rank.worst > rank.best)


def table_7(title: str, results: list[Result]) -> Table:
    """Several sets side by side, in the order of systems' mean ranks."""
    places: dict[str, list[float]] = {}
    for result in results:
        for each in result.ranking:
            places.setdefault(each.system, []).append((each.rank - 0.5) / len(result.ranking))
    by_system = [{each.system: each for each in result.ranking} for result in results]

    def cell(result: Result, rank: Rank | None) -> str:
        if rank is None:
            return "not rated"
        adjusted = f", adjusted {number(rank.adjusted_mean)}" * (rank.adjusted_mean is not None)
        star = " *" * (rank.system == result.winner)
        return with_interval(result.systems[rank.system].mean) + adjusted + star

    rows = [
        [name, *(cell(r, each.get(name)) for r, each in zip(results, by_system, strict=True))]
        for name in sorted(places, key=lambda name: sum(places[name]) / len(places[name]))
    ]
    header = ["System", *(result.set for result in results)]
    notes = [STAR] * any(result.winner for result in results)
    return Table(f"Mean rating in each set{title}, with 95% intervals", header, rows, notes)


def _ranking(result: Result, title: str) -> Table:
    is_adjusted = result.ranking[0].adjusted_mean is not None
    rows = [
        [str(each.rank), each.system + " *" * (each.system == result.winner)]
        + [number(each.adjusted_mean)] * is_adjusted
        + [with_interval(result.systems[each.system].mean)]
        + [possible_ranks(each)]
        for each in result.ranking
    ]
    means = ["Adjusted mean", "Mean on its own snippets"] if is_adjusted else ["Mean"]
    notes = reasons({name: score.mean for name, score in result.systems.items()})
    notes += [STAR] * bool(result.winner)
    notes.append("Possible ranks: those that the corrected tests leave open.")
    if is_adjusted:
        notes.append("Adjusted means follow the differences on snippets that systems share.")
    header = ["Rank", "System", *means, "Possible ranks"]
    return Table(f"Mean rating{title}, with 95% intervals", header, rows, notes, (1,))


def _cells(result: Result | Preferences) -> dict[tuple[str, str], tuple[float | None, str | None]]:
    """For each tested pair, both ways round: the difference, and the better system."""
    return {
        pair: (each.difference.value and sign * each.difference.value, each.better)
        for each in result.comparisons
        if each.p is not None
        for pair, sign in [((each.a, each.b), 1), ((each.b, each.a), -1)]
    }


def _matrix(result: Result | Preferences, title: str) -> Table:
    names = [each.system for each in result.ranking]
    texts = {
        pair: number(gap, "+.2f") + " *" * bool(better)
        for pair, (gap, better) in _cells(result).items()
    }
    rows = [
        [f"({place}) {a}", *(texts.get((a, b), "" if a == b else "untested") for b in names)]
        for place, a in enumerate(names, 1)
    ]
    header = ["System", *(f"({place})" for place in range(1, len(names) + 1))]
    caption = f"All pairs{title}: the row's score less the column's"
    return Table(caption, header, rows, ["* p < 0.05 after Holm's correction."])


def _verdicts(result: Result | Preferences, title: str) -> Table:
    names, cells = [each.system for each in result.ranking], _cells(result)

    def sign(a: str, b: str) -> str:
        if (a, b) not in cells:
            return "\\" if a == b else "?"
        return {a: "+", b: "-", None: "."}[cells[a, b][1]]

    rows = [[a, (" " * (len(names) <= 30)).join(sign(a, b) for b in names)] for a in names]
    note = "+ better, - worse, . not told apart after Holm's correction, ? not tested."
    return Table(f"All pairs{title}", ["System", "Against each, in order"], rows, [note], (0, 1))
