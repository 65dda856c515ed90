"""Give the silences around an experiment's pieces of speech their true lengths."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamunits.lattice import Lattice
from streamunits.symbols import SILENCE

_NEGLIGIBLE_SECONDS = 1e-6


def ending_at(piece: Lattice, end: float) -> Lattice:
    """Make a piece last until `end` on its own clock, by lengthening its final silence or adding one."""
    if (gap := end - float(piece.node_seconds[-1])) < _NEGLIGIBLE_SECONDS:
        return piece
    if piece.best_path(silence=True)[-1] != SILENCE:
        return piece.with_pause(gap)
    return replace(piece, node_seconds=np.append(piece.node_seconds[:-1], end))


def filled(pieces: Sequence[Lattice], seconds: float) -> list[Lattice]:
    """Put back the silence that the recogniser passed over, so that the pieces cover the time from 0 to `seconds`."""
    ends = [*(float(piece.node_seconds[0]) for piece in pieces[1:]), seconds]
    whole = list(map(ending_at, pieces, ends))
    if whole and whole[0].best_path(silence=True)[0] == SILENCE:
        whole[0] = replace(whole[0], node_seconds=np.append(0.0, whole[0].node_seconds[1:]))
    return whole


def between(pieces: Sequence[Lattice], start: float, end: float) -> list[Lattice]:
    """Start the clock at `start`, and shrink whatever lies before that or after `end` to no time at all."""
    return [replace(piece, node_seconds=piece.node_seconds.clip(start, end)).shifted(-start) for piece in pieces]


def as_one(pieces: Sequence[Lattice]) -> Lattice:
    """Join consecutive pieces, whatever phones each has."""
    if len(pieces) == 1:
        return pieces[0]
    phones = tuple(dict.fromkeys(phone for piece in pieces for phone in piece.phones))
    numbers = [np.array(list(map(phones.index, piece.phones)), np.int32) for piece in pieces]
    return Lattice.concatenate(
        [replace(piece, phones=phones, labels=own[piece.labels]) for piece, own in zip(pieces, numbers, strict=True)]
    )
