"""What the study.json beside an export's table says of it, for `report --ratings`."""

from pathlib import Path
from typing import Any

from analysis.scale import Scale
from annotate.exchange.study_file import StudyFile, check_whole, read_study_file
from userfiles import InputError
from userfiles.source import Source


def scales_for(ratings: Path, typed: list[str] | None) -> Scale | dict[str, Scale] | None:
    """The scales as typed or, for an export, as its study had them."""
    settings = _settings(ratings, wanted=not typed)
    if typed:
        scales = {text.rpartition("=")[0]: Scale.parse(text.rpartition("=")[2]) for text in typed}
        if "" in scales and len(typed) > 1:
            raise InputError("give one --scale for all questions, or QUESTION=LOW-HIGH for each")
        return scales.get("", scales)
    return {each.name: each.scale for each in settings.questions} if settings else None


def report_options(ratings: Path) -> dict[str, Any]:
    """For `build_report`. Without the looks, a study that stopped early would seem too sure."""
    if not (settings := _settings(ratings)):
        return {}
    worse = [q.name for q in settings.questions if q.kind == "preference" and q.lower_is_better]
    return {
        "decisions": {(each.set, each.question): each.decision for each in settings.decisions},
        "lower_is_better": worse if ratings.name == "votes.csv" else [],
    }


def _settings(table: Path, wanted: bool = True) -> StudyFile | None:
    if table.name not in ("ratings.csv", "votes.csv", "answers.csv"):
        return None
    check_whole(table.parent)
    path = table.parent / "study.json"
    return read_study_file(Source.of(path)) if wanted and path.exists() else None
