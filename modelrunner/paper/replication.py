"""Running a recipe: train, evaluate, and generate the snippets of the human study."""

import gc
import hashlib
import json
import logging
from dataclasses import replace
from pathlib import Path

from modelrunner.backends.local import LocalModel
from modelrunner.dialogs.reading import read_dialogs
from modelrunner.generation import Generation, System, generate
from modelrunner.options import Distortion
from modelrunner.paper import paper_tables
from modelrunner.paper.cost import estimate_cost
from modelrunner.paper.paper_tables import Cell, Results
from modelrunner.paper.recipe import Recipe
from modelrunner.tf2 import evaluation
from modelrunner.tf2.metrics import Outcome
from modelrunner.tf2.training import train
from userfiles import InputError
from userfiles.writing import write_json, write_text

log = logging.getLogger(__name__)


class Replication:
    """Each step keeps its result in `out`, so running again goes on where it stopped."""

    def __init__(self, recipe: Recipe, data: Path, out: Path) -> None:
        self.recipe, self.data, self.out = recipe, data, out
        needed = [*recipe.train, *recipe.valid, *recipe.test, *recipe.audio]
        if missing := [name for name in needed if not (data / name).exists()]:
            raise InputError(f"{data} lacks {', '.join(missing)}; run fetch_data or give --data")
        published = [
            self._published(name, Distortion("wer-sim", rate, seed=seed))
            for rate in recipe.rates
            for name, seed in [(name, 1) for name in recipe.train + recipe.valid]
            + [(name, seed) for name in recipe.test for seed in range(recipe.seeds)]
        ]
        # All or none: errors in training and testing must come from one simulator.
        self.uses_published = all(path.exists() for path in published)

    @property
    def snippets_file(self) -> Path:
        return self.out / "snippets.jsonl"

    def cost(self) -> str:
        errors = "the published files" if self.uses_published else "Misheard's simulator"
        return f"{estimate_cost(self.recipe, self.data)}\nSimulated errors come from {errors}."

    def run(self) -> str:
        """Returns Tables 1 to 6 and the findings, as Markdown."""
        results: Results = {}
        records = {}
        settings = self.recipe.training
        if self.recipe.warm_start:
            files, start = self._inputs(self.recipe.train, Distortion())[0], self.out / "warm-start"
            train(files, start, Distortion(), self.recipe.warm_start)
            settings = replace(settings, base=str(start.resolve()))
        for name, distortion in self.recipe.models().items():
            files, used = self._inputs(self.recipe.train, distortion)
            valid, _ = self._inputs(self.recipe.valid, distortion)
            records[name] = train(files, self.out / name, used, settings, valid)
            gc.collect()
            results |= self._evaluate(name, json.dumps(records[name]))
        chosen = paper_tables.models_for_human_study(self.recipe, results)
        tables = paper_tables.render(self.recipe, results, chosen)
        write_text(self.out / "tables.md", tables)
        inputs = self.out / "snippets.inputs"
        wanted = json.dumps(
            [{name: records[name] for name in chosen}, self.recipe.audio, self.recipe.snippets]
        )
        if not (self.snippets_file.exists() and inputs.exists() and inputs.read_text() == wanted):
            generate(
                [self.data / name for name in self.recipe.audio],
                [System(name, str(self.out / name)) for name in chosen],
                self.snippets_file,
                Generation(Distortion("real", plain=True), self.recipe.snippets, same_style=True),
            )
            write_text(inputs, wanted)
        return tables

    def _evaluate(self, name: str, training_record: str) -> Results:
        results: Results = {}
        model = None
        for cell in paper_tables.cells(self.recipe):
            if cell.model != name:
                continue
            size = self.recipe.examples_of(cell.file)
            # GOLD is compared with REAL, example by example.
            like = Distortion("real") if cell.file in self.recipe.audio else None
            for seed in range(self.recipe.seeds_at(cell.rate)):
                asked = Distortion(
                    cell.setting,
                    cell.rate,
                    self.recipe.pairs if cell.rate else None,
                    seed,
                    plain=True,
                )
                [path], used = self._inputs([cell.file], asked)
                inputs = [training_record, path.name, used, size, self.recipe.f1]
                saved = self._result_file(cell, repr(inputs))
                if not saved.exists():
                    log.info("%s: evaluating on %s", name, f"{cell.label}, seed {seed}")
                    model = model or LocalModel(str(self.out / name))
                    plan = evaluation.Evaluation(size, f1=self.recipe.f1)
                    write_json(saved, evaluation.run(model, read_dialogs(path), used, plan, like))
                outcomes = [Outcome(*row) for row in json.loads(saved.read_bytes())]
                results.setdefault(cell, []).append(outcomes)
        return results

    def _result_file(self, cell: Cell, inputs: str) -> Path:
        digest = hashlib.sha256(inputs.encode()).hexdigest()[:16]
        return self.out / "evaluation" / f"{cell.model}-{digest}.json"

    def _inputs(self, names: list[str], distortion: Distortion) -> tuple[list[Path], Distortion]:
        if distortion.wer is None or not self.uses_published:
            return [self.data / name for name in names], distortion
        return [self._published(name, distortion) for name in names], replace(
            distortion, wer=None, pairs=None
        )

    def _published(self, name: str, distortion: Distortion) -> Path:
        return self.data / f"{Path(name).stem}_wer_{distortion.wer}_seed_{distortion.seed}.json"
