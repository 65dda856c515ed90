"""The best settings that were found for one learner, with their predictions and goodness of fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from streamunits.studies.fitting.search import Estimate, Search
from streamunits.studies.fitting.space import Point
from streamunits.studies.item_results import ItemScores
from streamunits.studies.sections import Settings
from streamunits.studies.study_file import Study
from streamunits.studies.tables import Result


class Prediction(NamedTuple):
    """A row of `predictions.csv`, in percent."""

    learner: str
    experiment: str
    condition: str
    people: float
    fitted: float
    held_out: float | None  # from the fit that did not see this experiment


@dataclass(frozen=True)
class Fit:
    """The result of fitting one learner: its ranked settings, their intervals, and the estimate of each fold."""

    learner: str
    search: Search
    ranking: list[Estimate]
    intervals: dict[str, tuple[Any, Any]]
    folds: dict[str, list[str]]
    held_out: dict[str, tuple[Search, Estimate]]  # by the fold that was not seen
    scores: dict[Point, dict[str, ItemScores]]

    @classmethod
    def of(
        cls,
        learner: str,
        search: Search,
        held_out: dict[str, Search],
        folds: dict[str, list[str]],
        scores: dict[Point, dict[str, ItemScores]],
    ) -> "Fit":
        """Rank the points of the finished searches, and compute the intervals of the best one."""
        ranking, estimates = search.ranking(), {name: (own, own.ranking()[0]) for name, own in held_out.items()}
        return cls(learner, search, ranking, search.intervals(ranking[0]), folds, estimates, scores)

    @property
    def settings(self) -> Settings:
        """The best settings."""
        return self.search.settings(self.ranking[0])

    def rms_error(self, estimate: Estimate) -> float | None:
        """Return the root mean square error over the conditions' means, in points."""
        return _rms(list(self.search.seen.by_condition(estimate.chances).values()))

    def predictions(self) -> Iterator[Prediction]:
        """Yield a row for each condition that was observed."""
        seen = self.search.seen
        for name, conditions in self.folds.items():
            own = seen.within(conditions)
            unseen = own.by_condition(self.held_out[name][1].chances) if name in self.held_out else {}
            for condition, (people, fitted) in own.by_condition(self.ranking[0].chances).items():
                held_out = round(unseen[condition][1], 3) if unseen else None
                yield Prediction(self.learner, name, condition, round(people, 3), round(fitted, 3), held_out)

    def summary(self) -> dict[str, Any]:
        """Return the learner's entry in `fit.json`."""
        best, seen = self.ranking[0], self.search.seen
        n_parameters = self.search.space.n_parameters()
        unseen = [
            seen.within(self.folds[name]).log_likelihood(estimate.chances, search.seen.variance(estimate.chances))
            for name, (search, estimate) in self.held_out.items()
        ]
        pairs = [(row.people, row.held_out) for row in self.predictions() if row.held_out is not None]
        return {
            "settings": self.settings,
            "rms_error": self.rms_error(best),
            "intervals": {name: list(ends) for name, ends in self.intervals.items()},
            "parameters": n_parameters,
            "observations": seen.size,
            "log_likelihood": round(best.log_likelihood, 3),
            "aic": round(2 * (n_parameters + (seen.by_participant is None) - best.log_likelihood), 3),
            "held_out_rms_error": _rms(pairs),
            "held_out_log_likelihood": round(float(sum(unseen)), 3) if unseen else None,
        }

    def results(self, study: Study, estimate: Estimate, conditions: Sequence[str]) -> Iterator[Result]:
        """Yield each trial's mean response in these conditions, once for each metric that a fitted effect uses."""
        for condition, scores in self.scores[estimate.point].items():
            means = 100 * np.nanmean(scores.chances(**estimate.rule), axis=1) if condition in conditions else []
            for metric in {effect.metric for effect in study.effects.values() if effect.standard_error}:
                for trial, mean in enumerate(means, 1):
                    yield Result(self.learner, condition, trial, 0, 0.0, metric, float(mean))


def _rms(pairs: Sequence[tuple[float, float]]) -> float | None:
    return round(float(np.sqrt(np.mean(np.square(np.diff(pairs))))), 3) if pairs else None
