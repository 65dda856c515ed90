"""Score frames against Gaussian mixtures with structured precisions (Sim & Gales 2004).

With P = Σ_i λ_i S_i, a component's log-likelihood is linear in one expansion of the frame o:

    log c N(o) = [-λ/2, Pμ, constant] · [oᵀS_i o, o, 1]

so a block of frames is scored against every component by one matrix product. Its rounding costs a score some
hundredths of a nat, which no search notices. Statistics are gathered in float32.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamunits.acoustic.precision import Precision
from streamunits.kernels import IMPOSSIBLE, Array, inlined, kernel
from streamunits.kernels.integer_products import BLOCK, Vectors, as_panels, as_rows, multiply_block
from streamunits.kernels.simd import LANES, load, spread, store

_TILE_STATES = 16  # so many states' components stay in the processor's cache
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
        components, constants, balance = self._rounded
        expanded = self.expand(frames)[:, :-1] * balance
        panels = as_panels(as_rows(expanded.ravel(), len(balance), len(balance)))
        peaks, sums = _sum_components(components, constants, self.offsets, panels)
        return _logs_by_frame(peaks, sums, len(frames))

    def with_rows(self, components: Array, rows: Array) -> "Scorer":
        """Return a scorer in which some components have other rows of `linear_form`. Only those are rounded again."""
        scorer, (rounded, constants, balance) = replace(self, linear_form=self.linear_form.copy()), self._rounded
        rounded, constants = Vectors(rounded.pairs.copy(), rounded.scales.copy()), constants.copy()
        scorer.linear_form[components], constants[components] = rows, rows[:, -1]
        if len(rows):
            for table, new in zip(rounded, _round_weights(rows, balance), strict=True):
                table[components] = new[: len(rows)]
        vars(scorer)["_rounded"] = rounded, constants, balance
        return scorer

    @cached_property
    def _rounded(self) -> tuple[Vectors, Array, Array]:
        """Every term is given weights of like size, so that none is lost to rounding."""
        weights = self.linear_form[:, :-1]
        balance = np.sqrt(np.einsum("ct,ct->t", weights, weights) / len(weights)) + np.float32(1e-20)
        return _round_weights(self.linear_form, balance), self.linear_form[:, -1].copy(), balance

    def responsibilities(self, expanded: Array, states: Array, frames: Array | None = None) -> Responsibilities:
        """Score pairs of `frames` and `states`. Without `frames`, there is one state for each frame, in order."""
        frames = np.arange(len(states), dtype=np.int32) if frames is None else frames
        return Responsibilities(*_responsibilities(expanded, frames, states, self.linear_form, self.offsets))


def _round_weights(linear_form: Array, balance: Array) -> Vectors:
    return as_rows((linear_form[:, :-1] / balance).ravel(), len(balance), len(balance))


@kernel
def _logs_by_frame(peaks: Array, sums: Array, n_frames: int) -> Array:
    """Return `peaks` + log `sums`, to 2e-5, rearranged from (panels, states, lanes) to (frames, states)."""
    logs, bits, n_states = peaks.ravel(), sums.ravel().view(np.int32), peaks.shape[1]
    for i in range(len(logs)):  # a float's bits hold its binary exponent, and a fraction x for which log(1 + x) is left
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
    """exp(x) for x ≤ 0, to 1e-4. Unlike the library call, it takes lanes too."""
    y = max(x, np.float32(-20))
    root = ((y * np.float32(1 / 6 / 16**3) + np.float32(1 / 2 / 16**2)) * y + np.float32(1 / 16)) * y + np.float32(1)
    for _ in range(4):
        root = root * root
    return root


@kernel
def _sum_components(components: Vectors, constants: Array, offsets: Array, frames: Vectors) -> tuple[Array, Array]:
    """Return each state's highest score, and its likelihood relative to that, as (panels, states, lanes)."""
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
