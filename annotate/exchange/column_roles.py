"""What a user can say about the columns of a snippets file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from userfiles import InputError

ROLES = {
    "responses": "One system's responses",
    "history": "The history",
    "prompt": "The prompt: one user turn",
    "context": "Context, shown to annotators",
    "model_input": "What the models heard",
    "system": "The system's name, in a row for each response",
    "response": "The response, in a row for each response",
    "naming": "The system's name, as model_a is for response_a",
    "id": "The snippet's id",
    "snippet": "The snippet's number",
    "dialog": "The id of its dialog",
    "set": "The set",
    "ignore": "Not used",
}
UNCLEAR = ""


@dataclass(frozen=True)
class Choices:
    roles: Mapping[str, str] = field(default_factory=dict)  # by header
    systems: Sequence[str] = ()  # if given, the only ones
    set_name: str | None = None

    def __post_init__(self) -> None:
        if unknown := [role for role in self.roles.values() if role not in ROLES]:
            known = ", ".join(ROLES)
            raise InputError(f'"{unknown[0]}" is not a role for a column. There are: {known}')


def describe_roles(roles: Mapping[str, str]) -> str:
    headers: dict[str, list[str]] = {}
    for header, role in roles.items():
        headers.setdefault(
            {"responses": "systems", "ignore": "not used"}.get(role, role), []
        ).append(header)
    return "; ".join(f"{role}: {', '.join(map(str, each))}" for role, each in headers.items())
