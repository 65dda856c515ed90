"""How the time and memory of reading grow with the size of a file.

Each row names the work, and then gives its seconds and added peak memory at the usual size and at ten times that size.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from praatio import textgrid

import streamunits as su
from simulations.benchmarks.growth import both_sizes
from simulations.benchmarks.peers import Bench, digit_lattices
from streamunits import runs
from streamunits.corpora import read_input
from streamunits.formats.kaldi_lattices import to_kaldi
from streamunits.formats.slf import to_slf

Writer = Callable[[Path, int], object]  # writes a file of so many times the usual size


def read_all(path: Path) -> None:
    """Read every utterance of a file, as far as its phones, lattices or samples."""
    for said in read_input(path):
        said.lattices() if said.lattices else said.phones or sum(map(len, said.audio()))


def listen_to_all(path: Path) -> None:
    """Make every utterance's lattices as `learn` and `segment` do, which also hashes the file and records each id."""
    for _ in runs.Listener([path]):
        pass


def repeated(lattices: list[su.Lattice], times: int) -> Iterator[su.Lattice]:
    """Yield the lattices over and over, each starting when the one before it ends."""
    seconds = 0.0
    for lattice in lattices * times:
        yield lattice.shifted(seconds - lattice.node_seconds[0])
        seconds += lattice.seconds


def writers(lattices: list[su.Lattice], folder: Path) -> dict[str, Writer]:
    """Return a writer for each file's name, and put the symbol table that some of the files need in `folder`."""
    phones, said = lattices[0].phones, [phone for lattice in lattices for phone in lattice.best_path()] * 10
    numbers = {phone: number for number, phone in enumerate(phones, 1)}
    (folder / "symbols.txt").write_text("".join(f"{phone} {number}\n" for phone, number in numbers.items()))

    def write_grid(path: Path, times: int) -> None:
        grid = textgrid.Textgrid()
        grid.addTier(textgrid.IntervalTier("phones", [(n / 8, (n + 1) / 8, p) for n, p in enumerate(said * times)]))
        grid.save(str(path), "long_textgrid", True)

    return {
        "10 min.flac": lambda path, n: soundfile.write(
            path, np.sin(np.arange(n * 9_600_000, dtype=np.float32)) / 2, 16_000
        ),
        "30 lattices.slf": lambda path, n: path.write_text(
            to_slf(su.Lattice.concatenate([*repeated(lattices, n)]), "u")
        ),
        "30 lattices.lat": lambda path, n: path.write_text(
            "".join(to_kaldi(one, "u", numbers) for one in lattices * n)
        ),
        "5 min.npy": lambda path, n: np.save(
            path, np.eye(len(phones), dtype=np.float32)[np.arange(30_000 * n) // 8 % len(phones)]
        ),
        "4000 phones.TextGrid": write_grid,
        "1000 turns.cha": lambda path, n: path.write_text(
            "@Begin\n" + "*MOT:\ta cat .\n%pho:\ta kat\n" * 1000 * n + "@End\n"
        ),
        "10000 lines.txt": lambda path, n: path.write_text("DH AH K AE T\n" * 10_000 * n),
    }


def readers(bench: Bench) -> None:
    """Measure each format's reader, and then the listener on the formats that hold many utterances."""
    files = writers(digit_lattices(bench.cache)[:30], bench.scratch)

    def prepare(name: str, work: Callable[[Path], None], times: int) -> Callable[[], None]:
        files[name](bench.scratch / name, times)
        return partial(work, bench.scratch / name)

    for name in files:
        both_sizes(f"Reading {name}", partial(prepare, name, read_all))
    for name in ("30 lattices.lat", "10000 lines.txt"):
        both_sizes(f"Listening to {name}", partial(prepare, name, listen_to_all))


BENCHMARKS = {"readers": readers}
