"""The one place where users' files are read and written."""


class InputError(Exception):
    """A problem the user can fix. Its message is shown as it is, with no traceback."""


class RowErrors(InputError):
    """Every faulty row of one file, so that a user can fix them in one go."""

    SHOWN = 20

    def __init__(self, problems: list[str]) -> None:
        more = len(problems) - self.SHOWN
        super().__init__("\n".join(problems[: self.SHOWN] + [f"... and {more} more"] * (more > 0)))
