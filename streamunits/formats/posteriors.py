"""Lattices from another recogniser's posteriors, frame by frame."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from streamunits.errors import InputError
from streamunits.formats.labels import plain_phones
from streamunits.formats.reading import Reading
from streamunits.formats.symbol_tables import read_symbols
from streamunits.formats.text import parse_at
from streamunits.formats.utterance import Utterance
from streamunits.kernels import Array, kernel
from streamunits.lattice.graph import Lattice, cut_slots
from streamunits.symbols import SILENCE

# CTC's blank, and the separators that would give the words away.
_BLANKS = ("<blank>", "<blk>", "<b>", "<pad>", "[pad]", "<eps>", "<epsilon>", "_", "|", "<space>", "▁", " ")
_FIRST_BLANKS = ("<s>", "-")  # fairseq's and torchaudio's, which are blanks only in the first column
_CHANGE = 0.04  # a change of phone costs as much as so many seconds that are each one nat less likely
_LONGEST_BLANK = 0.25  # seconds; a longer run of CTC's blanks is silence
_LEAST_POSTERIOR = 0.01
_MOST_CELLS = 100_000_000


def read_posteriors(path: Path, reading: Reading) -> Iterator[Utterance]:
    """Read a NumPy file, which is parsed only when its turn comes."""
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
        return parse_at(str(path), from_posteriors, frames, labels, reading.frame_seconds)

    yield Utterance(path.stem, path, lattices=parse)


def from_posteriors(frames: Array, labels: Sequence[str], frame_seconds: float) -> list[Lattice]:
    """Take (frames, labels) probabilities or their logarithms. Each run of one best phone keeps its rivals."""
    frames = frames[0] if frames.ndim == 3 and len(frames) == 1 else frames  # a batch of one
    if frames.ndim != 2 or frames.shape[1] != len(labels) or frames.dtype.kind != "f" or not len(frames):
        raise InputError(
            f"expected (frames, {len(labels)}) floats, one for each phone, not {frames.shape} {frames.dtype}"
        )
    frames = np.exp(frames, dtype=np.float32) if frames.max() <= 0 else np.asarray(frames, np.float32)
    if len(bad := np.flatnonzero(~((np.abs(frames.sum(axis=1) - 1) < 0.02) & (frames >= 0).all(axis=1)))):
        raise InputError(f"frame {bad[0]} is neither probabilities that sum to 1 nor their logarithms")
    blanks = {label for label in labels if label.casefold() in _BLANKS} | {labels[0]}.intersection(_FIRST_BLANKS)
    plain = plain_phones(label for label in labels if label not in blanks)
    names = [plain.get(label, "") for label in labels]
    phones = list(dict.fromkeys(names))
    frames = frames @ np.equal.outer(names, phones).astype(np.float32)
    # CTC's spikes need no smoothing. Another model's table may list <eps>, which is then never the best.
    spiky = "" in phones and (frames.argmax(axis=1) == phones.index("")).any()
    path = _smoothed(np.log(frames + 1e-10), 0.0 if spiky else _CHANGE / frame_seconds)
    starts = np.flatnonzero(np.diff(path, prepend=-1))
    lengths = np.diff(starts, append=len(path))
    means, slots, times = np.add.reduceat(frames, starts) / lengths[:, None], [], []
    for start, length, mean in zip(starts.tolist(), lengths.tolist(), means, strict=True):
        if phones[path[start]]:
            rivals = np.flatnonzero(mean >= min(_LEAST_POSTERIOR, mean[path[start]]))
            slots.append({phones[rival]: float(mean[rival]) for rival in rivals if phones[rival]})
        elif length * frame_seconds > _LONGEST_BLANK or not slots:
            slots.append({SILENCE: 1.0})
        else:
            continue
        times.append(start * frame_seconds)
    return cut_slots(slots, [*times, len(path) * frame_seconds])


@kernel
def _smoothed(scores: Array, cost: float) -> Array:
    """Return the best label of each frame when every change has a cost."""
    best, leaders, stays = np.zeros(scores.shape[1]), np.zeros(len(scores), np.int64), np.zeros(scores.shape, np.bool_)
    for frame in range(len(scores)):
        changing = best[leaders[frame - 1] if frame else 0] - cost
        for label in range(len(best)):
            stays[frame, label] = best[label] >= changing
            best[label] = max(best[label], changing) + scores[frame, label]
            leaders[frame] = label if best[label] > best[leaders[frame]] else leaders[frame]
    for frame in range(len(scores) - 1, 0, -1):
        leaders[frame - 1] = leaders[frame] if stays[frame, leaders[frame]] else leaders[frame - 1]
    return leaders
