"""From a piece's state scores to its phone lattice.

Any phone may follow any other, weighted by a unigram, so no word of any language is favoured. A Viterbi sweep
in each direction gives the best path through every possible phone boundary. Those within a beam of the best
become nodes, which fix a time and the phones on both sides, and arcs join them with their exact scores.
"""

import numpy as np

from streamunits.acoustic import Topology
from streamunits.audio import HOP, RATE
from streamunits.decoder.sweep import Demiphones, find_halves, find_nodes, join_halves, scale_scores, sweep
from streamunits.kernels import Array
from streamunits.lattice import Lattice

FRAME_SECONDS = HOP / RATE


_BEAM = 5.0
_NODES_PER_FRAME = 12  # on average; the beam narrows to keep noise from making a huge lattice
_ROUNDING_ALLOWANCE = 0.05


class PhoneLoop:
    """A phone-loop decoder that produces lattices.

    A path's score is `acoustic_scale` times its HMM log-likelihood, plus `language_scale` times its log unigram
    probability. `beam` is the lattice beam, in the units of that score.
    """

    def __init__(
        self, topology: Topology, acoustic_scale: float, language_scale: float = 1.0, beam: float = _BEAM
    ) -> None:
        self.topology, self.acoustic_scale, self.beam = topology, acoustic_scale, beam
        states, boundary = topology.states, topology.boundary
        log_leave = acoustic_scale * topology.log_leave[states]
        before, after = np.meshgrid(*2 * [np.arange(len(topology.phones))], indexing="ij")
        self._closing = _demiphones(states[:boundary], before, log_leave[:boundary].sum(axis=0))
        self._opening = _demiphones(states[boundary:], after, log_leave[boundary:].sum(axis=0))
        self._log_stay = topology.log_stay.astype(np.float32)
        self._log_language = (language_scale * topology.log_unigram[self._opening.phones]).astype(np.float32)

    def decode(self, log_likelihoods: Array, start_seconds: float = 0.0, clarity: float = 1.0) -> Lattice:
        """Return the lattice of (frames, states) log-likelihoods, with times that begin at `start_seconds`.

        There must be at least one frame for each state of a phone. The unigram's weight is multiplied by `clarity`.
        """
        n_frames, n_phones = len(log_likelihoods), len(self.topology.phones)
        scores, reversed_scores = scale_scores(log_likelihoods, self._log_stay, np.float32(self.acoustic_scale))
        closing = self._closing
        opening = self._opening._replace(log_costs=self._opening.log_costs + np.float32(clarity) * self._log_language)
        closing_backwards, opening_backwards = (
            own._replace(states=own.states[::-1].copy()) for own in (opening, closing)
        )
        forward = sweep(scores, closing, opening, n_phones)
        backward = sweep(reversed_scores, closing_backwards, opening_backwards, n_phones)
        best = float(forward.boundaries[-1, closing.of_pair[::n_phones]].max())

        times, pairs, shortfalls = find_nodes(
            forward.boundaries, backward.boundaries, closing, opening, best, self.beam
        )
        beam, max_nodes = self.beam, _NODES_PER_FRAME * n_frames
        if len(times) > max_nodes:
            beam = float(np.partition(shortfalls, max_nodes)[max_nodes])
            times, pairs = times[shortfalls <= beam], pairs[shortfalls <= beam]
        lowest = best - beam - _ROUNDING_ALLOWANCE

        preceding, following = np.divmod(pairs, n_phones)
        before = forward.boundaries[times, closing.of_pair[pairs]].astype(float)
        after = backward.boundaries[n_frames - times, opening.of_pair[pairs]].astype(float)
        candidates = np.argsort(preceding, kind="stable")
        sources, targets, log_weights = join_halves(
            find_halves(scores, opening, backward, times, pairs, lowest - before),
            find_halves(reversed_scores, opening_backwards, forward, n_frames - times, pairs, lowest - after),
            before,
            after,
            following,
            candidates,
            np.searchsorted(preceding[candidates], np.arange(n_phones + 1)),
            n_frames,
            lowest,
        )

        # All the nodes at the very start become one, and so do those at the very end.
        distinct = (times > 0) & (np.concatenate([[0], times[:-1]]) < n_frames)
        numbers = np.cumsum(distinct, dtype=np.int32)
        node_seconds = start_seconds + FRAME_SECONDS * self.topology.step * np.concatenate([[0], times[distinct]])
        labels = following[sources].astype(np.int32)
        return Lattice(
            self.topology.phones,
            node_seconds,
            numbers[sources],
            numbers[targets],
            labels,
            log_weights,
        )


def _demiphones(states: Array, phones: Array, log_costs: Array) -> Demiphones:
    """Find the distinct demiphones on one side of all phone pairs. Each argument's last axes are (phones, phones)."""
    keys = np.vstack([phones.ravel(), states.reshape(len(states), -1)])
    distinct, examples, of_pair = np.unique(keys, axis=1, return_index=True, return_inverse=True)
    of_pair = of_pair.ravel()
    # Unsigned indices spare the kernels a check for negative ones.
    return Demiphones(
        np.ascontiguousarray(distinct[1:], np.uint32),
        distinct[0].astype(np.uint32),
        log_costs.ravel()[examples].astype(np.float32),
        of_pair.astype(np.uint32),
        np.argsort(of_pair, kind="stable").astype(np.uint32),
        np.append(0, np.cumsum(np.bincount(of_pair))).astype(np.uint32),
    )


def node_frames(lattice: Lattice, step: int = 1) -> Array:
    """Return each node's time from the start of the lattice, in frames of `step` times 10 ms."""
    return np.rint((lattice.node_seconds - lattice.node_seconds[0]) / (step * FRAME_SECONDS)).astype(np.int64)


def frame_posteriors(lattice: Lattice, step: int = 1) -> Array:
    """Return the posterior of each phone at each frame of `step` times 10 ms, (frames, phones)."""
    middles = step * FRAME_SECONDS * (np.arange(node_frames(lattice, step)[-1]) + 0.5)
    return lattice.posteriors_at(lattice.node_seconds[0] + middles)
