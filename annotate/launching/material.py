"""The snippets of a study file: read from files, or generated where the study lacks them."""

import dataclasses
import hashlib
import os
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings

from annotate.exchange.snippet_files import NewSnippet, read_snippets
from annotate.exchange.snippet_import import compare
from annotate.launching.schema import Table
from annotate.models import Study
from modelrunner.answering import request_key
from modelrunner.generation import generate, jobs_for
from modelrunner.options import Distortion, Runtime, Sampling, require
from modelrunner.plan import Drawn, Generation, System, cells_of, draw_snippets
from userfiles import InputError

WORDS_A_TOKEN = 0.75
USUAL_RESPONSE_WORDS = 60


class Sketch(NamedTuple):
    """A snippet that is yet to be added."""

    set: str
    responses: int
    words: float  # on its page


class Material:
    def __init__(self, file: Table, folder: Path, study: Study | None) -> None:
        self.file, self.folder, self.study = file, folder, study
        options = file["generate"]
        self.systems = [self._system(name, each) for name, each in file["systems"].items()]
        if reference := options.get("reference"):
            self.systems.append(System("original" if reference is True else reference, None))
        pairs = options.get("pairs") and str(self._path(options["pairs"]))
        shared = pairs, options.get("seed", 0), options.get("plain", False)
        is_short = bool(options.keys() & {"setting", "wer"})
        require(not (is_short and "conditions" in options), 'give "conditions" or "setting"')
        short = options.get("setting", "real") + (f":{options['wer']}" if "wer" in options else "")
        conditions = [
            Distortion.parse(each, *shared) for each in options.get("conditions") or [short]
        ]
        given = {"conditions": conditions, "sampling": _filled(Sampling, options)}
        self.plan, self.runtime = _filled(Generation, options | given), _filled(Runtime, options)
        if file.get("dialogs"):
            require(bool(self.systems), 'give a system, as in [systems.mine] with model = "..."')
            self.cells = cells_of(self.systems, self.plan)

    def sketches(self) -> list[Sketch]:
        if not self.file.get("dialogs"):
            new = (each for change in compare(self.study, self._given) for each in change.new)
            return [
                Sketch(s.set, len(s.responses), _words([*s.texts, *s.responses.values()]))
                for s in new
            ]
        limits = (cell.model.settings(self.plan.sampling).max_tokens for cell in self.cells)
        words = sum(min(WORDS_A_TOKEN * limit, USUAL_RESPONSE_WORDS) for limit in limits)
        return [
            Sketch(d.set, len(self.cells), words + _words([t.text for t in d.example.history(4)]))
            for d in self._missing
        ]

    def requests(self) -> int:
        """Where nothing was misheard, conditions share one."""
        if not self.file.get("dialogs"):
            return 0
        jobs = jobs_for(self.cells, self._missing, self.plan, self.runtime)
        return sum(len(set(map(request_key, job.requests))) for job in jobs)

    def snippets(self) -> list[NewSnippet]:
        if not self.file.get("dialogs"):
            return self._given
        if not self._missing:
            return []
        out = self._workspace / "snippets.jsonl"
        generate([], self.systems, out, self.plan, self.runtime, drawn=self._missing, keep=True)
        return read_snippets(out)

    def clean_up(self) -> None:
        """Until the study has the snippets, their replies are kept for another try."""
        shutil.rmtree(self._workspace, ignore_errors=True)

    @property
    def _workspace(self) -> Path:
        return settings.HOME / "runs" / hashlib.sha256(self.file["name"].encode()).hexdigest()[:16]

    @cached_property
    def _given(self) -> list[NewSnippet]:
        return [s for name in self.file["snippet_files"] for s in read_snippets(self._path(name))]

    @cached_property
    def _missing(self) -> list[Drawn]:
        drawn = draw_snippets(list(map(self._path, self.file["dialogs"])), self.systems, self.plan)
        rows = (
            self.study.snippets().values_list("set__name", "source_id", "history")
            if self.study
            else []
        )
        stored = {(name, source_id): history for name, source_id, history in rows}
        for each in drawn:
            history = [turn._asdict() for turn in each.example.history()]
            if stored.get((each.set, each.example.id), history) != history:
                raise InputError(
                    f'the dialog "{each.example.dialog.id}" has changed since its snippets were '
                    "made, and snippets cannot change; give the study another name"
                )
        return [each for each in drawn if (each.set, each.example.id) not in stored]

    def _system(self, name: str, table: Table) -> System:
        require("model" in table, f"[systems.{name}] needs a model")
        path, own = self._path(table["model"]), dict(table)
        source = (
            str(path) if os.path.isdir(path) or table["model"].startswith(".") else table["model"]
        )
        del own["model"]
        return System(name, source, own.pop("control", False), own)

    def _path(self, typed: str) -> Path:
        return self.folder / os.path.expanduser(typed)


def _filled[T](kind: type[T], options: Table) -> T:
    fields: Any = dataclasses.fields(kind)  # type: ignore[arg-type]
    return kind(**{each.name: options[each.name] for each in fields if each.name in options})


def _words(texts: list[str]) -> int:
    return sum(len(text.split()) for text in texts)
