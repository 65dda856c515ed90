"""Candidate units that a review draws from the buffer, and that would not arise from a single new word.

Each gets a provisional usage, so that it can compete during one replay. Proposals only widen the search. The score in
`selection` decides which are kept.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lexicon.dictionary import Dictionary, add_usage, create, extend_key, look_up
from streamunits.lexicon.episode import Episode
from streamunits.lexicon.readout import LONGEST_WORD
from streamunits.lexicon.updates import LONGEST_NOISY_BIRTH
from streamunits.nmf.sparse import locate

_JOINS, _EXAMPLES, _SHIFTS, _SPLITS = 6, 7, 4, 3  # the most proposals of each kind that one review draws
_JOIN_NATS = 10.0  # to be joined, two units need this pointwise mutual information, summed over their joint tokens
# They also need this score for one token: that information, plus twice the log of the fraction of their tokens that are
# joint.
_JOIN_ASSOCIATION = 0.4
_USAGE_FRACTION = 0.45  # a proposal starts with this fraction of the usage of the unit that it competes with
_MASS = 5.0  # the most tokens that copied columns stand for, so that they can soon change


class Proposal(NamedTuple):
    """A candidate unit. Its columns are given for one token, and are multiplied by `mass` when it is adopted."""

    counts: Array  # (columns, phones)
    visits: Array
    onsets: Array
    mass: float
    usage: float


@ordered_kernel
def adopt(dictionary: Dictionary, proposal: Proposal, if_new: bool) -> int:
    """Create a unit from a proposal, and return its number. Call `refresh` afterwards.

    Return −1 if there is no room, or if `if_new` is set and another unit has the same likeliest phones.
    """
    counts, key = proposal.counts, 1
    for k in range(len(counts)):
        head = 0
        for phone in range(counts.shape[1]):
            head = phone if counts[k, phone] > counts[k, head] else head
        key = extend_key(key, head)
    if if_new and look_up(dictionary.units, dictionary.buckets, key) >= 0:
        return -1
    number = create(dictionary, len(counts), key)
    if number < 0:
        return -1
    unit = dictionary.units[number]
    unit.mass, unit.provisional_usage = proposal.mass, proposal.usage
    add_usage(dictionary.totals, unit, proposal.usage)
    for k in range(len(counts)):
        column = dictionary.columns[unit.first + k]
        column.visits, column.onsets = unit.mass * proposal.visits[k], unit.mass * proposal.onsets[k]
        for phone in range(counts.shape[1]):
            if counts[k, phone]:
                dictionary.counts.values[locate(dictionary.counts, unit.first + k, phone)] = (
                    unit.mass * counts[k, phone]
                )
    return number


class Proposer:
    """An iterable of proposals, drawn from the best tilings of the episodes. An `effort` under 1 gives fewer."""

    def __init__(
        self,
        dictionary: Dictionary,
        episodes: Sequence[Episode],
        noise: float,
        effort: float,
        rng: np.random.Generator,
    ) -> None:
        self.dictionary, self.episodes, self.noise, self.effort, self.rng = dictionary, episodes, noise, effort, rng
        numbers = np.concatenate([episode.tiling["unit"] for episode in episodes])
        self.units = np.where((numbers >= 0) & (dictionary.units["mass"][numbers] > 0), numbers, -1)
        self.ends = np.cumsum([len(episode.tiling) for episode in episodes])

    def __iter__(self) -> Iterator[Proposal]:
        yield from self._joins()
        for draws, propose in ((_EXAMPLES, self._example), (_SHIFTS, self._shifted), (_SPLITS, self._halves)):
            tokens = self.rng.integers(len(self.units), size=min(int(self.effort * draws), len(self.units) // 4))
            for token, place in zip(tokens.tolist(), np.searchsorted(self.ends, tokens, "right").tolist(), strict=True):
                episode = self.episodes[place]
                yield from propose(int(self.units[token]), episode, token - self.ends[place] + len(episode.tiling))

    def _copy(self, number: int, fraction: float) -> Proposal:
        unit = self.dictionary.units[number]
        own, mass = slice(unit["first"], unit["first"] + unit["length"]), float(unit["mass"])
        counts, columns = self.dictionary.counts.dense(np.arange(own.start, own.stop)), self.dictionary.columns[own]
        usage = fraction * float(unit["usage"])
        return Proposal(counts / mass, columns["visits"] / mass, columns["onsets"] / mass, min(mass, _MASS), usage)

    def _joins(self) -> Iterator[Proposal]:
        """Join units that often come together. This is for noisy input only, since in clean input it adds phrases."""
        units, n, most = self.units, len(self.dictionary.units), int(self.effort * _JOINS * self.noise)
        if not most:
            return
        adjacent = (units[:-1] >= 0) & (units[1:] >= 0)
        adjacent[self.ends[:-1] - 1] = False
        pairs, together = np.unique((units[:-1] * n + units[1:])[adjacent], return_counts=True)
        first, second = np.bincount(units[units >= 0], minlength=n)[np.array(np.divmod(pairs, n))]
        nats = together * np.log(together * len(units) / (first * second))
        share = together / (np.minimum(first, second) ** 0.3 * np.maximum(first, second) ** 0.7)
        likely = np.flatnonzero((nats >= _JOIN_NATS) & (nats / together + 2 * np.log(share) >= _JOIN_ASSOCIATION))
        for place in likely[np.argsort(-nats[likely], kind="stable")[:most]]:
            parts = [self._copy(number, 0)[:3] for number in divmod(pairs[place], n)]
            counts, visits, onsets = map(np.concatenate, zip(*parts, strict=True))
            if len(counts) <= LONGEST_WORD:
                yield Proposal(counts, visits, onsets, min(float(together[place]), _MASS), float(together[place]))

    def _example(self, number: int, episode: Episode, place: int) -> Iterator[Proposal]:
        """Propose one or two words, or a part of them, exactly as they were heard."""
        tiling = episode.tiling[place : place + 1 + self.rng.integers(2)]
        start, end = int(tiling["start"][0]), int(tiling["end"][-1])
        start += int(self.rng.integers(max(end - start - LONGEST_NOISY_BIRTH, 0) + 1))
        return self._as_heard(number, episode.rows[start : min(end, start + LONGEST_NOISY_BIRTH)])

    def _shifted(self, number: int, episode: Episode, place: int) -> Iterator[Proposal]:
        """Propose the rows between the strongest cues inside two words, in case the boundaries are all misplaced."""
        if len(spans := episode.tiling[place : place + 2]) == 2:
            start, end = (first + episode.junctions[first:last].argmax() for first, last in spans[["start", "end"]])
            yield from self._as_heard(number, episode.rows[start:end][:LONGEST_WORD])

    def _as_heard(self, number: int, rows: Array) -> Iterator[Proposal]:
        if len(rows) > 1:
            counts = np.zeros((len(rows), self.dictionary.counts.width), np.float32)
            np.add.at(counts, (np.arange(len(rows))[:, None], rows["phones"]), rows["posteriors"])
            usage = _USAGE_FRACTION * (1 + (float(self.dictionary.units["usage"][number]) if number >= 0 else 1))
            yield Proposal(counts, np.ones(len(rows), np.float32), rows["onset"].astype(np.float32), 1.0, usage)

    def _halves(self, number: int, episode: Episode, place: int) -> Iterator[Proposal]:
        """Cut a unit in two, where the cues in one of its tokens favour a junction."""
        if number < 0:
            return
        copy, span = self._copy(number, _USAGE_FRACTION), episode.tiling[place]
        odds, length = episode.junctions[span["start"] + 1 : span["end"]], len(copy.counts)
        cuts = np.rint(np.arange(1, len(odds) + 1) * length / (len(odds) + 1)).astype(int)
        if (inner := (cuts >= 2) & (cuts <= length - 2)).any():
            cut = cuts[inner][(3 * np.log(odds[inner]) + self.rng.gumbel(size=inner.sum())).argmax()]
            for half in (slice(cut), slice(cut, None)):
                yield Proposal(copy.counts[half], copy.visits[half], copy.onsets[half], copy.mass, copy.usage)
