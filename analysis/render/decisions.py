"""What the report says of a study that could stop early."""

from collections.abc import Iterator

from analysis.looks import LOOKS
from analysis.render.blocks import Table, count, listed
from analysis.results import Decision, Preferences, Report, Result


def of(report: Report) -> Iterator[tuple[Result | Preferences, Decision]]:
    results: list[Result | Preferences] = [*report.results, *report.preferences]
    return ((each, each.decision) for each in results if each.decision)


def finding(result: Result | Preferences, decision: Decision) -> str:
    margin, noun = (
        margin_of(decision.difference, result),
        "rating" if isinstance(result, Result) else "vote",
    )
    planned = f"{decision.ratings_planned:,} in a fixed plan"
    used = f"{count(decision.ratings_used, noun)}, against {planned}"
    if not decision.decided:
        question = "which system is best" if decision.goal == "best" else "the ranking"
        return f"Not decided: {question} is still open after {used}."
    claim = f"{decision.best} is the best system, or within {margin} of it"
    if decision.goal == "ranking":
        claim = f"every pair of systems is either ordered or known to be within {margin}"
    went_on = " Rating was then allowed to go on." * decision.goes_on
    changed = {
        None: "",
        True: " Exclusions have changed since, and the ratings that count now lead to the same.",
        False: " Exclusions have changed since, and the ratings that count now do not support it.",
    }
    return f"Decided: {claim}. That took {used}.{went_on}{changed[decision.still_holds]}"


def looks(decision: Decision, title: str) -> Iterator[Table]:
    rows, before = [], 0
    for each in decision.looks:
        verdict = each.verdict
        outcome = "decided" if verdict.decided else count(len(verdict.open_pairs), "open pair")
        rows.append(
            [str(each.number), f"{each.ratings:,}", listed(verdict.dropped[before:]), outcome]
        )
        before = len(verdict.dropped)
    if rows:
        header = ["Look", "Ratings", "Lost", "Outcome"]
        yield Table(f"Looks at the data{title}", header, rows, [], (2, 3))


def methods(result: Result | Preferences, decision: Decision) -> Iterator[str]:
    margin = margin_of(decision.difference, result)
    end = f"one system was known to be the best or within {margin} of it"
    if decision.goal == "ranking":
        end = f"every pair was ordered or known to be within {margin}"
    yield (
        f"By a rule fixed before the first rating, the study was to stop once {end}, with an error "
        f"rate of 5% over up to {LOOKS} looks (Pocock's boundary). The intervals and p-values of "
        "that question's scores allow for those looks."
    )
    if decision.goes_on:
        yield "The rule was lifted at some point, so that rating could go on with all systems."
    if any(each.verdict.dropped and not each.verdict.decided for each in decision.looks):
        yield "Systems that had lost were left off later pages."


def margin_of(difference: float, result: object) -> str:
    if isinstance(result, Preferences):
        return f"{difference * 100:g} points of win rate"
    return f"{difference:g} points"
