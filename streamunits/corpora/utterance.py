"""The one record that every corpus is read into."""

from dataclasses import dataclass
from pathlib import Path

from streamunits.audio import Recording, read


@dataclass(frozen=True)
class Utterance:
    """Something to listen to: `phones` if it is a line of a transcript, and otherwise the audio in `path`."""

    id: str
    path: Path
    speaker: str | None = None
    start_seconds: float = 0.0
    end_seconds: float | None = None
    phones: tuple[str, ...] | None = None
    words: tuple[str, ...] | None = None  # for evaluators and acoustic training only
    declared: bool = True  # False for a bare audio file, which may hold any number of utterances

    def audio(self) -> Recording:
        return read(self.path, self.start_seconds, self.end_seconds)


@dataclass(frozen=True)
class Skipped:
    """An input that could not be used. The reason names the file."""

    id: str
    reason: str
