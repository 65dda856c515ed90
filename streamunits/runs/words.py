"""Write `units.json`, and the files that list the words heard in each utterance."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

from streamunits.errors import InputError
from streamunits.files import csv_line, write_json
from streamunits.learner import Unit, Word
from streamunits.runs.listening import Heard
from streamunits.runs.ownership import WORD_FILES

_PLAIN = re.compile(r"\w[\w .~-]*")  # Such text needs no quotes in CSV, and cannot be taken for a formula.


def write_units(path: Path, units: Sequence[Unit]) -> None:
    """Write the units as a JSON list, in the order given."""
    write_json(path, [vars(unit) for unit in units])


def placed(heard: Heard, words: Sequence[Word]) -> list[Word]:
    """Return the words with their times measured from the start of the file or live feed."""
    start = heard.start_seconds
    return [Word(word.phones, word.unit, _rounded(start + word.start), _rounded(start + word.end)) for word in words]


@lru_cache(maxsize=1024)  # Rounding to decimals is slow, and the same times recur in every line of a transcript.
def _rounded(seconds: float) -> float:
    return round(seconds, 3)


def _cell(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else csv_line(text, "")[:-2]


@lru_cache(maxsize=8192)
def _spelled(phones: tuple[str, ...]) -> tuple[str, str]:
    """Return a word as `segmented.txt` has it, and as a cell of `words.csv`."""
    return "".join(phones), _cell(" ".join(phones))


class WordFiles(ExitStack):
    """`segmented.txt`, `utterances.txt` and `words.csv`, to which each utterance is appended as it is heard.

    To resume a run, pass the `sizes` that `settle` returned when it was saved. The files are truncated to those sizes,
    and continued from there.
    """

    def __init__(self, folder: Path, sizes: Sequence[int] | None = None) -> None:
        super().__init__()
        paths = [folder / name for name in WORD_FILES]
        for path, size in zip(paths, sizes or (), strict=False):
            if not path.is_file() or path.stat().st_size < size:
                raise InputError(f"{path}: is missing or shorter than when the run was saved")
        self._files = [self.enter_context(path.open("ab")) for path in paths]
        for file, size in zip(self._files, sizes or (0, 0, 0), strict=True):
            file.truncate(size)
        if not sizes:
            self._files[2].write(csv_line("utterance", "start", "end", "phones", "unit").encode())

    def write(self, heard: Heard, words: Sequence[Word]) -> None:
        """Append an utterance's words, with the times that `placed` gave them."""
        name, rows, joined = _cell(heard.id), [], []
        for word in words:
            phones, cell = _spelled(word.phones)
            joined.append(phones)
            rows.append(f"{name},{word.start},{word.end},{cell},{'' if word.unit is None else word.unit}\n")
        texts = (" ".join(joined) + "\n", heard.id + "\n", "".join(rows))
        for file, text in zip(self._files, texts, strict=True):
            file.write(text.encode())

    def settle(self) -> list[int]:
        """Flush the files to disk, and return their sizes in bytes."""
        for file in self._files:
            file.flush()
            os.fsync(file.fileno())
        return [os.fstat(file.fileno()).st_size for file in self._files]
