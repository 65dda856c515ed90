"""Ears that start knowing nothing: `--model naive`. Their phone-like units grow from the stream, by online EM."""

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

_FIRST_UNITS, _FRAMES_PER_BIRTH = 8, 40
_MISFIT = 0.7  # a new unit starts from the stretch at this quantile of bad fit; the very worst are mostly noises
_HEAD_START = 500  # frames that are added to the stream's age, so that the first are not forgotten at once
_PRIOR_FRAMES, _PRIOR_VARIANCE = 300, 0.6
_UNBORN, _NOT_IN_A_PAUSE = -200.0, -50.0  # nats for each frame
_EVENNESS = 0.5  # how far the shares that each voice is held to are drawn to being equal, so that no unit dies


class GrowingGaussians:
    """One Gaussian for each state, fitted to all the frames that it has been given.

    All share their variances. With its own, a unit would narrow until it fitted only one voice.
    """

    def __init__(self, model: AcousticModel) -> None:
        n_states, size = model.mixtures.means.shape
        self.restore((np.zeros((n_states, size + 1)), np.zeros(size + 1), 0, 0))

    def state(self) -> tuple[Any, ...]:
        """Return the sums of [o, 1] for each state and of [(o − μ)², 1], the units with silence, and the frames."""
        return self._sums, self._scatter, self.n_born, self._n_frames

    def restore(self, state: tuple[Any, ...]) -> None:
        """Go on from what `state` returned."""
        self._sums, self._scatter, self.n_born, self._n_frames = state
        self._fit()

    def grow(self, frames: Array) -> None:
        """Start any units that are due, from stretches of a piece that the present ones explain badly."""
        room = len(self._sums) // STATES_PER_UNIT - 1
        due = min(room, _FIRST_UNITS + (self._n_frames + len(frames)) // _FRAMES_PER_BIRTH)
        if self.n_born >= due:
            return
        taken, window = pauses(frames), np.ones(SEED_FRAMES)
        if not self.n_born:
            self._start_unit(frames[np.argsort(frames[:, 0], kind="stable")[: max(taken.sum(), STATES_PER_UNIT)]])
        while self.n_born < due and len(frames) >= SEED_FRAMES:
            if not len(starts := np.flatnonzero(np.convolve(taken, window, "valid") == 0)):
                return
            fits = np.convolve(self.scorer.log_likelihoods(frames).max(axis=1), window, "valid")[starts]
            start = starts[np.argsort(-fits, kind="stable")[int(_MISFIT * len(fits))]]
            taken[start : start + SEED_FRAMES] = True
            self._start_unit(frames[start : start + SEED_FRAMES])

    def hear(self, frames: Array, states: Array, weights: Array) -> None:
        """Take aligned frames, all at full weight. Frame s weighs s / t at frame t, so the units move ever less."""
        kept = (self._n_frames + _HEAD_START) / (self._n_frames + _HEAD_START + len(frames))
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
        log_weights = np.where(states[:-1] < STATES_PER_UNIT * max(self.n_born, 1), 0, _UNBORN)
        self.mixtures = Mixtures(states, log_weights, means, STC.from_variances(np.tile(variances, (len(means), 1))))
        self.scorer = self.mixtures.scorer


def silent_in_pauses(scores: Array, frames: Array) -> Array:
    """Return a blank model's scores with all but silence ruled out in the pauses."""
    return scores + np.float32(_NOT_IN_A_PAUSE) * np.outer(
        pauses(frames), np.arange(scores.shape[1]) >= STATES_PER_UNIT
    )


class NaiveDecoder(AdaptiveDecoder):
    """Its Gaussians label their own frames, having no trained ones to go by. `model` must be blank."""

    def __init__(self, model: AcousticModel) -> None:
        self._growing = GrowingGaussians(model)
        super().__init__(model, gaussians=self._growing)

    def _labelling_scores(self, adapted: Array) -> Array:
        self._growing.grow(adapted)
        self.model = replace(self.model, mixtures=self._growing.mixtures)
        return silent_in_pauses(self._growing.scorer.log_likelihoods(adapted), adapted)

    def _expected_shares(self, everyones: Array) -> Array:
        born = np.arange(len(everyones)) < self._growing.n_born - 1
        return born * ((1 - _EVENNESS) * everyones + _EVENNESS / max(born.sum(), 1))
