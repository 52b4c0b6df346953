from collections.abc import Sequence

from analysis.scale import Scale
from annotate.kinds.protocol import Asked, Kind, numbered


class Choice(Kind):
    name, title, table = "choice", "One label for each response", "answers"

    def scale(self, low: int, high: int, labels: Sequence[str]) -> Scale:
        return numbered(labels)

    def hint(self, asked: Asked) -> str:
        return f"Pick one for each response: {', '.join(asked.scale.labels)}."
