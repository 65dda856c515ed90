"""Score frames against Gaussian mixtures with structured precisions (Sim & Gales 2004).

With P = Σ_i λ_i S_i, a component's log-likelihood is linear in one expansion of the frame o:

    log c N(o) = [-λ/2, Pμ, constant] · [oᵀS_i o, o, 1]

so a block of frames is scored against every component by one float32 matrix product.
"""

from dataclasses import dataclass

import numpy as np

from streamunits.acoustic.precision import Precision
from streamunits.numerics import Array, kernel

# A tile of component scores stays in the processor's cache until it has been summed.
_TILE_FRAMES, _TILE_STATES = 512, 32
_NEGLIGIBLE_SHARE = 1e-3


@dataclass(frozen=True)
class Responsibilities:
    """How each (frame, state) pair divides among the state's components, as three parallel lists."""

    pairs: Array
    components: Array
    shares: Array
    log_likelihoods: Array  # one for each pair


@dataclass(frozen=True)
class Scorer:
    """State s owns the rows `offsets[s]:offsets[s + 1]` of `linear_form`. Only the basis of `precision` is used."""

    offsets: Array
    linear_form: Array
    precision: Precision

    @property
    def n_states(self) -> int:
        return len(self.offsets) - 1

    def expand(self, frames: Array) -> Array:
        """Return the rows [oᵀS_i o, o, 1]."""
        ones = np.ones((len(frames), 1), np.float32)
        return np.concatenate([self.precision.project(frames), frames, ones], axis=1, dtype=np.float32)

    def log_likelihoods(self, frames: Array) -> Array:
        """Score (frames, d) features against every state, giving (frames, states)."""
        scores = np.empty((len(frames), self.n_states), np.float32)
        expanded = self.expand(frames)
        for start in range(0, len(frames), _TILE_FRAMES):
            block = np.ascontiguousarray(expanded[start : start + _TILE_FRAMES].T)
            peaks, sums = np.empty((2, self.n_states, block.shape[1]), np.float32)
            for state in range(0, self.n_states, _TILE_STATES):
                offsets = self.offsets[state : state + _TILE_STATES + 1]
                tile = self.linear_form[offsets[0] : offsets[-1]] @ block
                _sum_components(tile, offsets, peaks[state:], sums[state:])
            peaks += np.log(sums, out=sums)
            scores[start : start + _TILE_FRAMES] = peaks.T
        return scores

    def responsibilities(self, expanded: Array, states: Array, frames: Array | None = None) -> Responsibilities:
        """Score pairs of `frames` and `states`. Without `frames`, there is one state for each frame, in order."""
        frames = np.arange(len(states), dtype=np.int32) if frames is None else frames
        return Responsibilities(*_responsibilities(expanded, frames, states, self.linear_form, self.offsets))


@kernel
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x ≤ 0, to 1e-5. Unlike the library call, it lets the loop around it use vector registers."""
    y = max(x, np.float32(-20)) * np.float32(1 / 32)
    value = np.float32(1 / 120)
    for coefficient in (
        np.float32(1 / 24),
        np.float32(1 / 6),
        np.float32(1 / 2),
        np.float32(1),
        np.float32(1),
    ):
        value = value * y + coefficient
    for _ in range(5):
        value *= value
    return value


@kernel
def _sum_components(tile: Array, offsets: Array, peaks: Array, sums: Array) -> None:
    n_frames = tile.shape[1]
    for state in range(len(offsets) - 1):
        first, last = offsets[state] - offsets[0], offsets[state + 1] - offsets[0]
        peak, total = peaks[state], sums[state]
        for t in range(n_frames):
            peak[t], total[t] = tile[first, t], 0
        for component in range(first + 1, last):
            row = tile[component]
            for t in range(n_frames):
                peak[t] = max(peak[t], row[t])
        for component in range(first, last):
            row = tile[component]
            for t in range(n_frames):
                total[t] += _exp(row[t] - peak[t])


@kernel
def _responsibilities(
    expanded: Array, frames: Array, states: Array, linear_form: Array, offsets: Array
) -> tuple[Array, Array, Array, Array]:
    room = 0
    for state in states:
        room += offsets[state + 1] - offsets[state]
    pairs, components = np.empty(room, np.int32), np.empty(room, np.int32)
    shares = np.empty(room, np.float32)
    used, log_likelihoods = 0, np.empty(len(states))
    for pair in range(len(states)):
        first, last = offsets[states[pair]], offsets[states[pair] + 1]
        scores, observed = shares[used : used + last - first], expanded[frames[pair]]
        peak = np.float32(-1e30)
        for component in range(first, last):
            row, score = linear_form[component], np.float32(0)
            for i in range(len(row)):
                score += row[i] * observed[i]
            scores[component - first] = score
            peak = max(peak, score)
        total = np.float32(0)
        for i in range(len(scores)):
            scores[i] = _exp(scores[i] - peak)
            total += scores[i]
        log_likelihoods[pair] = peak + np.log(total)
        for i in range(len(scores)):
            share = scores[i] / total
            if share > _NEGLIGIBLE_SHARE:
                pairs[used], components[used], shares[used] = pair, first + i, share
                used += 1
    return pairs[:used], components[:used], shares[:used], log_likelihoods


@kernel
def add_rows(target: Array, into: Array, source: Array, rows: Array, shares: Array) -> None:
    """target[into[j]] += shares[j] · source[rows[j]]: move responsibilities to components or to frames."""
    for j in range(len(shares)):
        total, row, share = target[into[j]], source[rows[j]], shares[j]
        for i in range(len(row)):
            total[i] += share * row[i]
