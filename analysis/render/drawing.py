"""A plot in the report's style, to be saved as SVG, PDF or PNG."""

import io
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy import matplotlib
lazy from matplotlib.figure import Figure

WIDTH_INCHES = 8
_STYLE: Any = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "misheard",  # the same report gives the same bytes
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "savefig.dpi": 200,
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "ytick.left": False,
}
_STYLE_LOCK = threading.Lock()  # matplotlib's settings are global, and the server has threads
_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}

logging.getLogger("fontTools").setLevel(logging.ERROR)  # it tells of every font that it embeds


class Drawing:
    def __init__(self, height_inches: float) -> None:
        with _styled():
            self.figure = Figure((WIDTH_INCHES, height_inches), layout="constrained")

    @contextmanager
    def axes(self) -> Iterator[Any]:
        with _styled():
            yield self.figure.subplots()
            self.figure.draw_without_rendering()
            self.figure.set_layout_engine("none")  # so that no format depends on an earlier one

    def save(self, format: str) -> bytes:
        file = io.BytesIO()
        with _styled():
            self.figure.savefig(file, format=format, metadata=_UNDATED[format])
        return file.getvalue()


def label(name: str) -> str:
    """Shortened in the middle, as names often differ only at their ends."""
    text = "".join(character for character in name if character.isprintable()).strip()
    return text if len(text) <= 36 else f"{text[:18]}\u2026{text[-17:]}"


@contextmanager
def _styled() -> Iterator[None]:
    with _STYLE_LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
