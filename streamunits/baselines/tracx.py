"""TRACX, the truncated recursive autoassociative chunk extractor (French, Addyman & Mareschal 2011).

x = [left, right]       two codes of N units: +1 for the syllable's own unit, and −1 for the others
h = tanh(E [x, −1])     N hidden units; E is `encoder`
y = tanh(D [h, −1])     2N outputs, trained by backpropagation to equal x; D is `decoder`
error = max |y − x|     below the criterion, the pair is a chunk, and h is the next step's left code
"""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from streamunits.baselines.segmenter import Parts, Segmenter, joined, require_positive
from streamunits.baselines.word_list import Entry, Phones, WordList
from streamunits.errors import InputError, require_number
from streamunits.kernels import Array, kernel

_MOST_PARTS = 512  # the work for each grows with the square of their number
_BIAS = -1.0
_WORST_ERROR = 2.0  # the error of an output of −1 where +1 is due
_LEAST_ERROR = 1e-9


class Tracx(Segmenter):
    """An autoencoder of successive syllables, which treats a pair that it reproduces well as one chunk.

    A pair is a chunk if its error is below `criterion`. A step that begins with a chunk is learned from only with the
    probability `reinforcement`. `derivative_offset` is Fahlman's offset, which keeps saturated units learning. A test
    item's score is the reciprocal of the error at its last step, with everything before that treated as a chunk.

    The network needs units for every syllable from its first step. When a new syllable is met, a larger network is
    therefore trained from the start on all that has been heard. Training is put off until the model is next queried,
    which makes that rare.
    """

    def __init__(
        self,
        learning_rate: float = 0.04,
        criterion: float = 0.4,
        reinforcement: float = 0.25,
        derivative_offset: float = 0.1,
        vowels: list[str] | None = None,
        temperature: float = 1.0,
        least_count: int = 2,
        seed: int = 0,
    ) -> None:
        super().__init__(vowels, least_count, temperature)
        require_positive(criterion=criterion)
        require_number("learning_rate", learning_rate, lambda rate: 0 < rate <= 10, "more than 0, and at most 10")
        for name, value in {"reinforcement": reinforcement, "derivative_offset": derivative_offset}.items():
            require_number(name, value, lambda number: 0 <= number <= 1, "from 0 to 1")
        self.learning_rate, self.criterion, self.reinforcement = learning_rate, criterion, reinforcement
        self.derivative_offset, self.seed = derivative_offset, seed
        self._codes: dict[Phones, int] = {}
        self._heard: list[Parts] = []
        self._start()

    def _start(self) -> None:
        """Make an untrained network. Each weight is the difference of two uniform draws."""
        n, self._rng = len(self._codes), np.random.default_rng(self.seed)
        self._encoder = self._rng.triangular(-1, 0, 1, (n, 2 * n + 1))
        self._decoder = self._rng.triangular(-1, 0, 1, (2 * n, n + 1))
        self._errors: list[Array] = []  # of each stretch that it has been trained on
        self._lexicon, self._n_tallied = WordList(self._lexicon.least_count), 0

    def _learn(self, parts: Parts) -> None:
        if fresh := [part for part in dict.fromkeys(parts) if part not in self._codes]:
            if len(self._codes) + len(fresh) > _MOST_PARTS:
                raise InputError(
                    f"TRACX takes at most {_MOST_PARTS} different syllables; leave out `vowels` for phones"
                )
            self._codes |= {part: code for code, part in enumerate(fresh, len(self._codes))}
        self._heard.append(parts)

    def _train(self) -> None:
        """Train the network on the stretches that it has not yet been trained on."""
        if len(self._encoder) != len(self._codes):
            self._start()
        for parts in self._heard[len(self._errors) :]:
            reinforced = self._rng.random(len(parts) - 1) < self.reinforcement
            self._errors.append(self._run(parts, self.criterion, self.learning_rate, reinforced))

    def _run(self, parts: Parts, criterion: float, rate: float, reinforced: Array) -> Array:
        codes, offset = np.array([self._codes.get(part, -1) for part in parts]), float(self.derivative_offset)
        return _run(self._encoder, self._decoder, codes, float(criterion), float(rate), offset, reinforced)

    def _test(self, parts: Parts, criterion: float) -> Array:
        self._train()
        return self._run(parts, criterion, 0.0, np.zeros(len(parts), bool))

    def _score(self, parts: Parts) -> float:
        known = len(parts) > 1 and all(part in self._codes for part in parts)
        return -math.log(max(self._test(parts, 2 * _WORST_ERROR)[-1], _LEAST_ERROR) if known else _WORST_ERROR)

    def _boundaries(self, parts: Parts) -> list[int]:
        return self._cuts(self._test(parts, self.criterion))

    def _cuts(self, errors: Array) -> list[int]:
        return [0, *(np.flatnonzero(errors >= self.criterion) + 1).tolist(), len(errors) + 1]

    def _tally(self) -> None:
        """Count the chunks that training has formed since the last tally."""
        self._train()
        for parts, errors in zip(self._heard[self._n_tallied :], self._errors[self._n_tallied :], strict=True):
            for start, end in pairwise(self._cuts(errors)):
                self._lexicon.add(joined(parts[start:end]))
        self._n_tallied = len(self._heard)

    def _number(self, word: Phones) -> int | None:
        self._tally()
        return super()._number(word)

    def _reported(self) -> Iterable[Entry]:
        self._tally()
        return super()._reported()


