"""The times of a recording's true words and phones. They are for evaluators only."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from streamunits.formats.labels import is_silence


class Interval(NamedTuple):
    """A word or a phone, with its times in seconds."""

    start: float
    end: float
    label: str

    @property
    def middle(self) -> float:
        """The time halfway between its start and its end."""
        return (self.start + self.end) / 2


Tier = tuple[Interval, ...]


class Alignment(NamedTuple):
    """Words, and phones if they are known, in order of time and without silences."""

    words: Tier
    phones: Tier = ()

    def within(self, start: float, end: float) -> "Alignment":
        """Keep the words and phones whose middles lie from `start` to just before `end`."""
        return Alignment(*(tier[count_before(tier, start) : count_before(tier, end)] for tier in self))

    def from_second(self, start: float) -> "Alignment":
        """Return the same intervals, with their times counted from `start`."""
        if not start:
            return self
        return Alignment(*(tuple(Interval(a - start, b - start, label) for a, b, label in tier) for tier in self))


def count_before(tier: Tier, seconds: float) -> int:
    """Return how many intervals have their middle before a time."""
    return bisect_left(tier, seconds, key=lambda interval: interval.middle)


def speech_tier(intervals: Iterable[Interval]) -> Tier:
    """Put intervals in order, and drop those labelled as silence or noise."""
    return tuple(sorted((one for one in intervals if not is_silence(one.label)), key=lambda one: one.middle))
