"""Interpolate a learner's predictions between simulated settings, so that the likelihood can be optimised.

Each cell's probability is interpolated over the ranges with cubic radial basis functions (Gutmann 2001), and over the
temperature with a spline. That makes the likelihood smooth and cheap, so L-BFGS-B can maximise and profile it.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline, RBFInterpolator
from scipy.optimize import brentq, minimize
from scipy.stats import qmc

from streamunits.behaviour.choices import guessing_chance, target_chance, with_lapses
from streamunits.kernels import Array
from streamunits.studies.fitting.likelihood import Observations, items_in_cell
from streamunits.studies.fitting.people import Cell
from streamunits.studies.fitting.space import Space
from streamunits.studies.item_results import ItemScores

_KNOTS = np.linspace(0, 1, 41)  # coordinates in the range of the temperature
_SMOOTHING = 1e-4  # two points may lie close together, and trials are noisy
_STEP = 1e-5  # for the gradient
_PROFILE_PLACES = np.linspace(0, 1, 11)


class Predictions(NamedTuple):
    """The mean probability of choosing the target in each cell, at one simulated point.

    A cell whose test the learner did not take has the probability one half.
    """

    by_temperature: Array  # (knots, cells), with no lapses
    lapses: Array  # the learner's own lapse rate in each cell
    guessing: Array  # the probability that a guess is right in each cell

    @classmethod
    def of(cls, scores: Mapping[str, ItemScores], cells: Sequence[Cell], space: Space) -> "Predictions":
        """Apply the choice rule to the test scores, at each of the spline's temperatures."""
        chances, (lapses, guessing) = np.full((len(_KNOTS), len(cells)), 0.5), np.full((2, len(cells)), 0.5)
        temperatures = space.temperature.value(_KNOTS)[:, None]
        for place, cell in enumerate(cells):
            if own := scores.get(cell.condition):
                chosen = items_in_cell(cell, own)
                weights = (chosen / np.maximum(chosen.sum(axis=1, keepdims=True), 1))[chosen]  # trials weigh equally
                advantages, weights = own.advantages[chosen], weights / weights.sum()
                chances[:, place] = target_chance(advantages, temperatures) @ weights
                guessing[place] = guessing_chance(advantages) @ weights
                lapses[place] = own.outcomes[0].choice_rule["lapse"]
        return cls(chances, lapses, guessing)


class Emulator:
    """Predicts the cells' probabilities at any position in the search space.

    A position has a coordinate from 0 to 1 for each range that is searched, and then for each parameter of the choice
    rule. `places` has the coordinates of each of the `simulated` points. Without it, only the choice rule is searched.
    """

    def __init__(self, space: Space, simulated: Sequence[Predictions], places: Array | None = None) -> None:
        self._lapse, (_, self._own_lapses, self._guessing) = space.lapse, simulated[0]
        self._table = np.concatenate([own.by_temperature for own in simulated])
        self.n_ranges = 0 if places is None else places.shape[1]
        self.size = self.n_ranges + len(space.rule())
        if self.n_ranges:
            self._weights = RBFInterpolator(places, np.eye(len(simulated)), kernel="cubic", smoothing=_SMOOTHING)

    def chances(self, positions: Array) -> Array:
        """Return the (positions, cells) probabilities of choosing the target."""
        weights = _spline()(positions[:, self.n_ranges])
        if self.n_ranges:
            weights = self._weights(positions[:, : self.n_ranges])[:, :, None] * weights[:, None]
        chances = (weights.reshape(len(positions), -1) @ self._table).clip(0, 1)
        return with_lapses(
            chances, self._lapse.value(positions[:, -1:]) if self._lapse else self._own_lapses, self._guessing
        )

    def maximise(
        self, seen: Observations, pinned: tuple[int, float] | None = None, near: Array | None = None
    ) -> tuple[float, Array]:
        """Return the greatest log-likelihood and its position.

        `pinned` holds one axis at a coordinate, which gives the profile likelihood. `near` is a known good position.
        """
        starts, bounds = _candidate_starts(self.size).copy(), np.tile([0.0, 1.0], (self.size, 1))
        if near is not None:
            starts = np.vstack([starts[:128], near])
        if pinned:
            starts[:, pinned[0]] = bounds[pinned[0]] = pinned[1]
        order = np.argsort(-seen.log_likelihood(self.chances(starts)), kind="stable")
        steps = _STEP * np.vstack([np.zeros(self.size), np.eye(self.size), -np.eye(self.size)])

        def loss(position: Array) -> tuple[float, Array]:
            here, *around = -seen.log_likelihood(self.chances(position + steps))
            return here, np.subtract(around[: self.size], around[self.size :]) / (2 * _STEP)

        chosen = starts[order[: 1 + (self.n_ranges if near is None else 0)]]
        found = min(
            (minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds) for start in chosen),
            key=lambda result: result.fun,
        )
        return -float(found.fun), found.x

    def extent(self, seen: Observations, axis: int, best: Array, least: float) -> tuple[float, float]:
        """Return the outermost coordinates on an axis at which the profile log-likelihood is at least `least`."""

        def excess(place: float) -> float:
            return self.maximise(seen, (axis, place), best)[0] - least

        ends = []
        below = int(np.searchsorted(_PROFILE_PLACES, best[axis]))
        for inwards in (_PROFILE_PLACES[:below], _PROFILE_PLACES[below:][::-1]):
            places = [*inwards, best[axis]]
            first = next((n for n, place in enumerate(places) if excess(place) >= 0), None)
            if first:
                ends.append(brentq(excess, places[first - 1], places[first], xtol=1e-3))
            else:
                ends.append(best[axis] if first is None else places[0])
        return ends[0], ends[1]


@cache
def _spline() -> CubicSpline:
    return CubicSpline(_KNOTS, np.eye(len(_KNOTS)))


@cache
def _candidate_starts(size: int) -> Array:
    """Return quasi-random positions, from the best of which the optimiser starts."""
    return qmc.Sobol(size, seed=0).random_base2(min(3 + 3 * size, 11))
