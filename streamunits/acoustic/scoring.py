"""Score frames against Gaussian mixtures with structured precisions (Sim & Gales 2004).

With P = Σ_i λ_i S_i, a component's log-likelihood is linear in one expansion of the frame o:

    log c N(o) = [-λ/2, Pμ, constant] · [oᵀS_i o, o, 1]

so a block of frames is scored against every component by one matrix product. The product uses 16-bit integers,
which changes a score by some hundredths of a nat, far less than the search beam. Statistics are gathered in float32.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamunits.acoustic.precision import Precision
from streamunits.kernels import IMPOSSIBLE, Array, inlined, kernel
from streamunits.kernels.integer_products import BLOCK, Vectors, as_panels, as_rows, multiply_block
from streamunits.kernels.simd import LANES, load, spread, store

_TILE_STATES = 16  # states scored together, few enough that their components stay in the processor's cache
_MIN_RESPONSIBILITY = 1e-3


@dataclass(frozen=True)
class Responsibilities:
    """The posterior of each mixture component, given a (frame, state) pair.

    Component `components[j]` has the posterior `shares[j]` in pair `pairs[j]`. Negligible posteriors are left out.
    """

    pairs: Array
    components: Array
    shares: Array
    log_likelihoods: Array  # one for each pair


@dataclass(frozen=True)
class Scorer:
    """Computes state log-likelihoods from the rows [-λ/2, Pμ, constant] of `linear_form`, one for each component.

    State s owns the rows `offsets[s]:offsets[s + 1]`. Only the basis of `precision` is used.
    """

    offsets: Array
    linear_form: Array
    precision: Precision

    @property
    def n_states(self) -> int:
        """The number of states that are scored."""
        return len(self.offsets) - 1

    def expand(self, frames: Array) -> Array:
        """Return the expansion [oᵀS_i o, o, 1] of each of the (frames, d) features, as (frames, n + d + 1)."""
        ones = np.ones((len(frames), 1), np.float32)
        return np.concatenate([self.precision.project(frames), frames, ones], axis=1, dtype=np.float32)

    def log_likelihoods(self, frames: Array) -> Array:
        """Score (frames, d) features against every state, giving (frames, states)."""
        components, constants, balance = self._quantised
        expanded = self.expand(frames)[:, :-1] * balance
        panels = as_panels(as_rows(expanded.ravel(), len(balance), len(balance)))
        peaks, sums = _sum_components(components, constants, self.offsets, panels)
        return _logs_by_frame(peaks, sums, len(frames))

    def with_rows(self, components: Array, rows: Array) -> "Scorer":
        """Return a copy in which the given components have new `rows` of `linear_form`."""
        linear_form = self.linear_form.copy()
        linear_form[components] = rows
        return replace(self, linear_form=linear_form)

    @cached_property
    def _quantised(self) -> tuple[Vectors, Array, Array]:
        """The weights as 16-bit integers, each component's constant, and the scale of each column.

        Each column is divided by its root mean square before rounding, so that no column of small weights is lost.
        """
        weights = self.linear_form[:, :-1]
        balance = np.sqrt(np.einsum("ct,ct->t", weights, weights) / len(weights)) + np.float32(1e-20)
        return as_rows((weights / balance).ravel(), len(balance), len(balance)), self.linear_form[:, -1].copy(), balance

    def responsibilities(self, expanded: Array, states: Array, frames: Array | None = None) -> Responsibilities:
        """Score pairs of `frames` and `states`. Without `frames`, there is one state for each frame, in order."""
        frames = np.arange(len(states), dtype=np.int32) if frames is None else frames
        return Responsibilities(*_responsibilities(expanded, frames, states, self.linear_form, self.offsets))


@kernel
def _logs_by_frame(peaks: Array, sums: Array, n_frames: int) -> Array:
    """Return `peaks` + log `sums`, to within 2e-5, rearranged from (panels, states, lanes) to (frames, states)."""
    logs, bits, n_states = peaks.ravel(), sums.ravel().view(np.int32), peaks.shape[1]
    for i in range(len(logs)):  # a float is 2^e (1 + x), so its log is e log 2 plus a polynomial for log(1 + x)
        x = np.float32(bits[i] & 0x7FFFFF) * np.float32(2**-23)
        series = np.float32(0.28947478) + x * (np.float32(-0.13606275) + x * np.float32(0.03215845))
        series = x * (np.float32(0.99949556) + x * (np.float32(-0.49190896) + x * series))
        logs[i] += np.float32(np.int32(bits[i] >> 23) - np.int32(127)) * np.float32(np.log(2)) + series
    scores = np.empty((n_frames, n_states), np.float32)
    for frame in range(n_frames):
        panel, lane = np.uint64(frame // LANES), np.uint64(frame % LANES)
        for state in range(n_states):
            scores[frame, state] = peaks[panel, state, lane]
    return scores


@inlined
def _exp(x: np.float32) -> np.float32:
    """Approximate exp(x) for x ≤ 0, to within 1e-4. Unlike the library call, it also accepts SIMD vectors."""
    y = max(x, np.float32(-20))
    root = ((y * np.float32(1 / 6 / 16**3) + np.float32(1 / 2 / 16**2)) * y + np.float32(1 / 16)) * y + np.float32(1)
    for _ in range(4):
        root = root * root
    return root


@kernel
def _sum_components(components: Vectors, constants: Array, offsets: Array, frames: Vectors) -> tuple[Array, Array]:
    """Return each state's top component score, and its sum of exp(score − top), as (panels, states, lanes)."""
    n_states, n_panels = len(offsets) - 1, len(frames.pairs)
    peaks, sums = np.empty((n_panels, n_states, LANES), np.float32), np.empty((n_panels, n_states, LANES), np.float32)
    for top in range(0, n_states, _TILE_STATES):
        bottom = min(top + _TILE_STATES, n_states)
        first = offsets[top] // BLOCK * BLOCK
        tile = np.empty((offsets[bottom] - first + BLOCK, LANES), np.float32)
        for panel in range(n_panels):
            for row in range(first, offsets[bottom], BLOCK):
                multiply_block(components, row, frames, panel, tile, (row - first) * LANES, LANES)
            for state in range(top, bottom):
                peak, total = spread(IMPOSSIBLE), spread(0)
                for row in range(offsets[state], offsets[state + 1]):
                    score = load(tile, (row - first) * LANES) + constants[np.uint64(row)]
                    store(tile, (row - first) * LANES, score)
                    peak = max(score, peak)
                for row in range(offsets[state], offsets[state + 1]):
                    total = total + _exp(load(tile, (row - first) * LANES) - peak)
                store(peaks, (panel * n_states + state) * LANES, peak)
                store(sums, (panel * n_states + state) * LANES, total)
    return peaks, sums


@kernel
def _responsibilities(
    expanded: Array, frames: Array, states: Array, linear_form: Array, offsets: Array
) -> tuple[Array, Array, Array, Array]:
    capacity = 0
    for state in states:
        capacity += offsets[state + 1] - offsets[state]
    pairs, components = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
    shares = np.empty(capacity, np.float32)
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
            if share > _MIN_RESPONSIBILITY:
                pairs[used], components[used], shares[used] = pair, first + i, share
                used += 1
    return pairs[:used], components[:used], shares[:used], log_likelihoods


@kernel
def add_rows(target: Array, into: Array, source: Array, rows: Array, shares: Array) -> None:
    """Accumulate weighted rows in place: `target[into[j]] += shares[j] * source[rows[j]]` for every j."""
    for j in range(len(shares)):
        total, row, share = target[into[j]], source[rows[j]], shares[j]
        for i in range(len(row)):
            total[i] += share * row[i]
