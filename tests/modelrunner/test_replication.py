import re
import shutil
from dataclasses import replace

import pytest

from modelrunner.dialogs.reading import SAMPLE
from modelrunner.options import Training
from modelrunner.paper.paper_tables import paired_change
from modelrunner.paper.recipe import Recipe, read_recipe
from modelrunner.paper.replication import Replication
from modelrunner.tf2.metrics import Outcome
from userfiles import InputError

RECIPE = """
train = ["train.jsonl"]
test = ["test.jsonl"]
audio = ["audio.jsonl"]
rates = [0.1, 0.2, 0.3]
seeds = 2
test_examples = 4
audio_examples = 4
snippets = 5
[warm_start]
base = "{base}"
examples = 16
epochs = 1
[training]
examples = 4
accumulate = 1
epochs = 1
"""


def test_a_recipe_runs_from_dialogs_to_links_and_resumes(site, tiny_bases):
    for name in ("train", "test", "audio"):
        shutil.copy(SAMPLE, site.folder / f"{name}.jsonl")
    (site.folder / "tiny.toml").write_text(RECIPE.format(base=tiny_bases["openai-gpt"]))
    command = ["replicate", "tiny.toml", "--data", ".", "--out", "run", "--study", "mine"]
    assert "### Table" not in site.run(*command, "--dry-run")
    assert not (site.folder / "run").exists()
    output = site.run(*command)
    assert "ana: http" in site.run("assign", "mine")
    assert output.startswith("This recipe trains 5 models")
    assert re.findall(r"### Table (\d)", output) == list("123456")
    assert re.search(r"human study: TF2-GOLD(, TF2-[\w.-]+){3}\n", output)
    assert "ana: 1-3 (3)\n  ben: 3-5 (3)" in output
    written = {path: path.stat().st_mtime for path in site.folder.glob("run/*/*")}
    assert site.run(*command).partition("###")[2] == output.partition("###")[2]
    assert written == {path: path.stat().st_mtime for path in site.folder.glob("run/*/*")}


def test_snippets_are_made_anew_when_the_models_are(tiny_bases, tmp_path):
    for name in ("train", "test", "audio"):
        shutil.copy(SAMPLE, tmp_path / name)
    settings = Training(tiny_bases["openai-gpt"], epochs=1, accumulate=1, examples=2)
    recipe = Recipe(["train"], ["test"], ["audio"], [], [0.1], 1, None, 2, 2, False, 2, settings)
    made = []
    for seed in (0, 1):
        for folder in tmp_path.glob("TF2-*"):
            shutil.rmtree(folder)
        Replication(
            replace(recipe, training=replace(settings, seed=seed)), tmp_path, tmp_path
        ).run()
        made.append((tmp_path / "snippets.jsonl").read_text())
    assert made[0] != made[1]


def test_shipped_recipes_load_and_a_misspelled_key_is_named(tmp_path):
    assert read_recipe("paper").training == Training()
    assert len(read_recipe("laptop").models()) == 6
    (tmp_path / "r.toml").write_text(RECIPE + "epoch = 2")
    with pytest.raises(InputError, match=r"training\.epoch"):
        read_recipe(str(tmp_path / "r.toml"))


def test_a_change_in_perplexity_is_paired_by_dialog():
    def run(losses):
        return [[Outcome(str(i), False, loss, 10, True) for i, loss in enumerate(losses)]]

    change, margin = paired_change([(run([10, 50, 90]), run([11, 52, 93]))])
    assert (change, margin) == pytest.approx((0.2, 4.302653 * 0.1 / 3**0.5))
