"""The tidy tables of a study."""

import re
from collections.abc import Iterable, Sequence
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


def interval(values: Sequence[float]) -> tuple[float, float | None, float | None]:
    mean, n = float(np.mean(values)), len(values)
    if n < 2:
        return round(mean, 4), None, None
    margin = float(stdtrit(n - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(n))
    return round(mean, 4), round(mean - margin, 4), round(mean + margin, 4)


def summarise(results: Iterable[Result]) -> list[Summary]:
    return [Summary(*cell, *interval(values), len(values)) for cell, values in by_cell(results).items()]


def split_condition(condition: str) -> tuple[str, str, float]:
    """A name that ends in `axis=number` is a place on a curve. Any other has no axis.

    >>> split_condition("model=neural, utterances=50"), split_condition("part-words")
    (('model=neural', 'utterances', 50.0), ('', '', 0.0))
    """
    parts = re.fullmatch(r"(?:(.*), )?([^,=]+)=(\d+(?:\.\d+)?)", condition)
    return (parts[1] or "", parts[2], float(parts[3])) if parts else ("", "", 0.0)
