"""Gaussian mixtures with structured precisions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamunits.acoustic.precision import Precision
from streamunits.acoustic.scoring import Scorer
from streamunits.kernels import Array


@dataclass(frozen=True)
class Mixtures:
    """One Gaussian mixture for each HMM state. State s owns the components `offsets[s]:offsets[s + 1]`.

    `log_weights` has the shape (components,) and `means` has the shape (components, d).
    """

    offsets: Array
    log_weights: Array
    means: Array
    precision: Precision

    @property
    def n_states(self) -> int:
        """The number of states, and so of mixtures."""
        return len(self.offsets) - 1

    @cached_property
    def owners(self) -> Array:
        """The state of each component."""
        return np.repeat(np.arange(self.n_states), np.diff(self.offsets))

    @cached_property
    def scorer(self) -> Scorer:
        """The same mixtures in the linear form that computes log-likelihoods."""
        precision_times_means = self.precision.times(self.means)
        log_normaliser = self.precision.log_determinants() - self.means.shape[1] * np.log(2 * np.pi)
        constant = self.log_weights + (log_normaliser - (precision_times_means * self.means).sum(axis=1)) / 2
        linear_form = np.column_stack([-self.precision.coefficients / 2, precision_times_means, constant]).astype(
            np.float32
        )
        return Scorer(self.offsets, linear_form, self.precision)

    def select(self, components: Array) -> "Mixtures":
        """Return some of the components, as if each were a state."""
        offsets = np.arange(len(components) + 1)
        return Mixtures(
            offsets, self.log_weights[components], self.means[components], self.precision.select(components)
        )
