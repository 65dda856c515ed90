"""Token, type and boundary scores of a segmentation, named as in wordseg, for exact or for misrecognised phones."""

from bisect import bisect_left
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate, chain, pairwise

import numpy as np

from streamunits.evaluation.reference import Reference
from streamunits.formats.alignments import Alignment, Tier
from streamunits.lattice import Lattice
from streamunits.learner import Word
from streamunits.state import saved

_KINDS = ("token", "type", "boundary_all", "boundary_noedge")
TOLERANCE_SECONDS = 0.05  # about half the duration of a typical phone


@saved("segmentation_scores", tallies="_tallies", found="_found", true="_true")
class SegmentationScores:
    """Accumulates precision, recall and F-score over all the utterances that it is given."""

    def __init__(self) -> None:
        self._tallies = {kind: [0, 0, 0] for kind in _KINDS}  # the numbers found, true, and both
        self._found: set[str] = set()
        self._true: set[str] = set()

    def add_utterance(self, words: Sequence[Word], reference: Reference, pieces: Sequence[Lattice]) -> None:
        """Score the words found in an utterance by the most exact method that its reference allows, if there is one."""
        if reference.times is not None:
            self.add_aligned(words, reference.times)
        elif reference.phones and reference.exact:
            self.add([word.phones for word in words], reference.phones)
        elif reference.phones:
            phones, rate = [phone for word in reference.phones for phone in word], reference.phones_per_second
            if rate or not words:
                seconds = [place / (rate or 1) for place in range(len(phones) + 1)]
            else:
                seconds = phone_times(pieces, phones)
            self.add_timed(words, reference.phones, seconds)

    def add(self, words: Sequence[Sequence[str]], reference: Sequence[Sequence[str]]) -> None:
        """Score words that are made of exactly the reference's phones."""
        self._tally([0, *accumulate(map(len, words))], [0, *accumulate(map(len, reference))])
        self._found.update(map("".join, words))
        self._true.update(map("".join, reference))

    def add_timed(self, words: Sequence[Word], reference: Sequence[Sequence[str]], seconds: Sequence[float]) -> None:
        """Score words by their times. `seconds` has the start of each of the reference's phones, and then the end.

        Each boundary between two words moves to the nearest boundary between the reference's phones. A word then
        stands for the phones that it covers, and a word that covers none is wrong.
        """
        self._add(_cuts(words, seconds, seconds), reference)

    def add_aligned(self, words: Sequence[Word], times: Alignment) -> None:
        """Score words against true times. A pause is one boundary, however long.

        With the times of phones, boundaries move as in `add_timed`. With only those of words, a boundary is right if
        it is within `TOLERANCE_SECONDS` of a true one, and there are no types to score.
        """
        if times.phones and times.words:
            edges, phones = _edges(times.phones), [phone.label for phone in times.phones]
            true_words = [phones[start:end] for start, end in pairwise(_cuts(times.words, *edges)) if start < end]
            self._add(_cuts(words, *edges), true_words)
        elif times.words:
            cuts = _cuts(words, *(edges := _edges(times.words)))
            for place, (before, after) in enumerate(pairwise(words), 1):
                gap = max(edges[0][cuts[place]] - after.start, before.end - edges[1][cuts[place]])
                if gap > TOLERANCE_SECONDS + 1e-9:
                    cuts[place] = -place  # No true boundary has a negative index, so this one counts as wrong.
            self._tally(cuts, list(range(len(times.words) + 1)))
        else:
            self._tally(list(range(len(words) + bool(words))), [])

    def _add(self, cuts: list[int], reference: Sequence[Sequence[str]]) -> None:
        self._tally(cuts, [0, *accumulate(map(len, reference))])
        phones = tuple(chain.from_iterable(reference))
        self._found.update(["".join(phones[start:end]) for start, end in pairwise(cuts)])
        self._true.update(map("".join, reference))

    def _tally(self, cuts: list[int], true_cuts: list[int]) -> None:
        """Count an utterance's tokens and boundaries. Both lists of boundaries include its two edges."""
        if cuts == true_cuts and cuts:
            tokens, boundaries, inner = len(cuts) - 1, len(cuts), len(cuts[1:-1])
        else:
            tokens = len(set(pairwise(cuts)).intersection(pairwise(true_cuts)))
            boundaries = len(set(cuts).intersection(true_cuts))
            inner = len(set(cuts[1:-1]).intersection(true_cuts[1:-1]))
        for kind, fewer, both in (("token", 1, tokens), ("boundary_all", 0, boundaries), ("boundary_noedge", 2, inner)):
            tally = self._tallies[kind]
            tally[0] += len(cuts) - fewer if len(cuts) > fewer else 0
            tally[1] += len(true_cuts) - fewer if len(true_cuts) > fewer else 0
            tally[2] += both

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


def _edges(tier: Tier) -> tuple[list[float], list[float]]:
    """Return the start and end times of each boundary in a tier. They differ where the boundary is a pause."""
    starts, ends = [one.start for one in tier], [one.end for one in tier]
    return [starts[0], *ends], [*starts, ends[-1]]


def _cuts(words: Sequence[Word] | Tier, opens: Sequence[float], closes: Sequence[float]) -> list[int]:
    """Return the index of the true boundary nearest to each word boundary. The outer two are the utterance's edges."""
    cuts, last = [0], len(opens) - 1
    for number in range(1, len(words)):
        middle = (words[number - 1].end + words[number].start) / 2
        later = min(bisect_left(closes, middle), last)
        cuts.append(later - (later > 0 and middle - closes[later - 1] <= opens[later] - middle))
    return [*cuts, last] if words else []


def phone_times(pieces: Sequence[Lattice], reference: Sequence[str]) -> list[float]:
    """Estimate the times of the reference's phones in recognised speech, for `add_timed`.

    Phones that align with the best path take its times, and the others are spread evenly between those.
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
