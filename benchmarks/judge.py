"""A judge's scores: do combined intervals cover, and are they as narrow as ppi-python's?"""

import json
import tempfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from analysis.comparisons import Contrasts, comparisons
from analysis.judge import judged
from analysis.report import build_report
from benchmarks.intervals import SEED, STUDIES, covers, panel_of, population
from benchmarks.measure import DATA, header, peer_environment, row, timed
from tests.support.simulation import CROWD, World, crowd, simulate

RATED, SNIPPETS = 100, 600
EFFECTS = [0.4, 0, 0, 0]
DESIGNS = {
    "one annotator": (lambda _: [range(1, RATED + 1)], World()),
    "a crowd of 15, three ratings a snippet": (lambda g: crowd(g, [1] * 15, RATED), CROWD),
}
PPI = """
import json, sys, numpy as np
from ppi_py import ppi_mean_ci
studies = json.load(open(sys.argv[1]))
intervals = [ppi_mean_ci(*map(np.array, each), alpha=0.05) for each in studies]
print(np.mean([high - low for low, high in intervals]))
"""


def draw(generator: np.random.Generator, name: str):
    """The judge is as good as the mean of three more raters, and gives system-0 a point more."""
    design, world = DESIGNS[name]
    design = design(generator)
    table = simulate(generator, [*design, *[range(1, SNIPPETS + 1)] * 3], EFFECTS, world)
    is_person = table["annotator"].str[6:].astype(int) < len(design)
    judge = table[~is_person].groupby(["snippet", "system"], as_index=False)["rating"].mean()
    judge["rating"] += judge["system"] == "system-0"
    contrasts = Contrasts(panel_of(table[is_person].astype({"snippet": str})))
    judge = judge.assign(dialog="", annotator="judge")
    return table[is_person], judge, judged(contrasts, judge, comparisons(contrasts)[:1])


def check(name: str, studies: int) -> list[str]:
    whole, generator = Contrasts(population(DESIGNS[name][1])), np.random.default_rng(SEED)
    truths = whole.of({"system-0": 1}).value, whole.of({"system-0": 1, "system-1": -1}).value
    found = []
    for _ in range(studies):
        result = draw(generator, name)[2]
        estimates = result.systems["system-0"].combined, result.comparisons[0].difference
        found.append([*map(covers, estimates, truths, strict=True), result.worth or 1])
    *shares, worth = np.mean(found, axis=0)
    return [name, *(f"{share:.1%}" for share in shares), f"{worth:.2f}"]


def widths(studies: int = 300) -> None:
    generator, ours, given = np.random.default_rng(SEED), [], []
    for _ in range(studies):
        people, judge, result = draw(generator, "one annotator")
        ours.append((each := result.systems["system-1"].combined).high - each.low)
        rated, scores = (
            t.loc[t["system"] == "system-1", "rating"].tolist() for t in (people, judge)
        )
        given.append([rated, scores[:RATED], scores[RATED:]])
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(given, file)
        file.flush()
        peer = peer_environment("ppi", "ppi-python")
        theirs = float(timed([f"{peer}/python", "-c", PPI, file.name]).output)
    header("mean width of a score's interval", "ppi-python's", "ratio")
    row(f"{np.mean(ours):.4f}", f"{theirs:.4f}", f"{np.mean(ours) / theirs:.3f}")


def on_summeval() -> None:
    folder = DATA / "judged"
    report = build_report(folder / "summeval_people.csv", judge=folder / "summeval_gpt4o.csv")
    header("SummEval, with GPT-4o as judge", "correlation", "worth at most")
    for each in report.results:
        row(
            each.question,
            f"{each.judge.agreement.correlation:.2f}",
            f"{each.judge.worth_at_most:.2f}",
        )


def main(studies: int = STUDIES) -> None:
    header("design", "combined score", "combined difference", "worth")
    with ProcessPoolExecutor(2) as pool:
        for cells in pool.map(check, DESIGNS, [studies] * 2):
            row(*cells)
    if (DATA / "judged").exists():
        on_summeval()
    widths()
