"""MPE updates of means, coefficients and weights (Sim & Gales 2004), by the weak-sense auxiliary function

    Q = Q(numerator) − Q(denominator) + Q(smoothing)

Each term is an ML auxiliary function, so their sum is maximised by the ML update on summed statistics. The
smoothing term is D_m frames' worth of the current Gaussian. The basis stays as ML training left it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from streamunits.acoustic import Mixtures, Statistics
from streamunits.acoustic.scoring import add_rows
from streamunits.acoustic.statistics import add_scatter
from streamunits.kernels import Array
from streamunits.training.mpe_lattice import Competitors, expected_accuracy

_DENOMINATOR_FACTOR = 2
_PRIOR_FRAMES = 25  # the weight of I-smoothing
_MAP_FRAMES = 20.0
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class MPEStatistics:
    """Numerator minus denominator statistics. Those of two sets of utterances add with `+`."""

    difference: Statistics
    denominator: Array  # (components,): the denominator occupancy
    squares: Array  # Σ γ o², the pseudo projections; no columns where the basis itself is of rank 1
    accuracy: float  # the expected phone accuracy, summed over the utterances

    @classmethod
    def gather(
        cls,
        mixtures: Mixtures,
        utterances: Iterable[tuple[Array, Competitors]],
        scale: float,
        full: bool = False,
    ) -> "MPEStatistics":
        """Rescore each utterance's lattice with its (frames, d) features, and accumulate the statistics.

        `scale` is the acoustic scale κ. With `full`, the scatter matrices are accumulated too.
        """
        n_components, d = mixtures.means.shape
        sums, denominator, accuracy = np.zeros(mixtures.scorer.linear_form.shape), np.zeros(n_components), 0.0
        squares = np.zeros((n_components, d if mixtures.precision.rank_one_basis is None else 0))
        scatter = np.zeros((n_components, d, d)) if full else None
        for frames, lattice in utterances:
            expanded = mixtures.scorer.expand(frames)
            posteriors = mixtures.scorer.responsibilities(expanded, lattice.states, lattice.frames)
            expected, derivatives = expected_accuracy(lattice, posteriors.log_likelihoods, scale)
            accuracy += expected
            shares = derivatives.astype(np.float32)[posteriors.pairs] * posteriors.shares
            significant = np.flatnonzero(np.abs(shares) > _NEGLIGIBLE)
            components, rows, shares = (
                posteriors.components[significant],
                lattice.frames[posteriors.pairs[significant]],
                shares[significant],
            )
            add_rows(sums, components, expanded, rows, shares)
            denominator -= np.bincount(components, np.minimum(shares, 0), n_components)
            if squares.size:
                add_rows(squares, components, np.square(frames), rows, shares)
            if scatter is not None:
                add_scatter(scatter, components, frames, rows, shares)
        return cls(Statistics(sums, scatter), denominator, squares, accuracy)

    def __add__(self, other: "MPEStatistics") -> "MPEStatistics":
        return MPEStatistics(
            self.difference + other.difference,
            self.denominator + other.denominator,
            self.squares + other.squares,
            self.accuracy + other.accuracy,
        )


def map_prior(mixtures: Mixtures, statistics: Statistics, floor: Array) -> Mixtures:
    """Return the MAP estimate between a model and new data. As the prior of `update`, it makes MPE into MPE-MAP."""
    return (statistics + Statistics.expected(mixtures).weighted(_MAP_FRAMES)).fit(mixtures, floor, whole_model=False)


def update(mixtures: Mixtures, statistics: MPEStatistics, prior: Mixtures, floor: Array) -> Mixtures:
    """Take one MPE step, I-smoothed towards `prior`: the ML model, or a MAP estimate."""
    full = statistics.difference.scatter is not None
    smoothed = statistics.difference + Statistics.expected(prior, full).weighted(_PRIOR_FRAMES)
    current = Statistics.expected(mixtures, full)
    if full:
        least = least_constant_exact(smoothed, current)
    elif (basis := mixtures.precision.rank_one_basis) is not None:
        least = least_constant_projected(
            smoothed, current, basis, *(s.sums[:, : len(basis)] for s in (smoothed, current))
        )
    else:
        seen = statistics.squares + _PRIOR_FRAMES * _squares(prior)
        least = least_constant_projected(smoothed, current, np.eye(seen.shape[1]), seen, _squares(mixtures))
    constants = np.maximum(2 * least, _DENOMINATOR_FACTOR * statistics.denominator)
    fitted = (smoothed + current.weighted(constants)).fit(mixtures, floor, whole_model=False)
    return replace(fitted, log_weights=_log_weights(mixtures, statistics, prior))


def _squares(mixtures: Mixtures) -> Array:
    return mixtures.precision.covariances().diagonal(axis1=1, axis2=2) + np.square(mixtures.means)


def least_constant_exact(seen: Statistics, current: Statistics) -> Array:
    """Return the D_m beyond which the updated covariance is positive definite.

    That is the largest root of the quadratic eigenvalue problem det(D²Σ + D·B + C) = 0. The covariance is the Schur
    complement in the moment matrix of [o; 1], which is linear in D, so one symmetric eigenproblem gives the root.
    """

    def moments(statistics: Statistics) -> Array:
        assert statistics.scatter is not None
        border = statistics.sums[:, -statistics.scatter.shape[1] - 1 :]
        return np.block([[statistics.scatter, border[:, :-1, None]], [border[:, None, :]]])

    whitener = np.linalg.inv(np.linalg.cholesky(moments(current)))
    return -np.linalg.eigvalsh(whitener @ moments(seen) @ whitener.swapaxes(1, 2))[:, 0]


def least_constant_projected(
    seen: Statistics, current: Statistics, axes: Array, seen_squares: Array, current_squares: Array
) -> Array:
    """Return the D_m beyond which the updated variance is positive along every row of `axes`.

    Each axis gives an independent quadratic in D_m.
    """
    x, mean = (statistics.sums[:, -axes.shape[1] - 1 : -1] @ axes.T for statistics in (seen, current))
    b, variance = seen.occupancy[:, None], current_squares - np.square(mean)
    linear, constant = seen_squares + b * current_squares - 2 * x * mean, b * seen_squares - np.square(x)
    roots = (np.sqrt(np.maximum(0, np.square(linear) - 4 * variance * constant)) - linear) / (2 * variance)
    return roots.max(axis=1)


def _log_weights(mixtures: Mixtures, statistics: MPEStatistics, prior: Mixtures) -> Array:
    """Return the updated log mixture weights, from the same auxiliary function with one constant for each state."""
    owners, weights = mixtures.owners, np.exp(mixtures.log_weights)
    seen = statistics.difference.occupancy + _PRIOR_FRAMES * np.diff(mixtures.offsets)[owners] * np.exp(
        prior.log_weights
    )
    constants = _DENOMINATOR_FACTOR * np.maximum.reduceat(statistics.denominator / weights, mixtures.offsets[:-1])
    weights = seen + constants[owners] * weights
    return np.log(weights / np.bincount(owners, weights)[owners])
