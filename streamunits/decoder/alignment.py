"""Viterbi alignment of frames to a graph of phones."""

from dataclasses import dataclass

import numpy as np

from streamunits.acoustic import Topology
from streamunits.kernels import IMPOSSIBLE, Array, kernel


@dataclass(frozen=True)
class PhoneGraph:
    """Nodes are phones, and edges say which may follow which.

    The first and last nodes stand for the silence outside the utterance, and take no frames.
    """

    labels: Array
    sources: Array
    targets: Array

    @classmethod
    def string(cls, labels: Array) -> "PhoneGraph":
        """Return the linear graph of one sequence of phone labels."""
        nodes = np.arange(len(labels) + 2)
        return cls(np.concatenate([[0], labels, [0]]), nodes[:-1], nodes[1:])


def align(topology: Topology, graph: PhoneGraph, scores: Array) -> Array | None:
    """Force-align (frames, states) log-likelihoods to the best path through the graph.

    Returns each frame's context, which is a flat index into `topology.states`, or None if there are too few frames.
    """
    n_places, n_phones, _ = topology.states.shape
    pairs = graph.labels[graph.sources] * n_phones + graph.labels[graph.targets]
    contexts = np.arange(n_places)[:, None] * n_phones**2 + pairs
    chains = topology.states.ravel()[contexts]
    places, edges = _viterbi(
        scores,
        chains,
        topology.log_stay[chains],
        topology.log_leave[chains],
        graph.sources,
        graph.targets,
        topology.boundary,
    )
    return contexts[places, edges] if len(edges) else None


@kernel
def _viterbi(
    scores: Array,
    chains: Array,
    log_stay: Array,
    log_leave: Array,
    sources: Array,
    targets: Array,
    boundary: int,
) -> tuple[Array, Array]:
    n_frames, (n_places, n_edges), end = len(scores), chains.shape, targets.max()
    # Row 0 is the middle of each edge's source phone, which takes no frames.
    best = np.full((n_places + 1, n_edges), IMPOSSIBLE)
    middles = np.full(end + 1, IMPOSSIBLE)
    moved = np.empty((n_frames, n_places, n_edges), np.bool_)
    best_edge = np.zeros((n_frames, end + 1), np.int32)
    for edge in range(n_edges):
        if sources[edge] == 0:
            best[boundary, edge] = 0
    for t in range(n_frames):
        row = scores[t]
        for place in range(n_places - 1, -1, -1):
            for edge in range(n_edges):
                staying, moving = best[place + 1, edge], best[place, edge] + log_leave[place, edge]
                moved[t, place, edge] = moving > staying
                best[place + 1, edge] = max(staying, moving) + row[chains[place, edge]] + log_stay[place, edge]
        middles[:] = IMPOSSIBLE
        for edge in range(n_edges):
            if sources[edge] == 0:
                best[boundary, edge] = IMPOSSIBLE
            if best[n_places, edge] > middles[targets[edge]]:
                middles[targets[edge]], best_edge[t, targets[edge]] = best[n_places, edge], edge
        for edge in range(n_edges):
            best[0, edge] = middles[sources[edge]]
    place, edge, score = boundary - 1, -1, IMPOSSIBLE / 2
    for last in range(n_edges):
        if targets[last] == end and best[boundary, last] > score:
            edge, score = last, best[boundary, last]
    length = n_frames if edge >= 0 else 0
    places, edges = np.empty(length, np.int64), np.empty(length, np.int64)
    for t in range(len(edges) - 1, -1, -1):
        places[t], edges[t] = place, edge
        place -= moved[t, place, edge]
        if place < 0:
            place, edge = n_places - 1, best_edge[t - 1, sources[edge]]
    return places, edges
