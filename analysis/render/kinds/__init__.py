"""What the report shows of questions that are not scales: findings, blocks and methods."""

from collections.abc import Iterator
from typing import Any

from analysis.render.kinds import labels, preferences, remarks
from analysis.results import Findings, Report


def others(report: Report) -> Iterator[tuple[Findings, Any]]:
    """Each such result, with the module that shows it."""
    yield from ((each, preferences) for each in report.preferences)
    yield from ((each, labels) for each in report.labels)
    yield from ((each, remarks) for each in report.remarks)
