"""A segmenter's lexicon: phone strings with counts, and the units that they are reported as."""

from bisect import insort
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from streamunits.lexicon import Unit
from streamunits.lexicon.unit import string_features

Phones = tuple[str, ...]


@dataclass(eq=False)
class Entry:
    """A word of the lexicon. Its `count` is its tokens, or in PARSER its weight."""

    number: int
    phones: Phones
    count: float = 0.0

    @cached_property
    def features(self) -> dict[str, float]:
        """The word's count vector, scaled to sum to 1, largest first."""
        return string_features(self.phones)

    @property
    def mass(self) -> float:
        """The counts of phones and adjacent pairs in all its tokens."""
        return self.count * (2 * len(self.phones) - 1)


def as_units(entries: Iterable[Entry]) -> list[Unit]:
    """Return the entries as units, strongest first. A unit's weight is its share of all the units' counts."""
    ranked = sorted(entries, key=attrgetter("mass"), reverse=True)
    total = sum(entry.mass for entry in ranked)
    return [Unit(entry.number, entry.phones, entry.mass / total, dict(entry.features)) for entry in ranked]


class TrieNode:
    """The words that begin with one string of phones. `entry` is that string's own, if it is a word."""

    __slots__ = ("children", "entry")

    def __init__(self) -> None:
        self.children: dict[str, TrieNode] = {}
        self.entry: Entry | None = None


class WordList:
    """A lexicon of counted words, which are reported once their count is at least `least_count`.

    Words are numbered in order of first occurrence.
    """

    def __init__(self, least_count: float) -> None:
        self.least_count = least_count
        self.entries: dict[Phones, Entry] = {}
        self.reported: list[Entry] = []  # in order of number
        self.trie = TrieNode()

    def add(self, word: Phones) -> None:
        """Count one token."""
        if word not in self.entries:
            node = self.trie
            for phone in word:
                node = node.children.get(phone) or node.children.setdefault(phone, TrieNode())
            node.entry = self.entries[word] = Entry(len(self.entries), word)
        (entry := self.entries[word]).count += 1
        if entry.count - 1 < self.least_count <= entry.count:
            insort(self.reported, entry, key=attrgetter("number"))

    def count(self, word: Phones) -> float:
        """Return a word's count, which is 0 if it is unknown."""
        return entry.count if (entry := self.entries.get(word)) else 0.0

    def number(self, word: Phones) -> int | None:
        """Return the number of a word's unit, or None if it is not reported."""
        return self.entries[word].number if self.count(word) >= self.least_count else None

    def matches(self, phones: Phones, start: int) -> list[Entry]:
        """Return the known words that occur in `phones` at `start`, shortest first."""
        node, found = self.trie, []
        for place in range(start, len(phones)):
            if (child := node.children.get(phones[place])) is None:
                break
            node = child
            if node.entry:
                found.append(node.entry)
        return found
