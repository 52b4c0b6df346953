from collections.abc import Iterator
from functools import partial

from analysis.comparisons import is_supported
from analysis.kinds.preferences import NEVER_MET, SAME_SIDES
from analysis.render import figures
from analysis.render.blocks import (
    Block,
    Figure,
    Table,
    in_words,
    listed,
    number,
    p_value,
    reasons,
    with_interval,
)
from analysis.render.details import MOST_PAIRS_LISTED, nominal_agreement
from analysis.render.ranks import STAR, all_pairs, on_support, possible_ranks
from analysis.results import Estimate, Preferences


def findings(result: Preferences) -> Iterator[str]:
    for each in result.robustness:
        rate = _percent(each.written_win_rate)
        shown = "which the test tells" if is_supported(each) else "which the test does not tell"
        yield (
            f"{each.model}'s response to the written text wins {rate} of the time against its "
            f'response under "{each.condition}", {shown} from a half.'
        )
    said = _on_the_order(result) + " To be chosen is worse." * result.lower_is_better
    if result.left_win_rate.reason == SAME_SIDES:
        said += " Systems never changed sides, so a liking for one side would look just the same."
    left = result.left_win_rate
    if left.low is not None and left.high is not None and not left.low <= 0.5 <= left.high:
        said += f" Annotators lean to one side: between equals, the left wins {_percent(left)}."
    if (kappa := result.agreement.fleiss_kappa).value is not None:
        said += f" Fleiss' kappa is {in_words(kappa)}."
    yield said


def _on_the_order(result: Preferences) -> str:
    first = result.ranking[0].system
    rate = f"wins {_percent(result.systems[first].win_rate)} of its votes"
    if result.winner:
        return f"The tests put {first} ahead of every other system; it {rate}."
    support = on_support(result.pairs, len(result.systems))
    if any(each.difference.reason == NEVER_MET for each in result.pairs):
        return f"Some groups of systems never meet, so they cannot be ranked together. {support}"
    tied = [each.system for each in result.ranking if each.rank == result.ranking[0].rank]
    lead = f"{listed(tied)} share the first rank" if tied[1:] else f"{first} ranks first and {rate}"
    return f"{support} Of the systems, {lead}."


def blocks(result: Preferences, title: str, has_baseline: bool) -> Iterator[Block]:
    rows = [
        [
            *(str(each.rank), each.system + " *" * (each.system == result.winner)),
            *(with_interval(own.strength, "+.2f"), with_interval(own.win_rate, ".0%")),
            *(f"{own.votes:,}", possible_ranks(each)),
        ]
        for each in result.ranking
        for own in [result.systems[each.system]]
    ]
    left = result.left_win_rate
    notes = reasons({name: own.strength for name, own in result.systems.items()})
    notes += [STAR] * bool(result.winner)
    notes.append(
        "Strengths are Bradley-Terry logs, centred on 0. A win rate is against the systems met. A "
        f"tie, {result.ties:.0%} of the votes, is half a win. Between equals the left side wins: "
        f"{with_interval(left, '.0%')}{f' ({left.reason})' if left.reason else ''}."
    )
    header = ["Rank", "System", "Strength", "Win rate", "Votes", "Possible ranks"]
    yield Table(f"Preferences{title}, with 95% intervals", header, rows, notes, (1,))
    if any(own.strength.low is not None for own in result.systems.values()):
        caption = f"Strengths with 95% intervals{title}."
        yield Figure(caption, "strengths", partial(figures.strengths, result))
    if len(result.systems) > 2 and not has_baseline:
        yield all_pairs(result, title)
    if result.pairs and (has_baseline or len(result.pairs) <= MOST_PAIRS_LISTED):
        yield _pairs(result, title)
    if result.robustness:
        rows = [
            [
                e.model,
                e.condition,
                with_interval(e.written_win_rate, ".0%"),
                f"{e.votes:,}",
                p_value(e.p_holm),
            ]
            for e in result.robustness
        ]
        header = ["Model", "Condition", "Written text wins", "Votes", "p (Holm)"]
        yield Table(f"Losses as win rates{title}", header, rows, ["50% is no loss."], (0, 1))
    yield nominal_agreement(title, {"Votes on one pair and snippet": result.agreement})


def methods(result: Preferences, asked: str) -> Iterator[str]:
    yield f"Annotators chose one of two responses, or a tie{asked}."
    if any(own.strength.value is not None for own in result.systems.values()):
        yield "Strengths were fitted by the Bradley-Terry model, with a tie as half a win."
    if tested := [each for each in result.pairs if each.p is not None]:
        if any(each.difference.value is not None for each in tested):
            yield "Differences in strength were tested by two-sided t-tests with sandwich errors."
        if any(each.difference.value is None for each in tested):
            yield "Where a difference was not finite, the pair's votes were tested against a half."
        if tested[1:]:
            yield "The tests of pairs had Holm's correction."


def _pairs(result: Preferences, title: str) -> Table:
    rows = [
        [
            *(each.a, each.b, f"{each.votes:,}", number(each.win_rate, ".0%")),
            *(with_interval(each.difference, "+.2f"), p_value(each.p_holm), each.better or ""),
        ]
        for each in result.pairs
    ]
    notes = reasons({f"{each.a} and {each.b}": each.difference for each in result.pairs})
    header = ["A", "B", "Votes", "A wins", "A's strength minus B's", "p (Holm)", "Better"]
    return Table(f"Pairs{title}", header, rows, notes, (0, 1, 6))


def _percent(estimate: Estimate) -> str:
    return in_words(estimate, style=".0%")
