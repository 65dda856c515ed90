"""Causal models of word segmentation, written from their published descriptions. They hear only the best path."""

import math
import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from streamunits.errors import require_number
from streamunits.lattice import Lattice
from streamunits.learner import Word
from streamunits.symbols import SILENCE

Phones = tuple[str, ...]


def _require_positive(**settings: float) -> None:
    for name, value in settings.items():
        require_number(name, value, lambda number: number > 0, "more than 0")


class Segmenter(ABC):
    """With `vowels`, the smallest parts are syllables, each ending at a vowel. Otherwise they are phones."""

    def __init__(self, vowels: Sequence[str] | None, temperature: float) -> None:
        _require_positive(temperature=temperature)
        self.vowels, self.temperature = frozenset(vowels or ()), temperature

    def learn_one(self, lattice: Lattice) -> None:
        for stretch in self._stretches(lattice):
            self._learn(stretch)

    def familiarity(self, lattice: Lattice) -> float:
        """Return the log of the model's score for a test item."""
        return self._score([part for stretch in self._stretches(lattice) for part in stretch])

    def segment(self, lattice: Lattice) -> list[Word]:
        spans, words, first = lattice.best_spans(), [], 0
        for phones in (word for stretch in self._stretches(lattice) for word in self._divide(stretch)):
            words.append(Word(phones, None, spans[first][0], spans[first + len(phones) - 1][1]))
            first += len(phones)
        return words

    def _stretches(self, lattice: Lattice) -> list[list[Phones]]:
        stretches = []
        for silent, run in groupby(lattice.best_path(silence=True), SILENCE.__eq__):
            parts: list[Phones] = []
            for phone in () if silent else run:
                if self.vowels and parts and parts[-1][-1] not in self.vowels:
                    parts[-1] += (phone,)
                else:
                    parts.append((phone,))
            stretches += [parts] * bool(parts)
        return stretches

    @abstractmethod
    def _learn(self, parts: list[Phones]) -> None: ...
    @abstractmethod
    def _score(self, parts: list[Phones]) -> float: ...
    @abstractmethod
    def _divide(self, parts: list[Phones]) -> list[Phones]: ...


class TransitionalProbability(Segmenter):
    """Saffran, Newport and Aslin (1996). An item scores the product of its transitions, and words part at the dips.

    `smoothing` is added to the count of every pair.
    """

    def __init__(
        self,
        backward: bool = False,
        smoothing: float = 1.0,
        vowels: list[str] | None = None,
        temperature: float = 1.0,
    ) -> None:
        super().__init__(vowels, temperature)
        _require_positive(smoothing=smoothing)
        self.backward, self.smoothing = backward, smoothing
        self._singles: Counter[Phones] = Counter()
        self._pairs: Counter[tuple[Phones, Phones]] = Counter()

    def _learn(self, parts: list[Phones]) -> None:
        self._singles.update(parts)
        self._pairs.update(pairwise(parts))

    def _transitions(self, parts: list[Phones]) -> list[float]:
        spread = self.smoothing * (len(self._singles) + 1)
        return [
            (self._pairs[pair] + self.smoothing) / (self._singles[pair[self.backward]] + spread)
            for pair in pairwise(parts)
        ]

    def _score(self, parts: list[Phones]) -> float:
        return sum(map(math.log, self._transitions(parts)))

    def _divide(self, parts: list[Phones]) -> list[Phones]:
        words, around = [parts[0]], [0.0, *self._transitions(parts), 0.0]
        for part, before, here, after in zip(parts[1:], around, around[1:], around[2:], strict=False):
            if here < min(before, after):
                words.append(part)
            else:
                words[-1] += part
        return words


