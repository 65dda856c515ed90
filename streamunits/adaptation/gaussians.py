"""MAP adaptation of the Gaussians' means and precision coefficients.

Both come from the projected statistics of Sim & Gales (2004), so this suits every precision structure. One speaker
seldom gives enough data to adapt thousands of Gaussians, so all speakers share them. Each speaker's frames are used
after that speaker's CMLLR transform.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from streamunits.acoustic import AcousticModel, Statistics
from streamunits.acoustic.scoring import add_rows
from streamunits.kernels import Array

_BATCH_FRAMES = 700  # frames of 10 ms between updates
_HALF_LIFE_FRAMES = 18_000.0
_PRIOR_FRAMES = 3.0  # the weight of a component's trained mean
_PRECISION_PRIOR_FRAMES = 30.0  # heavier, because a variance needs more frames than a mean
_REFIT_FRACTION = 0.05  # a component is refitted once this fraction of its occupancy has been added or forgotten


class GaussianAdaptation:
    """Online MAP adaptation with exponential forgetting. `scorer` always holds the current Gaussians."""

    def __init__(self, model: AcousticModel) -> None:
        self._model, self.scorer = model, model.mixtures.scorer
        self._sums: Array = np.zeros_like(self.scorer.linear_form)  # as in `Statistics`
        self._changed: Array = np.zeros(len(self._sums))  # occupancy added or forgotten since the last refit
        self._pending: list[tuple[Array, Array, Array]] = []

    def state(self) -> tuple[Any, ...]:
        """Return the adapted rows of the linear form, the statistics, and the frames that await the next update.

        A component that is still as it was trained has a row of zeros.
        """
        adapted = (self.scorer.linear_form != self._model.mixtures.scorer.linear_form).any(axis=1, keepdims=True)
        return np.where(adapted, self.scorer.linear_form, 0), self._sums, self._changed, self._pending

    def restore(self, state: tuple[Any, ...]) -> None:
        """Resume from a value that `state` returned."""
        linear_form, sums, self._changed, self._pending = state
        adapted, self._sums = np.flatnonzero(linear_form.any(axis=1)), sums.astype(np.float32)
        self.scorer = self._model.mixtures.scorer.with_rows(adapted, linear_form[adapted])

    def hear(self, frames: Array, states: Array, weights: Array) -> None:
        """Buffer (frames, d) features with their states and confidences, and update once there is a full batch."""
        step = self._model.topology.step
        self._pending.append((frames, states, step * weights))
        if step * sum(len(own) for _, own, _ in self._pending) < _BATCH_FRAMES:
            return
        frames, states, weights = map(np.concatenate, zip(*self._pending, strict=True))
        self._pending = []
        mixtures, kept = self._model.mixtures, 0.5 ** (step * len(states) / _HALF_LIFE_FRAMES)
        expanded = mixtures.scorer.expand(frames)
        posteriors = mixtures.scorer.responsibilities(expanded, states)
        shares = posteriors.shares * weights.astype(np.float32)[posteriors.pairs]
        self._changed += np.bincount(posteriors.components, shares, len(self._sums)) + (1 - kept) * self._sums[:, -1]
        self._sums *= kept
        add_rows(self._sums, posteriors.components, expanded, posteriors.pairs, shares)
        negligible = self._sums[:, -1] < 1e-6  # cleared before they decay into slow, subnormal floats
        self._sums[np.flatnonzero(negligible & (self._sums[:, -1] > 0))] = 0
        stale = np.flatnonzero(self._changed > _REFIT_FRACTION * (self._sums[:, -1] + _PRIOR_FRAMES))
        if len(stale):
            trained = mixtures.select(stale)
            observed = Statistics(self._sums[stale].astype(float))
            posterior = observed + Statistics.expected(trained).weighted(_PRECISION_PRIOR_FRAMES)
            fitted = posterior.fit(trained, self._model.variance_floor, whole_model=False)
            totals = observed.sums[:, -frames.shape[1] - 1 : -1] + _PRIOR_FRAMES * trained.means
            means = totals / (observed.occupancy[:, None] + _PRIOR_FRAMES)
            fitted = replace(fitted, means=trained.precision.tie_means(means, trained.means))
            self.scorer, self._changed[stale] = self.scorer.with_rows(stale, fitted.scorer.linear_form), 0
