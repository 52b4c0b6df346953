"""The document as LaTeX with booktabs. It compiles as it is, and each table can be copied out."""

import unicodedata

from analysis.render.blocks import Block, Figure, Heading, Paragraph, Table, without_figures

ROWS_A_TABLE = 20
PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,float,graphicx}
\floatplacement{table}{H}\floatplacement{figure}{H}
\begin{document}\sloppy"""

_SYMBOLS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # At the start of a row these would be read as arguments of the line break before it.
    "[": "{[}",
    "(": "{(}",
    "*": "{*}",
    **{mark: mark for mark in "ßæÆøØłŁœŒ\u2013\u2014\u2018\u2019\u201c\u201d\u2026"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa mu pi rho sigma tau phi chi omega"
_SYMBOLS |= {
    unicodedata.lookup(f"greek small letter {name}"): f"$\\{name}$" for name in _GREEK.split()
}
_SYMBOLS["\u03bb"] = r"$\lambda$"


def write(blocks: list[Block], figures: str | None = None) -> str:
    parts = [PREAMBLE]
    for block in without_figures(blocks) if figures is None else blocks:
        if isinstance(block, Heading):
            command = "section" if block.level == 1 else "subsection"
            parts.append(f"\\{command}*{{{escape(block.text)}}}")
        elif isinstance(block, Paragraph):
            parts.append(escape(block.text))
        elif isinstance(block, Table):
            parts += (_table(block, start) for start in range(0, len(block.rows), ROWS_A_TABLE))
        else:
            parts.append(_figure(block, f"{figures}{block.name}.pdf"))
    return "\n\n".join([*parts, "\\end{document}\n"])


def escape(text: str) -> str:
    """Characters that pdfLaTeX's standard fonts lack are written as their code points."""
    return "".join(map(_character, unicodedata.normalize("NFC", text))).replace("--", "-{}-")


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isspace():
        return " "
    if " " < character <= "~":
        return character
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[U+{ord(character):04X}]}}"


def _figure(figure: Figure, file: str) -> str:
    """The document compiles without the file, too."""
    size = r"width=.9\linewidth,height=.85\textheight,keepaspectratio"
    return "\n".join(
        [
            rf"\IfFileExists{{{file}}}{{\begin{{figure}}\centering",
            rf"\includegraphics[{size}]{{{file}}}",
            rf"\caption{{{escape(figure.caption)}}}",
            r"\end{figure}}{}",
        ]
    )


def _table(table: Table, start: int) -> str:
    def row(cells: list[str]) -> str:
        return " & ".join(map(escape, cells)) + r" \\"

    rows = table.rows[start : start + ROWS_A_TABLE]
    columns = "".join("l" if i in table.text_columns else "r" for i in range(len(table.header)))
    caption = " ".join([table.caption + (", continued." if start else "."), *table.notes])
    return "\n".join(
        [
            r"\begin{table}\centering\small",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            f"\\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", row(table.header), r"\midrule", *map(row, rows), r"\bottomrule"),
            r"\end{tabular}}",
            f"\\caption{{{escape(caption)}}}",
            r"\end{table}",
        ]
    )
