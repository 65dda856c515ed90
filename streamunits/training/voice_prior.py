"""Learn the directions in which voices differ, as a prior for adaptation (after Povey & Yao's basis fMLLR)."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from streamunits.acoustic.precision import Precision
from streamunits.adaptation import TransformStatistics
from streamunits.kernels import Array


@dataclass(frozen=True)
class VoiceScatter:
    """The sessions' pooled statistics, and the scatter of their gradients at the identity transform."""

    pooled: TransformStatistics
    scatter: Array

    @classmethod
    def gather(cls, sessions: list[TransformStatistics], precision: Precision) -> "VoiceScatter":
        """Accumulate the CMLLR statistics of some sessions."""
        identity = np.eye(*sessions[0].linear.shape)
        gradients = np.array(
            [session.gradient(precision, identity).ravel() / np.sqrt(session.occupancy + 1) for session in sessions]
        )
        return cls(sum(sessions[1:], sessions[0]), gradients.T @ gradients)

    def __add__(self, other: "VoiceScatter") -> "VoiceScatter":
        return VoiceScatter(self.pooled + other.pooled, self.scatter + other.scatter)

    def prior(self, precision: Precision, n_directions: int) -> tuple[Array, Array]:
        """Return the main directions, of unit curvature per frame, and the variance of voices along each."""
        occupancy, (rows, columns) = self.pooled.occupancy, self.pooled.linear.shape
        curvature = np.tensordot(precision.matrices, self.pooled.quadratic / occupancy, (0, 0)).swapaxes(1, 2)
        i, j = np.indices((rows, rows))
        curvature[i, j, j, i] += 1  # from log |A|
        curvature = curvature.reshape(rows * columns, -1)
        # The objective is not quite concave in directions that no voice moves along.
        curvature += max(0, 0.05 - scipy.linalg.eigvalsh(curvature, subset_by_index=[0, 0])[0]) * np.eye(len(curvature))
        spreads, directions = scipy.linalg.eigh(self.scatter / occupancy, curvature)
        chosen = np.flatnonzero(spreads > 1e-6)[::-1][:n_directions]
        return directions.T[chosen].reshape(-1, rows, columns).astype(np.float32), spreads[chosen]
