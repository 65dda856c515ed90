"""Search for the settings of one learner that maximise the likelihood of some observations.

The search first simulates a design that covers the ranges. In each later round it simulates the emulator's best point.
The result is the best point that was actually simulated.
"""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from streamunits.kernels import Array
from streamunits.studies.fitting.emulator import Emulator, Predictions
from streamunits.studies.fitting.likelihood import Observations
from streamunits.studies.fitting.space import Point, Space
from streamunits.studies.sections import Settings


class Estimate(NamedTuple):
    """A simulated point with its best choice rule."""

    point: Point
    rule: dict[str, float]
    chances: Array  # for each cell
    log_likelihood: float


@dataclass
class Search:
    """One search of a learner's settings, on all the observations or on those of one fold.

    A learner's searches share the `simulated` predictions, but each uses only the `points` that it proposed itself.
    Held-out observations therefore cannot influence it.
    """

    space: Space
    seen: Observations
    simulated: dict[Point, Predictions]
    points: list[Point] = field(default_factory=list)

    def propose(self) -> None:
        """Add points to simulate: the initial design on the first call, and later the emulator's best point."""
        if not self.points:
            self.points = self.space.design()
        elif self.space.ranges:
            peaks = {number: own.maximise(self.seen) for number, own in self._emulators().items()}
            best = max(peaks, key=lambda number: peaks[number][0])
            if (point := self.space.point(best, peaks[best][1][: len(self.space.ranges)])) not in self.points:
                self.points.append(point)

    def ranking(self) -> list[Estimate]:
        """Return an estimate for each of its points, the likeliest first."""
        estimates = []
        for point in self.points:
            emulator = Emulator(self.space, [self.simulated[point]])
            log_likelihood, position = emulator.maximise(self.seen)
            places = zip(self.space.rule().items(), position, strict=True)
            rule = {name: own.rounded(place, 2000) for (name, own), place in places}
            estimates.append(Estimate(point, rule, emulator.chances(position[None])[0], log_likelihood))
        return sorted(estimates, key=lambda estimate: -estimate.log_likelihood)

    def settings(self, estimate: Estimate) -> Settings:
        """Return the fitted settings, including those of the choice rule, as a study file would give them."""
        return self.space.settings(estimate.point) | estimate.rule

    def intervals(self, best: Estimate) -> dict[str, tuple[Any, Any]]:
        """Return the 95% profile-likelihood interval of each numeric setting, if there are observations enough."""
        if (drop := self.seen.interval_drop(best.chances, self.space.n_parameters())) is None:
            return {}
        emulators, ranges = self._emulators(), self.space.ranges | self.space.rule()
        peaks = {number: own.maximise(self.seen) for number, own in emulators.items()}
        least = max(height for height, _ in peaks.values()) - drop
        inside: dict[str, list[Any]] = {name: [value] for name, value in self.settings(best).items()}
        for number, (height, position) in peaks.items():
            if height >= least:
                for name, value in self.space.settings(best.point._replace(combination=number)).items():
                    inside[name].append(value)
                for axis, (name, own) in enumerate(ranges.items()):
                    inside[name] += map(own.rounded, emulators[number].extent(self.seen, axis, position, least))
        return {
            name: (min(values), max(values))
            for name, values in inside.items()
            if all(isinstance(value, Real) for value in values)
        }

    def _emulators(self) -> dict[int, Emulator]:
        """Return an emulator for each combination of the listed values."""
        groups: dict[int, list[Point]] = {}
        for point in self.points:
            groups.setdefault(point.combination, []).append(point)
        return {
            number: Emulator(
                self.space, [self.simulated[point] for point in points], np.array(list(map(self.space.places, points)))
            )
            for number, points in groups.items()
        }
