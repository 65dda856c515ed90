"""Maximum-likelihood updates of the mixtures, and their growth by splitting."""

from dataclasses import replace

import numpy as np

from streamunits.acoustic import Mixtures, Statistics
from streamunits.acoustic.precision import Precision, Samples
from streamunits.kernels import Array

_MIN_OCCUPANCY = 3.0  # a component with fewer frames keeps its Gaussian
_TINY_OCCUPANCY = 1e-3
_FRAMES_PER_COMPONENT = 60.0
_SPLIT_DEVIATIONS = 0.2
_SILENCE_BONUS = 2.0  # silence gets more components, because it has to model every kind of noise


def update(mixtures: Mixtures, statistics: Statistics, floor: Array) -> Mixtures:
    """Take one EM step. The basis is updated too if the statistics are full."""
    weights = statistics.occupancy + _TINY_OCCUPANCY
    mixtures = replace(mixtures, log_weights=np.log(weights / np.bincount(mixtures.owners, weights)[mixtures.owners]))
    if statistics.scatter is None:
        return _backed_off(mixtures, statistics).fit(mixtures, floor)
    samples = full_samples(mixtures, statistics, floor)
    return with_precision(mixtures, samples, mixtures.precision.update_basis(samples))


def full_samples(mixtures: Mixtures, statistics: Statistics, floor: Array) -> Samples:
    """Return each component's occupancy, mean and floored full covariance. The statistics must be full."""
    backed_off = _backed_off(mixtures, statistics)
    assert backed_off.scatter is not None
    means = backed_off.sums[:, -mixtures.means.shape[1] - 1 : -1] / backed_off.occupancy[:, None]
    covariances = backed_off.scatter / backed_off.occupancy[:, None, None] - means[:, :, None] * means[:, None]
    return Samples(backed_off.occupancy, means, covariances).floored(floor)


def with_precision(mixtures: Mixtures, samples: Samples, precision: Precision) -> Mixtures:
    """Return the mixtures with a new `precision`, and with the sample means tied as its structure requires."""
    means = precision.tie_means(samples.means, samples.average(samples.means))
    return replace(mixtures, means=means, precision=precision)


def _backed_off(mixtures: Mixtures, statistics: Statistics) -> Statistics:
    """Replace the statistics of each low-occupancy component by a tiny count drawn from its current Gaussian."""
    sparse = np.flatnonzero(statistics.occupancy < _MIN_OCCUPANCY)
    if not len(sparse):
        return statistics
    own = Statistics.expected(mixtures.select(sparse), full=statistics.scatter is not None).weighted(_TINY_OCCUPANCY)
    backed_off = statistics.weighted(1.0)
    backed_off.sums[sparse] = own.sums
    if backed_off.scatter is not None:
        backed_off.scatter[sparse] = own.scatter
    return backed_off


def split(
    mixtures: Mixtures, occupancy: Array, n_components: int, silent_states: Array, rng: np.random.Generator
) -> Mixtures:
    """Split the components of greatest occupancy, each at most once, towards a total of about `n_components`."""
    state_occupancy = np.bincount(mixtures.owners, occupancy)
    allocation = state_occupancy**0.3
    allocation[silent_states] *= _SILENCE_BONUS
    wanted = np.minimum(n_components * allocation / allocation.sum() + 0.5, state_occupancy / _FRAMES_PER_COMPONENT)
    copies = np.ones(len(occupancy), int)
    for first, last, count in zip(mixtures.offsets, mixtures.offsets[1:], wanted.astype(int), strict=False):
        heaviest = first + np.argsort(-occupancy[first:last], kind="stable")[: max(0, count - (last - first))]
        copies[heaviest] = 2
    parents = np.repeat(np.arange(len(copies)), copies)
    starts = np.concatenate([[0], np.cumsum(copies)])
    first_halves = starts[:-1][copies == 2]
    precision, means = mixtures.precision.select(parents), mixtures.means[parents]
    shifts = rng.standard_normal((len(first_halves), means.shape[1]))
    lengths = (precision.select(first_halves).times(shifts) * shifts).mean(axis=1, keepdims=True)
    shifts *= _SPLIT_DEVIATIONS / np.sqrt(lengths)
    means[first_halves] += shifts
    means[first_halves + 1] -= shifts
    return Mixtures(starts[mixtures.offsets], (mixtures.log_weights - np.log(copies))[parents], means, precision)
