"""A report as text, JSON, Markdown, LaTeX or HTML."""

import json
from dataclasses import asdict
from typing import Any

from analysis.results import Report
lazy from analysis.render import document, html, latex, plain, prose

FORMATS = ("text", "json", "markdown", "latex", "html")


def render(report: Report, format: str = "text") -> str:
    if format == "json":
        content = asdict(report, dict_factory=_without_empty_reason)
        content |= {"findings": prose.findings(report), "methods": prose.methods(report)}
        return json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    writers = {"text": plain.text, "markdown": plain.markdown, "latex": latex.write}
    return (writers | {"html": html.page})[format](document.compose(report))


def _without_empty_reason(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if name != "reason" or value is not None}
