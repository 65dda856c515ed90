"""Which state each frame of a piece belongs to, as far as a listener can tell. Adaptation learns from these labels."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from streamunits.acoustic import Topology
from streamunits.decoder import PhoneGraph, align, frame_posteriors
from streamunits.decoder.phone_loop import FRAME_SECONDS, node_frames
from streamunits.kernels import Array
from streamunits.lattice import Lattice

_CLEARLY_HEARD = 0.8  # the mean posterior of each frame's likeliest phone


class Teacher(Protocol):
    """Knows some words. A `Learner` is one."""

    def sure_words(self, lattice: Lattice) -> Sequence[tuple[tuple[str, ...], float, float, float]]:
        """Return the phones, start, end and probability of each word that it is sure of, in order of time."""


class Labels(NamedTuple):
    """One entry for each frame."""

    contexts: Array  # as `align` gives them
    states: Array
    confidence: Array
    speech: Array  # the frames that are not silence, which alone say anything of the voice


def label_frames(
    topology: Topology,
    lattice: Lattice,
    scores: Array,
    words: Sequence[tuple[tuple[str, ...], float, float, float]] = (),
) -> Labels:
    """Align the best path to the (frames, states) scores, with each of the `words` in place of what it covers.

    Where the phones were clearly heard, the best path stays, so that a word that was first misheard can be put right.
    A frame's confidence is its word's probability, or else its phone's posterior in the lattice.
    """
    arcs, frames = lattice.best_arcs, node_frames(lattice, topology.step)
    path, middles = lattice.labels[arcs], (frames[lattice.sources[arcs]] + frames[lattice.targets[arcs]]) / 2
    numbers, sureness = {phone: label for label, phone in enumerate(topology.phones)}, np.zeros(len(scores))
    string: list[int] = []
    posteriors, done = frame_posteriors(lattice, topology.step), 0
    for phones, start, end, probability in words:
        first, last = (round((time - lattice.node_seconds[0]) / FRAME_SECONDS / topology.step) for time in (start, end))
        fits = numbers.keys() >= set(phones) and 0 < len(phones) * len(topology.states) <= len(scores[first:last])
        if fits and posteriors[first:last].max(axis=1).mean() < _CLEARLY_HEARD:
            begun, ended = np.searchsorted(middles, [first, last])
            string += [*path[done:begun], *(numbers[phone] for phone in phones)]
            done, sureness[first:last] = ended, probability
    contexts = align(topology, PhoneGraph.string(np.array([*string, *path[done:]])), scores)
    if contexts is None:  # the words left their neighbours no room
        assert words, "the search found the best path through these frames"
        return label_frames(topology, lattice, scores)
    owners = topology.owners.ravel()[contexts]
    confidence = np.where(sureness > 0, sureness, posteriors[np.arange(len(owners)), owners])
    return Labels(contexts, topology.states.ravel()[contexts], confidence, owners > 0)
