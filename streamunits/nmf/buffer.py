"""The few vectors that are still remembered one by one."""

from collections import deque
from dataclasses import dataclass
from typing import Any

from streamunits.nmf.updates import Rows
from streamunits.numerics import Array


@dataclass
class Episode:
    """The vectors that arrived together, and the part of the dictionary's masses that is owed to them."""

    rows: Rows  # scaled to sum to 1, so that data of any size suits float32
    total: float
    activations: Array  # (rows, units), in the scale of `rows`
    shares: Array  # (units, values), likewise
    seconds: float
    source: Any


class Buffer:
    """The most recent episodes, bounded both in number and in seconds."""

    def __init__(self, size: int, seconds: float) -> None:
        self.size, self.seconds = size, seconds
        self.episodes: deque[Episode] = deque()

    def trim(self) -> None:
        """Forget the oldest episodes. Their shares stay in the dictionary, and are all that is left of them."""
        while len(self.episodes) > self.size or sum(episode.seconds for episode in self.episodes) > self.seconds:
            self.episodes.popleft()
