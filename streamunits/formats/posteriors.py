"""Make confusion networks from another recogniser's frame posteriors.

The best phone of each frame is found by a Viterbi search in which every change of phone has a cost. Each run of one
best phone then becomes one position of the network, at which the competing phones have their mean posteriors.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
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

# The names of CTC's blank, and of the word separators, which would give the word boundaries away.
_BLANKS = ("<blank>", "<blk>", "<b>", "<pad>", "[pad]", "<eps>", "<epsilon>", "_", "|", "<space>", "▁", " ")
_FIRST_BLANKS = ("<s>", "-")  # fairseq's and torchaudio's names, which are blanks only in the first column
_BLANK = ""  # the one phone into which all of those are merged
_CHANGE_COST = 0.04  # of a change of phone, in nats times seconds, so that it does not depend on the frame rate
_LONGEST_BLANK_SECONDS = 0.25  # a longer run of blanks is silence
_LEAST_POSTERIOR = 0.01  # of a competing phone
_MOST_VALUES = 100_000_000  # in a file
_CHUNK_VALUES = 100_000  # in memory at a time
_POSITIONS_AT_ONCE = 2000  # of the network, that are gathered before they are cut into lattices


def read_posteriors(path: Path, reading: Reading) -> Iterator[Utterance]:
    """List a NumPy file of posteriors. The file is not read until the utterance's `lattices` is called."""
    if not (table := reading.symbol_file(path)):
        raise InputError(f"{path}: posteriors need a list of their phones; name one with --symbols")
    symbols = read_symbols(table)
    labels = [symbols[number] for number in sorted(symbols, key=int)]

    def open_frames() -> Array:
        try:
            frames = np.lib.format.open_memmap(path, "r")
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: not a NumPy array of numbers ({error})") from error
        if frames.size > _MOST_VALUES:
            raise InputError(f"{path}: more than the limit of {_MOST_VALUES:,} posteriors; split it")
        return frames

    def parse() -> list[Lattice]:
        return parse_at(str(path), from_posteriors, open_frames, labels, reading.frame_seconds)

    yield Utterance(path.stem, path, lattices=parse)


def from_posteriors(open_frames: Callable[[], Array], labels: Sequence[str], frame_seconds: float) -> list[Lattice]:
    """Make the lattices of a (frames, labels) array of probabilities or their logarithms.

    `open_frames` returns that array. It is called anew for each chunk, because the pages of a memory map count as the
    process's memory until the map is closed.
    """
    frames = _PhonePosteriors(open_frames, labels)
    phones = frames.phones
    # The spikes of a CTC model need no smoothing. Another model's table may list <eps>, but it is then never the best.
    is_ctc = _BLANK in phones and any((chunk.argmax(axis=1) == phones.index(_BLANK)).any() for chunk in frames)
    bounds, best = _best_runs(frames, 0.0 if is_ctc else _CHANGE_COST / frame_seconds)
    pieces: list[Lattice] = []
    positions: list[dict[str, float]] = []
    seconds: list[float] = []
    runs = zip(bounds[:-1].data, bounds[1:].data, best.data, _competitors(frames, bounds, best), strict=True)
    for start, end, phone, competitors in runs:
        if phones[phone] == _BLANK:
            if start and (end - start) * frame_seconds <= _LONGEST_BLANK_SECONDS:
                continue
            competitors = {SILENCE: 1.0}
        seconds.append(start * frame_seconds)
        if len(positions) == _POSITIONS_AT_ONCE:
            *whole, unfinished = cut_slots(positions, seconds)
            pieces += whole
            n_done = len(positions) - (len(unfinished.node_seconds) - 1)
            del positions[:n_done], seconds[:n_done]
        positions.append(competitors)
    return pieces + cut_slots(positions, [*seconds, frames.n_frames * frame_seconds])


