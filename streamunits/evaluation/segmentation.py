"""wordseg's scores of a segmentation, under its names, and a form of them for phones that were misheard."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

import numpy as np

from streamunits.lattice import Lattice
from streamunits.learner import Word

_KINDS = ("token", "type", "boundary_all", "boundary_noedge")


class SegmentationScores:
    """Scores add up over all the utterances given."""

    def __init__(self) -> None:
        self._tallies = {kind: [0, 0, 0] for kind in _KINDS}  # found, true and both
        self._found: set[tuple[str, ...]] = set()
        self._true: set[tuple[str, ...]] = set()

    def add(self, words: Sequence[Sequence[str]], reference: Sequence[Sequence[str]]) -> None:
        """Score words that are made of exactly the reference's phones."""
        self._add([0, *accumulate(map(len, words))], reference)

    def add_timed(self, words: Sequence[Word], reference: Sequence[Sequence[str]], seconds: Sequence[float]) -> None:
        """Score words by their times. `seconds` has the start of each of the reference's phones, and then the end.

        Each boundary between two words moves to the nearest between two of the reference's phones, and a word then
        stands for the phones that it covers. One that covers none is wrong.
        """
        middles = [(before.end + after.start) / 2 for before, after in pairwise(words)]
        inner = np.abs(np.subtract.outer(middles, seconds)).argmin(axis=1).tolist() if middles else []
        self._add([0, *inner, len(seconds) - 1] if words else [], reference)

    def _add(self, cuts: list[int], reference: Sequence[Sequence[str]]) -> None:
        phones, true_cuts = tuple(phone for word in reference for phone in word), [0, *accumulate(map(len, reference))]
        for kind, found, true in (
            ("token", list(pairwise(cuts)), list(pairwise(true_cuts))),
            ("boundary_all", cuts, true_cuts),
            ("boundary_noedge", cuts[1:-1], true_cuts[1:-1]),
        ):
            for place, number in enumerate((len(found), len(true), len({*found} & {*true}))):
                self._tallies[kind][place] += number
        self._found.update(phones[start:end] for start, end in pairwise(cuts))
        self._true.update(map(tuple, reference))

    def values(self) -> dict[str, float]:
        """Return `token_precision`, `type_recall`, `boundary_noedge_fscore` and so on, where they are defined."""
        values = {}
        for kind in _KINDS:
            found, true, both = self._tallies[kind]
            if kind == "type":
                found, true, both = len(self._found), len(self._true), len(self._found & self._true)
            for name, hits, chances in (
                ("precision", both, found),
                ("recall", both, true),
                ("fscore", 2 * both, found + true),
            ):
                if chances:
                    values[f"{kind}_{name}"] = hits / chances
        return values


def phone_times(pieces: Sequence[Lattice], reference: Sequence[str]) -> list[float]:
    """Place the reference's phones in recognised speech, for `add_timed`.

    Those that the best path has in the same order take its times, and the others are spread evenly between them.
    """
    heard = [phone for piece in pieces for phone in piece.best_path()]
    spans = [span for piece in pieces for span in piece.best_spans()]
    anchors: dict[int, list[float]] = {0: [spans[0][0]], len(reference): [spans[-1][1]]}
    for there, here, size in SequenceMatcher(None, reference, heard, autojunk=False).get_matching_blocks():
        for step in range(size):
            anchors.setdefault(there + step, []).append(spans[here + step][0])
            anchors.setdefault(there + step + 1, []).append(spans[here + step][1])
    places = sorted(anchors)
    return np.interp(range(len(reference) + 1), places, [np.mean(anchors[place]) for place in places]).tolist()
