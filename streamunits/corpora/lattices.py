"""Files of lattices and posteriors, as utterances. Each is parsed only when its turn comes."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from streamunits.corpora.reading import Reading
from streamunits.corpora.text import parsing, read_lines
from streamunits.corpora.utterance import Utterance
from streamunits.errors import InputError
from streamunits.lattice import Lattice
from streamunits.lattice.kaldi import from_kaldi, split_archive
from streamunits.lattice.posteriors import from_posteriors
from streamunits.lattice.slf import from_slf

_MOST_CELLS = 100_000_000


def read_slf(path: Path, reading: Reading) -> Iterator[Utterance]:
    def parse() -> list[Lattice]:
        return [_naming(str(path), from_slf, read_lines(path), reading.acoustic_scale)]

    yield Utterance(Path(path.name.removesuffix(".gz")).stem, path, lattices=parse)


def read_kaldi_lattices(path: Path, reading: Reading) -> Iterator[Utterance]:
    table = reading.symbol_file(path)
    symbols = read_symbols(table) if table else None

    def parse(name: str, lines: Any) -> list[Lattice]:
        return [_naming(f"{path} ({name})", from_kaldi, lines, symbols, reading.acoustic_scale, reading.frame_seconds)]

    for name, lines in split_archive(read_lines(path)):
        yield Utterance(name, path, lattices=partial(parse, name, lines))


def read_posteriors(path: Path, reading: Reading) -> Iterator[Utterance]:
    if not (table := reading.symbol_file(path)):
        raise InputError(f"{path}: posteriors need a list of their phones; name one with --symbols")
    symbols = read_symbols(table)

    def parse() -> list[Lattice]:
        try:
            frames = np.lib.format.open_memmap(path, "r")
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: not a NumPy array of numbers ({error})") from error
        if frames.size > _MOST_CELLS:
            raise InputError(f"{path}: more than the limit of {_MOST_CELLS:,} posteriors; split it")
        labels = [symbols[number] for number in sorted(symbols, key=int)]
        return _naming(str(path), from_posteriors, frames, labels, reading.frame_seconds)

    yield Utterance(path.stem, path, lattices=parse)


def read_symbols(path: Path) -> dict[str, str]:
    """Return names by number, from lines of `name number` or of names alone, which count from 0."""
    symbols: dict[str, str] = {}
    rows = [(line, fields) for line, text in enumerate(read_lines(path), 1) if (fields := text.split())]
    for place, (line, fields) in enumerate(rows):
        number = fields[1] if len(fields) == 2 else str(place)
        if len(fields) > 2 or len(fields) != len(rows[0][1]) or not number.isdecimal() or number in symbols:
            raise InputError(f"{path}, line {line}: expected a symbol, alone or with a number of its own")
        symbols[number] = fields[0]
    return symbols


@parsing()
def _naming(place: str, parse: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return parse(*arguments)
    except InputError as error:
        raise InputError(f"{place}{',' if str(error).startswith('line') else ':'} {error}") from error
