"""The lattice: a directed acyclic graph whose arcs are phones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from streamunits.drawing.notebook import lattice_svg
from streamunits.errors import InputError
from streamunits.kernels import IMPOSSIBLE, Array, kernel
from streamunits.state import saved
from streamunits.symbols import SILENCE, require_phones

PHONES_PER_SECOND = 10.0  # the speaking rate assumed for a transcript

_PAUSE_SECONDS = 0.35
_PIECE_PHONES = 149  # a prime, so that cuts do not keep in step with words of one length


@saved("lattice", "phones node_seconds sources targets labels log_weights stresses")
@dataclass(frozen=True, eq=False)
class Lattice:
    """The phone strings that one piece of speech may have been.

    Paths run from node 0 to the last node. Every arc leads to a higher node, and arcs are in order of source.
    A path's probability is proportional to the exponential of its arcs' summed `log_weights`.
    """

    phones: tuple[str, ...]
    node_seconds: Array  # from the start of the stream
    sources: Array
    targets: Array
    labels: Array  # indices into `phones`
    log_weights: Array
    stresses: Array | None = None  # rows of a time and a degree: 1 is primary, 2 secondary; None if not known

    def __post_init__(self) -> None:
        # The kernels index by these without checking.
        arcs = self.sources, self.targets, self.labels, self.log_weights
        if not _is_well_formed(*arcs, len(self.node_seconds), len(self.phones)):
            raise InputError(
                "a lattice needs labelled arcs of finite weight, in order of source, "
                "that lead upwards from node 0 to the last node"
            )

    @classmethod
    def from_phones(
        cls,
        phones: Sequence[str],
        phones_per_second: float = PHONES_PER_SECOND,
        start: float = 0.0,
        stress: Sequence[int] | None = None,
    ) -> "Lattice":
        """Make the lattice of a string that is known for certain. `stress` has ARPAbet's 0, 1 or 2 for each phone.

        >>> Lattice.from_phones(["W", "AH", "N"]).best_path()
        ['W', 'AH', 'N']
        """
        inventory = {phone: label for label, phone in enumerate(dict.fromkeys(phones))}
        require_phones(inventory)
        nodes = np.arange(len(phones) + 1, dtype=np.int32)
        labels = np.array([inventory[phone] for phone in phones], np.int32)
        seconds = start + nodes / phones_per_second
        stresses = None if stress is None else _stresses(seconds, stress)
        return cls(tuple(inventory), seconds, nodes[:-1], nodes[1:], labels, np.zeros(len(labels)), stresses)

    @classmethod
    def from_slots(cls, slots: Sequence[Mapping[str, float]], seconds: Sequence[float]) -> "Lattice":
        """Make the lattice of a confusion network.

        Each slot is one position of the network, and maps its competing phones to their odds. `seconds` has the times
        of the slots' boundaries, so it is one longer than `slots`.
        """
        inventory = {phone: label for label, phone in enumerate(dict.fromkeys(p for slot in slots for p in slot))}
        require_phones(inventory)
        sources = np.repeat(np.arange(len(slots), dtype=np.int32), list(map(len, slots)))
        labels = np.array([inventory[phone] for slot in slots for phone in slot], np.int32)
        weights = np.log([odds for slot in slots for odds in slot.values()])
        return cls(tuple(inventory), np.array(seconds, float), sources, sources + np.int32(1), labels, weights)

    @classmethod
    def concatenate(cls, lattices: Sequence["Lattice"]) -> "Lattice":
        """Join one recogniser's consecutive pieces. Any time between two goes to the earlier one's last arcs."""
        firsts = np.cumsum([0, *(len(lattice.node_seconds) - 1 for lattice in lattices)], dtype=np.int32)
        shifted = list(zip(lattices, firsts, strict=False))
        return cls(
            lattices[0].phones,
            np.concatenate([*(lattice.node_seconds[:-1] for lattice in lattices), lattices[-1].node_seconds[-1:]]),
            np.concatenate([lattice.sources + first for lattice, first in shifted]),
            np.concatenate([lattice.targets + first for lattice, first in shifted]),
            np.concatenate([lattice.labels for lattice in lattices]),
            np.concatenate([lattice.log_weights for lattice in lattices]),
            np.concatenate(known)
            if (known := [own.stresses for own in lattices if own.stresses is not None])
            else None,
        )

    @property
    def seconds(self) -> float:
        """The duration, from the first node to the last."""
        return float(self.node_seconds[-1] - self.node_seconds[0])

    @cached_property
    def posteriors(self) -> Array:
        """The probability that the spoken path used each arc."""
        return arc_posteriors(self.sources, self.targets, self.log_weights, len(self.node_seconds))

    @cached_property
    def best_arcs(self) -> Array:
        """The arcs of the most probable path, in order."""
        return _best_arcs(self.sources, self.targets, self.log_weights, len(self.node_seconds))

    def best_path(self, silence: bool = False) -> list[str]:
        """Return the most probable string of phones, without its silences unless asked."""
        path = [self.phones[label] for label in self.labels[self.best_arcs]]
        return path if silence else [phone for phone in path if phone != SILENCE]

    def best_spans(self) -> list[list[float]]:
        """Return the start and end of each phone of `best_path`."""
        arcs = self.best_arcs[[self.phones[label] != SILENCE for label in self.labels[self.best_arcs]]]
        return self.node_seconds[np.column_stack([self.sources[arcs], self.targets[arcs]])].tolist()

    def posteriors_at(self, seconds: Array) -> Array:
        """Return the probability of each phone at each of these times, which must be in order: (times, phones)."""
        places, shape = np.searchsorted(seconds, self.node_seconds), (len(seconds) + 1, len(self.phones))
        begun, ended = (
            np.bincount(places[nodes] * shape[1] + self.labels, self.posteriors, shape[0] * shape[1])
            for nodes in (self.sources, self.targets)
        )
        return (begun - ended).reshape(shape).cumsum(axis=0)[:-1].clip(0, 1)

    def with_pause(self, seconds: float) -> "Lattice":
        """Return a copy with this much silence added at the end."""
        phones, last = tuple(dict.fromkeys([*self.phones, SILENCE])), len(self.node_seconds) - 1
        arc = np.array([last, last + 1, phones.index(SILENCE)], self.sources.dtype)
        return replace(
            self,
            phones=phones,
            node_seconds=np.append(self.node_seconds, self.node_seconds[-1] + seconds),
            sources=np.append(self.sources, arc[0]),
            targets=np.append(self.targets, arc[1]),
            labels=np.append(self.labels, arc[2]),
            log_weights=np.append(self.log_weights, 0.0),
        )

    def with_stress(self, stress: Sequence[int] | None) -> "Lattice":
        """Give each arc of the best path ARPAbet's 0, 1 or 2. With None, nothing is known of the stress."""
        if stress is None:
            return replace(self, stresses=None)
        seconds = np.append(self.node_seconds[0], self.node_seconds[self.targets[self.best_arcs]])
        return replace(self, stresses=_stresses(seconds, stress))

    def shifted(self, seconds: float) -> "Lattice":
        """Return a copy whose times are all later by `seconds`."""
        stresses = None if self.stresses is None else self.stresses + np.array([seconds, 0])
        return replace(self, node_seconds=self.node_seconds + seconds, stresses=stresses)

    def pruned(self, least_posterior: float) -> "Lattice":
        """Drop unlikely arcs, and whatever that cuts off. The best path always stays."""
        keep = self.posteriors >= least_posterior
        keep[self.best_arcs] = True
        nodes = _keep_connected(self.sources, self.targets, keep, len(self.node_seconds))
        numbers = np.cumsum(nodes, dtype=np.int32) - np.int32(1)
        return replace(
            self,
            node_seconds=self.node_seconds[nodes],
            sources=numbers[self.sources[keep]],
            targets=numbers[self.targets[keep]],
            labels=self.labels[keep],
            log_weights=self.log_weights[keep],
        )

    def _repr_svg_(self) -> str:
        return lattice_svg(self)


