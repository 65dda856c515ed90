"""Write the tables of a fit."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from streamunits.evaluation import Agreement
from streamunits.files import write_csv, write_json
from streamunits.runs.pages import save_figure
from streamunits.studies.comparisons import EffectResult, effect_results
from streamunits.studies.fitting.figure import draw_predictions
from streamunits.studies.fitting.learner_fit import Fit, Prediction
from streamunits.studies.item_results import Item, item_rows
from streamunits.studies.study_file import Study


def write_results(folder: Path, study: Study, fits: Sequence[Fit], figure: bool) -> dict[str, Any]:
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
    if figure:
        save_figure(folder, "fit", draw_predictions(predictions), [Prediction._fields, *predictions])
    return summaries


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
    yield *EffectResult._fields, "prediction"
    for found in fits:
        parts = [("fitted", found.ranking[0], list(study.condition_names()))]
        parts += [("held out", estimate, found.folds[name]) for name, (_, estimate) in found.held_out.items()]
        for kind, estimate, conditions in parts:
            yield from ((*row, kind) for row in effect_results(study, list(found.results(study, estimate, conditions))))


def _items(fits: Sequence[Fit]) -> Iterator[Sequence[object]]:
    yield Item._fields
    for found in fits:
        best = found.ranking[0]
        scores = {(found.learner, condition): own for condition, own in found.scores[best.point].items()}
        yield from item_rows(scores, **best.rule)
