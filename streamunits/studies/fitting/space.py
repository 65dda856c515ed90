"""The `[fit]` of a study: for each learner, the values that its settings may take."""

import itertools
import math
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ValidationError
from scipy.stats import qmc

from streamunits.behaviour.choices import require_choice_rule
from streamunits.errors import InputError
from streamunits.kernels import Array
from streamunits.studies.sections import Section, Settings

MOST_POINTS = 10_000  # in a learner's first design
_POINTS_PER_RANGE = 8


class Range(Section):
    """The range of a numeric setting, which the search maps onto 0 to 1, logarithmically if `low` is above 0."""

    low: float
    high: float
    whole: bool = False  # whether the setting must be a whole number

    def value(self, place: Any) -> Any:
        """Return the value at a coordinate from 0 to 1, or at each of an array of coordinates."""
        return self.low * (self.high / self.low) ** place if self.low > 0 else self.low + (self.high - self.low) * place

    def place(self, value: float) -> float:
        """Return the coordinate of a value."""
        if self.low > 0:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def rounded(self, place: float, steps: int = 500) -> float:
        """Return the value at a coordinate, rounded to about `steps` levels so that searches can share points."""
        value, step = self.value(place), self.value(place + 1 / steps) - self.value(place)
        value = min(max(round(float(value), -math.floor(math.log10(step)) if step else 12), self.low), self.high)
        return round(value) if self.whole else value


_TEMPERATURES = Range(low=0.01, high=100)


class Point(NamedTuple):
    """Settings to simulate: the number of one combination of the listed values, and a value from each range."""

    combination: int
    values: tuple[float, ...]


class Space(NamedTuple):
    """The settings to search for one learner.

    The temperature and the lapse rate are kept apart, since they act only on test scores and need no further trials.
    """

    lists: dict[str, list[Any]]
    ranges: dict[str, Range]
    temperature: Range
    lapse: Range | None  # None keeps the learner's own lapse rate

    @classmethod
    def read(cls, table: Settings, where: str) -> Self:
        """Read one learner's table. A list for the temperature or the lapse stands for the range that it covers."""
        lists: dict[str, list[Any]] = {}
        ranges: dict[str, Range] = {}
        for name, given in table.items():
            if isinstance(given, list) and given and name not in ("temperature", "lapse"):
                lists[name] = given
                continue
            try:
                ends = {"low": min(given), "high": max(given)} if isinstance(given, list) else given
                ranges[name] = found = Range.model_validate(ends)
                if found.low > found.high or (found.low == found.high and ends is given):
                    raise ValueError
            except (ValidationError, ValueError, TypeError) as error:
                raise InputError(
                    f"{where}.{name}: expected a list of values, or a range such as {{ low = 1, high = 10 }}"
                ) from error
        temperature, lapse = ranges.pop("temperature", _TEMPERATURES), ranges.pop("lapse", None)
        for end in ("low", "high"):
            require_choice_rule(getattr(temperature, end), getattr(lapse, end, 0), f"{where}.")
        if (size := math.prod(map(len, lists.values())) * max(_POINTS_PER_RANGE * len(ranges), 1)) > MOST_POINTS:
            raise InputError(f"{where}: has {size:,} combinations to try, and the limit is {MOST_POINTS:,}")
        return cls(lists, ranges, temperature, lapse)

    def settings(self, point: Point) -> Settings:
        """Return the arguments of the learner at a point."""
        places = np.unravel_index(point.combination, [len(values) for values in self.lists.values()])
        listed = {name: values[place] for (name, values), place in zip(self.lists.items(), places, strict=True)}
        return listed | dict(zip(self.ranges, point.values, strict=True))

    def design(self) -> list[Point]:
        """Return the initial points: each combination of the lists, with a Latin hypercube over the ranges."""
        places = _latin_hypercube(len(self.ranges))
        combinations = range(math.prod(map(len, self.lists.values())))
        return list(dict.fromkeys(itertools.starmap(self.point, itertools.product(combinations, places))))

    def point(self, combination: int, places: Array) -> Point:
        """Return the point at these coordinates in the ranges."""
        pairs = zip(self.ranges.values(), places, strict=True)
        return Point(combination, tuple(own.rounded(place, 30) for own, place in pairs))

    def places(self, point: Point) -> list[float]:
        """Return the coordinates of a point in the ranges."""
        return [own.place(value) for own, value in zip(self.ranges.values(), point.values, strict=True)]

    def rule(self) -> dict[str, Range]:
        """Return the ranges of the choice rule."""
        return {"temperature": self.temperature} | ({"lapse": self.lapse} if self.lapse else {})

    def n_parameters(self) -> int:
        """Return how many settings are free."""
        free = [own.low < own.high for own in (self.ranges | self.rule()).values()]
        return sum(free) + sum(len(values) > 1 for values in self.lists.values())


@cache
def _latin_hypercube(n_ranges: int) -> Array:
    """Return (points, ranges) positions from 0 to 1. Optimising them is slow, so all learners and folds share them."""
    if not n_ranges:
        return np.empty((1, 0))
    sampler = qmc.LatinHypercube(n_ranges, scramble=False, optimization="random-cd", seed=0)
    return sampler.random(_POINTS_PER_RANGE * n_ranges)
