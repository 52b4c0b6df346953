"""The report's plots. Orange and purple stay apart for colour-blind readers."""

import itertools
from typing import Any

import numpy as np
lazy from matplotlib import colormaps

from analysis.reading.conditions import WRITTEN
from analysis.render.drawing import Drawing, label
from analysis.results import Estimate, Labels, Preferences, Result

MOST_NUMBERED = 20  # systems. With more, the numbers do not fit into a plot
MOST_SHARES = 60
PURPLE = "#542788"
_LINES = (PURPLE, "#d9720b", "#0072b2", "#00825e", "#c2538f", "#555555")


def diverging_bars(result: Result) -> Drawing:
    scale = result.scale
    ranked = [(each.system, result.systems[each.system]) for each in reversed(result.ranking)]
    shares = np.array([score.shares for _, score in ranked]) * 100  # [systems, points]
    side = np.sign(np.array(scale.points) - scale.midpoint)
    lefts = shares.cumsum(axis=1) - shares - (shares @ ((1 - side) / 2))[:, None]
    colours = colormaps["PuOr"](np.linspace(0.14, 0.86, len(side)))[:: scale.sign]
    colours[side == 0] = (0.82, 0.82, 0.82, 1)
    drawing = _with_rows(len(ranked))
    with drawing.axes() as axes:
        _name_rows(axes, [label(name) for name, _ in ranked])
        for i, point in enumerate(scale.points):
            legend = label(f"{point} {scale.labels[i] if scale.labels else ''}")
            is_named = len(side) <= 11 or point in (scale.low, scale.high)
            bars = axes.barh(
                range(len(ranked)),
                shares[:, i],
                0.75,
                lefts[:, i],
                color=colours[i],
                label=legend if is_named else None,
            )
            axes.bar_label(
                bars,
                [
                    f"{share:.0f}" if share >= 6 and len(ranked) <= MOST_NUMBERED else ""
                    for share in shares[:, i]
                ],
                label_type="center",
                color="white" if colours[i, :3].mean() < 0.45 else "black",
            )
        axes.use_sticky_edges = False
        axes.xaxis.set_major_formatter(lambda value, _: f"{abs(value):.0f}%")
        axes.figure.legend(
            loc="outside upper center", ncols=min(len(side), 6), frameon=False, columnspacing=1
        )
    return drawing


def differences(result: Result) -> Drawing:
    shown = [each for each in result.comparisons if each.difference.low is not None]
    shown.sort(key=lambda each: each.difference.value or 0)
    drawing = _with_rows(len(shown))
    with drawing.axes() as axes:
        _name_rows(axes, [f"{label(each.a)} \u2212 {label(each.b)}" for each in shown])
        for row, each in enumerate(shown):
            axes.hlines(row, each.difference.low, each.difference.high, PURPLE)
            face = PURPLE if each.better else "white"
            axes.plot(each.difference.value, row, "o", color=PURPLE, markerfacecolor=face)
        axes.set_xlabel("Difference in mean rating")
    return drawing


def matrix(result: Result | Preferences) -> Drawing:
    places = {each.system: place for place, each in enumerate(result.ranking)}
    size = len(places)
    gaps, verdicts = np.full((size, size), np.nan), np.zeros((size, size))
    for each in result.comparisons:
        a, b = places[each.a], places[each.b]
        if each.p is not None and each.difference.value is not None:
            gaps[a, b], gaps[b, a] = each.difference.value, -each.difference.value
        if each.better:
            verdicts[a, b] = 1 if each.better == each.a else -1
            verdicts[b, a] = -verdicts[a, b]
    colours = np.array([(253, 200, 140), (240, 240, 240), (190, 180, 225)], np.uint8)
    picture = colours[verdicts.astype(int) + 1]
    picture[np.isnan(gaps) & (verdicts == 0)] = 255
    drawing, font = _with_rows(size), min(8, 380 / size)
    with drawing.axes() as axes:
        lines = 0.8 if size <= MOST_NUMBERED else 0.2
        axes.pcolormesh(picture, edgecolors="white", linewidth=lines)
        names = [f"{label(name)}  ({place + 1})" for name, place in places.items()]
        axes.set_yticks(np.arange(size) + 0.5, names, fontsize=font)
        axes.set_xticks(np.arange(size) + 0.5, range(1, size + 1), fontsize=font)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines["bottom"].set_visible(False)
        axes.invert_yaxis()
        for row, column in np.argwhere(~np.isnan(gaps)) if size <= MOST_NUMBERED else []:
            weight = "bold" if verdicts[row, column] else "normal"
            text = f"{gaps[row, column]:+z.{2 if np.nanmax(gaps) < 10 else 0}f}"
            style = {"size": min(8, 100 / size), "weight": weight, "ha": "center", "va": "center"}
            axes.text(column + 0.5, row + 0.5, text, **style)
    return drawing


