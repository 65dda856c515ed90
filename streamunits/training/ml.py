"""Maximum-likelihood updates of the mixtures, and their growth by splitting."""

from dataclasses import replace

import numpy as np

from streamunits.acoustic import Mixtures, Statistics
from streamunits.acoustic.precision import Precision, Samples
from streamunits.kernels import Array

_STARVED_FRAMES = 3.0  # a component that saw fewer keeps its Gaussian
_TRACE = 1e-3
_FRAMES_PER_COMPONENT = 60.0
_SPLIT_DEVIATIONS = 0.2
_SILENCE_BONUS = 2.0  # silence has to cover every kind of noise


def update(mixtures: Mixtures, statistics: Statistics, floor: Array) -> Mixtures:
    """Take one EM step. The basis is updated too if the statistics are full."""
    weights = statistics.occupancy + _TRACE
    mixtures = replace(mixtures, log_weights=np.log(weights / np.bincount(mixtures.owners, weights)[mixtures.owners]))
    if statistics.scatter is None:
        return _fed(mixtures, statistics).fit(mixtures, floor)
    samples = full_samples(mixtures, statistics, floor)
    return with_precision(mixtures, samples, mixtures.precision.update_basis(samples))


def full_samples(mixtures: Mixtures, statistics: Statistics, floor: Array) -> Samples:
    fed = _fed(mixtures, statistics)
    assert fed.scatter is not None
    means = fed.sums[:, -mixtures.means.shape[1] - 1 : -1] / fed.occupancy[:, None]
    covariances = fed.scatter / fed.occupancy[:, None, None] - means[:, :, None] * means[:, None]
    return Samples(fed.occupancy, means, covariances).floored(floor)


def with_precision(mixtures: Mixtures, samples: Samples, precision: Precision) -> Mixtures:
    means = precision.tie_means(samples.means, samples.average(samples.means))
    return replace(mixtures, means=means, precision=precision)


def _fed(mixtures: Mixtures, statistics: Statistics) -> Statistics:
    """Give each starved component a trace of its own Gaussian in place of its few frames."""
    starved = np.flatnonzero(statistics.occupancy < _STARVED_FRAMES)
    if not len(starved):
        return statistics
    own = Statistics.expected(mixtures.select(starved), full=statistics.scatter is not None).weighted(_TRACE)
    fed = statistics.weighted(1.0)
    fed.sums[starved] = own.sums
    if fed.scatter is not None:
        fed.scatter[starved] = own.scatter
    return fed


def split(
    mixtures: Mixtures, occupancy: Array, n_components: int, silent_states: Array, rng: np.random.Generator
) -> Mixtures:
    """Split the heaviest components, each at most once, to give the whole model up to `n_components`."""
    state_occupancy = np.bincount(mixtures.owners, occupancy)
    claims = state_occupancy**0.3
    claims[silent_states] *= _SILENCE_BONUS
    wanted = np.minimum(n_components * claims / claims.sum() + 0.5, state_occupancy / _FRAMES_PER_COMPONENT)
    copies = np.ones(len(occupancy), int)
    for first, last, count in zip(mixtures.offsets, mixtures.offsets[1:], wanted.astype(int), strict=False):
        heaviest = first + np.argsort(-occupancy[first:last], kind="stable")[: max(0, count - (last - first))]
        copies[heaviest] = 2
    parents = np.repeat(np.arange(len(copies)), copies)
    starts = np.concatenate([[0], np.cumsum(copies)])
    twins = starts[:-1][copies == 2]
    precision, means = mixtures.precision.select(parents), mixtures.means[parents]
    shifts = rng.standard_normal((len(twins), means.shape[1]))
    lengths = (precision.select(twins).times(shifts) * shifts).mean(axis=1, keepdims=True)
    shifts *= _SPLIT_DEVIATIONS / np.sqrt(lengths)
    means[twins] += shifts
    means[twins + 1] -= shifts
    return Mixtures(starts[mixtures.offsets], (mixtures.log_weights - np.log(copies))[parents], means, precision)
