"""The files that hold units, and the words heard in each utterance."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from streamunits.files import csv_line, write_json
from streamunits.learner import Unit, Word
from streamunits.runs.listening import Heard


def write_units(path: Path, units: Sequence[Unit]) -> None:
    write_json(path, [vars(unit) for unit in units])


@contextmanager
def word_files(folder: Path) -> Iterator[Callable[[Heard, Sequence[Word]], None]]:
    with (
        (folder / "segmented.txt").open("w", encoding="utf-8") as segmented,
        (folder / "utterances.txt").open("w", encoding="utf-8") as ids,
        (folder / "words.csv").open("w", encoding="utf-8", newline="") as table,
    ):
        table.write(csv_line("utterance", "start", "end", "phones", "unit"))

        def write(heard: Heard, words: Sequence[Word]) -> None:
            print(*("".join(word.phones) for word in words), file=segmented)
            print(heard.id, file=ids)
            for word in words:
                start, end = (round(heard.start_seconds + seconds, 3) for seconds in (word.start, word.end))
                table.write(csv_line(heard.id, start, end, " ".join(word.phones), word.unit))

        yield write
