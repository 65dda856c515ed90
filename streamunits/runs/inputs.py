"""All the inputs of a run as one sequence, with the facts that are needed before any of it is heard."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from streamunits.corpora import Utterance, read_input
from streamunits.errors import InputError
from streamunits.formats.listing import Listed, Listing
from streamunits.symbols import require_inventory


class RunInputs:
    """Reads through the inputs once, and keeps only what does not grow with the length of a transcript.

    Iterating over it yields the utterances, which are parsed anew each time. `reading` has the fields of `Reading`.
    """

    def __init__(self, paths: Sequence[str | PathLike[str]], **reading: Any) -> None:
        if isinstance(paths, str | PathLike):
            raise InputError(f"expected a list of inputs, not the single path {paths}")
        listed = [read_input(path, **reading) for path in paths]
        self.items = Listing.joined(listed)  # the utterances, and whatever was skipped
        self._parts = listed
        self.audio: list[Utterance] = []
        self.phone_files: dict[Path, None] = {}  # the transcripts, lattices and so on, in order
        self.phones: set[str] = set()  # of the transcripts
        self.spellings: dict[str, tuple[str, ...]] = {}  # the phones of each of their true words, for evaluators only
        for utterance in self:
            if utterance.is_audio:
                self.audio.append(utterance)
                continue
            self.phone_files[utterance.path] = None
            self.phones.update(utterance.phones or ())
            if words := utterance.spelled:
                self.spellings.update(zip(map("".join, words), words, strict=True))
        require_inventory(len(self.phones))

    def __iter__(self) -> Iterator[Utterance]:
        return (item for item in self.items if isinstance(item, Utterance))

    def by_input(self) -> Iterator[tuple[int, Listed]]:
        """Yield each of `items` with the number of the input that it came from."""
        return ((number, item) for number, part in enumerate(self._parts) for item in part)