def _stresses(seconds: Array, stress: Sequence[int]) -> Array:
    """Put each stress in the middle of its phone. `seconds` has the times of the phones' boundaries."""
    if len(stress) != len(seconds) - 1 or not set(stress) <= {0, 1, 2}:
        raise InputError("stress needs a 0, 1 or 2 for each phone")
    return np.column_stack([(seconds[:-1] + seconds[1:]) / 2, stress])[np.flatnonzero(stress)]


def cut_transcript(
    phones: Sequence[str], phones_per_second: float = PHONES_PER_SECOND, stress: Sequence[int] | None = None
) -> list[Lattice]:
    """Cut a known string into pieces about as long as the recogniser's longest, without regard to what it says."""
    parts = (slice(at, at + _PIECE_PHONES) for at in range(0, len(phones), _PIECE_PHONES))
    return [
        Lattice.from_phones(phones[part], phones_per_second, part.start / phones_per_second, stress and stress[part])
        for part in parts
    ]


def cut_slots(
    slots: Sequence[Mapping[str, float]], seconds: Sequence[float], stress: Sequence[int] | None = None
) -> list[Lattice]:
    """Cut a confusion network into lattices, after long pauses and at the length of `cut_transcript`'s pieces."""
    pieces, first = [], 0
    for end, slot in enumerate(slots, 1):
        paused = slot.get(SILENCE, 0) > 0.5 and seconds[end] - seconds[end - 1] > _PAUSE_SECONDS and end - first > 1
        if paused or end - first == _PIECE_PHONES or end == len(slots):
            piece = Lattice.from_slots(slots[first:end], seconds[first : end + 1])
            pieces.append(piece.with_stress(stress[first:end]) if stress else piece)
            first = end
    return pieces