class _PhonePosteriors:
    """Iterating yields chunks of (frames, phones) probabilities, in which the labels of one phone are added up."""

    def __init__(self, open_frames: Callable[[], Array], labels: Sequence[str]) -> None:
        self._open_frames = open_frames
        frames = self._matrix()
        if frames.ndim != 2 or frames.shape[1] != len(labels) or frames.dtype.kind != "f" or not len(frames):
            raise InputError(
                f"expected (frames, {len(labels)}) floats, one for each phone, not {frames.shape} {frames.dtype}"
            )
        blanks = {label for label in labels if label.casefold() in _BLANKS} | {labels[0]}.intersection(_FIRST_BLANKS)
        plain = plain_phones(label for label in labels if label not in blanks)
        names = [plain.get(label, _BLANK) for label in labels]
        self.phones, self.n_frames = list(dict.fromkeys(names)), len(frames)
        merged = len(self.phones) < len(names)
        self._merging = np.equal.outer(names, self.phones).astype(np.float32) if merged else None
        self._chunk_frames = max(1, _CHUNK_VALUES // len(labels))
        self._are_logs = all(chunk.max() <= 0 for _, chunk in self._raw_chunks())

    def __iter__(self) -> Iterator[Array]:
        for first, raw in self._raw_chunks():
            chunk = np.exp(raw, dtype=np.float32) if self._are_logs else np.asarray(raw, np.float32)
            if not (valid := (np.abs(chunk.sum(axis=1) - 1) < 0.02) & (chunk >= 0).all(axis=1)).all():
                bad = first + valid.argmin()
                raise InputError(f"frame {bad} is neither probabilities that sum to 1 nor their logarithms")
            yield chunk if self._merging is None else chunk @ self._merging

    def _matrix(self) -> Array:
        frames = self._open_frames()
        return frames[0] if frames.ndim == 3 and len(frames) == 1 else frames  # a batch of one

    def _raw_chunks(self) -> Iterator[tuple[int, Array]]:
        for first in range(0, self.n_frames, self._chunk_frames):
            yield first, np.ascontiguousarray(self._matrix()[first : first + self._chunk_frames])


def _best_runs(frames: _PhonePosteriors, change_cost: float) -> tuple[Array, Array]:
    """Return the frames at which the best path's runs begin, followed by the number of frames, and each run's phone."""
    scores, run_starts = np.zeros(len(frames.phones)), np.zeros(len(frames.phones), np.int32)
    parts, first = [], 0
    for chunk in frames:
        parts.append(_advance(np.log(chunk + 1e-10), first, change_cost, scores, run_starts).copy())
        first += len(chunk)
    leads = np.concatenate(parts)
    on_path, end = np.zeros(len(leads), np.bool_), first
    for row in range(len(leads) - 1, -1, -1):
        if leads[row, 0] < end:
            on_path[row], end = True, leads[row, 2]
    return np.append(leads[on_path, 2], first), leads[on_path, 1]


@kernel
def _advance(log_posteriors: Array, first: int, change_cost: float, scores: Array, run_starts: Array) -> Array:
    """Extend the Viterbi search by a chunk that begins at frame `first`.

    For the best path that ends in each phone, `scores` has its score and `run_starts` the frame at which its last run
    began. Both are updated. A path can change phone only from the leading one, so the backtrace needs just the rows
    that are returned: each frame at which the leading run changes, with that run's phone and start.
    """
    leads, n_leads = np.empty((len(log_posteriors), 3), np.int32), 0
    leader = 0
    for phone in range(len(scores)):
        leader = phone if scores[phone] > scores[leader] else leader
    for frame in range(len(log_posteriors)):
        changing, leader = scores[leader] - change_cost, 0
        for phone in range(len(scores)):
            if scores[phone] < changing:
                scores[phone], run_starts[phone] = changing, first + frame
            scores[phone] += log_posteriors[frame, phone]
            leader = phone if scores[phone] > scores[leader] else leader
        if not n_leads or leads[n_leads - 1, 1] != leader or leads[n_leads - 1, 2] != run_starts[leader]:
            leads[n_leads, 0], leads[n_leads, 1], leads[n_leads, 2] = first + frame, leader, run_starts[leader]
            n_leads += 1
    return leads[:n_leads]


def _competitors(frames: _PhonePosteriors, bounds: Array, best: Array) -> Iterator[dict[str, float]]:
    """Yield the likely phones of each run, with their mean posteriors. Blanks are left out."""
    phones, done = frames.phones, 0
    is_phone = np.array([phone != _BLANK for phone in phones])
    for means in _run_means(frames, bounds):
        least = np.minimum(_LEAST_POSTERIOR, means[np.arange(len(means)), best[done : done + len(means)]])
        runs, kept = np.nonzero((means >= least[:, None]) & is_phone)
        found: list[dict[str, float]] = [{} for _ in range(len(means))]
        for run, phone, mean in zip(runs.tolist(), kept.tolist(), means[runs, kept].tolist(), strict=True):
            found[run][phones[phone]] = mean
        yield from found
        done += len(means)


def _run_means(chunks: Iterable[Array], bounds: Array) -> Iterator[Array]:
    """For each chunk, yield the mean posteriors of the runs that end in it."""
    first, carried = 0, np.float32(0)  # the sum so far of a run that began in an earlier chunk
    for chunk in chunks:
        end = first + len(chunk)
        own = bounds[bounds.searchsorted(first, "right") - 1 : bounds.searchsorted(end) + 1]
        sums = np.add.reduceat(chunk, np.maximum(own[:-1] - first, 0))
        sums[0] += carried
        n_ended = len(sums) - int(own[-1] > end)
        first, carried = end, sums[n_ended:].sum(axis=0)
        yield sums[:n_ended] / np.diff(own)[:n_ended, None]
