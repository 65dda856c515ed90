"""The replay buffer, which holds a bounded number of past episodes. Both factorisations use it."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from streamunits.errors import InputError, require_count, require_number
from streamunits.state import saved

POLICIES = ("recent", "reservoir", "surprising")
LARGEST_BUFFER = 100_000


@saved("memory", "buffer_size buffer_seconds buffer_policy half_life seed")
@dataclass(frozen=True)
class Memory:
    """The settings of the replay buffer and of forgetting, which every online learner has."""

    buffer_size: int
    buffer_seconds: float
    buffer_policy: str
    half_life: float | None
    seed: int | None

    def __post_init__(self) -> None:
        require_count("buffer_size", self.buffer_size, 0, LARGEST_BUFFER)
        require_number("buffer_seconds", self.buffer_seconds, lambda seconds: seconds >= 0, "0 or more")
        if self.buffer_policy not in POLICIES:
            raise InputError(f"buffer_policy must be one of {', '.join(POLICIES)}, not {self.buffer_policy!r}")
        if self.half_life is not None:
            require_number("half_life", self.half_life, lambda seconds: seconds > 0, "more than 0 seconds")
        if self.seed is not None:
            require_count("seed", self.seed, 0, 2**128)

    def half_lives(self, seconds: float) -> float:
        """Return how many half-lives pass in this time, or 0 if there is no forgetting."""
        # Twenty half-lives leave nothing that matters, and many more would make the sums underflow to 0.
        return min(seconds / self.half_life, 20.0) if self.half_life else 0.0


class Remembered(Protocol):
    """What the buffer needs to know of an episode: its duration, and how badly the model explains it."""

    seconds: float
    surprise: float


Episode = TypeVar("Episode", bound=Remembered)


@saved("buffer", "memory episodes", seconds="_seconds", priorities="_priorities")
class Buffer(Generic[Episode]):
    """Episodes kept for replay, bounded both in number and in seconds.

    The policy decides which are kept: the latest, a uniform (reservoir) sample, or the worst explained.
    """

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.episodes: list[Episode] = []
        self._seconds: list[float] = []
        self._priorities: list[float] = []

    def __len__(self) -> int:
        return len(self.episodes)

    def overflows(self) -> bool:
        """Tell whether it holds more than it may keep."""
        return len(self.episodes) > self.memory.buffer_size or sum(self._seconds) > self.memory.buffer_seconds

    def append(self, episode: Episode, rng: np.random.Generator) -> None:
        """Add an episode, with a random priority if the policy is "reservoir". Call `trim` to restore the bounds."""
        self.episodes.append(episode)
        self._seconds.append(episode.seconds)
        self._priorities.append(rng.random() if self.memory.buffer_policy == "reservoir" else 1.0)

    def trim(self) -> None:
        """Drop episodes until the buffer is within its bounds. Their shares stay in W."""
        while self.episodes and self.overflows():
            policy = self.memory.buffer_policy
            priorities = [episode.surprise for episode in self.episodes] if policy == "surprising" else self._priorities
            place = 0 if policy == "recent" else priorities.index(min(priorities))
            del self.episodes[place], self._seconds[place], self._priorities[place]
