"""Other ways to factorise the same counts of phones. All must be told the number of units."""

import warnings
from collections import deque
from itertools import pairwise
from typing import Any

import numpy as np

from streamunits.errors import require_count
from streamunits.lattice import Lattice, window_counts
from streamunits.lattice.counts import LEAST_COUNT
from streamunits.lexicon import Unit, describe_dictionary
from streamunits.nmf import factorize
from streamunits.nmf.batch import MOST_UNITS

_WIDEST_WINDOW = 10_000


class _Vectors:
    """The counts of the latest `most` utterances, as a sparse row for each window. Features are numbered as met."""

    def __init__(self, silence: bool, window: int, most: int | None = None) -> None:
        require_count("window", window, 0, _WIDEST_WINDOW)
        self.silence, self.window = silence, window
        self.keys: dict[str, int] = {}
        self.utterances: deque[list[dict[int, float]]] = deque(maxlen=most)

    def add(self, lattice: Lattice) -> None:
        """Count one utterance."""
        keys, windows = self.keys, window_counts(lattice, self.window, 0, LEAST_COUNT, self.silence)
        self.utterances.append([{keys.setdefault(key, len(keys)): n for key, n in own.items()} for own in windows])

    def matrix(self) -> Any:
        """Return V, as a SciPy sparse array of (windows, features)."""
        import scipy.sparse

        rows = [row for own in self.utterances for row in own]
        offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        features = np.array([feature for row in rows for feature in row], np.int32)
        values = np.array([count for row in rows for count in row.values()])
        # scikit-learn pairs values with the wrong features, silently, unless each row is in order.
        return scipy.sparse.csr_array((values, features, offsets), (len(rows), len(self.keys))).sorted_indices()


class BatchRecipe:
    """The batch NMF of Stouten, Demuynck and Van hamme (2007), which keeps every utterance's counts.

    It factorises them all whenever it is asked for its units, and keeps the best of several random starts. A `window`
    above 0 departs from the paper, and divides each utterance's counts among windows about that many phones apart.
    """

    refits = True

    def __init__(
        self,
        n_units: int,
        starts: int = 7,
        iterations: int = 1500,
        silence: bool = True,
        seed: int = 0,
        window: int = 0,
    ) -> None:
        require_count("n_units", n_units, 1, MOST_UNITS)
        self.n_units, self.starts, self.iterations, self.seed = n_units, starts, iterations, seed
        self.divergence = 0.0  # of the latest `units`, for each utterance
        self._vectors = _Vectors(silence, window)

    def learn_one(self, lattice: Lattice) -> None:
        """Store the utterance's counts."""
        self._vectors.add(lattice)

    def units(self) -> list[Unit]:
        """Factorise all that has been heard, and return the units, strongest first."""
        if not self._vectors.keys:
            return []
        fit = factorize(self._vectors.matrix(), self.n_units, self.starts, self.seed, self.iterations, leaps=False)
        self.divergence = fit.divergence / len(self._vectors.utterances)
        return describe_dictionary(list(self._vectors.keys), fit.dictionary, fit.activations.sum(axis=0))


class MiniBatchNMF:
    """scikit-learn's `MiniBatchNMF`, applied to a stream.

    After every `every` utterances, it makes `passes` updates on the latest `batch` of them. A `window` above 0 divides
    each utterance's counts among windows about that many phones apart. A weight that reaches exactly zero could never
    recover, so the weights are raised to a floor before each round of updates.
    """

    def __init__(
        self,
        n_units: int,
        batch: int = 64,
        every: int = 16,
        passes: int = 16,
        steps: int = 15,
        forget_factor: float = 0.7,
        silence: bool = False,
        seed: int = 0,
        window: int = 0,
    ) -> None:
        from sklearn import decomposition

        for name, value in {
            "n_units": n_units,
            "batch": batch,
            "every": every,
            "passes": passes,
            "steps": steps,
        }.items():
            require_count(name, value, 1, MOST_UNITS)
        self.every, self.passes, self._n_heard = every, passes, 0
        self._vectors = _Vectors(silence, window, batch)
        self._model = decomposition.MiniBatchNMF(
            n_units,
            init="random",
            beta_loss="kullback-leibler",
            forget_factor=forget_factor,
            transform_max_iter=steps,
            random_state=seed,
        )

    def learn_one(self, lattice: Lattice) -> None:
        """Store the utterance's counts, and update the dictionary if that is due."""
        self._vectors.add(lattice)
        self._n_heard += 1
        if self._n_heard % self.every or not (matrix := self._vectors.matrix()).nnz:
            return
        model = self._model
        if hasattr(model, "components_"):  # scikit-learn cannot add features, so its tables are padded here
            more, model.n_features_in_ = matrix.shape[1] - model.n_features_in_, matrix.shape[1]
            for name in ("components_", "_components_numerator"):
                table = np.pad(getattr(model, name), ((0, 0), (0, more)))
                setattr(model, name, np.maximum(table, 1e-4 * table.mean()))
            model._components_denominator = np.pad(model._components_denominator, ((0, 0), (0, more)), "edge")
        with warnings.catch_warnings(action="ignore"):
            for _ in range(self.passes):
                model.partial_fit(matrix)

    def units(self) -> list[Unit]:
        """Return the units, strongest first."""
        if not hasattr(self._model, "components_"):
            return []
        dictionary = self._model.components_
        return describe_dictionary(list(self._vectors.keys)[: dictionary.shape[1]], dictionary, dictionary.sum(axis=1))


class GapEncoder:
    """river's `GapEncoder`, applied to the best path written with one character for each phone.

    It takes text and not counts, so a `window` above 0 cuts the path into strings of about that many phones. Each
    string shares a phone with the next, so that no pair is lost. `half_life` is a number of strings.
    """

    def __init__(
        self, n_units: int, half_life: float = 30.0, shape: float = 1.1, steps: int = 10, seed: int = 0, window: int = 0
    ) -> None:
        from river import preprocessing

        require_count("n_units", n_units, 1, MOST_UNITS)
        require_count("window", window, 0, _WIDEST_WINDOW)
        self.window = window
        self._characters: dict[str, str] = {}
        self._model = preprocessing.GapEncoder(
            n_units,
            strip_accents=False,
            lowercase=False,
            ngram_range=(1, 2),
            gamma_shape_prior=shape,
            half_life=half_life,
            max_iter_e_step=steps,
            seed=seed,
        )

    def learn_one(self, lattice: Lattice) -> None:
        """Update the dictionary with the best path."""
        known = self._characters
        text = "".join(known.setdefault(phone, chr(0x4E00 + len(known))) for phone in lattice.best_path())
        n_windows = max(1, round(len(text) / self.window)) if self.window else 1
        for start, end in pairwise(len(text) * place // n_windows for place in range(n_windows + 1)):
            self._model.learn_one(text[start : end + 1])

    def units(self) -> list[Unit]:
        """Return the units, strongest first."""
        phones = {character: phone for phone, character in self._characters.items()}
        keys = [" ".join(phones[character] for character in ngram) for ngram in self._model.vocab]
        return describe_dictionary(keys, self._model.W, self._model.B[:, 0])
