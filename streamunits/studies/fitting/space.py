"""The `[fit]` of a study: for each learner, the values that its settings may take."""

import itertools
import math
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ValidationError
from scipy.stats import qmc

from streamunits.errors import InputError
from streamunits.evaluation.choices import require_choice_rule
from streamunits.kernels import Array
from streamunits.studies.file import Settings
from streamunits.studies.settings import Table

MOST_POINTS = 10_000  # in a learner's first design
_POINTS_PER_RANGE = 8


class Range(Table):
    """The search sees a range as 0 to 1: by ratios if it is all above 0, and otherwise by differences."""

    low: float
    high: float
    whole: bool = False  # whether the setting must be a whole number

    def value(self, place: Any) -> Any:
        """Return the value at a place from 0 to 1, or at each of an array of them."""
        return self.low * (self.high / self.low) ** place if self.low > 0 else self.low + (self.high - self.low) * place

    def place(self, value: float) -> float:
        """Return where a value lies."""
        if self.low > 0:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def rounded(self, place: float, steps: int = 500) -> float:
        """Return the value at a place with as few digits as tell apart so many steps, so that searches can share it."""
        value, step = self.value(place), self.value(place + 1 / steps) - self.value(place)
        value = min(max(round(float(value), -math.floor(math.log10(step)) if step else 12), self.low), self.high)
        return round(value) if self.whole else value


_TEMPERATURES = Range(low=0.01, high=100)


class Point(NamedTuple):
    """Settings to simulate: the number of one combination of the listed values, and a value from each range."""

    combination: int
    values: tuple[float, ...]


class Space(NamedTuple):
    """The temperature and the lapse act after the learning, so a search over them needs no further trials."""

    lists: dict[str, list[Any]]
    ranges: dict[str, Range]
    temperature: Range
    lapse: Range | None  # None for the learner's own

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
        """Return the first points: each combination of the lists, with points spread evenly over the ranges."""
        n = len(self.ranges)
        spread = qmc.LatinHypercube(n, scramble=False, optimization="random-cd", seed=0) if n else None
        places = spread.random(_POINTS_PER_RANGE * n) if spread else np.empty((1, 0))
        combinations = range(math.prod(map(len, self.lists.values())))
        return list(dict.fromkeys(itertools.starmap(self.point, itertools.product(combinations, places))))

    def point(self, combination: int, places: Array) -> Point:
        """Return the point at these places in the ranges."""
        pairs = zip(self.ranges.values(), places, strict=True)
        return Point(combination, tuple(own.rounded(place, 30) for own, place in pairs))

    def places(self, point: Point) -> list[float]:
        """Return where a point lies in each range."""
        return [own.place(value) for own, value in zip(self.ranges.values(), point.values, strict=True)]

    def rule(self) -> dict[str, Range]:
        """Return the ranges of the choice rule."""
        return {"temperature": self.temperature} | ({"lapse": self.lapse} if self.lapse else {})

    def n_parameters(self) -> int:
        """Return how many settings are free."""
        free = [own.low < own.high for own in (self.ranges | self.rule()).values()]
        return sum(free) + sum(len(values) > 1 for values in self.lists.values())