@partial(kernel, fastmath=False)
def _is_well_formed(
    sources: Array, targets: Array, labels: Array, log_weights: Array, n_nodes: int, n_phones: int
) -> bool:
    if not 0 < len(sources) == len(targets) == len(labels) == len(log_weights) or sources[0]:
        return False
    valid, last = True, 0
    for arc in range(len(sources)):
        valid &= sources[max(arc - 1, 0)] <= sources[arc] < targets[arc] and 0 <= labels[arc] < n_phones
        valid &= np.isfinite(log_weights[arc])
        last = max(last, targets[arc])
    return valid and last == n_nodes - 1


@kernel
def _log_add(a: float, b: float) -> float:
    return max(a, b) + np.log1p(np.exp(-abs(a - b))) if abs(a - b) < 40 else max(a, b)


@kernel
def arc_posteriors(sources: Array, targets: Array, log_weights: Array, n_nodes: int) -> Array:
    """Return each arc's posterior probability, by forward-backward. The arcs must be in order of source."""
    forward, backward = np.full(n_nodes, IMPOSSIBLE), np.full(n_nodes, IMPOSSIBLE)
    forward[0] = backward[-1] = 0
    for arc in range(len(sources)):
        forward[targets[arc]] = _log_add(forward[targets[arc]], forward[sources[arc]] + log_weights[arc])
    posteriors = np.empty(len(sources))
    for arc in range(len(sources) - 1, -1, -1):
        onward = log_weights[arc] + backward[targets[arc]]
        backward[sources[arc]] = _log_add(backward[sources[arc]], onward)
        posteriors[arc] = min(1.0, np.exp(forward[sources[arc]] + onward - forward[-1]))
    return posteriors


@kernel
def _best_arcs(sources: Array, targets: Array, log_weights: Array, n_nodes: int) -> Array:
    onward, choices = np.full(n_nodes, IMPOSSIBLE), np.full(n_nodes, -1)
    onward[-1] = 0
    for arc in range(len(sources) - 1, -1, -1):
        score = log_weights[arc] + onward[targets[arc]]
        if score >= onward[sources[arc]]:
            onward[sources[arc]], choices[sources[arc]] = score, arc
    path, length, node = np.empty(n_nodes, np.int64), 0, 0
    while choices[node] >= 0:
        path[length] = choices[node]
        node = targets[choices[node]]
        length += 1
    return path[:length]


@kernel
def _keep_connected(sources: Array, targets: Array, keep: Array, n_nodes: int) -> Array:
    """Clear `keep` for arcs on no whole path of kept arcs, and return which nodes remain."""
    reached, remains = np.zeros(n_nodes, np.bool_), np.zeros(n_nodes, np.bool_)
    reached[0] = remains[-1] = True
    for arc in range(len(sources)):
        keep[arc] &= reached[sources[arc]]
        reached[targets[arc]] |= keep[arc]
    for arc in range(len(sources) - 1, -1, -1):
        keep[arc] &= remains[targets[arc]]
        remains[sources[arc]] |= keep[arc]
    return remains
