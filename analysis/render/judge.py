"""What the report says of a model's scores. They are always called model-labelled."""

from collections.abc import Iterator

from analysis.render.blocks import Table, count, number, p_value, with_interval
from analysis.render.details import shortened
from analysis.results import Judged, Result

LITTLE_WORTH = 1.25


def finding(judge: Judged) -> str:
    said = f"The judge, {judge.name}, gave {count(judge.scores, 'model-labelled score')}"
    if (correlation := judge.agreement.correlation) is not None:
        said += f", which correlate {correlation:.2f} with people's"
    if judge.worth is None or judge.worth_at_most is None:
        return f"{said}. Too few are on what people rated to add anything."
    on = "differences between systems" if judge.comparisons else "the score"
    most = f"{judge.worth_at_most:.2f}"
    if judge.worth < 1.005:
        said += f". They add nothing to {on} here; on many more snippets they could be worth {most}"
    else:
        said += f". On {on}, they are worth {judge.worth:.2f}"
    little = ", which is little" * (judge.worth_at_most < LITTLE_WORTH)
    return f"{said} times the ratings{little}."


def tables(result: Result, judge: Judged, title: str) -> Iterator[Table]:
    rows = [
        [name, with_interval(result.systems[name].mean), with_interval(own.judge_only)]
        + [with_interval(own.bias, "+.2f"), with_interval(own.combined)]
        for name in (each.system for each in result.ranking)
        for own in [judge.systems[name]]
    ]
    notes = [
        "The judge's scores are model-labelled, and enter no other figure. Combined: people's "
        "score, sharpened by the judge's. It holds however wrong the judge is, if people rated a "
        f"random part of the snippets. On {count(judge.agreement.responses, 'response')} that both "
        f"scored, they differ by {number(judge.agreement.mean_absolute_difference)} on average."
    ]
    header = ["System", "People", "Judge", "Judge's bias", "Combined"]
    yield Table(f"People and the judge{title}, with 95% intervals", header, rows, notes)
    if compared := sorted(judge.comparisons, key=lambda each: (each.p is None, each.p)):
        rows = [
            [
                e.a,
                e.b,
                with_interval(e.difference, "+.2f"),
                p_value(e.p_holm),
                number(e.worth),
                e.better or "",
            ]
            for e in compared
        ]
        header = ["A", "B", "A minus B", "p (Holm)", "Worth", "Better"]
        yield shortened(f"Combined differences{title}, clearest first", header, rows, (0, 1, 5))


def methods(judge: Judged) -> str:
    return (
        f"A model ({judge.name}) also scored responses. Its model-labelled scores enter only the "
        "combined estimates, by prediction-powered inference with a fitted weight."
    )
