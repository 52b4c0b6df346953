"""A report as text, JSON, Markdown, LaTeX or HTML."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from analysis.render.blocks import Figure
from analysis.results import Report
lazy from analysis.render import document, html, latex, methods, plain, prose

FORMATS = ("text", "json", "markdown", "latex", "html")
FIGURE_FORMATS = {"latex": "pdf", "markdown": "png"}


def render(report: Report, format: str = "text", figures: str | None = None) -> str:
    """With `figures`, Markdown and LaTeX use the files of `figure_files` with that prefix."""
    if format == "json":
        content = asdict(report, dict_factory=_without_empty_reason)
        content |= {"findings": prose.findings(report), "methods": methods.methods(report)}
        return json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    blocks = document.compose(report)
    if format in FIGURE_FORMATS:
        return {"markdown": plain.markdown, "latex": latex.write}[format](blocks, figures)
    return {"text": plain.text, "html": html.page}[format](blocks)


def figure_files(report: Report, prefix: str = "") -> dict[str, Callable[[], bytes]]:
    """Each figure as a PDF and a PNG, by file name. Calling one draws it."""
    return {
        f"{prefix}{block.name}.{format}": partial(block.draw, format)
        for block in document.compose(report)
        if isinstance(block, Figure)
        for format in FIGURE_FORMATS.values()
    }


def _without_empty_reason(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if name != "reason" or value is not None}
