from collections.abc import Iterator

from analysis.render.blocks import Block, count
from analysis.render.details import shortened
from analysis.results import Remarks


def findings(result: Remarks) -> Iterator[str]:
    yield f"Annotators wrote {count(result.ratings, 'remark')}."


def blocks(result: Remarks, title: str, has_baseline: bool) -> Iterator[Block]:
    for system, remarks in result.systems.items():
        if rows := [[each.snippet, each.annotator, each.text] for each in remarks]:
            header = ["Snippet", "Annotator", "Remark"]
            yield shortened(f"Remarks on {system}{title}", header, rows, (0, 1, 2))


def methods(result: Remarks, asked: str) -> Iterator[str]:
    yield f"Annotators wrote remarks on responses{asked}."