@kernel
def _run(
    encoder: Array, decoder: Array, codes: Array, criterion: float, rate: float, offset: float, reinforced: Array
) -> Array:
    """Go through a stretch, and return each step's error after any learning. A code of −1 is an unknown syllable."""
    n = len(encoder)
    inputs, hidden, outputs = np.full(2 * n + 1, _BIAS), np.full(n + 1, _BIAS), np.empty(2 * n)
    errors, hidden_gradient, chunked = np.empty(len(codes) - 1), np.empty(n), False
    for step in range(len(errors)):
        for i in range(n):
            inputs[i] = hidden[i] if chunked else 2.0 * (i == codes[step]) - 1
            inputs[n + i] = 2.0 * (i == codes[step + 1]) - 1
        error = _forward(encoder, decoder, inputs, hidden, outputs)
        if rate and (not chunked or reinforced[step]):
            _backpropagate(encoder, decoder, inputs, hidden, outputs, hidden_gradient, rate, offset)
            error = _forward(encoder, decoder, inputs, hidden, outputs)
        errors[step] = error if min(codes[step], codes[step + 1]) >= 0 else _WORST_ERROR
        chunked = errors[step] < criterion
    return errors


@kernel
def _forward(encoder: Array, decoder: Array, inputs: Array, hidden: Array, outputs: Array) -> float:
    """Fill in `hidden`, but for its bias, and `outputs`. Return the error."""
    _layer(encoder, inputs, hidden)
    _layer(decoder, hidden, outputs)
    error = 0.0
    for i in range(len(outputs)):
        error = max(error, abs(outputs[i] - inputs[i]))
    return error


@kernel
def _layer(weights: Array, below: Array, above: Array) -> None:
    for i in range(len(weights)):
        total = 0.0
        for j in range(len(below)):
            total += weights[i, j] * below[j]
        above[i] = 1 - 2 / (np.exp(min(2 * total, 100.0)) + 1)  # tanh, at half of the cost


@kernel
def _backpropagate(
    encoder: Array,
    decoder: Array,
    inputs: Array,
    hidden: Array,
    outputs: Array,
    hidden_gradient: Array,
    rate: float,
    offset: float,
) -> None:
    """Take one step down the gradient of Σ (y − x)² / 2, with `offset` added to each derivative of tanh."""
    hidden_gradient[:] = 0.0
    for i in range(len(outputs)):
        delta = (outputs[i] - inputs[i]) * (1 - outputs[i] ** 2 + offset)
        for j in range(len(hidden_gradient)):
            hidden_gradient[j] += delta * decoder[i, j]
        for j in range(len(hidden)):
            decoder[i, j] -= rate * delta * hidden[j]
    for i in range(len(hidden_gradient)):
        delta = hidden_gradient[i] * (1 - hidden[i] ** 2 + offset)
        for j in range(len(inputs)):
            encoder[i, j] -= rate * delta * inputs[j]
