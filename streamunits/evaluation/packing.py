"""Compact forms in which the utterances that are kept for the word error rate are saved.

Thousands of small arrays and tuples are slow to save and mostly hold zeros, so each kind is concatenated into one.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from streamunits.evaluation.numbering import numbered, offsets, split
from streamunits.kernels import Array
from streamunits.lattice.rows import COMPETITORS, ROW, PhoneRows
from streamunits.state import saved

_TIMES = ("start", "end")
_PER_ROW = [name for name in ROW.names or () if not ROW[name].shape and name not in _TIMES]
_PER_COMPETITOR = [name for name in ROW.names or () if ROW[name].shape]


@saved("packed_rows", "phones seconds rows competitors piece_lengths utterance_lengths")
class PackedRows(NamedTuple):
    """The `PhoneRows` of many utterances, with one shared list of phones and one of times."""

    phones: tuple[str, ...]
    seconds: Array  # the distinct times, of which a transcript has few
    # A row's `start` and `end` are indices into `seconds`. If its best phone is certain, its `size` is stored as 0.
    rows: Array
    competitors: Array  # `size` entries for each row in turn
    piece_lengths: Array  # in rows
    utterance_lengths: Array  # in pieces

    @classmethod
    def of(cls, utterances: Sequence[Sequence[PhoneRows]]) -> "PackedRows":
        """Pack utterances, each of which is a list of pieces."""
        pieces = list(chain.from_iterable(utterances))
        inventories, piece_lengths = [piece.phones for piece in pieces], _lengths([piece.table for piece in pieces])
        phones, shared_numbers = numbered(inventories)
        # Joining bytes is much quicker than `np.concatenate`, which compares the fields of every array.
        table = np.frombuffer(b"".join(piece.table.tobytes() for piece in pieces), ROW)
        inventory_starts = np.repeat(offsets(inventories)[:-1], piece_lengths)

        seconds, time_indices = np.unique([table[name] for name in _TIMES], return_inverse=True)
        time_indices = _narrowed(time_indices).reshape(len(_TIMES), len(table))
        layout = [(name, time_indices.dtype) for name in _TIMES] + [(name, ROW[name]) for name in _PER_ROW]
        rows = np.empty(len(table), layout)
        rows["start"], rows["end"] = time_indices
        rows[_PER_ROW] = table[_PER_ROW]
        rows["best"] = shared_numbers[inventory_starts + table["best"]]
        certain = (table["size"] == 1) & (table["phones"][:, 0] == table["best"])
        rows["size"][certain & (table["posteriors"][:, 0] == 1) & (table["evidence"][:, 0] == 1)] = 0

        used = _used_entries(rows)
        competitors = np.empty(len(used[0]), [(name, ROW[name].base) for name in _PER_COMPETITOR])
        for name in _PER_COMPETITOR:
            competitors[name] = table[name][used]
        competitors["phones"] = shared_numbers[inventory_starts[used[0]] + competitors["phones"]]
        return cls(tuple(phones), seconds, rows, competitors, piece_lengths, _lengths(utterances))

    def unpacked(self) -> list[list[PhoneRows]]:
        """Return the pieces of each utterance."""
        table, used = np.zeros(len(self.rows), ROW), _used_entries(self.rows)
        table[_PER_ROW] = self.rows[_PER_ROW]
        table["start"], table["end"] = self.seconds[self.rows["start"]], self.seconds[self.rows["end"]]
        table["size"] = np.maximum(table["size"], 1)
        table["phones"][:, 0], table["posteriors"][:, 0], table["evidence"][:, 0] = table["best"], 1, 1
        for name in _PER_COMPETITOR:
            table[name][used] = self.competitors[name]
        pieces = [PhoneRows(self.phones, rows) for rows in split(table, self.piece_lengths)]
        return split(pieces, self.utterance_lengths)


@saved("packed_words", "types tokens utterance_lengths")
class PackedWords(NamedTuple):
    """The true words of many utterances, with each distinct word spelled once."""

    types: list[str]
    tokens: Array  # indices into `types`
    utterance_lengths: Array  # in words

    @classmethod
    def of(cls, utterances: Sequence[Sequence[str]]) -> "PackedWords":
        """Pack utterances, each of which is a sequence of words."""
        types, tokens = numbered(utterances)
        return cls(types, _narrowed(tokens), _lengths(utterances))

    def unpacked(self) -> list[tuple[str, ...]]:
        """Return the words of each utterance."""
        return split(tuple(map(self.types.__getitem__, self.tokens.tolist())), self.utterance_lengths)


def _used_entries(rows: Array) -> tuple[Array, ...]:
    """Return the row and the rank of every competitor that is stored."""
    return np.nonzero(np.arange(COMPETITORS) < rows["size"][:, None])


def _lengths(sequences: Sequence[Sequence[object] | Array]) -> Array:
    return _narrowed(np.diff(offsets(sequences)))


def _narrowed(counts: Array) -> Array:
    """Return the counts in the smallest signed integer type that holds them."""
    return counts.astype(np.min_scalar_type(-1 - int(counts.max(initial=0))))
