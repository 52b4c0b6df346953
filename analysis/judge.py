"""A model's scores beside people's, by prediction-powered inference.

People's mean is moved by how far the judge's mean on the snippets that people rated lies from its
mean on all. That gap is zero on average whatever the judge thinks, so a bad judge cannot bias it.
"""

import math
import statistics
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.comparisons import Contrasts, correct, is_supported
from analysis.intervals import NO_SPREAD, Error, p_value, t_interval
from analysis.results import (
    Comparison,
    Estimate,
    JudgeAgreement,
    Judged,
    JudgedComparison,
    JudgedSystem,
)

FEWEST_DIALOGS = 8  # that people rated. With fewer, the judge's weight is itself too unsure


class Combined(NamedTuple):
    value: float
    error: Error
    worth: float | None = None
    worth_at_most: float | None = None


class Scores:
    """People's and the judge's, each as [snippets, systems] with NaN where there is none."""

    def __init__(self, contrasts: Contrasts, judge: pd.DataFrame) -> None:
        panel = self.panel = contrasts.panel
        self.contrasts = contrasts
        judge = judge[judge["system"].isin(panel.systems)].astype({"snippet": str, "system": str})
        snippets = pd.Index(panel.snippets).append(pd.Index(judge["snippet"].unique())).unique()
        self.people = np.full((len(snippets), len(panel.systems)), np.nan)
        self.people[panel.unit_snippet, panel.unit_system] = panel.unit_mean
        means = judge.pivot_table("rating", "snippet", "system")
        self.judge = means.reindex(index=snippets, columns=panel.systems).to_numpy(float)
        named = pd.Series("", snippets, dtype=object)
        for table in (judge, panel.table):
            known = table.loc[table["dialog"] != "", ["snippet", "dialog"]].drop_duplicates(
                "snippet"
            )
            named[known["snippet"].astype(str).tolist()] = known["dialog"].tolist()
        codes = pd.factorize(named)[0]
        self.dialog = pd.factorize(np.where(named == "", -1 - np.arange(len(named)), codes))[0]

    def of(self, weights: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        places, signs = [self.contrasts.places[name] for name in weights], list(weights.values())
        return self.people[:, places] @ signs, self.judge[:, places] @ signs

    def pulls(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean of the known values, and each dialog's pull on it."""
        known = ~np.isnan(values)
        mean = float(values[known].mean())
        return mean, np.bincount(self.dialog, np.where(known, values - mean, 0)) / known.sum()

    def dialogs(self, values: np.ndarray) -> int:
        return len(np.unique(self.dialog[~np.isnan(values)]))

    def mean(self, values: np.ndarray) -> Estimate:
        if not (count := self.dialogs(values)):
            return Estimate(reason="the judge has no scores for it")
        value, pulls = self.pulls(values)
        return t_interval(
            value, Error(math.sqrt(pulls @ pulls * count / max(count - 1, 1)), count - 1)
        )

    def combined(self, weights: Mapping[str, float]) -> Combined:
        alone = self.contrasts.of(weights)
        people, judge = self.of(weights)
        on_both = np.where(np.isnan(people), np.nan, judge)
        count, error = self.dialogs(on_both), alone.error
        is_usable = alone.paired and not alone.is_within_pages and error.size > NO_SPREAD
        if not is_usable or count < FEWEST_DIALOGS:
            return Combined(alone.value, error)
        (_, own), (rated, of_rated), (every, of_every) = map(self.pulls, (people, on_both, judge))

        def fitted(gap: np.ndarray) -> tuple[float, float]:
            """The judge's best weight, and the variance that is left."""
            weight = max(own @ gap, 0) / (gap @ gap) if gap @ gap > NO_SPREAD**2 else 0.0
            if not weight:
                return 0.0, error.size**2
            by_dialog, left = own @ own * count / (count - 1), own - weight * gap
            by_annotator = max(error.size**2 - by_dialog, 0)  # the judge cannot help with this
            return weight, left @ left * count / (count - 3) + by_annotator

        weight, variance = fitted(of_rated - of_every)
        freedom = max(error.freedom - bool(weight), 1)
        worth, most = (
            float(error.size**2 / max(each, NO_SPREAD)) for each in (variance, fitted(of_rated)[1])
        )
        combined = error._replace(size=math.sqrt(variance), freedom=freedom)
        return Combined(alone.value + weight * (every - rated), combined, worth, max(most, worth))


def judged(contrasts: Contrasts, judge: pd.DataFrame, pairs: list[Comparison]) -> Judged:
    """`judge` has its scores for the panel's set and question."""
    scores, scale = Scores(contrasts, judge), contrasts.panel.scale
    systems, of_systems = {}, []
    for name in contrasts.panel.systems:
        people, own = scores.of({name: 1})
        of_systems.append(found := scores.combined({name: 1}))
        combined = t_interval(found.value, found.error, (scale.low, scale.high))
        systems[name] = JudgedSystem(scores.mean(own), combined, scores.mean(own - people))
    of_pairs = [scores.combined({each.a: 1, each.b: -1}) for each in pairs]
    compared = [
        JudgedComparison(p.a, p.b, t_interval(c.value, c.error), p_value(c.value, c.error), c.worth)
        for p, c in zip(pairs, of_pairs, strict=True)
    ]
    correct(compared)
    for each in filter(is_supported, compared):
        each.better = each.a if scale.sign * (each.difference.value or 0) > 0 else each.b
    worths = [(c.worth, c.worth_at_most) for c in of_pairs or of_systems if c.worth]
    worth, most = map(statistics.median, zip(*worths, strict=True)) if worths else (None, None)
    name = ", ".join(sorted(judge["annotator"].unique()))
    return Judged(name, len(judge), systems, compared, _agreement(scores), worth, most)


def _agreement(scores: Scores) -> JudgeAgreement:
    both = ~np.isnan(scores.people + scores.judge)
    people, judge = scores.people[both], scores.judge[both]
    if not both.any():
        return JudgeAgreement(0, None, None)
    correlation = (
        float(np.corrcoef(people, judge)[0, 1]) if np.ptp(people) and np.ptp(judge) else None
    )
    return JudgeAgreement(len(people), correlation, float(np.abs(people - judge).mean()))
