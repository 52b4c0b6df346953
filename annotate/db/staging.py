"""Large changes that are all or nothing, without one long transaction.

Rows are written in short steps, but stay out of sight until a last step raises a mark:
`SnippetSet.size` for snippets, and `Study.last_stage` for annotators, assignments and ratings.
A new study is hidden until it is whole. What a failed or killed change leaves is cleared by
`leftovers.py`.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from django.db import IntegrityError

from annotate.db import leftovers, transactions
from annotate.db.rows import ROWS_AT_ONCE, insert_rows
from annotate.db.transactions import lock, short_step, turn, writing
from annotate.models import Study
from annotate.models.staged import Staged
from userfiles import InputError


class Stage:
    def __init__(self, study: Study) -> None:
        self.study = study

    @property
    def number(self) -> int:
        return self.study.last_stage + 1

    @contextmanager
    def step(self) -> Iterator[None]:
        """A transaction whose rows nobody sees yet."""
        with short_step():
            self._update(has_staged_rows=True)
            yield

    def insert(
        self, model: type[Staged], fields: Sequence[str], rows: Iterable[Sequence[Any]]
    ) -> None:
        for some in itertools.batched(rows, ROWS_AT_ONCE):
            with self.step():
                insert_rows(model, fields, some, stage=self.number)

    @contextmanager
    def publish(self) -> Iterator[None]:
        """The transaction that shows all that was written. Its own queries see it already."""
        with writing():
            self._update(has_staged_rows=False, last_stage=self.number)
            yield
        self.study.last_stage = self.number

    def _update(self, **fields: object) -> None:
        Study.stored.filter(pk=self.study.pk).update(**fields)


@contextmanager
def changing(study: Study) -> Iterator[Stage]:
    """A study has one such change at a time, which finds no rows of an earlier one."""
    with _cleaning_up(), turn(study, "changes", patience=transactions.PATIENCE_SECONDS):
        study.refresh_from_db()
        leftovers.clear_staged_rows(study)
        yield Stage(study)


@contextmanager
def building(name: str) -> Iterator[Stage]:
    """A new study, which appears and takes its name when the block has succeeded."""
    leftovers.sweep()
    with _cleaning_up(), lock("restore", shared=True), ExitStack() as locks:
        with writing():
            study = Study.stored.create(name=name, is_hidden=True)
            locks.enter_context(lock(f"changes-{study.pk}"))  # or it would look abandoned
        yield Stage(study)
        study.is_hidden = study.has_staged_rows = False
        try:
            with writing():
                study.save(update_fields=["is_hidden", "has_staged_rows"])
        except IntegrityError as error:
            raise InputError(f'a study "{name}" was created meanwhile; try again') from error


@contextmanager
def _cleaning_up() -> Iterator[None]:
    try:
        yield
    except BaseException:
        leftovers.sweep()
        raise
