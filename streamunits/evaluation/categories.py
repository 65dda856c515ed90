"""How well a recogniser's phones, whatever their names, match the true phones of the language."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import entropy

from streamunits.formats.alignments import Tier
from streamunits.kernels import Array
from streamunits.lattice import Lattice

_STEP_SECONDS = 0.01
_MOST_TOKENS, _LEAST_TOKENS = 20, 3  # the tokens of one phone by one speaker that the ABX test uses


class PhoneCategories:
    """Collects tokens of true phones, each with the recogniser's posteriors during it."""

    def __init__(self) -> None:
        self._frames: dict[str, Array] = {}  # for each true phone, its frames counted by recognised phone
        self._tokens: dict[str | None, dict[str, list[Array]]] = {}  # by speaker and true phone

    def add(self, pieces: Sequence[Lattice], phones: Tier, speaker: str | None) -> None:
        """Add an utterance's lattices and true phones, on the same time axis. Time with no lattice is left out."""
        for piece in pieces:
            times = np.arange(piece.node_seconds[0] + _STEP_SECONDS / 2, piece.node_seconds[-1], _STEP_SECONDS)
            posteriors = piece.posteriors_at(times)
            ends = piece.node_seconds[piece.targets[piece.best_arcs]]
            best = piece.labels[piece.best_arcs][np.searchsorted(ends, times)]
            for start, end, phone in phones:
                if len(frames := np.arange(*np.searchsorted(times, [start, end]))):
                    counts = np.bincount(best[frames], minlength=len(piece.phones))
                    self._frames[phone] = self._frames.get(phone, 0) + counts
                    if len(tokens := self._tokens.setdefault(speaker, {}).setdefault(phone, [])) < _MOST_TOKENS:
                        tokens.append(np.sqrt(posteriors[frames].mean(axis=0)))

    def values(self) -> dict[str, float]:
        """Return `phone_agreement` and `abx_error` in percent, omitting either if there is too little speech for it."""
        values = {"phone_agreement": self._agreement(), "abx_error": self._abx_error()}
        return {name: 100 * value for name, value in values.items() if value is not None}

    def _agreement(self) -> float | None:
        """Return the mutual information of a frame's true and recognised phones, over the true phone's entropy."""
        if len(self._frames) < 2:
            return None
        joint = np.array(list(self._frames.values()))
        true, heard = entropy(joint.sum(axis=1)), entropy(joint.sum(axis=0))
        return float((true + heard - entropy(joint.ravel())) / true)

    def _abx_error(self) -> float | None:
        """Return how often X, another speaker's token of A's phone, is nearer to B than to A. A tie counts half.

        A token is represented by its mean posteriors, and similarity is the Bhattacharyya coefficient. Every
        combination of a pair of phones and a pair of speakers has the same weight.
        """
        speakers = [
            {phone: np.array(tokens) for phone, tokens in own.items() if len(tokens) >= _LEAST_TOKENS}
            for own in self._tokens.values()
        ]
        errors = []
        for own in filter(lambda own: len(own) > 1, speakers):
            tokens, phones = np.vstack(list(own.values())), np.repeat(list(own), list(map(len, own.values())))
            for phone, x in (
                pair for other in speakers if other is not own for pair in other.items() if pair[0] in own
            ):
                nearness, same = (x @ tokens.T).round(9), phones == phone
                wrong = (1 + np.sign(nearness[:, None, ~same] - nearness[:, same, None]).mean(axis=(0, 1))) / 2
                errors += [wrong[phones[~same] == other].mean() for other in own if other != phone]
        return float(np.mean(errors)) if errors else None
