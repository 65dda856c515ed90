"""MAP adaptation of the Gaussians themselves: their means, and their precision coefficients.

Both come from the projected statistics of Sim & Gales, so this suits every structure. One voice seldom says enough
to move thousands of Gaussians. So they are shared, and learn from every voice's frames after its own transform.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from streamunits.acoustic import AcousticModel, Statistics
from streamunits.acoustic.scoring import add_rows
from streamunits.kernels import Array

_BATCH_FRAMES = 700  # between updates
_HALF_LIFE_FRAMES = 18_000.0
_PRIOR_FRAMES = 3.0  # the weight of a component's trained mean
_PRECISION_PRIOR_FRAMES = 30.0  # heavier, because a variance needs more frames than a mean
_NOTICEABLE = 0.05  # a component is refitted once this part of its evidence has come or faded


class GaussianAdaptation:
    """`scorer` scores with the Gaussians as they now stand."""

    def __init__(self, model: AcousticModel) -> None:
        self._model, self.scorer = model, model.mixtures.scorer
        self._sums: Array = np.zeros_like(self.scorer.linear_form)  # as in `Statistics`
        self._changed: Array = np.zeros(len(self._sums))  # the occupancy come and gone since each was last fitted
        self._waiting: list[tuple[Array, Array, Array]] = []

    def state(self) -> tuple[Any, ...]:
        """Return all that has been learned. A component that is still as it was trained has a row of zeros."""
        adapted = (self.scorer.linear_form != self._model.mixtures.scorer.linear_form).any(axis=1, keepdims=True)
        return np.where(adapted, self.scorer.linear_form, 0), self._sums, self._changed, self._waiting

    def restore(self, state: tuple[Any, ...]) -> None:
        """Go on from what `state` returned."""
        linear_form, sums, self._changed, self._waiting = state
        adapted, self._sums = np.flatnonzero(linear_form.any(axis=1)), sums.astype(np.float32)
        self.scorer = self._model.mixtures.scorer.with_rows(adapted, linear_form[adapted])

    def hear(self, frames: Array, states: Array, weights: Array) -> None:
        """Take aligned frames, with the confidence in each, and update once enough have come."""
        step = self._model.topology.step
        self._waiting.append((frames, states, step * weights))
        if step * sum(len(own) for _, own, _ in self._waiting) < _BATCH_FRAMES:
            return
        frames, states, weights = map(np.concatenate, zip(*self._waiting, strict=True))
        self._waiting = []
        mixtures, kept = self._model.mixtures, 0.5 ** (step * len(states) / _HALF_LIFE_FRAMES)
        expanded = mixtures.scorer.expand(frames)
        shared = mixtures.scorer.responsibilities(expanded, states)
        shares = shared.shares * weights.astype(np.float32)[shared.pairs]
        self._changed += np.bincount(shared.components, shares, len(self._sums)) + (1 - kept) * self._sums[:, -1]
        self._sums *= kept
        add_rows(self._sums, shared.components, expanded, shared.pairs, shares)
        faint = self._sums[:, -1] < 1e-6  # cleared before they fade into the slow, subnormal range
        self._sums[np.flatnonzero(faint & (self._sums[:, -1] > 0))] = 0
        stale = np.flatnonzero(self._changed > _NOTICEABLE * (self._sums[:, -1] + _PRIOR_FRAMES))
        if len(stale):
            trained = mixtures.select(stale)
            heard = Statistics(self._sums[stale].astype(float))
            posterior = heard + Statistics.expected(trained).weighted(_PRECISION_PRIOR_FRAMES)
            fitted = posterior.fit(trained, self._model.variance_floor, whole_model=False)
            totals = heard.sums[:, -frames.shape[1] - 1 : -1] + _PRIOR_FRAMES * trained.means
            means = totals / (heard.occupancy[:, None] + _PRIOR_FRAMES)
            fitted = replace(fitted, means=trained.precision.tie_means(means, trained.means))
            self.scorer, self._changed[stale] = self.scorer.with_rows(stale, fitted.scorer.linear_form), 0
