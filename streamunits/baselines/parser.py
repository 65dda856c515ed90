"""PARSER (Perruchet & Vinter 1998)."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from streamunits.baselines.segmenter import Parts, Segmenter, joined, require_positive
from streamunits.baselines.word_list import Entry, Phones

_LONGEST_CHUNK = 12  # the most phones or syllables in a chunk that shapes perception


class Parser(Segmenter):
    """Perceives one to three chunks at a time, and stores them together as a new chunk.

    Chunks whose weight is at least `threshold` shape perception, and make up the lexicon. At each percept the perceived
    chunks are strengthened by `gain`, all chunks lose `decay`, and other chunks that share a phone or syllable with the
    percept also lose `interference`. A test item's score is its weight plus `smoothing`.
    """

    def __init__(
        self,
        gain: float = 0.5,
        decay: float = 0.05,
        interference: float = 0.005,
        threshold: float = 1.0,
        smoothing: float = 0.1,
        vowels: list[str] | None = None,
        temperature: float = 1.0,
        seed: int = 0,
    ) -> None:
        require_positive(decay=decay, threshold=threshold, smoothing=smoothing)
        super().__init__(vowels, threshold, temperature)
        self.gain, self.decay, self.interference, self.threshold = gain, decay, interference, threshold
        self.smoothing, self._rng = smoothing, random.Random(seed)
        # Every percept changes every weight, so the weights are an array, with a row for each chunk.
        self._rows: dict[Parts, int] = {}
        self._chunks: dict[int, tuple[Parts, Entry]] = {}  # by row
        self._weights = np.empty(0)  # a free row's weight is infinite, so that it never decays to 0
        self._free_rows: list[int] = []
        self._holding: dict[Phones, np.ndarray] = defaultdict(self._no_rows)  # the rows whose chunks have each part
        self._n_made = 0

    def _reported(self) -> Iterator[Entry]:
        """Yield the chunks that shape perception."""
        weights = self._weights.tolist()
        for row, (chunk, entry) in self._chunks.items():
            if weights[row] >= self.threshold and self._shapes_perception(chunk):
                entry.count = weights[row]
                yield entry

    def _number(self, word: Phones) -> int | None:
        chunk = self._parts(word)
        return self._chunks[self._rows[chunk]][1].number if self._shapes_perception(chunk) else None

    def _weight(self, chunk: Parts) -> float:
        return 0.0 if (row := self._rows.get(chunk)) is None else self._weights.item(row)

    def _shapes_perception(self, chunk: Parts) -> bool:
        return len(chunk) <= _LONGEST_CHUNK and self._weight(chunk) >= self.threshold

    def _chunk(self, parts: Parts, start: int) -> Parts:
        """Return the longest chunk from here that shapes perception, or else the one part."""
        for end in range(min(len(parts), start + _LONGEST_CHUNK), start + 1, -1):
            if self._weight(chunk := parts[start:end]) >= self.threshold:
                return chunk
        return parts[start : start + 1]

    def _learn(self, parts: Parts) -> None:
        start = 0
        while start < len(parts):
            chunks = []
            for _ in range(self._rng.randint(1, 3)):
                if start < len(parts):
                    chunks.append(self._chunk(parts, start))
                    start += len(chunks[-1])
            percept = sum(chunks, ())
            perceived = [percept, *chunks] if len(chunks) > 1 else chunks
            self._forget(percept, perceived)
            for chunk in perceived:
                if chunk in self._rows:
                    self._weights[self._rows[chunk]] += self.gain
                elif chunk == percept:
                    self._remember(chunk)

    def _forget(self, percept: Parts, spared: list[Parts]) -> None:
        """Apply decay to all chunks, and interference to those that overlap the percept and were not perceived."""
        overlapping = self._no_rows()
        for part in percept:
            overlapping |= self._holding[part]
        for chunk in spared:
            if chunk in self._rows:
                overlapping[self._rows[chunk]] = False
        self._weights -= self.decay
        self._weights -= overlapping * self.interference
        for row in (self._weights <= 0).nonzero()[0].tolist():
            chunk, _ = self._chunks.pop(row)
            del self._rows[chunk]
            for part in chunk:
                self._holding[part][row] = False
            self._weights[row] = math.inf
            self._free_rows.append(row)

    def _remember(self, chunk: Parts) -> None:
        if not self._free_rows:
            size, more = len(self._weights), len(self._weights) + 32
            self._free_rows += range(size, size + more)
            self._weights = np.append(self._weights, np.full(more, math.inf))
            self._holding.update({part: np.pad(rows, (0, more)) for part, rows in self._holding.items()})
        row = self._rows[chunk] = self._free_rows.pop()
        self._chunks[row], self._weights[row] = (chunk, Entry(self._n_made, joined(chunk))), 1.0
        self._n_made += 1
        for part in chunk:
            self._holding[part][row] = True

    def _no_rows(self) -> np.ndarray:
        return np.zeros(len(self._weights), bool)

    def _score(self, parts: Parts) -> float:
        return math.log(self._weight(parts) + self.smoothing)

    def _boundaries(self, parts: Parts) -> list[int]:
        boundaries = [0]
        while (start := boundaries[-1]) < len(parts):
            boundaries.append(start + len(self._chunk(parts, start)))
        return boundaries
