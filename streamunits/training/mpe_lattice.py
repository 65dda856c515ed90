"""Phone accuracy on lattices, and its derivative (Sim & Gales 2004, "Minimum Phone Error Criterion").

    F = Σ_w p(O|w)^κ P(w) RawAccuracy(w) / Σ_w p(O|w)^κ P(w)

Lattices are decoded once, with each arc's states fixed in time, and rescored by every later model.
"""

from typing import NamedTuple

import numpy as np

from streamunits.acoustic import Topology
from streamunits.decoder import node_frames
from streamunits.kernels import IMPOSSIBLE, Array, kernel
from streamunits.lattice import Lattice
from streamunits.lattice.graph import arc_posteriors


class Competitors(NamedTuple):
    """An MPE denominator lattice, ready for rescoring.

    Its distinct (frame, state) pairs are listed once in `frames` and `states`, sorted by state and then by frame.
    """

    sources: Array
    targets: Array
    log_rest: Array  # each arc's weight, less its scaled Gaussian scores
    accuracies: Array
    firsts: Array  # (arcs, places): the first pair of each of an arc's states
    lengths: Array  # (arcs, places): how many pairs follow from there
    frames: Array
    states: Array


def competitors(
    lattice: Lattice, scores: Array, topology: Topology, scale: float, reference: "Reference"
) -> Competitors:
    """Prepare a lattice for rescoring, by aligning each arc to the (frames, states) `scores` it was decoded from."""
    sources, targets, labels = lattice.sources, lattice.targets, lattice.labels
    times = node_frames(lattice, topology.step)
    before, after = np.zeros((2, len(times)), np.int32)
    before[targets], after[sources] = labels, labels
    opening = topology.states[topology.boundary :, before[sources], labels]
    chains = np.vstack([opening, topology.states[: topology.boundary, labels, after[targets]]]).T.copy()
    starts, lengths, acoustic = _align_arcs(scores, topology.log_stay, chains, times[sources], times[targets])
    firsts, frames, states = _list_pairs(chains, starts, lengths, scores.shape[1], len(scores))
    accuracies = _accuracies(labels, times[sources], times[targets], *reference, len(topology.phones))
    log_rest = (lattice.log_weights - scale * acoustic).astype(np.float32)
    return Competitors(sources, targets, log_rest, accuracies, firsts, lengths, frames, states)


class Reference(NamedTuple):
    """The aligned true phones: phone z has `labels[z]` and lasts from `edges[z]` to `edges[z + 1]`."""

    labels: Array
    edges: Array

    @classmethod
    def of(cls, contexts: Array, topology: Topology) -> "Reference":
        """Return the phone segments of a forced alignment, given each frame's context as `align` returns it."""
        phones, places = topology.owners.ravel()[contexts], contexts // len(topology.phones) ** 2
        crossed = (places[1:] >= topology.boundary) & (places[:-1] < topology.boundary) & (phones[1:] > 0)
        starts = np.flatnonzero(np.concatenate([[True], crossed | (phones[1:] != phones[:-1])]))
        return cls(phones[starts], np.append(starts, len(contexts)))


def expected_accuracy(lattice: Competitors, log_likelihoods: Array, scale: float) -> tuple[float, Array]:
    """Return F, and its derivative divided by κ with respect to each (frame, state) pair's log-likelihood."""
    running = np.concatenate([[0], np.cumsum(log_likelihoods)])
    ends = lattice.firsts + lattice.lengths
    log_weights = lattice.log_rest + scale * (running[ends] - running[lattice.firsts]).sum(axis=1)
    posteriors = arc_posteriors(lattice.sources, lattice.targets, log_weights, lattice.targets.max() + 1)
    average, through = _accuracy_through(lattice.sources, lattice.targets, posteriors, lattice.accuracies)
    derivatives = np.repeat(posteriors * (through - average), ends.shape[1])
    steps = np.bincount(lattice.firsts.ravel(), derivatives, len(running)) - np.bincount(
        ends.ravel(), derivatives, len(running)
    )
    return average, np.cumsum(steps)[:-1]