def score_by_condition(result: Result) -> Drawing:
    """Against the WER of each condition, or else side by side."""
    conditions = [WRITTEN, *dict.fromkeys(each.condition for each in result.robustness)]
    rates = {WRITTEN: 0.0} | result.condition_wer
    has_rates = all(each in rates for each in conditions) and any(rates.values())
    x = {name: rates[name] if has_rates else place for place, name in enumerate(conditions)}
    models = list(dict.fromkeys(each.model for each in result.robustness))
    drawing, step = Drawing(3.4), max(x.values()) * min(0.012, 0.06 / len(models))
    styles = zip(itertools.cycle(_LINES), itertools.cycle("osD^v"))
    with drawing.axes() as axes:
        lines = []
        for place, (model, (colour, marker)) in enumerate(zip(models, styles, strict=False)):
            shift = (place - (len(models) - 1) / 2) * step  # so that intervals do not hide others
            own = [s for s in result.systems.values() if s.model == model and s.condition in x]
            means = sorted(
                ((x[s.condition or ""] + shift, s.mean) for s in own), key=lambda p: p[0]
            )
            points = zip(*((at, mean.value) for at, mean in means), strict=True)
            lines += axes.plot(*points, marker=marker, color=colour)
            for at, mean in means:
                if mean.low is not None:
                    axes.vlines(at, mean.low, mean.high, colour, linewidth=1)
        names = [label(name) + f"\n{x[name]:.0%}" * has_rates for name in conditions]
        axes.set_xticks(list(x.values()), names)
        axes.set_xlabel("Word error rate of what the model heard" if has_rates else "Condition")
        axes.set_ylabel("Mean rating" + " (lower is better)" * result.scale.lower_is_better)
        axes.grid(axis="y", color="#e4e4e4")
        axes.figure.legend(lines, map(label, models), loc="outside right center", frameon=False)
    return drawing


def strengths(result: Preferences) -> Drawing:
    rows = [(label(e.system), result.systems[e.system].strength) for e in result.ranking]
    return _points(
        [row for row in rows if row[1].value is not None], "Bradley-Terry strength", "{x:g}"
    )


def shares(result: Labels) -> Drawing:
    rows = [
        (f"{label(name)}: {label(system)}", share)
        for name, each in result.labels.items()
        for system, share in each.shares.items()
    ]
    return _points(rows, "Share of responses", "{x:.0%}")


def _points(rows: list[tuple[str, Estimate]], axis: str, ticks: str) -> Drawing:
    drawing = _with_rows(len(rows))
    with drawing.axes() as axes:
        _name_rows(axes, [name for name, _ in reversed(rows)])
        for row, (_, estimate) in enumerate(reversed(rows)):
            if estimate.low is not None:
                axes.hlines(row, estimate.low, estimate.high, PURPLE)
            axes.plot(estimate.value, row, "o", color=PURPLE, markersize=4)
        axes.xaxis.set_major_formatter(ticks)
        axes.set_xlabel(axis)
    return drawing


def _with_rows(rows: int) -> Drawing:
    """Rows get thinner as they get more, so that sixty fit a page."""
    return Drawing(0.8 + min(0.34 * rows, 1.4 + 0.13 * rows, max(7.5, 0.06 * rows)))


def _name_rows(axes: Any, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names, fontsize=min(9, max(420 / len(names), 4)))
    axes.set_ylim(-0.6, len(names) - 0.4)
    axes.axvline(0, color="#555555", linewidth=0.8, zorder=0)
