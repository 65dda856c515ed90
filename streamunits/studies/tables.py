"""The tidy tables of a study."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from streamunits.studies.outcomes import Outcome

_PERCENTAGES = re.compile(r"(accuracy|listening_to_foils)|comprehension|(late_)?words_found|found")


class TrialOutcome(NamedTuple):
    """One learner's outcome in one trial. The condition is named as in the study file."""

    learner: str
    condition: str
    trial: int
    outcome: Outcome


class Result(NamedTuple):
    """A row of `results.csv`."""

    learner: str
    condition: str
    trial: int
    utterances: int
    seconds: float
    metric: str
    value: float


class Summary(NamedTuple):
    """A row of `summary.csv`.

    `low` and `high` bound Student's 95% interval for the mean, clipped to the metric's range. They are None if there is
    only one trial.
    """

    learner: str
    condition: str
    metric: str
    mean: float
    low: float | None
    high: float | None
    trials: int


class AcquiredWord(NamedTuple):
    """A row of `acquisition.csv`: an `Acquisition`, and the trial that it comes from."""

    learner: str
    condition: str
    trial: int
    word: str
    phones: str | None
    length: int | None
    tokens: int
    acquired_seconds: float | None
    acquired_tokens: int | None


def acquisition_rows(finished: Iterable[TrialOutcome]) -> list[AcquiredWord]:
    """Return each word of every trial, under the condition's name at its last exposure."""
    return [
        AcquiredWord(
            learner,
            full_name(condition, outcome.points[-1][0]),
            trial,
            *word[:4],
            word.acquired_seconds and round(word.acquired_seconds, 3),
            word.acquired_tokens,
        )
        for learner, condition, trial, outcome in finished
        for word in outcome.acquisitions
    ]


def full_name(condition: str, mark: str) -> str:
    """Return the name that the tables give to a condition at one of its checkpoints."""
    return ", ".join(filter(None, [condition, mark])) or "all"


def result_rows(finished: Iterable[TrialOutcome]) -> list[Result]:
    """Return every measurement of every trial."""
    return [
        Result(learner, full_name(condition, mark), trial, utterances, round(seconds, 3), metric, round(value, 6))
        for learner, condition, trial, outcome in finished
        for mark, (seconds, utterances, metric, value) in outcome.points
    ]


def by_cell(results: Iterable[Result]) -> dict[tuple[str, str, str], list[float]]:
    """Gather the trials' values by learner, condition and metric."""
    cells: dict[tuple[str, str, str], list[float]] = {}
    for result in results:
        cells.setdefault((result.learner, result.condition, result.metric), []).append(result.value)
    return cells


def upper_limit(metric: str) -> float:
    """Return the greatest value that a metric can take. The least is always 0.

    >>> upper_limit("accuracy"), upper_limit("token_recall"), upper_limit("word_error_rate")
    (100.0, 1.0, inf)
    """
    if _PERCENTAGES.fullmatch(name := metric.partition(":")[0]):
        return 100.0
    return 1.0 if name.endswith(("_precision", "_recall", "_fscore")) else math.inf


def interval(values: Sequence[float], least: float, most: float) -> tuple[float, float | None, float | None]:
    """Return the mean, and the ends of Student's 95% interval within the range that the values can take."""
    mean, n = float(np.mean(values)), len(values)
    if n < 2:
        return round(mean, 4), None, None
    margin = float(stdtrit(n - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(n))
    return round(mean, 4), round(max(mean - margin, least), 4), round(min(mean + margin, most), 4)


def summarise(results: Iterable[Result]) -> list[Summary]:
    """Return the mean and interval of each learner, condition and metric."""
    cells = by_cell(results).items()
    return [Summary(*cell, *interval(values, 0.0, upper_limit(cell[2])), len(values)) for cell, values in cells]


def split_condition(condition: str) -> tuple[str, str, float]:
    """Split a name that ends in `axis=number` into its panel, axis and position. Other names have no axis.

    >>> split_condition("model=neural, utterances=50"), split_condition("part-words")
    (('model=neural', 'utterances', 50.0), ('', '', 0.0))
    """
    parts = re.fullmatch(r"(?:(.*), )?([^,=]+)=(\d+(?:\.\d+)?)", condition)
    return (parts[1] or "", parts[2], float(parts[3])) if parts else ("", "", 0.0)
