"""The callbacks through which a progress display, or a user's program, follows a run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from streamunits.corpora import Skipped
from streamunits.learner import Unit

if TYPE_CHECKING:
    from streamunits.runs.listening import Listener


class Watcher:
    """Follows a run. Override the methods that you need, and set `stop` to end the run as soon as it can be saved."""

    stop = False

    def skipped(self, skipped: Skipped) -> None:
        """Receive an input, or a part of one, that could not be used."""

    def note(self, text: str) -> None:
        """Receive a message for the user that is not an error."""

    def heard(self, listener: "Listener") -> None:
        """Look at the listener after each utterance has been dealt with."""

    def learned(self, units: Sequence[Unit]) -> None:
        """Receive the learner's units at each point of the learning curve."""
