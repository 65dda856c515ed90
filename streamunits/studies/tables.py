"""The tidy tables of a study."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit


class Result(NamedTuple):
    learner: str
    condition: str
    trial: int
    utterances: int
    seconds: float
    metric: str
    value: float


class Summary(NamedTuple):
    """`low` and `high` bound Student's 95% interval for the mean. One trial gives none."""

    learner: str
    condition: str
    metric: str
    mean: float
    low: float | None
    high: float | None
    trials: int


def by_cell(results: Iterable[Result]) -> dict[tuple[str, str, str], list[float]]:
    cells: dict[tuple[str, str, str], list[float]] = {}
    for result in results:
        cells.setdefault((result.learner, result.condition, result.metric), []).append(result.value)
    return cells


def summarise(results: Iterable[Result]) -> list[Summary]:
    summary = []
    for cell, values in by_cell(results).items():
        mean, n, low, high = float(np.mean(values)), len(values), None, None
        if n > 1:
            margin = float(stdtrit(n - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(n))
            low, high = round(mean - margin, 4), round(mean + margin, 4)
        summary.append(Summary(*cell, round(mean, 4), low, high, n))
    return summary
