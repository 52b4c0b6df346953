"""Reading study.json, the settings that an export carries."""

from pathlib import Path
from typing import Any

from analysis.scale import Scale
from datafiles import InputError
from datafiles.records import read_records
from datafiles.source import Source

FORMAT = 1


def read_study_file(path: Path) -> dict[str, Any]:
    settings = next((record for _, record in read_records(Source.of(path))), {})
    if "misheard_study" not in settings:
        raise InputError(f"{path}: not the settings of an exported study")
    if settings["misheard_study"] != FORMAT:
        raise InputError(f"{path}: written by a newer Misheard; upgrade to open it")
    return settings


def is_export_of(folder: Path, study_name: str) -> bool:
    try:
        return read_study_file(folder / "study.json").get("name") == study_name
    except InputError:
        return False


def scales_for(ratings: Path, typed: list[str] | None) -> Scale | dict[str, Scale] | None:
    """The scales as typed or, for an export's ratings.csv, from the study.json next to it."""
    if typed:
        scales = {text.rpartition("=")[0]: Scale.parse(text.rpartition("=")[2]) for text in typed}
        if "" in scales and len(typed) > 1:
            raise InputError("give one --scale for all questions, or QUESTION=LOW-HIGH for each")
        return scales.get("", scales)
    path = ratings.with_name("study.json")
    if ratings.name != "ratings.csv" or not path.exists():
        return None
    try:
        questions = read_study_file(path)["questions"]
        return {q["name"]: Scale(q["low"], q["high"], tuple(q["labels"])) for q in questions}
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: its questions are not as exported; give --scale") from error
