"""How likely people's results are, given a learner's chance of the target in each cell.

Single choices are Bernoulli trials. Means have normal errors of one size, which is estimated, so that the likeliest
settings are those of least squares. An effect that is known only by its direction is a censored normal observation.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Self

import numpy as np
from scipy.special import fdtri, log_ndtr
from scipy.stats import chi2

from streamunits.errors import InputError
from streamunits.kernels import Array
from streamunits.studies.conditions import Effect
from streamunits.studies.fitting.people import Cell, People
from streamunits.studies.item_results import ItemScores

_LEAST_CHANCE = 1e-9
_LEAST_VARIANCE = 1e-4  # of the means, in squared points; a perfect fit would otherwise be infinitely likely


def items_in_cell(cell: Cell, scores: ItemScores) -> Array:
    """Return which of the (trials, items) belong to a cell. A file may be named without its folder or its suffix."""
    chosen = scores.taken
    if cell.item:
        chosen &= np.arange(1, chosen.shape[1] + 1) == cell.item
    for side, name in enumerate((cell.target, cell.foil)):
        if name:
            titles = {pair[side] for own in scores.outcomes for pair in own.items}
            meant = {name} & titles or {own for own in titles if name in (PurePath(own).name, PurePath(own).stem)}
            if len(meant) > 1:
                raise InputError(f"in the condition {cell.condition!r}, {name!r} could be {' or '.join(sorted(meant))}")
            for row, own in zip(chosen, scores.outcomes, strict=True):
                row[: len(own.items)] &= [pair[side] in meant for pair in own.items]
    if not chosen.any():
        item = f"item {cell.item}" if cell.item else " against ".join(map(repr, filter(None, cell[2:])))
        target, foil = scores.outcomes[0].items[0]
        raise InputError(
            f"the condition {cell.condition!r} has no {item}; "
            f"its {chosen.shape[1]} items start with {target!r} against {foil!r}"
        )
    return chosen


@dataclass(frozen=True)
class Observations:
    """People's results, as arrays over the `cells`.

    The methods take `chances`, the predicted probabilities of the target, with all the cells along the last axis.
    """

    cells: list[Cell]
    observed: Array  # for each cell, in percent
    counts: Array  # the choices in each cell, or 1 for a mean; 0 for a cell that only an effect needs or is held out
    by_participant: Array | None  # (participants, cells, 2): the wrong and the right choices; None for means
    effects: list[Effect]

    @classmethod
    def of(cls, people: People, effects: Collection[Effect]) -> Self:
        """Gather people's results, and the effects that take part."""
        needed = [Cell(name) for own in effects for name in (own.condition, own.against) if isinstance(name, str)]
        places = {cell: place for place, cell in enumerate(dict.fromkeys(people.cells() + needed))}
        if people.means:
            observed, counts = np.array([(people.means.get(cell, 0), cell in people.means) for cell in places]).T
            return cls(list(places), observed, counts, None, list(effects))
        names = {name: place for place, name in enumerate(dict.fromkeys(name for name, _, _ in people.choices))}
        choices = np.zeros((len(names), len(places), 2), np.float32)
        for (name, cell, correct), count in people.choices.items():
            choices[names[name], places[cell], int(correct)] = count
        wrong, right = choices.sum(axis=0, dtype=float).T
        return cls(list(places), 100 * right / np.maximum(wrong + right, 1), wrong + right, choices, list(effects))

    def within(self, conditions: Collection[str]) -> Self:
        """Return the observations of these conditions alone."""
        effects = [
            own
            for own in self.effects
            if own.condition in conditions and (own.against in conditions or not isinstance(own.against, str))
        ]
        inside = np.array([cell.condition in conditions for cell in self.cells])
        return replace(self, counts=self.counts * inside, effects=effects)

    @property
    def size(self) -> int:
        """The number of means or choices, and of effects."""
        return int(self.counts.sum()) + len(self.effects)

    def variance(self, chances: Array) -> Array:
        """Return the estimate of the means' variance about the predictions."""
        return np.square(100 * chances - self.observed) @ self.counts / max(self.counts.sum(), 1) + _LEAST_VARIANCE

    def log_likelihood(self, chances: Array, variance: Array | None = None) -> Array:
        """Return the log-likelihood. The `variance` of means is by default the one that makes them likeliest."""
        if self.by_participant is None:
            variance = self.variance(chances) if variance is None else variance
            squares = np.square(100 * chances - self.observed) @ self.counts
            total = -0.5 * (self.counts.sum() * np.log(2 * np.pi * variance) + squares / variance)
        else:
            kept, right = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE), self.counts * self.observed / 100
            total = np.log(kept) @ right + np.log1p(-kept) @ (self.counts - right)
        return total + sum(self._effect_term(effect, chances) for effect in self.effects)

    def _effect_term(self, effect: Effect, chances: Array) -> Array:
        """Return the log of the chance that a measured difference falls where the effect is expected."""
        first, second = (
            100 * chances[..., self.cells.index(Cell(side))] if isinstance(side, str) else side
            for side in (effect.condition, effect.against)
        )
        (least, most), error = effect.region(), effect.standard_error or 1.0
        if most == np.inf:
            return log_ndtr((first - second - least) / error)
        distance = np.abs(first - second)  # the lower tails keep their precision
        near, far = log_ndtr((most - distance) / error), log_ndtr((least - distance) / error)
        return near + np.log(-np.expm1(far - near))

    def by_condition(self, chances: Array) -> dict[str, tuple[float, float]]:
        """Return people's mean and the predicted one, in percent, for each condition that was observed."""
        sums: dict[str, Array] = {}
        for cell, count, observed, chance in zip(self.cells, self.counts, self.observed, chances, strict=True):
            if count:
                sums[cell.condition] = sums.get(cell.condition, 0) + count * np.array([observed, 100 * chance, 1])
        return {condition: (float(own[0] / own[2]), float(own[1] / own[2])) for condition, own in sums.items()}

    def interval_drop(self, chances: Array, n_parameters: int) -> float | None:
        """Return how far the log-likelihood falls at the ends of a 95% interval, or None with too few observations.

        For means it comes from the F test. For choices it is that of χ², times the design effect: how much more the
        participants' totals vary about the best predictions, `chances`, than independent choices would.
        """
        if (free := (n := self.counts.sum()) - n_parameters) < 1:
            return None
        if self.by_participant is None:
            return float(n / 2 * np.log1p(fdtri(1, free, 0.95) / free))
        choices = self.by_participant * (self.counts > 0)[:, None]
        residuals = choices[..., 1].sum(axis=1) - choices.sum(axis=2) @ chances
        design_effect = residuals @ residuals / (self.counts @ (chances * (1 - chances)) + _LEAST_CHANCE)
        return float(chi2.ppf(0.95, 1) / 2 * (max(design_effect, 1) if len(choices) > 1 else 1))
