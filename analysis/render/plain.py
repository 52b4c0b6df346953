"""The document for a terminal, and as Markdown."""

import re
import textwrap
from collections.abc import Callable

from tabulate import tabulate

from analysis.render.blocks import Block, Heading, Paragraph, Table, without_figures

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKUP = re.compile(r"[\\`*<>&|$~#@]|\](?=[(:\[])|(?<![^\W_])_|_(?![^\W_])|^[-+=](?= )|:(?=//)")


def text(blocks: list[Block]) -> str:
    parts = []
    for block in without_figures(blocks):
        if isinstance(block, Heading):
            underline = "=" if block.level == 1 else "-"
            parts.append(f"{_printable(block.text)}\n{underline * len(block.text)}")
        elif isinstance(block, Paragraph):
            parts.append(_wrapped("Note: " * (block.kind == "warning") + block.text))
        elif isinstance(block, Table):
            lines = [_wrapped(block.caption), _grid(block, "simple", _printable)]
            parts.append("\n".join(lines + [_wrapped(note) for note in block.notes]))
    return "\n\n".join(parts) + "\n"


def markdown(blocks: list[Block], figures: str | None = None) -> str:
    parts = []
    for block in without_figures(blocks) if figures is None else blocks:
        if isinstance(block, Heading):
            parts.append(f"{'#' * block.level} {_escaped(block.text)}")
        elif isinstance(block, Paragraph):
            parts.append("> " * (block.kind == "warning") + _escaped(block.text))
        elif isinstance(block, Table):
            parts += [f"**{_escaped(block.caption)}**", _grid(block, "pipe", _escaped)]
            parts += map(_escaped, block.notes)
        else:
            parts += [
                f"![Figure {block.number}]({figures}{block.name}.png)",
                _escaped(block.caption),
            ]
    return "\n\n".join(parts) + "\n"


def _grid(table: Table, style: str, escape: Callable[[str], str]) -> str:
    return tabulate(
        [[escape(cell) for cell in row] for row in table.rows],
        [escape(cell) for cell in table.header],
        tablefmt=style,
        disable_numparse=True,
        colalign=["left" if i in table.text_columns else "right" for i in range(len(table.header))],
    )


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(_printable(paragraph), 100, break_long_words=False, break_on_hyphens=False)


def _printable(words: str) -> str:
    return _CONTROL.sub(" ", words)


def _escaped(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _printable(words))
