"""Stopping early: how many ratings it saves on SummEval's, and how often it errs in simulation."""

import itertools
import math
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import stdtrit
from scipy.stats import multivariate_normal

from analysis.comparisons import Contrasts
from analysis.intervals import t_interval
from analysis.power import Goal, Variation, plan_study, variation_of_pilot
from analysis.results import Verdict
from analysis.scale import Scale
from analysis.stopping import ERROR_RATE, look_at, planned_ratings, score_gaps, verdict
from benchmarks.intervals import SEED, STUDIES, covers, panel_of
from benchmarks.measure import DATA, header, row
from tests.support.simulation import CROWD, World, simulate

DIFFERENCE = 0.3
PLANNED_PAGES = planned_ratings(4, DIFFERENCE, Scale()) / 4
LOOKS = list(itertools.takewhile(bool, (look_at(n, PLANNED_PAGES) for n in itertools.count(1))))
REPLAYS = 1_000


def replay(pages: pd.DataFrame, is_crowd: bool = False) -> tuple[Verdict, int, Contrasts]:
    """As a study does it. Snippets are numbered in the order in which they are rated."""
    systems, kept = sorted(pages["system"].unique()), np.ones(len(pages), bool)
    snippet, dropped = pages["snippet"].to_numpy(), []
    for due in LOOKS:
        panel = panel_of(pages[kept & (snippet <= due)])
        panel.is_a_sample |= is_crowd
        panel.is_repeated = True
        contrasts = Contrasts(panel)
        found = verdict(score_gaps(contrasts), "best", DIFFERENCE, systems, dropped)
        if found.decided:
            break
        dropped = found.dropped
        kept &= (snippet <= due) | ~pages["system"].isin(dropped).to_numpy()
    return found, len(panel.rating), contrasts


def fixed_design(variation: Variation) -> int:
    """Bechhofer's: the ratings at which the highest mean is a right choice 95 times in 100."""
    others = multivariate_normal(np.zeros(3), (np.eye(3) + 1) / 2, seed=0)
    line = brentq(lambda each: others.cdf([each] * 3) - (1 - ERROR_RATE), 1, 3, xtol=1e-3)
    variance = 2 * (variation.response**2 + variation.rater**2)
    return 4 * math.ceil(variance * (line / DIFFERENCE) ** 2)


def with_hindsight(draws: np.ndarray) -> int:
    """The ratings at which one look decides four times in five. `draws` is [runs, snippets, 4]."""
    for size in range(10, draws.shape[1]):
        own = draws[:, :size]
        leader = own.mean(axis=1).argmax(axis=1)
        gaps = own[np.arange(len(own)), :, leader][:, :, None] - own
        margin = stdtrit(size - 1, 1 - ERROR_RATE / 3) * gaps.std(axis=1, ddof=1) / math.sqrt(size)
        if ((gaps.mean(axis=1) - margin > -DIFFERENCE).all(axis=1)).mean() >= 0.8:
            return 4 * size
    raise AssertionError("no size is enough")


def on_summeval(question: str, replays: int) -> list[object]:
    table = pd.read_csv(DATA / "judged" / "summeval_people.csv").query("question == @question")
    ratings = table.sort_values(["snippet", "system", "annotator"])["rating"].to_numpy()
    ratings, generator = ratings.reshape(100, 16, 3), np.random.default_rng(SEED)
    variation = variation_of_pilot(table)
    planned = plan_study(Goal(DIFFERENCE), variation).ratings
    truth, used, wrong, draws = ratings.mean(axis=(0, 2)), [], [], []
    for _ in range(replays):
        systems, size = generator.choice(16, 4, replace=False), LOOKS[-1]
        snippets, experts = generator.integers(100, size=size), generator.integers(3, size=size)
        draws.append(ratings[snippets[:, None], systems, experts[:, None]])
        pages = {
            "snippet": np.arange(1, size + 1).repeat(4),
            "system": np.tile(systems.astype(str), size),
            "annotator": experts.repeat(4),
            "rating": draws[-1].ravel(),
        }
        found, count, _ = replay(pd.DataFrame(pages))
        used.append(count)
        wrong.append(found.decided and truth[int(found.best)] < truth[systems].max() - DIFFERENCE)
    mean, others = (
        np.mean(used),
        (planned, fixed_design(variation), with_hindsight(np.array(draws, float))),
    )
    shares = [f"{each:,}: {mean / each:.2f}" for each in others]
    return [question, f"{mean:.0f}", *shares, f"{np.mean(wrong):.1%}"]


def at_the_margin(name: str, studies: int) -> list[object]:
    """Every other system is exactly the difference below the best, so only one choice is right."""
    world, pages_each, people = MARGINS[name]
    generator, size = np.random.default_rng(SEED), LOOKS[-1]

    def true_gap(effect: float) -> float:
        everyone = [*np.arange(1, 400_001).reshape(-1, 4)]
        table = simulate(np.random.default_rng(0), everyone, [effect, 0, 0, 0], world)
        means = table.groupby("system")["rating"].mean()
        return means.iloc[0] - means.iloc[1:].mean()

    effect = brentq(lambda each: true_gap(each) - DIFFERENCE, 0.3, 0.5, xtol=1e-3)
    person = np.arange(size) // pages_each % people
    design = [np.flatnonzero(person == each) + 1 for each in np.unique(person)]
    outcomes = []
    for _ in range(studies):
        found, used, contrasts = replay(
            simulate(generator, design, [effect, 0, 0, 0], world), people > 5
        )
        value, error, *_ = contrasts.of({"system-0": 1, "system-1": -1})
        is_wrong = found.decided and found.best != "system-0"
        outcomes.append(
            [found.decided, is_wrong, covers(t_interval(value, error), DIFFERENCE), used]
        )
    *shares, used = np.mean(outcomes, axis=0)
    return [name, *(f"{share:.1%}" for share in shares), f"{used:.0f}"]


MARGINS = {  # the world, a person's pages in a row, and how many people there are
    "two named annotators": (World(leniency=0.35), 1, 2),
    "a crowd with tastes, ten pages each": (CROWD, 10, 1_000),
}


def main(studies: int = STUDIES, replays: int = REPLAYS) -> None:
    with ProcessPoolExecutor(2) as pool:
        if (DATA / "judged").exists():
            header(
                "SummEval",
                "ratings used",
                "`power`'s plan",
                "a fixed design",
                "with hindsight",
                "wrong",
            )
            for cells in pool.map(on_summeval, ["coherence", "relevance"], [replays] * 2):
                row(*cells)
        header("design", "decided", "wrong", "a difference is covered", "ratings used")
        for cells in pool.map(at_the_margin, MARGINS, [studies] * 2):
            row(*cells)
