"""The files that hold units, and the words heard in each utterance."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from streamunits.errors import InputError
from streamunits.files import csv_line, write_json
from streamunits.learner import Unit, Word
from streamunits.runs.listening import Heard

_NAMES = ("segmented.txt", "utterances.txt", "words.csv")


def write_units(path: Path, units: Sequence[Unit]) -> None:
    write_json(path, [vars(unit) for unit in units])


def placed(heard: Heard, words: Sequence[Word]) -> list[Word]:
    """Return the words with their times in the file or feed."""
    start = heard.start_seconds
    return [word._replace(start=round(start + word.start, 3), end=round(start + word.end, 3)) for word in words]


class WordFiles(ExitStack):
    """Files that only grow. Given the `sizes` that `settle` returned, they are cut back to those and carried on."""

    def __init__(self, folder: Path, sizes: Sequence[int] | None = None) -> None:
        super().__init__()
        paths = [folder / name for name in _NAMES]
        for path, size in zip(paths, sizes or (), strict=False):
            if not path.is_file() or path.stat().st_size < size:
                raise InputError(f"{path}: is missing or shorter than when the run was saved")
        self._files = [self.enter_context(path.open("ab")) for path in paths]
        for file, size in zip(self._files, sizes or (0, 0, 0), strict=True):
            file.truncate(size)
        if not sizes:
            self._files[2].write(csv_line("utterance", "start", "end", "phones", "unit").encode())

    def write(self, heard: Heard, words: Sequence[Word]) -> None:
        rows = (csv_line(heard.id, word.start, word.end, " ".join(word.phones), word.unit) for word in words)
        texts = (" ".join("".join(word.phones) for word in words) + "\n", heard.id + "\n", "".join(rows))
        for file, text in zip(self._files, texts, strict=True):
            file.write(text.encode())

    def settle(self) -> list[int]:
        """Put all that was written safely on disk, and return the sizes."""
        for file in self._files:
            file.flush()
            os.fsync(file.fileno())
        return [os.fstat(file.fileno()).st_size for file in self._files]
