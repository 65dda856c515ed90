"""Summable statistics of aligned frames (Sim & Gales 2004, "Projected Statistics")."""

from dataclasses import dataclass

import numpy as np

from streamunits.acoustic.mixtures import Mixtures
from streamunits.acoustic.scoring import add_rows
from streamunits.kernels import Array, kernel


@dataclass(frozen=True)
class Statistics:
    """The sufficient statistics of a set of frames, for each component. Those of two sets add with `+`.

    γ is a component's posterior at the frame o.
    """

    sums: Array  # (components, n + d + 1): Σ γ [oᵀS_i o, o, 1], enough to update means, weights and coefficients
    scatter: Array | None = None  # (components, d, d): Σ γ o oᵀ, needed to update the basis
    log_likelihood: float = 0.0

    @classmethod
    def gather(
        cls,
        mixtures: Mixtures,
        frames: Array,
        states: Array,
        full: bool = False,
        weights: Array | None = None,
    ) -> "Statistics":
        """Accumulate (frames, d) features, each aligned to one of `states` and optionally weighted.

        With `full`, the scatter matrices are accumulated too. The log-likelihood is not weighted.
        """
        # Taking one state at a time keeps its components in the processor's cache.
        order = np.argsort(states, kind="stable")
        frames = frames[order]
        expanded = mixtures.scorer.expand(frames)
        posteriors = mixtures.scorer.responsibilities(expanded, states[order])
        shares = (
            posteriors.shares
            if weights is None
            else posteriors.shares * weights[order].astype(np.float32)[posteriors.pairs]
        )
        sums = np.zeros(mixtures.scorer.linear_form.shape)
        add_rows(sums, posteriors.components, expanded, posteriors.pairs, shares)
        scatter = None
        if full:
            scatter = np.zeros((len(sums), frames.shape[1], frames.shape[1]))
            add_scatter(scatter, posteriors.components, frames, posteriors.pairs, shares)
        return cls(sums, scatter, float(posteriors.log_likelihoods.sum()))

    @classmethod
    def expected(cls, mixtures: Mixtures, full: bool = False) -> "Statistics":
        """Return the expected statistics of one frame drawn from each component."""
        precision, means = mixtures.precision, mixtures.means
        sums = np.column_stack(
            [precision.projected_covariances() + precision.project(means), means, np.ones(len(means))]
        )
        return cls(sums, precision.covariances() + means[:, :, None] * means[:, None] if full else None)

    def __add__(self, other: "Statistics") -> "Statistics":
        scatter = None if self.scatter is None or other.scatter is None else self.scatter + other.scatter
        return Statistics(self.sums + other.sums, scatter, self.log_likelihood + other.log_likelihood)

    def weighted(self, weights: Array | float) -> "Statistics":
        """Scale the statistics, by one factor or by one for each component."""
        column = np.reshape(weights, (-1, 1))
        return Statistics(column * self.sums, None if self.scatter is None else column[:, None] * self.scatter)

    @property
    def occupancy(self) -> Array:
        """The soft count of frames of each component, Σ γ."""
        return self.sums[:, -1]

    def fit(self, mixtures: Mixtures, floor: Array, whole_model: bool = True) -> Mixtures:
        """Return the Gaussians that best fit these statistics, keeping the basis and the mixture weights.

        `floor` is the (d, d) variance floor. Parameters that all components share are updated only with `whole_model`,
        which says that the statistics represent the whole model.
        """
        precision, size = mixtures.precision, mixtures.means.shape[1]
        averages = self.sums / self.occupancy[:, None]
        centres = averages[:, -size - 1 : -1]
        reference = np.average(centres, 0, self.occupancy) if whole_model else mixtures.means
        means = precision.tie_means(centres, reference)
        projected = averages[:, : -size - 1] - precision.project(centres)
        if means is not centres:
            projected += precision.project(centres - means)
        precision = precision.update_coefficients(projected, floor, self.occupancy if whole_model else None)
        return Mixtures(mixtures.offsets, mixtures.log_weights, means, precision)


@kernel
def add_scatter(scatter: Array, components: Array, frames: Array, rows: Array, shares: Array) -> None:
    """Add `shares[j]` times the outer product of `frames[rows[j]]` to `scatter[components[j]]`, for every j."""
    size = frames.shape[1]
    for j in range(len(shares)):
        frame = frames[rows[j]]
        for a in range(size):
            total, scaled = scatter[components[j], a], np.float64(shares[j]) * frame[a]
            for b in range(size):
                total[b] += scaled * frame[b]
