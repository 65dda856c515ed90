"""A control that shows what is found when the input has no words to find."""

import random

from streamunits.lattice import Lattice
from streamunits.learner import Learner, Unit


class Shuffled:
    """The package's own learner, given each best path with its phones in random order."""

    def __init__(self, seed: int = 0) -> None:
        self._learner, self._rng = Learner(seed=seed), random.Random(seed)

    def learn_one(self, lattice: Lattice) -> None:
        """Shuffle the phones of the best path, and learn from them."""
        if phones := lattice.best_path():
            self._learner.learn_one(Lattice.from_phones(self._rng.sample(phones, len(phones))))

    def units(self) -> list[Unit]:
        """Return the learner's units, strongest first."""
        return self._learner.units()
