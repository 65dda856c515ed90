"""The tables and the figure of a fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import softmax

from streamunits.drawing.rendering import GREY, new_figure, plain
from streamunits.evaluation import Agreement
from streamunits.files import write_csv, write_json
from streamunits.runs.pages import save_figure
from streamunits.studies.comparisons import Finding, findings
from streamunits.studies.file import Settings, Study
from streamunits.studies.fitting.search import Estimate, Search
from streamunits.studies.fitting.space import Point
from streamunits.studies.items import Item, ItemScores, item_rows
from streamunits.studies.tables import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED = 10  # experiments in the figure's legend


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
    """All that was found for one learner."""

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
        """Take the best of each finished search."""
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
        """Return its entry in `fit.json`."""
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
        """Yield each trial's mean response in these conditions, under every name that an effect has for it."""
        for condition, scores in self.scores[estimate.point].items():
            means = 100 * np.nanmean(scores.chances(**estimate.rule), axis=1) if condition in conditions else []
            for metric in {effect.metric for effect in study.effects.values() if effect.standard_error}:
                for trial, mean in enumerate(means, 1):
                    yield Result(self.learner, condition, trial, 0, 0.0, metric, float(mean))


def write_results(folder: Path, study: Study, fits: Sequence[Fit]) -> dict[str, Any]:
    """Write all the files, and return the contents of `fit.json`, whose learners are in order of their AIC."""
    summaries = dict(sorted(((found.learner, found.summary()) for found in fits), key=lambda pair: pair[1]["aic"]))
    predictions = [row for found in fits for row in found.predictions()]
    write_json(folder / "fit.json", summaries)
    for name, rows in {
        "fit": _ranking(fits),
        "parameters": _parameters(fits),
        "comparison": _comparison(summaries),
        "predictions": [Prediction._fields, *predictions],
        "agreement": _agreement(predictions),
        "effects": _effects(study, fits),
        "items": _items(fits),
    }.items():
        write_csv(folder / f"{name}.csv", rows)
    save_figure(folder, "fit", _draw(predictions), [Prediction._fields, *predictions])
    return summaries


def _rms(pairs: Sequence[tuple[float, float]]) -> float | None:
    return round(float(np.sqrt(np.mean(np.square(np.diff(pairs))))), 3) if pairs else None


def _ranking(fits: Sequence[Fit]) -> Iterator[Sequence[object]]:
    yield "learner", "temperature", "rms_error", "lapse", "log_likelihood"
    tried = [(found, estimate) for found in fits for estimate in found.ranking]
    for found, estimate in sorted(tried, key=lambda pair: -pair[1].log_likelihood):
        settings = ", ".join(f"{key}={value}" for key, value in found.search.space.settings(estimate.point).items())
        rule, likelihood = estimate.rule, round(estimate.log_likelihood, 3)
        yield (
            f"{found.learner}: {settings}",
            rule["temperature"],
            found.rms_error(estimate),
            rule.get("lapse"),
            likelihood,
        )


def _parameters(fits: Sequence[Fit]) -> Iterator[Sequence[object]]:
    yield "learner", "held_out", "setting", "value", "low", "high"
    for found in fits:
        for name, value in found.settings.items():
            yield found.learner, None, name, value, *found.intervals.get(name, (None, None))
        for fold, (search, estimate) in found.held_out.items():
            yield from ((found.learner, fold, *pair, None, None) for pair in search.settings(estimate).items())


def _comparison(summaries: dict[str, dict[str, Any]]) -> Iterator[Sequence[object]]:
    """Akaike's weights compare only the learners that were fitted to all the observations."""
    columns = [name for name in next(iter(summaries.values())) if name not in ("settings", "intervals")]
    yield "learner", *columns, "akaike_weight"
    most = max(own["observations"] for own in summaries.values())
    aics = {learner: own["aic"] for learner, own in summaries.items() if own["observations"] == most}
    weights = dict(zip(aics, softmax(-np.array(list(aics.values())) / 2).round(4).tolist(), strict=True))
    for learner, own in summaries.items():
        yield learner, *map(own.get, columns), weights.get(learner)


def _agreement(predictions: Sequence[Prediction]) -> Iterator[Sequence[object]]:
    yield "learner", "prediction", "experiment", *Agreement._fields
    groups: dict[tuple[str, str, str | None], list[tuple[float, float]]] = {}
    for row in predictions:
        for kind, value in (("fitted", row.fitted), ("held out", row.held_out)):
            for experiment in (None, row.experiment) if value is not None else ():
                groups.setdefault((row.learner, kind, experiment), []).append((value or 0.0, row.people))
    for key, pairs in groups.items():
        yield *key, *Agreement.of(*zip(*pairs, strict=True))


def _effects(study: Study, fits: Sequence[Fit]) -> Iterator[Sequence[object]]:
    yield *Finding._fields, "prediction"
    for found in fits:
        parts = [("fitted", found.ranking[0], list(study.condition_names()))]
        parts += [("held out", estimate, found.folds[name]) for name, (_, estimate) in found.held_out.items()]
        for kind, estimate, conditions in parts:
            yield from ((*row, kind) for row in findings(study, list(found.results(study, estimate, conditions))))


def _items(fits: Sequence[Fit]) -> Iterator[Sequence[object]]:
    yield Item._fields
    for found in fits:
        best = found.ranking[0]
        scores = {(found.learner, condition): own for condition, own in found.scores[best.point].items()}
        yield from item_rows(scores, **best.rule)


def _draw(predictions: Sequence[Prediction]) -> "Figure":
    """Draw each learner's predictions against people's results: rings as fitted, and dots as held out."""
    learners = list(dict.fromkeys(row.learner for row in predictions))
    folds = list(dict.fromkeys(row.experiment for row in predictions))
    width = min(len(learners), 3)
    height = -(-len(learners) // width)
    figure, marks = new_figure(max(2.9 * width, 4.5), 0.9 + 2.9 * height), {}
    values = [value for row in predictions for value in row[3:] if value is not None]
    limits = (min(*values, 50) - 3, max(*values, 60) + 3)
    for number, learner in enumerate(learners, 1):
        axes = figure.add_subplot(height, width, number)
        axes.plot(limits, limits, color=GREY, zorder=0)
        for row in (row for row in predictions if row.learner == learner):
            colour = f"C{folds.index(row.experiment) * (len(folds) <= _MOST_NAMED)}"
            axes.plot(row.people, row.fitted, "o", color=colour, markerfacecolor="none", markersize=7)
            held_out = np.nan if row.held_out is None else row.held_out
            [marks[row.experiment]] = axes.plot(row.people, held_out, "o", color=colour, markersize=4)
        axes.set(xlim=limits, ylim=limits, aspect="equal", xlabel="People, % correct")
        axes.set_ylabel("Model (○ fitted, ● held out)" if (number - 1) % width == 0 else "")
        axes.set_title(plain(learner, 30), fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    if 1 < len(folds) <= _MOST_NAMED:
        names = [plain(name, 24) for name in marks]
        figure.legend(marks.values(), names, loc="outside upper center", ncols=1 + width, frameon=False)
    return figure