class Parser(Segmenter):
    """Perruchet and Vinter (1998). Attention takes one to three chunks at a time, and makes one chunk of them.

    Chunks that weigh at least `threshold` shape what is perceived. All decay at each percept, and more if they share
    a part with it. An item scores its weight, plus `smoothing`.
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
        super().__init__(vowels, temperature)
        _require_positive(decay=decay, smoothing=smoothing)
        self.gain, self.decay, self.interference, self.threshold = gain, decay, interference, threshold
        self.smoothing, self._rng = smoothing, random.Random(seed)
        self._weights: dict[tuple[Phones, ...], float] = {}

    def _chunk(self, parts: list[Phones], start: int) -> tuple[Phones, ...]:
        """Return the longest chunk from here that shapes perception, or else the one part."""
        chunks = (tuple(parts[start:end]) for end in range(min(len(parts), start + 12), start + 1, -1))
        return next((chunk for chunk in chunks if self._weights.get(chunk, 0) >= self.threshold), (parts[start],))

    def _learn(self, parts: list[Phones]) -> None:
        start = 0
        while start < len(parts):
            chunks = []
            for _ in range(self._rng.randint(1, 3)):
                if start < len(parts):
                    chunks.append(self._chunk(parts, start))
                    start += len(chunks[-1])
            percept = sum(chunks, ())
            perceived, spared = set(percept), {percept, *chunks}
            self._weights = weights = {
                chunk: left
                for chunk, weight in self._weights.items()
                if (
                    left := weight
                    - self.decay
                    - (chunk not in spared and not perceived.isdisjoint(chunk)) * self.interference
                )
                > 0
            }
            for chunk in [percept, *chunks] if len(chunks) > 1 else chunks:
                if chunk in weights:
                    weights[chunk] += self.gain
                elif chunk == percept:
                    weights[chunk] = 1.0

    def _score(self, parts: list[Phones]) -> float:
        return math.log(self._weights.get(tuple(parts), 0) + self.smoothing)

    def _divide(self, parts: list[Phones]) -> list[Phones]:
        words, start = [], 0
        while start < len(parts):
            chunk = self._chunk(parts, start)
            words.append(sum(chunk, ()))
            start += len(chunk)
        return words


class Unigram(Segmenter):
    """Venkataraman (2001). Each utterance gets its likeliest division, whose words are then counted.

    A new word costs the chance of a new word, times that of its phones and its end among the known words' phones.
    With `nuclei`, a word must have one of those phones.
    """

    def __init__(self, nuclei: list[str] | None = None, temperature: float = 1.0) -> None:
        super().__init__(None, temperature)
        self.nuclei = frozenset(nuclei or ())
        self._words: Counter[Phones] = Counter()
        self._phones: Counter[str] = Counter()  # in the lexicon, with "" for the end of a word
        self._n_tokens = 0

    def _learn(self, parts: list[Phones]) -> None:
        for word in self._divide(parts):
            if word not in self._words:
                self._phones.update([*word, ""])
            self._words[word] += 1
            self._n_tokens += 1

    def _best(self, parts: list[Phones]) -> tuple[float, list[Phones]]:
        phones, n_types = sum(parts, ()), len(self._words)
        total, n_phones = n_types + self._n_tokens + 1, self._phones.total() + len({*self._phones, *phones, ""})
        ending = (self._phones[""] + 1) / n_phones
        opening = math.log((n_types + 1) / total * ending / (1 - ending))
        costs = [math.log((self._phones[phone] + 1) / n_phones) for phone in phones]
        best: list[tuple[float, list[Phones]]] = [(0.0, [])]
        for end in range(1, len(phones) + 1):
            options, new, sounded = [], opening, not self.nuclei
            for start in range(end - 1, -1, -1):
                new, sounded, count = (
                    new + costs[start],
                    sounded or phones[start] in self.nuclei,
                    self._words[phones[start:end]],
                )
                options.append(
                    (best[start][0] + (math.log(count / total) if count else new) - 1e3 * (not sounded), start)
                )
            score, start = max(options)
            best.append((score, [*best[start][1], phones[start:end]]))
        return best[-1]

    def _score(self, parts: list[Phones]) -> float:
        return self._best(parts)[0]

    def _divide(self, parts: list[Phones]) -> list[Phones]:
        return self._best(parts)[1]