@kernel
def _accuracy_through(sources: Array, targets: Array, posteriors: Array, accuracies: Array) -> tuple[float, Array]:
    """Return the mean accuracy of all paths, and that of the paths through each arc."""
    n_nodes = targets.max() + 1
    entering, leaving = np.full(n_nodes, 1e-300), np.full(n_nodes, 1e-300)
    before, after = np.zeros(n_nodes), np.zeros(n_nodes)
    for arc in range(len(sources)):
        source, target = sources[arc], targets[arc]
        entering[target] += posteriors[arc]
        before[target] += posteriors[arc] / entering[target] * (before[source] + accuracies[arc] - before[target])
    through = np.empty(len(sources))
    for arc in range(len(sources) - 1, -1, -1):
        source, target = sources[arc], targets[arc]
        leaving[source] += posteriors[arc]
        after[source] += posteriors[arc] / leaving[source] * (after[target] + accuracies[arc] - after[source])
        through[arc] = before[source] + accuracies[arc] + after[target]
    return after[0], through


@kernel
def _accuracies(labels: Array, starts: Array, ends: Array, true_labels: Array, edges: Array, filler: int) -> Array:
    """Return each arc's phone accuracy, by Povey's approximation.

    It is the best, over the reference phones that the arc overlaps, of −1 + 2e for the same phone and −1 + e for
    another, where e is the fraction of the reference phone that is covered. A silence arc scores 0, and so does an arc
    that lies mostly in a word of unknown pronunciation.
    """
    accuracies = np.zeros(len(labels), np.float32)
    for arc in range(len(labels)):
        best, z = -1.0, np.searchsorted(edges, starts[arc], side="right") - 1
        while z < len(true_labels) and edges[z] < ends[arc]:
            overlap = min(ends[arc], edges[z + 1]) - max(starts[arc], edges[z])
            if true_labels[z] == filler:
                if 2 * overlap > ends[arc] - starts[arc]:
                    best = 0.0
                    break
            elif true_labels[z]:
                best = max(
                    best,
                    -1 + (2 if true_labels[z] == labels[arc] else 1) * overlap / (edges[z + 1] - edges[z]),
                )
            z += 1
        accuracies[arc] = best if labels[arc] else 0
    return accuracies


@kernel
def _align_arcs(
    scores: Array, log_stay: Array, chains: Array, starts: Array, ends: Array
) -> tuple[Array, Array, Array]:
    """Return the first frame and the length of each arc's states, and the sum of their scores."""
    n_arcs, n_places = chains.shape
    firsts, lengths = np.empty(chains.shape, np.int32), np.zeros(chains.shape, np.int16)
    acoustic, best, moved = (
        np.zeros(n_arcs),
        np.empty(n_places + 1),
        np.empty((len(scores), n_places), np.bool_),
    )
    for arc in range(n_arcs):
        best[:] = IMPOSSIBLE
        best[0] = 0
        for t in range(starts[arc], ends[arc]):
            for place in range(n_places - 1, -1, -1):
                state = chains[arc, place]
                moved[t, place] = best[place] > best[place + 1]
                best[place + 1] = max(best[place], best[place + 1]) + scores[t, state] + log_stay[state]
            best[0] = IMPOSSIBLE
        place = n_places - 1
        for t in range(ends[arc] - 1, starts[arc] - 1, -1):
            firsts[arc, place] = t
            lengths[arc, place] += 1
            acoustic[arc] += scores[t, chains[arc, place]]
            place -= moved[t, place]
    return firsts, lengths, acoustic


@kernel
def _list_pairs(
    chains: Array, starts: Array, lengths: Array, n_states: int, n_frames: int
) -> tuple[Array, Array, Array]:
    numbers, n_pairs = np.zeros((n_states, n_frames), np.int32), 0
    for arc in range(len(chains)):
        for place in range(chains.shape[1]):
            for t in range(starts[arc, place], starts[arc, place] + lengths[arc, place]):
                n_pairs += 1 - numbers[chains[arc, place], t]
                numbers[chains[arc, place], t] = 1
    frames, states, pair = np.empty(n_pairs, np.int32), np.empty(n_pairs, np.int32), 0
    for state in range(n_states):
        for t in range(n_frames):
            if numbers[state, t]:
                frames[pair], states[pair], numbers[state, t] = t, state, pair
                pair += 1
    firsts = np.empty(chains.shape, np.int32)
    for arc in range(len(chains)):
        for place in range(chains.shape[1]):
            firsts[arc, place] = numbers[chains[arc, place], starts[arc, place]]
    return firsts, frames, states
