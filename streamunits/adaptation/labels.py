"""The supervision for adaptation: an HMM state and a confidence for each frame of a piece."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from streamunits.acoustic import Topology
from streamunits.decoder import PhoneGraph, align, frame_posteriors
from streamunits.decoder.phone_loop import FRAME_SECONDS, node_frames
from streamunits.kernels import Array
from streamunits.lattice import Lattice

_CONFIDENT_POSTERIOR = 0.8  # the mean posterior of each frame's likeliest phone


class Teacher(Protocol):
    """A source of word hypotheses that supervise adaptation, such as a `Learner`."""

    def sure_words(self, lattice: Lattice) -> Sequence[tuple[tuple[str, ...], float, float, float]]:
        """Return the phones, start and end in seconds, and probability of each confident word, in order of time."""


class Labels(NamedTuple):
    """The alignment of a piece. Each array has one entry for each frame."""

    contexts: Array  # flat indices into `Topology.states`, as `align` returns them
    states: Array
    confidence: Array
    speech: Array  # whether the frame is not silence; only those frames are used to estimate a speaker's transform


def label_frames(
    topology: Topology,
    lattice: Lattice,
    scores: Array,
    words: Sequence[tuple[tuple[str, ...], float, float, float]] = (),
) -> Labels:
    """Force-align the lattice's best path to the (frames, states) scores, substituting the phones of `words`.

    A word is not substituted where the phone posteriors are already high, so that the learner can still correct a word
    that it first learned wrongly. A frame's confidence is its word's probability, or else its phone's posterior in the
    lattice.
    """
    arcs, frames = lattice.best_arcs, node_frames(lattice, topology.step)
    path, middles = lattice.labels[arcs], (frames[lattice.sources[arcs]] + frames[lattice.targets[arcs]]) / 2
    numbers, word_probabilities = {phone: label for label, phone in enumerate(topology.phones)}, np.zeros(len(scores))
    string: list[int] = []
    posteriors, done = frame_posteriors(lattice, topology.step), 0
    for phones, start, end, probability in words:
        first, last = (round((time - lattice.node_seconds[0]) / FRAME_SECONDS / topology.step) for time in (start, end))
        fits = numbers.keys() >= set(phones) and 0 < len(phones) * len(topology.states) <= len(scores[first:last])
        if fits and posteriors[first:last].max(axis=1).mean() < _CONFIDENT_POSTERIOR:
            begun, ended = np.searchsorted(middles, [first, last])
            string += [*path[done:begun], *(numbers[phone] for phone in phones)]
            done, word_probabilities[first:last] = ended, probability
    contexts = align(topology, PhoneGraph.string(np.array([*string, *path[done:]])), scores)
    if contexts is None:  # the substituted words left too few frames for the other phones
        assert words, "the search found the best path through these frames"
        return label_frames(topology, lattice, scores)
    owners = topology.owners.ravel()[contexts]
    confidence = np.where(word_probabilities > 0, word_probabilities, posteriors[np.arange(len(owners)), owners])
    return Labels(contexts, topology.states.ravel()[contexts], confidence, owners > 0)
