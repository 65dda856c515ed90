"""Linear discriminant analysis of spliced frames, with the tied states as classes."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from streamunits.kernels import Array
from streamunits.training.tying import add_by_class


@dataclass(frozen=True)
class ClassScatter:
    """The statistics for LDA: each class's count and sum of frames, and the total scatter Σ o oᵀ."""

    counts: Array
    sums: Array
    scatter: Array

    @classmethod
    def gather(cls, frames: Array, classes: Array, n_classes: int) -> "ClassScatter":
        """Accumulate (frames, width) features, given the class of each frame."""
        counts = np.bincount(classes, minlength=n_classes)
        return cls(counts, add_by_class(frames, classes, n_classes), (frames.T @ frames).astype(float))

    def __add__(self, other: "ClassScatter") -> "ClassScatter":
        return ClassScatter(self.counts + other.counts, self.sums + other.sums, self.scatter + other.scatter)

    def projection(self, dimensions: int) -> Array:
        """Return the most discriminating directions, scaled so that the within-class covariance is I."""
        n_frames = self.counts.sum()
        explained = self.sums.T / np.maximum(self.counts, 1) @ self.sums / n_frames
        mean = self.sums.sum(axis=0) / n_frames
        within = self.scatter / n_frames - explained
        within += 1e-6 * np.diag(within).mean() * np.eye(len(within))
        _, directions = scipy.linalg.eigh(explained - np.outer(mean, mean), within)
        return np.ascontiguousarray(directions[:, ::-1][:, :dimensions], np.float32)
