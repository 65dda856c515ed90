"""One utterance as the learner receives it, and how to get there from an input that needs no recogniser."""

from dataclasses import dataclass

from streamunits.corpora import Utterance
from streamunits.errors import InputError
from streamunits.kernels import Array
from streamunits.lattice import Lattice
from streamunits.lattice.graph import cut_transcript
from streamunits.symbols import SILENCE


@dataclass(frozen=True)
class Heard:
    """An utterance's lattices, and where they stand in the input and in the run."""

    id: str  # unique within the run, and free of spaces
    pieces: list[Lattice]
    utterance: Utterance
    start_seconds: float  # the time in the file or feed that is time 0 in the pieces
    heard_before: float  # the seconds of exposure at that time
    audio: tuple[float, Array] | None = None  # if asked for: the first sample's time in the pieces, and the samples
    since: float | None = None  # for a piece of a stream, the time at which the previous piece ended


class NoSpeechError(InputError):
    """An input could be read, but had no speech in it. A resumed run does not try it again."""


def given_lattices(utterance: Utterance) -> list[Lattice]:
    """Return the lattices of a transcript's line or of another tool's file. Any error names the file."""
    try:
        if utterance.lattices:
            pieces = utterance.lattices()
        else:
            pieces = cut_transcript(utterance.phones or (), stress=utterance.stress)
    except InputError as error:
        if str(error).startswith(str(utterance.path)):
            raise
        line = f", line {utterance.id.rpartition('-')[2]}" if utterance.phones else ""
        raise InputError(f"{utterance.path}{line}: {error}") from None
    if not (set(utterance.phones or ()) - {SILENCE} or any(piece.best_path() for piece in pieces)):
        raise NoSpeechError(f"{utterance.path} ({utterance.id}): silent, it has no phones")
    return pieces
