"""Give the silences in and around an experiment's lattices their true durations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamunits.lattice import Lattice
from streamunits.symbols import SILENCE

_NEGLIGIBLE_SECONDS = 1e-6


def extend_to(piece: Lattice, end: float) -> Lattice:
    """Make a lattice last until the time `end`, by lengthening its final silence or adding one."""
    if (gap := end - float(piece.node_seconds[-1])) < _NEGLIGIBLE_SECONDS:
        return piece
    if piece.best_path(silence=True)[-1] != SILENCE:
        return piece.with_pause(gap)
    return replace(piece, node_seconds=np.append(piece.node_seconds[:-1], end))


def fill_silences(pieces: Sequence[Lattice], seconds: float) -> list[Lattice]:
    """Restore the silence that the recogniser skipped, so that the lattices cover 0 to `seconds`."""
    ends = [*(float(piece.node_seconds[0]) for piece in pieces[1:]), seconds]
    whole = list(map(extend_to, pieces, ends))
    if whole and whole[0].best_path(silence=True)[0] == SILENCE:
        whole[0] = replace(whole[0], node_seconds=np.append(0.0, whole[0].node_seconds[1:]))
    return whole


def trim_to(pieces: Sequence[Lattice], start: float, end: float) -> list[Lattice]:
    """Shift the times so that `start` becomes 0, and give arcs before `start` or after `end` no duration."""
    return [replace(piece, node_seconds=piece.node_seconds.clip(start, end)).shifted(-start) for piece in pieces]


def join_lattices(pieces: Sequence[Lattice]) -> Lattice:
    """Join consecutive lattices into one, even if their phone sets differ."""
    if len(pieces) == 1:
        return pieces[0]
    phones = tuple(dict.fromkeys(phone for piece in pieces for phone in piece.phones))
    numbers = [np.array(list(map(phones.index, piece.phones)), np.int32) for piece in pieces]
    return Lattice.concatenate(
        [replace(piece, phones=phones, labels=own[piece.labels]) for piece, own in zip(pieces, numbers, strict=True)]
    )
