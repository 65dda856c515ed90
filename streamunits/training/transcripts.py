"""Turn an utterance's words into a graph of the phone strings that it may be aligned to."""

from collections.abc import Sequence

import numpy as np

from streamunits.acoustic import Topology
from streamunits.corpora import Lexicon
from streamunits.decoder import PhoneGraph
from streamunits.errors import InputError, require_count
from streamunits.formats.lexicon import spelling
from streamunits.kernels import Array
from streamunits.symbols import FILLER, GAP, SILENCE

MOST_PHONES = 200  # the cost of the search grows with the square of the number of phones


class Pronouncer:
    """Looks words up in a lexicon, and gives the filler phone to any word that the lexicon lacks."""

    def __init__(self, lexicon: Lexicon, phones: tuple[str, ...] | None = None) -> None:
        """`phones` are those of an existing model. Without them, they are taken from the lexicon."""
        spoken = {phone for variants in lexicon.values() for variant in variants for phone in variant}
        self.phones = phones or (SILENCE, *sorted(spoken - {SILENCE, FILLER}), FILLER)
        if unknown := sorted(spoken - set(self.phones)):
            raise InputError(f"the lexicon has phones that the model lacks: {' '.join(unknown)}")
        if GAP in spoken:
            raise InputError(f"the lexicon has the phone {GAP}, which is reserved")
        require_count("the number of phones in the lexicon", len(self.phones) - 2, 1, MOST_PHONES)
        labels = {phone: label for label, phone in enumerate(self.phones)}
        self._variants = {
            word: [[labels[phone] for phone in variant] for variant in variants] for word, variants in lexicon.items()
        }

    def _pronounce(self, word: str) -> list[list[int]]:
        return self._variants.get(spelling(word), [[len(self.phones) - 1]])

    def graph(self, words: Sequence[str]) -> PhoneGraph:
        """Return the graph that allows any pronunciation of each word, and an optional silence around it."""
        labels = [0]
        edges: list[tuple[int, int]] = []

        def add(label: int, after: list[int]) -> list[int]:
            edges.extend((node, len(labels)) for node in after)
            labels.append(label)
            return [len(labels) - 1]

        ends = [0, *add(0, [0])]
        for word in words:
            word_ends = []
            for variant in self._pronounce(word):
                last = ends
                for label in variant:
                    last = add(label, last)
                word_ends += last
            ends = word_ends + add(0, word_ends)
        add(0, ends)
        sources, targets = np.array(edges).T.copy()
        return PhoneGraph(np.array(labels), sources, targets)

    def flat_alignment(self, words: Sequence[str], n_frames: int, topology: Topology) -> Array:
        """Share the frames equally among the states of the first pronunciations: the flat start."""
        labels = np.array([0, 0, *(label for word in words for label in self._pronounce(word)[0]), 0, 0])
        n_places = len(topology.states)
        chains = np.ravel_multi_index((np.arange(n_places), labels[:-1, None], labels[1:, None]), topology.states.shape)
        contexts = chains.ravel()[topology.boundary : topology.boundary - n_places]
        return contexts[np.arange(n_frames) * len(contexts) // n_frames]
