"""The callbacks through which training reports its progress."""

from typing import Protocol

from streamunits.corpora import Skipped


class Progress(Protocol):
    """Receives progress reports from training."""

    def stage(self, title: str) -> None:
        """Report that a stage begins."""

    def advance(self, done: int, total: int) -> None:
        """Report that the current pass has finished `done` of its `total` shards."""

    def note(self, text: str) -> None:
        """Report a result of the current stage, such as the log-likelihood."""

    def skipped(self, skipped: Skipped) -> None:
        """Report an utterance that cannot be used."""


class Quiet(Progress):
    """Shows nothing. Override what you want to see."""

    def stage(self, title: str) -> None:
        """Ignore the start of a stage."""

    def advance(self, done: int, total: int) -> None:
        """Ignore the progress of a pass."""

    def note(self, text: str) -> None:
        """Ignore a result."""

    def skipped(self, skipped: Skipped) -> None:
        """Ignore an unusable utterance."""
