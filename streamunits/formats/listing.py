"""A sequence of utterances that are parsed a block at a time, when they are asked for."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate
from operator import eq
from typing import Any, overload

from streamunits.formats.stored import Stored, Value
from streamunits.formats.utterance import Skipped, Utterance

Listed = Utterance | Skipped
Block = Callable[[], Iterable[Listed]]


class Listing(Sequence[Listed]):
    """The utterances of an input, of which only one block is in memory at a time.

    It can be measured, indexed, sliced, compared and added like a list, but not changed. Iterating is much faster than
    indexing in a random order, for which `list(listing)` is better.
    """

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._blocks = list(blocks)
        self._lengths: dict[Block, int] = {}  # of the blocks that have been parsed so far
        self._latest: tuple[Block | None, list[Listed]] = None, []  # the block that was last indexed

    @classmethod
    def of_stored(cls, parts: Iterable[Stored[Value]], parse: Callable[[Value], Iterable[Listed]]) -> "Listing":
        """List what `parse` finds in each part of a file. It must not raise, since it is called long afterwards."""
        return cls(partial(_parse_stored, parse, part) for part in parts)

    @classmethod
    def joined(cls, sequences: Iterable[Sequence[Listed]]) -> "Listing":
        """Put listings and ordinary lists end to end, without parsing anything."""
        return cls(
            block for own in sequences for block in (own._blocks if isinstance(own, Listing) else [partial(iter, own)])
        )

    def __iter__(self) -> Iterator[Listed]:
        for block in self._blocks:
            entries = list(block())
            self._lengths[block] = len(entries)
            yield from entries

    def __bool__(self) -> bool:
        return any(True for block in self._blocks for _ in block())

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, index: int) -> Listed: ...
    @overload
    def __getitem__(self, index: slice) -> list[Listed]: ...
    def __getitem__(self, index: int | slice) -> Listed | list[Listed]:
        if isinstance(chosen := range(len(self))[index], range):
            return [self[position] for position in chosen]
        number = bisect_right(self._starts, chosen) - 1
        return self._parsed(self._blocks[number])[chosen - self._starts[number]]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Listing) and len(self) == len(other) and all(map(eq, self, other))

    def __add__(self, other: Iterable[Listed]) -> list[Listed]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Listed]) -> list[Listed]:
        return [*other, *self]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)

    def __repr__(self) -> str:
        return f"<Listing of {len(self):,} utterances>"

    @cached_property
    def _starts(self) -> list[int]:
        """The index of each block's first entry, and then the total."""
        lengths = (self._lengths[own] if own in self._lengths else len(self._parsed(own)) for own in self._blocks)
        return [0, *accumulate(lengths)]

    def _parsed(self, block: Block) -> list[Listed]:
        latest, entries = self._latest
        if latest is not block:
            self._latest = block, (entries := list(block()))
        return entries


def _parse_stored(parse: Callable[[Value], Iterable[Listed]], part: Stored[Value]) -> Iterable[Listed]:
    return parse(part.load())


def stored_in_groups(values: Iterable[Value], size_of: Callable[[Value], int], size: int) -> list[Stored[list[Value]]]:
    """Store consecutive values together, closing each group when their sizes add up to `size`."""
    stored, group, total = [], [], 0
    for value in values:
        group.append(value)
        if (total := total + size_of(value)) >= size:
            stored.append(Stored(group))
            group, total = [], 0
    return [*stored, Stored(group)] if group else stored
