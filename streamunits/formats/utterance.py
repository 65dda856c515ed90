"""The records that every kind of input is read into."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from streamunits.audio import RATE, Recording, read
from streamunits.audio.feeds import Samples, run_command
from streamunits.formats.alignments import Alignment
from streamunits.lattice import Lattice
from streamunits.state import saved

FEEDS = {"-": "stdin", "mic:": "microphone"}

# The segments of a recording are usually consecutive, so its command need only be run once.
_command_output = lru_cache(maxsize=1)(run_command)


@dataclass(frozen=True)
class Utterance:
    """Something to listen to: the `phones` of a transcript, another tool's `lattices`, or else audio."""

    id: str
    path: Path
    speaker: str | None = None
    start_seconds: float = 0.0
    end_seconds: float | None = None
    phones: tuple[str, ...] | None = None
    words: tuple[str, ...] | None = None  # for evaluators and acoustic training only
    declared: bool = True  # False for a bare audio file, which may hold any number of utterances
    spelled: tuple[tuple[str, ...], ...] | None = None  # the phones divided into true words, for evaluators only
    lattices: Callable[[], list[Lattice]] | None = field(default=None, repr=False)
    feed: bool = False  # whether it is live audio, from standard input or the microphone
    recording: str | None = None  # the recording's id, if that is not the name of the file
    command: str | None = None  # a shell command that writes the recording, set only if the user allows it
    times: Alignment | None = field(default=None, repr=False)  # from `start_seconds`, for evaluators only
    stress: tuple[int, ...] | None = field(default=None, repr=False)  # of each of the `phones`, if the file marks it

    @property
    def is_audio(self) -> bool:
        """Whether it must go through the recogniser, as it has neither phones nor lattices."""
        return self.phones is None and self.lattices is None

    def audio(self) -> Recording | Samples:
        """Open the utterance's part of its recording, running its command if it has one."""
        if self.command is None:
            return read(self.path, self.start_seconds, self.end_seconds)
        samples = _command_output(self.command, f"{self.path} ({self.recording})")
        return Samples(samples[round(self.start_seconds * RATE) : self.end_seconds and round(self.end_seconds * RATE)])


@saved("skipped", "id reason")
@dataclass(frozen=True)
class Skipped:
    """An input that could not be used. The reason names the file."""

    id: str
    reason: str
