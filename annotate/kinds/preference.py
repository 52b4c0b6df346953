from collections.abc import Sequence

from analysis.scale import Scale
from annotate.kinds.protocol import Asked, Kind, numbered


class Preference(Kind):
    """Its points are LEFT, TIE and RIGHT of `analysis.reading.answers`."""

    name, title, table = "preference", "Which of two responses", "votes"
    options = ("lower_is_better",)
    compares = True

    def scale(self, low: int, high: int, labels: Sequence[str]) -> Scale:
        return numbered(["Left", "Tie", "Right"])

    def hint(self, asked: Asked) -> str:
        return "You see two responses. Press 1 for the left, 2 for a tie or 3 for the right."
