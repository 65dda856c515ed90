"""Gather the words that `segment` finds, and write them as a ZeroSpeech class file and as TextGrids."""

import sqlite3
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from streamunits.files import file_name
from streamunits.learner import Word
from streamunits.runs.heard import Heard
from streamunits.runs.utterance_ids import UsedIds


class _TimedWord(NamedTuple):
    start: float
    end: float
    phones: str
    unit: int | None


class RecordingWords:
    """The words of every recording. An utterance that is not audio counts as a recording of its own.

    The two kinds of file need the words in different orders, and there may be millions, so they are kept in a
    temporary database, which sorts them on disk.
    """

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("PRAGMA cache_size = -256")  # in kB
        self._database.execute("CREATE TABLE words (recording, name, start, stop, phones, unit)")
        self._names, self._n_recordings = UsedIds({}), 0
        self._audio: dict[tuple[Path, str | None], tuple[int, str]] = {}  # the number and name of each recording

    def close(self) -> None:
        """Delete the database."""
        self._database.close()

    def add(self, heard: Heard, words: Sequence[Word]) -> None:
        """Add an utterance's words, whose times count from the start of its recording."""
        said = heard.utterance
        if not said.is_audio:
            recording = self._new_recording(heard.id)
        elif (key := (said.path, said.command)) in self._audio:
            recording = self._audio[key]
        else:
            recording = self._audio[key] = self._new_recording(
                said.id if said.feed else said.recording or said.path.stem
            )
        rows = ((*recording, word.start, word.end, " ".join(word.phones), word.unit) for word in words)
        self._database.executemany("INSERT INTO words VALUES (?, ?, ?, ?, ?, ?)", rows)

    def write_classes(self, path: Path) -> None:
        """Write the class file of the ZeroSpeech challenges, in which a blank line follows every class."""
        query = "SELECT unit, name, start, stop FROM words WHERE unit IS NOT NULL ORDER BY unit, recording, rowid"
        with path.open("w", encoding="utf-8") as file:
            for unit, rows in groupby(self._database.execute(query), itemgetter(0)):
                file.write(f"Class {unit}\n")
                file.writelines(f"{name} {start:.3f} {end:.3f}\n" for _, name, start, end in rows)
                file.write("\n")

    def write_textgrids(self, folder: Path, spellings: dict[int, tuple[str, ...]]) -> None:
        """Write a TextGrid for each recording that has any words. `spellings` has the phones of each unit."""
        folder.mkdir()
        query = "SELECT name, start, stop, phones, unit FROM words WHERE stop > start ORDER BY recording, start, rowid"
        for name, rows in groupby(self._database.execute(query), itemgetter(0)):
            words = [_TimedWord(*row[1:]) for row in rows]
            _write_textgrid(folder / f"{file_name(name)}.TextGrid", words, spellings)

    def _new_recording(self, name: str) -> tuple[int, str]:
        self._n_recordings += 1
        return self._n_recordings, self._names.claim(name)


def _write_textgrid(path: Path, words: list[_TimedWord], spellings: dict[int, tuple[str, ...]]) -> None:
    """Write words that are in order of time. Where segments of a recording overlap, their words go to further tiers."""
    from praatio import textgrid

    layers: list[list[_TimedWord]] = []
    for word in words:
        if (free := next((layer for layer in layers if layer[-1].end <= word.start), None)) is None:
            layers.append(free := [])
        free.append(word)
    grid = textgrid.Textgrid(0, max(layer[-1].end for layer in layers))
    for number, layer in enumerate(layers):
        for title, label in (("heard", lambda w: w.phones), ("unit", lambda w: " ".join(spellings.get(w.unit, ())))):
            entries = [(word.start, word.end, label(word)) for word in layer]
            name = f"{title} {number + 1}" if number else title
            grid.addTier(textgrid.IntervalTier(name, entries, 0, grid.maxTimestamp))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
