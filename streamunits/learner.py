"""Lattices in, word-like units out."""

import math
import random
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from streamunits.errors import InputError, require_count, require_number
from streamunits.lattice import Lattice, count_vector
from streamunits.lattice.counts import LONGEST_GAP
from streamunits.lattice.mishearing import mishear
from streamunits.lattice.slots import LEAST_COUNT, Slots
from streamunits.nmf import OnlineNMF
from streamunits.nmf.buffer import Memory
from streamunits.state import load, save
from streamunits.symbols import GAP, SILENCE, require_phones
from streamunits.units import Channel, FixedUnits, GrowingUnits, Inventory, PhoneTable, Phonotactics, Unit
from streamunits.units.parsing import Tokens

__all__ = ["Learner", "Unit", "Word"]

RUN_STATE = "state.zip"  # in the folder of a run
MOST_GROWN = 100_000
_PARTS = 0.05  # what a token that shares all of a test item's counts adds to its smoothing
# Fitted on the exposure experiment of Frank et al. (2010) alone, by simulations/frank2010/fit.toml. The smoothing
# was not fitted: it is one token.
HUMAN: dict[str, Any] = {"buffer_seconds": 0, "half_life": 1000, "noise": 0.1, "temperature": 1.77, "smoothing": 1}


class Word(NamedTuple):
    phones: tuple[str, ...]  # as heard
    unit: int | None  # None where no reported unit explains them
    start: float  # in seconds, on the lattice's clock
    end: float


