"""The HMM topology: the tied states that a string of phones passes through.

Each phone is two demiphones: its first states depend on the phone before it, and its last on the phone after.
The path from the middle of phone a to the middle of phone b is therefore one short chain of states that depends
on a and b alone, inside words and across them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamunits.kernels import Array


@dataclass(frozen=True)
class Topology:
    """`states[k, a, b]` is the k-th tied state between the middles of phones a and b. Phone 0 is silence."""

    phones: tuple[str, ...]
    states: Array
    boundary: int  # the states before this position in a chain belong to phone a, and the rest to phone b
    log_stay: Array  # for each tied state, the log probability of its self-loop
    log_unigram: Array  # the log probability of each phone
    step: int = 1  # the length of a frame, in units of 10 ms

    def without_filler(self) -> "Topology":
        """Drop the last phone, which in a trained model stands for words that the lexicon lacked."""
        log_unigram = self.log_unigram[:-1] - np.logaddexp.reduce(self.log_unigram[:-1])
        return replace(self, phones=self.phones[:-1], states=self.states[:, :-1, :-1].copy(), log_unigram=log_unigram)

    @cached_property
    def log_leave(self) -> Array:
        """Each state's log exit probability minus `log_stay`, for a search that adds `log_stay` at every frame."""
        return np.log1p(-np.exp(self.log_stay)) - self.log_stay

    @cached_property
    def phone_of_state(self) -> Array:
        """The phone that each tied state is a part of. A dropped filler's states count as silence."""
        phones = np.zeros(len(self.log_stay), np.int64)
        phones[self.states] = self.owners
        return phones

    @cached_property
    def owners(self) -> Array:
        """The phone that each entry of `states` is a part of."""
        place, before, after = np.indices(self.states.shape)
        return np.where(place < self.boundary, before, after)
