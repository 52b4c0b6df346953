"""The report's plots, as SVG. Orange and purple stay apart for colour-blind readers."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy import matplotlib
lazy from matplotlib import colormaps
lazy from matplotlib.figure import Figure

from analysis.results import Result

DIFFERENCES_SHOWN = 30
_STYLE: Any = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "misheard",  # the same report gives the same bytes
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "ytick.left": False,
}
_STYLE_LOCK = threading.Lock()  # matplotlib's settings are global, and the server has threads


def diverging_bars(result: Result) -> str:
    scale, svg = result.scale, io.StringIO()
    ranked = sorted(result.systems.items(), key=lambda item: item[1].mean.value or 0)
    shares = np.array([score.shares for _, score in ranked]) * 100  # [systems, points]
    side = np.sign(np.array(scale.points) - scale.midpoint)
    lefts = shares.cumsum(axis=1) - shares - (shares @ ((1 - side) / 2))[:, None]
    colours = colormaps["PuOr"](np.linspace(0.14, 0.86, len(side)))
    colours[side == 0] = (0.82, 0.82, 0.82, 1)
    with _axes(svg, [_label(name) for name, _ in ranked], 0.36) as axes:
        for i, point in enumerate(scale.points):
            label = _label(f"{point} {scale.labels[i] if scale.labels else ''}")
            is_named = len(side) <= 11 or point in (scale.low, scale.high)
            bars = axes.barh(
                range(len(ranked)),
                shares[:, i],
                0.7,
                lefts[:, i],
                color=colours[i],
                label=label if is_named else None,
            )
            axes.bar_label(
                bars,
                [f"{share:.0f}" if share >= 6 else "" for share in shares[:, i]],
                label_type="center",
                color="white" if colours[i, :3].mean() < 0.45 else "black",
            )
        axes.use_sticky_edges = False
        axes.xaxis.set_major_formatter(lambda value, _: f"{abs(value):.0f}%")
        axes.figure.legend(
            loc="outside upper center", ncols=min(len(side), 6), frameon=False, columnspacing=1
        )
    return svg.getvalue()


def differences(result: Result) -> str:
    drawn = [each for each in result.comparisons if each.difference.low is not None]
    shown = sorted(drawn, key=lambda each: each.p or 0)[:DIFFERENCES_SHOWN][::-1]
    svg = io.StringIO()
    with _axes(svg, [f"{_label(c.a)} \u2212 {_label(c.b)}" for c in shown], 0.25) as axes:
        for row, each in enumerate(shown):
            estimate, colour = each.difference, "#542788"
            axes.hlines(row, estimate.low, estimate.high, colour)
            face = colour if each.better else "white"
            axes.plot(estimate.value, row, "o", color=colour, markerfacecolor=face)
        part = f" (the {len(shown)} clearest of {len(drawn)})" if len(shown) < len(drawn) else ""
        axes.set_xlabel(f"Difference in mean rating{part}")
    return svg.getvalue()


@contextmanager
def _axes(svg: io.StringIO, labels: list[str], row_inches: float) -> Iterator[Any]:
    with _STYLE_LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((8, 0.8 + row_inches * len(labels)), layout="constrained")
        axes = figure.subplots()
        axes.set_yticks(range(len(labels)), labels)
        axes.set_ylim(-0.6, len(labels) - 0.4)
        axes.axvline(0, color="#555555", linewidth=0.8, zorder=0)
        yield axes
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})


def _label(name: str) -> str:
    printable = "".join(character for character in name if character.isprintable()).strip()
    return printable if len(printable) <= 30 else printable[:29] + "\u2026"