class Learner:
    """Discover words in phone lattices, hearing each once.

    `n_units` is "auto", or the number of words to look for. At most `buffer_size` lattices, and `buffer_seconds` of
    them, are kept for replay: the "recent" ones, a "reservoir" sample of all, or the most "surprising". What is heard
    loses half its weight every `half_life` seconds, or never if that is None. `max_gap` adds the counts of distant
    pairs of phones. With a given number of units, counts are divided among windows about `window` phones apart.

    With "auto", at most `max_units` are kept, counting those not yet reported. `vowels` names the phones of which a
    word should have one; without it the learner works them out.

    `noise` is the rate at which it mishears the best path of what it learns from. `temperature` is how carelessly it
    chooses between test items, and `smoothing` the tokens that any item seems to have had, or more if its parts are
    known. `Learner.human()` has those, and a memory, that fit people.
    """

    def __init__(
        self,
        n_units: int | Literal["auto"] = "auto",
        *,
        buffer_size: int = 64,
        buffer_seconds: float = 180.0,
        buffer_policy: str = "recent",
        half_life: float | None = None,
        max_units: int = 4096,
        vowels: Sequence[str] | None = None,
        max_gap: int | None = None,
        window: int = 12,
        noise: float = 0.0,
        temperature: float = 1.0,
        smoothing: float = 1e-6,
        seed: int | None = 0,
    ) -> None:
        max_gap = int(n_units == "auto") if max_gap is None else max_gap
        require_count("max_gap", max_gap, 0, LONGEST_GAP)
        require_count("max_units", max_units, 32, MOST_GROWN)
        require_count("window", window, 0, 10_000)
        require_number("noise", noise, lambda rate: 0 <= rate < 1, "from 0 to under 1")
        require_number("temperature", temperature, lambda value: value > 0, "more than 0")
        require_number("smoothing", smoothing, lambda value: value > 0, "more than 0")
        self.noise, self.temperature, self.smoothing = noise, temperature, smoothing
        self.memory = Memory(buffer_size, buffer_seconds, buffer_policy, half_life, seed)
        self.n_units, self.max_gap, self.window = n_units, max_gap, window
        self.max_units, self.vowels = max_units, list(vowels or ()) or None
        self._table, self._channel, self._phonotactics = PhoneTable(), Channel(), Phonotactics()
        if self.vowels:
            require_phones(self.vowels)
            self._admit(self.vowels)
            self._phonotactics.tell(self._table.encode(self.vowels))
        self._rng = np.random.default_rng(seed)
        self._units: GrowingUnits | FixedUnits
        if n_units == "auto":
            self._units = GrowingUnits(
                Inventory(self._channel, self._phonotactics), self.memory, self._table, max_gap, max_units
            )
        else:
            nmf = OnlineNMF(n_units, **vars(self.memory))
            self._units = FixedUnits(nmf, self._table, self._channel, self._phonotactics, window, max_gap)

    @classmethod
    def human(cls, **changes: Any) -> "Learner":
        """Return a learner with the limits that fit people best."""
        return cls(**HUMAN | changes)

    def settings(self) -> dict[str, Any]:
        """Return the arguments that would make a fresh learner like this one."""
        own = ("n_units", "max_units", "vowels", "max_gap", "window", "noise", "temperature", "smoothing")
        return {name: getattr(self, name) for name in own} | vars(self.memory)

    def learn_one(self, lattice: Lattice) -> None:
        self._admit(lattice.phones)
        if self.noise:
            inventory = [phone for phone in self._table.numbers if phone not in (GAP, SILENCE)]
            lattice = mishear(lattice, self.noise, inventory, random.Random(self._rng.random()))
            self._admit(lattice.phones)
        slots = self._slots(lattice)
        if len(slots.heard):
            self._channel.hear(slots)
            self._phonotactics.hear(slots)
            self._units.learn(lattice, slots)

    def transform_one(self, lattice: Lattice) -> dict[int, float]:
        """Return how many of the lattice's counts each unit explains, by eq. 3."""
        return self._units.transform(count_vector(lattice, self.max_gap, LEAST_COUNT))

    def units(self) -> list[Unit]:
        """Return the units that the learner believes are words, strongest first."""
        return self._units.units()

    def spellings(self) -> dict[int, tuple[str, ...]]:
        """Return only the units' `phones`, by number, which is quicker."""
        inventory, phones = self._units.inventory, list(self._table.numbers)
        numbers = np.flatnonzero(inventory.reported).tolist()
        return {number: tuple(phones[letter] for letter in inventory.spellings[number]) for number in numbers}

    def segment(self, lattice: Lattice) -> list[Word]:
        """Divide the best path into words, without learning from it. A stray phone joins the word beside it."""
        slots, inventory = self._slots(lattice), self._units.inventory
        if not len(heard := np.flatnonzero(slots.heard >= 0)):
            return []
        tokens, _ = inventory.parse(slots)
        kept = np.append(inventory.reported, False)[tokens.units] | (tokens.ends - tokens.starts > 1)
        tokens = Tokens(*(column[kept] for column in tokens))
        units = [unit if unit >= 0 and inventory.reported[unit] else None for unit in tokens.units.tolist()]
        owners = tokens.owners(slots.pauses)[heard].tolist()
        phones, spans, words = lattice.best_path(), slots.spans[heard].tolist(), []
        first = 0
        for last, owner in enumerate(owners):
            if owners[last + 1 : last + 2] != [owner]:
                unit = units[owner] if owner >= 0 else None
                words.append(Word(tuple(phones[first : last + 1]), unit, spans[first][0], spans[last][1]))
                first = last + 1
        return words

    def familiarity(self, lattice: Lattice) -> float:
        """Return the log of the tokens that the learner remembers of a test item as a single word, smoothed."""
        slots, inventory = self._slots(lattice), self._units.inventory
        whole, parts = (inventory.tokens_like(slots), inventory.tokens_sharing(slots)) if len(slots.heard) else (0, 0)
        return math.log(whole + self.smoothing * (1 + _PARTS * parts))

    def save(self, path: str | PathLike[str]) -> None:
        """Write all that the learner knows. The one that `load` returns carries on exactly as this one would."""
        save(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Learner":
        """Open a file that `save` wrote, or the folder of a `streamunits learn` run."""
        saved = load(Path(path) / RUN_STATE if Path(path).is_dir() else path)
        if not isinstance(learner := getattr(saved, "learner", saved), cls):
            raise InputError(f"{path}: does not hold a learner")
        return learner

    def _admit(self, phones: Sequence[str]) -> None:
        self._table.admit(phones)
        self._channel.reserve(len(self._table.numbers))
        self._phonotactics.reserve(len(self._table.numbers))

    def _slots(self, lattice: Lattice) -> Slots:
        return Slots.of(lattice, self._table.encode(lattice.phones), self.max_gap)
