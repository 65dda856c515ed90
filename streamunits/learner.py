"""The `Learner`, which discovers word-like units in a stream of phone lattices."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from streamunits.behaviour.choices import ChoiceRule
from streamunits.behaviour.mishearing import PerceptualNoise
from streamunits.errors import InputError, require_count, require_kind, require_number
from streamunits.lattice import Lattice, count_vector
from streamunits.lattice.counts import LEAST_COUNT, LONGEST_GAP
from streamunits.lattice.rows import PhoneRows
from streamunits.lexicon.chunking import ChunkingUnits
from streamunits.lexicon.describing import describe, spellings
from streamunits.lexicon.familiarity import remembered_tokens
from streamunits.lexicon.fixed import FixedUnits
from streamunits.lexicon.growing import GrowingUnits
from streamunits.lexicon.meanings import Meanings
from streamunits.lexicon.model import Model
from streamunits.lexicon.recognition import Word, evoked_things, explained_rows, segment
from streamunits.lexicon.teaching import SureWord, sure_words
from streamunits.lexicon.unit import Unit
from streamunits.migration import from_version_1
from streamunits.nmf import OnlineNMF
from streamunits.nmf.buffer import Memory
from streamunits.referents import Referents, saliences
from streamunits.state import load, save, saved
from streamunits.symbols import GAP, SILENCE, require_phones

__all__ = ["Learner", "Unit", "Word"]

RUN_STATE = "state.zip"  # in the folder of a run
MOST_GROWN = 100_000
_A_LATTICE = "a Lattice, as from Recognizer.stream or Lattice.from_phones"
# All but the smoothing were fitted, by simulations/people/fit.toml and simulations/kachergis/study.toml.
HUMAN: dict[str, Any] = {
    "attention": 19.0,
    "half_life": 2600.0,
    "blur": 1.78,
    "temperature": 0.239,
    "lapse": 0.206,
    "smoothing": 3.0,
    "referent_prior": 0.32,
    "referent_half_life": 140.0,
    "referent_temperature": 1.2,
}
# The settings that are not kept in its `memory`, `perception` or `choice_rule`.
_SETTINGS = "n_units max_units vowels max_gap window attention blur smoothing referent_prior referent_half_life"


@saved("learner", f"{_SETTINGS} memory perception choice_rule", units="_units")
class Learner:
    """Discover words in phone lattices, hearing each once.

    `n_units` is "auto", or the number of words to look for. At most `buffer_size` episodes, and `buffer_seconds` of
    them, are kept for replay: the "recent" ones, a "reservoir" sample of all, or the most "surprising". An episode is a
    stretch between pauses with "auto", and otherwise a lattice. What is heard loses half its weight every `half_life`
    seconds, unless that is None. `max_gap` adds the counts of distant pairs of phones. With a given number of units,
    counts are divided among windows about `window` phones apart.

    With "auto", at most `max_units` are kept, counting those not yet reported. `vowels` lists the phones of which a
    word should contain at least one. Without it the learner infers them.

    With "auto", `attention` makes it a listener of limited attention, and is the seconds of speech after which its
    attention has halved. Such a listener learns by chunking, and has no buffer. `noise` is the rate of simulated
    substitutions, deletions and insertions in the best path that any learner learns from.

    `referent_prior` is the pseudo-count with which every pair of a word and a referent starts. What is learned of those
    pairs also halves every `referent_half_life` seconds, unless that is None. `referent_temperature` is the softmax
    temperature of a choice among referents.

    The remaining settings affect only tests. `blur` is the edit distance over which remembered words are confused with
    a test item, and `smoothing` is a pseudo-count added to every item's tokens. `temperature` is the softmax
    temperature of a choice between items, and `lapse` is the fraction of responses that are guesses. `Learner.human()`
    has the values that were fitted to people.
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
        attention: float | None = None,
        blur: float = 0.0,
        lapse: float = 0.0,
        referent_prior: float = 1.0,
        referent_half_life: float | None = None,
        referent_temperature: float = 1.0,
    ) -> None:
        max_gap = int(n_units == "auto") if max_gap is None else max_gap
        require_count("max_gap", max_gap, 0, LONGEST_GAP)
        require_count("max_units", max_units, 32, MOST_GROWN)
        require_count("window", window, 0, 10_000)
        require_number("smoothing", smoothing, lambda value: value > 0, "more than 0")
        require_number("blur", blur, lambda value: value >= 0, "0 or more")
        require_number("referent_prior", referent_prior, lambda value: 0 < value < math.inf, "more than 0")
        for name, seconds in {"attention": attention, "referent_half_life": referent_half_life}.items():
            if seconds is not None:
                require_number(name, seconds, lambda value: value > 0, "more than 0")
        self.referent_prior, self.referent_half_life = referent_prior, referent_half_life
        self.attention, self.blur, self.smoothing = attention, blur, smoothing
        self.memory = Memory(buffer_size, buffer_seconds, buffer_policy, half_life, seed)
        self.perception = PerceptualNoise(noise, seed)
        self.choice_rule = ChoiceRule(temperature, lapse, referent_temperature)
        self.n_units, self.max_gap, self.window = n_units, max_gap, window
        self.max_units, self.vowels = max_units, list(vowels or ()) or None
        require_phones(self.vowels or ())
        model = Model(self.vowels or (), noise)
        self._units: GrowingUnits | ChunkingUnits | FixedUnits
        if n_units == "auto" and attention:
            self._units = ChunkingUnits(self.vowels or (), noise, self.memory, max_units, attention)
        elif n_units == "auto":
            self._units = GrowingUnits(model, self.memory, max_units)
        else:
            self._units = FixedUnits(model, OnlineNMF(n_units, **vars(self.memory)), window, max_gap)

    @classmethod
    def human(cls, **changes: Any) -> "Learner":
        """Return a learner with the limits that fit people best."""
        return cls(**HUMAN | changes)

    def settings(self) -> dict[str, Any]:
        """Return the arguments that would make a fresh learner like this one."""
        own = {name: getattr(self, name) for name in _SETTINGS.split()}
        return own | {"noise": self.perception.rate} | vars(self.choice_rule) | vars(self.memory)

    def learn_one(self, lattice: Lattice, referents: Referents | None = None) -> None:
        """Update W with a lattice. No other method changes the learner.

        `referents` are the things in view: a list of names, or a dict of their saliences.
        """
        require_kind(_A_LATTICE, lattice, Lattice)
        model, scene = self._units.model, None
        if in_view := saliences(referents):
            self.require_referent_rows()
            model.meanings = model.meanings or Meanings(self.referent_prior)
            scene = model.meanings.see(in_view)
        if model.meanings and self.referent_half_life:
            model.meanings.fade(0.5 ** (lattice.seconds / self.referent_half_life))
        if self.perception.rate:
            model.admit(lattice.phones)
            lattice = self.perception.applied(lattice, [phone for phone in model.table.numbers if phone != GAP])
        if isinstance(self._units, FixedUnits):
            self._units.learn(lattice)
        else:
            self._units.learn(lattice, scene)

    def require_referent_rows(self) -> None:
        """Raise `InputError` if this learner cannot take referents."""
        if self.n_units != "auto":
            raise InputError(f'referents need a learner whose number of units is "auto", not {self.n_units}')

    def meaning(self, lattice: Lattice) -> dict[str, float]:
        """Return the things that an utterance may be about, each with its strength, the likeliest first."""
        require_kind(_A_LATTICE, lattice, Lattice)
        return evoked_things(self._units.model, self._rows(lattice))

    def names(self, referent: str) -> list[Unit]:
        """Return the units that name a thing, the best first."""
        require_kind("a referent's name", referent, str)
        naming = [unit for unit in self.units() if referent in unit.referents]
        return sorted(naming, key=lambda unit: -unit.referents[referent])

    def transform_one(self, lattice: Lattice) -> dict[int, float]:
        """Return how many of the lattice's counts each unit explains."""
        require_kind(_A_LATTICE, lattice, Lattice)
        if isinstance(self._units, FixedUnits):
            return self._units.nmf.transform_one(count_vector(lattice, self.max_gap, LEAST_COUNT))
        return explained_rows(self._units.model, self._rows(lattice))

    def units(self) -> list[Unit]:
        """Return the units that the learner believes are words, strongest first."""
        if isinstance(self._units, FixedUnits):
            return self._units.units()
        return describe(self._units.model, self.max_gap)

    def spellings(self) -> dict[int, tuple[str, ...]]:
        """Return only the units' `phones`, by number, which is quicker."""
        if isinstance(self._units, FixedUnits):
            return {unit.number: unit.phones for unit in self._units.units()}
        return spellings(self._units.model)

    def phones(self) -> set[str]:
        """Return the phones that the learner has met."""
        return set(self._units.model.table.numbers) - {GAP, SILENCE}

    def segment(self, lattice: Lattice | PhoneRows, referents: Referents | None = None) -> list[Word]:
        """Divide the best path into words, without learning from it. An inserted phone joins the word beside it."""
        require_kind(_A_LATTICE, lattice, Lattice, PhoneRows)
        model, in_view = self._recognising(), saliences(referents)
        return segment(model, self._rows(lattice), model.meanings.look(in_view) if in_view and model.meanings else None)

    def sure_words(self, lattice: Lattice) -> list[SureWord]:
        """Return the words recognised with confidence, each with its unit's phones, for adapting a recogniser."""
        require_kind(_A_LATTICE, lattice, Lattice)
        return sure_words(self._recognising(), self._rows(lattice))

    def familiarity(self, lattice: Lattice) -> float:
        """Return the log of the smoothed number of times that the learner remembers hearing this item as one word."""
        require_kind(_A_LATTICE, lattice, Lattice)
        return math.log(remembered_tokens(self._recognising(), self._rows(lattice), self.blur, self.smoothing))

    def save(self, path: str | PathLike[str]) -> None:
        """Write all that the learner knows. The one that `load` returns carries on exactly as this one would."""
        require_kind("a path", path, str, PathLike)
        save(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Learner":
        """Open a file that `save` wrote, or the folder of a `streamunits learn` run."""
        require_kind("a path", path, str, PathLike)
        learner = load(Path(path) / RUN_STATE if Path(path).is_dir() else path, "learner", from_version_1)
        if not isinstance(learner, cls):
            raise InputError(f"{path}: does not hold a learner")
        return learner

    def _rows(self, lattice: Lattice | PhoneRows) -> PhoneRows:
        return self._units.model.perceive(lattice if isinstance(lattice, PhoneRows) else PhoneRows.of(lattice))

    def _recognising(self) -> Model:
        return self._units.recognising() if isinstance(self._units, FixedUnits) else self._units.model
