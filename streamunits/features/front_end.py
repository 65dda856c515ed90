"""The interface of a front end: analyse a piece, normalise it for the voice, and splice each frame's neighbours."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from streamunits.audio import Piece
from streamunits.features.normaliser import Normaliser
from streamunits.kernels import Array, kernel


@dataclass(frozen=True)
class FrontEnd(ABC):
    """Audio is analysed every 10 ms. The acoustic model scores one spliced frame for every `step` of those."""

    step: int = field(default=1, kw_only=True)

    name: ClassVar[str]
    reach: ClassVar[int]  # the frames of 10 ms that are spliced on each side as context
    acoustic: ClassVar[bool] = True  # whether the features are spectral, and so vary with the room and the channel
    warps: ClassVar[tuple[float, ...]] = (1.0,)  # the VTLN warp factors to choose among for each speaker
    n_features: ClassVar[int | None] = None  # if set, the feature dimension, reached with derivatives and not LDA

    def load(self) -> object:
        """Load any files that the front end needs, so that a missing one is reported before audio is processed."""
        return None

    def pinned(self) -> Self:
        """Return the front end as a model file stores it, with whatever identifies the files that it loads."""
        return self

    @abstractmethod
    def analyse(self, samples: Array, warp: float = 1.0) -> Array:
        """Return one row of unnormalised features for each whole 10 ms of the samples, under a VTLN `warp`."""

    def analyse_piece(self, piece: Piece, warp: float = 1.0) -> Array:
        """Like `analyse`, but free to reuse an analysis that has already been made of the piece."""
        return self.analyse(piece.samples, warp)

    @abstractmethod
    def normalise(self, analysis: Array, normaliser: Normaliser) -> Array:
        """Return normalised float32 frames, and update the running statistics of `normaliser` with them."""

    def splice(self, frames: Array) -> Array:
        """Concatenate each group of `step` frames with `reach` frames of context on each side.

        The first and last frames are repeated beyond the ends of the piece.
        """
        return _splice(frames, self.reach, self.step) if self.reach or self.step > 1 else frames

    def derivatives(self, width: int, order: int) -> Array:
        """Return the matrix that maps spliced frames to `width` static features and `order` orders of deltas."""
        filters = [np.ones(self.step) / self.step]
        for _ in range(order):
            filters.append(np.convolve(filters[-1], np.arange(-2, 3) / 10))
        taps = np.array([np.pad(taps, self.reach - (len(taps) - self.step) // 2) for taps in filters])
        return np.ascontiguousarray(np.kron(taps, np.eye(width)).T, np.float32)


@kernel
def _splice(frames: Array, reach: int, step: int) -> Array:
    n_frames, width = frames.shape
    spliced = np.empty((n_frames // step, (2 * reach + step) * width), np.float32)
    for frame in range(len(spliced)):
        for place in range(2 * reach + step):
            source = frames[min(max(step * frame + place - reach, 0), n_frames - 1)]
            target = spliced[frame, place * width :]
            for i in range(width):
                target[i] = source[i]
    return spliced
