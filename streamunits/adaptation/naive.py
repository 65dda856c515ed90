"""The naive model (`--model naive`), which starts untrained and learns phone-like units by online EM."""

from dataclasses import replace
from typing import Any

import numpy as np

from streamunits.acoustic import AcousticModel, Mixtures
from streamunits.acoustic.blank import STATES_PER_UNIT
from streamunits.acoustic.precision import STC
from streamunits.adaptation.adaptive_decoder import AdaptiveDecoder
from streamunits.features.pauses import pauses
from streamunits.kernels import Array

SEED_FRAMES = 8  # in the stretch of speech that a unit starts from

_FIRST_UNITS, _FRAMES_PER_NEW_UNIT = 8, 40
_SEED_QUANTILE = 0.7  # of poor fit, at which a new unit's seed is chosen; the worst fits are mostly noise
_AGE_OFFSET_FRAMES = 500  # frames that are added to the stream's age, so that the first are not forgotten at once
_PRIOR_FRAMES, _PRIOR_VARIANCE = 300, 0.6
_UNUSED_LOG_WEIGHT, _PAUSE_PENALTY = -200.0, -50.0  # nats for each frame
_UNIFORM_WEIGHT = 0.5  # of the uniform distribution in the target frequencies, so that every unit stays in use


class GrowingGaussians:
    """One Gaussian for each state, fitted to all the frames that it has been given.

    All states share one diagonal covariance. With its own variances, a unit would narrow to fit only one voice.
    """

    def __init__(self, model: AcousticModel) -> None:
        n_states, size = model.mixtures.means.shape
        self.restore((np.zeros((n_states, size + 1)), np.zeros(size + 1), 0, 0))

    def state(self) -> tuple[Any, ...]:
        """Return the sufficient statistics and the counters, for `restore`.

        They are each state's sum of [o, 1], the pooled sum of [(o − μ)², 1], the number of units started (including
        silence), and the number of frames seen.
        """
        return self._sums, self._scatter, self.n_born, self._n_frames

    def restore(self, state: tuple[Any, ...]) -> None:
        """Resume from a value that `state` returned."""
        self._sums, self._scatter, self.n_born, self._n_frames = state
        self._fit()

    def grow(self, frames: Array) -> None:
        """Start any new units that are due, each from a stretch of `frames` that the present units fit badly."""
        max_units = len(self._sums) // STATES_PER_UNIT - 1
        due = min(max_units, _FIRST_UNITS + (self._n_frames + len(frames)) // _FRAMES_PER_NEW_UNIT)
        if self.n_born >= due:
            return
        taken, window = pauses(frames), np.ones(SEED_FRAMES)
        if not self.n_born:
            self._start_unit(frames[np.argsort(frames[:, 0], kind="stable")[: max(taken.sum(), STATES_PER_UNIT)]])
        while self.n_born < due and len(frames) >= SEED_FRAMES:
            if not len(starts := np.flatnonzero(np.convolve(taken, window, "valid") == 0)):
                return
            fits = np.convolve(self.scorer.log_likelihoods(frames).max(axis=1), window, "valid")[starts]
            start = starts[np.argsort(-fits, kind="stable")[int(_SEED_QUANTILE * len(fits))]]
            taken[start : start + SEED_FRAMES] = True
            self._start_unit(frames[start : start + SEED_FRAMES])

    def hear(self, frames: Array, states: Array, weights: Array) -> None:
        """Accumulate aligned frames, ignoring `weights`, and re-estimate the Gaussians.

        At time t, the frame from time s has a weight of about s / t, so the learning rate falls as the stream goes on.
        """
        kept = (self._n_frames + _AGE_OFFSET_FRAMES) / (self._n_frames + _AGE_OFFSET_FRAMES + len(frames))
        deviations = (frames - self.mixtures.means[states])[states >= STATES_PER_UNIT]
        self._scatter = kept * self._scatter + np.append(np.square(deviations).sum(axis=0), len(deviations))
        self._sums, self._n_frames = kept * self._sums, self._n_frames + len(frames)
        self._add(frames, states)

    def _start_unit(self, frames: Array) -> None:
        first, self.n_born = STATES_PER_UNIT * self.n_born, self.n_born + 1
        self._add(frames, first + np.arange(len(frames)) * STATES_PER_UNIT // len(frames))

    def _add(self, frames: Array, states: Array) -> None:
        np.add.at(self._sums, states, np.column_stack([frames, np.ones(len(frames))]))
        self._fit()

    def _fit(self) -> None:
        means, states = self._sums[:, :-1] / (self._sums[:, -1:] + 1e-6), np.arange(len(self._sums) + 1)
        variances = (self._scatter[:-1] + _PRIOR_FRAMES * _PRIOR_VARIANCE) / (self._scatter[-1] + _PRIOR_FRAMES)
        log_weights = np.where(states[:-1] < STATES_PER_UNIT * max(self.n_born, 1), 0, _UNUSED_LOG_WEIGHT)
        self.mixtures = Mixtures(states, log_weights, means, STC.from_variances(np.tile(variances, (len(means), 1))))
        self.scorer = self.mixtures.scorer


def silent_in_pauses(scores: Array, frames: Array) -> Array:
    """Return a blank model's (frames, states) scores with every state but those of silence penalised in pauses."""
    return scores + np.float32(_PAUSE_PENALTY) * np.outer(pauses(frames), np.arange(scores.shape[1]) >= STATES_PER_UNIT)


class NaiveDecoder(AdaptiveDecoder):
    """The adaptive decoder of the naive model. `model` must come from `blank_model`.

    There are no trained Gaussians, so the first pass uses those that are being learned.
    """

    def __init__(self, model: AcousticModel) -> None:
        self._growing = GrowingGaussians(model)
        super().__init__(model, gaussians=self._growing)

    def _labelling_scores(self, adapted: Array) -> Array:
        self._growing.grow(adapted)
        self.model = replace(self.model, mixtures=self._growing.mixtures)
        return silent_in_pauses(self._growing.scorer.log_likelihoods(adapted), adapted)

    def _expected_shares(self, pooled_shares: Array) -> Array:
        started = np.arange(len(pooled_shares)) < self._growing.n_born - 1
        return started * ((1 - _UNIFORM_WEIGHT) * pooled_shares + _UNIFORM_WEIGHT / max(started.sum(), 1))
