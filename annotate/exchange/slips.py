"""Additions that are probably not meant: the same rows again, or a system's name mistyped."""

from rapidfuzz.distance import OSA

from annotate.exchange.snippet_files import NewSnippet
from annotate.exchange.stored_snippets import stored_snippets
from annotate.models import Study


def likely_slips(study: Study, new: list[NewSnippet]) -> list[str]:
    sets = study.snippet_sets()
    if not (new and sets):
        return []
    slips = []
    named, known = {name for each in new for name in each.responses}, set(study.system_names())
    for name in sorted(named - known):
        for old in sorted(known - named):  # with both in one file, they are two systems
            if OSA.distance(name.casefold(), old.casefold()) <= min(len(old) / 3, 2):
                slips.append(f'The system "{name}" is new, and looks like the study\'s "{old}".')

    def wording(snippet: NewSnippet) -> int:
        return hash((*snippet.texts, *sorted(snippet.responses.values())))

    by_wording = {wording(snippet): snippet for snippet in new}
    for snippet_set in sets:
        again = [
            twin
            for _, stored in stored_snippets(snippet_set)
            if (twin := by_wording.get(wording(stored))) and _is_unmeant(twin, stored)
        ]
        if again:
            slips.append(
                f"{again[0].where}: this and {len(again) - 1:,} more are already in the set "
                f'"{snippet_set}", and would be added again. To add only what is new to that set, '
                "name it with --set."
            )
    return slips


def _is_unmeant(new: NewSnippet, stored: NewSnippet) -> bool:
    """The same texts may be in two sets on purpose. generate names a set after its input file."""
    has_same_id = new.set_from == "file" and "" != new.id == stored.id
    return new.set == stored.set or new.set_from == "file name" or has_same_id
