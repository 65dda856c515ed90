"""The whole model: W with its referent rows, the channel, the spelling model and the cues to word boundaries."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lattice.rows import PhoneRows
from streamunits.lexicon.activations import Search, Trellis, forward_backward
from streamunits.lexicon.channel import Channel, tally
from streamunits.lexicon.dictionary import Dictionary, is_crowded, refresh, remove
from streamunits.lexicon.episode import Episode
from streamunits.lexicon.junctions import Junctions, junction_odds
from streamunits.lexicon.meanings import Meanings, Scene
from streamunits.lexicon.parts import PART_NAMES, Parts, pack_parts
from streamunits.lexicon.proposals import Proposal, adopt
from streamunits.lexicon.settings import Settings
from streamunits.lexicon.spelling import Spelling
from streamunits.lexicon.stress import Stress
from streamunits.lexicon.unit import PhoneTable
from streamunits.lexicon.updates import Shares, add_shares, learn_rows
from streamunits.state import saved
from streamunits.symbols import SILENCE

WINDOW = 64  # the most rows that are tiled at once
_CUTS = slice(32, 51)  # the rows of a window at which a longer stretch may be cut
_NO_SCENE = np.ones(0)


@saved("model", "vowels known_noise dictionary channel spelling junctions meanings stress", phones="table")
class Model:
    """The tables of the model, with the operations that all the online learners share.

    `vowels` lists the vowels. If it is empty, the classes of phones are inferred. `known_noise` is the rate of
    simulated errors in perception.
    """

    settings, search = Settings(), Search()
    stress_prior_words = 5.0

    def __init__(self, vowels: Sequence[str] = (), known_noise: float = 0.0) -> None:
        self.table, self.vowels, self.known_noise = PhoneTable(), list(vowels), known_noise
        self.dictionary, self.channel = Dictionary.empty(), Channel.empty()
        self.spelling, self.junctions = Spelling.empty(), Junctions.empty()
        self.meanings: Meanings | None = None  # None until a referent has been seen
        self.stress: Stress | None = None  # None until stress has been heard
        self.admit(vowels)

    @cached_property
    def parts(self) -> Parts:
        """The tables and constants as kernels take them. It is packed again after any of them has been replaced."""
        return pack_parts(*(getattr(self, name) for name in PART_NAMES))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in PART_NAMES:
            vars(self).pop("parts", None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "parts"}

    def admit(self, phones: Sequence[str]) -> None:
        """Give numbers to any new phones. One spare number is kept for unknown phones in test input."""
        if self.table.numbers.keys() >= set(phones) and len(self.channel.chances):
            return
        self.table.admit(phones)
        numbers, state = self.table.numbers, self.channel.state[0]
        state["n_phones"], state["silence"] = len(numbers), numbers.get(SILENCE, -1)
        if (more := len(numbers) // 8 * 8 + 8 - len(self.channel.chances)) > 0:
            self.channel, self.spelling = self.channel.widened(more), self.spelling.widened(more)
            self.dictionary = self.dictionary.repacked(len(self.channel.chances))
            self.update()

    def update(self) -> None:
        """Bring the channel, the classes of phones and all the units up to date with what has been heard."""
        self.channel.update(self.junctions.error_rate, self.settings, self.known_noise)
        self.spelling.classify(self.table.encode(self.vowels))
        self.refresh(self.dictionary.living())

    def refresh(self, units: Array, reindex: bool = True) -> None:
        """Derive again all that follows from these units' counts."""
        refresh(self.dictionary, self.channel, units, self.settings, reindex)

    def make_room(self, repack: bool) -> None:
        """Make sure that the tables have room for another episode."""
        if repack:
            self.dictionary = self.dictionary.repacked(len(self.channel.chances))
        if (triples := self.spelling.triples.with_room()) is not self.spelling.triples:
            self.spelling = self.spelling._replace(triples=triples)

    def reserve(self, n_units: int, length: int) -> None:
        """Make sure that the dictionary has room for `n_units` more units of this mean length."""
        if is_crowded(self.dictionary, n_units, n_units * length):
            least_units = int(self.dictionary.totals[0]["n_units"]) + n_units
            self.dictionary = self.dictionary.repacked(len(self.channel.chances), least_units, n_units * length)

    def perceive(self, rows: PhoneRows) -> PhoneRows:
        """Return the rows as the model perceives them. This class leaves them unchanged."""
        return rows

    def encode(self, rows: PhoneRows) -> Array:
        """Return the rows with the model's own numbers for their phones."""
        numbers = self.table.numbers
        return _renumbered(rows.table, np.fromiter(map(numbers.get, rows.phones, repeat(len(numbers))), np.int16))

    def hear(self, rows: PhoneRows) -> Array:
        """Count the phones of rows that are about to be learned from, and encode them."""
        self.admit(rows.phones)
        first, stressed = _tally(self.parts, encoded := self.encode(rows))
        if stressed:
            self.stress = self.stress or Stress(self.stress_prior_words)
            self.stress.hear(encoded, self.spelling)
        if first:
            self.update()
        return encoded

    def junction_odds(self, rows: Array, cut_start: bool, cut_end: bool, learning: bool = False) -> Array:
        """Return the odds of a junction before each row, and then, if `learning`, count the rows' n-grams."""
        if learning and (ngrams := self.junctions.ngrams.with_room()) is not self.junctions.ngrams:
            self.junctions = self.junctions._replace(ngrams=ngrams)
        odds = junction_odds(self.parts, rows, cut_start, cut_end, learning)
        return odds * self.stress.junction_odds(rows) if self.stress else odds

    def learn_stress(self, episode: Episode) -> None:
        """Count where stress fell in the words of an episode. This is done once for each."""
        if self.stress:
            self.stress.learn(episode.rows, episode.tiling, self.spelling, episode.weights[0])

    def infer(self, rows: Array, cut_start: bool = False, cut_end: bool = False) -> Trellis:
        """Find H for at most `WINDOW` rows. Nothing is learned."""
        return forward_backward(self.parts, rows, self.junction_odds(rows, cut_start, cut_end), _NO_SCENE)

    def relevance(self, scene: Scene | None) -> Array:
        """Return the factor by which the things in view change each unit's prior."""
        return self.meanings.relevance(scene, self.dictionary.units) if scene and self.meanings else _NO_SCENE

    def learn(self, episode: Episode, attention: float = 1.0, scene: Scene | None = None) -> Array:
        """Infer H for an episode and add its shares to W, replacing any that it added before. Return its chart."""
        relevance, earlier = self.relevance(scene), episode.shares[:]  # numba types a plain tuple more quickly
        tokens, activations, roles, chart, episode.tiling, likelihood, crowded = learn_rows(
            self.parts, episode.rows, episode.junctions, relevance, earlier, episode.weights, attention
        )
        episode.shares, episode.weights = Shares(tokens, activations, roles), (attention, attention, attention)
        episode.surprise = -likelihood / len(episode.rows)
        self.make_room(crowded)
        return chart

    def take_back(self, episode: Episode) -> None:
        """Remove an episode's shares from W."""
        (usage, columns, tokens), parts = episode.weights, (self.dictionary, self.channel, self.spelling)
        add_shares(*parts, episode.rows, episode.shares, (-usage, -columns, -tokens), self.settings)

    def fade(self, usage: float, columns: float, tokens: float) -> None:
        """Multiply the usage, the columns and the tokens by their forgetting factors. Call `settle_usage` next."""
        dictionary = self.dictionary
        for table, names, factor in (
            (dictionary.units, ("usage", "provisional_usage"), usage),
            (dictionary.totals, ("utterances",), usage),
            (dictionary.units, ("tokens",), tokens),
            (dictionary.units, ("mass",), columns),
            (dictionary.columns, ("visits", "onsets", "total", "marked", "stress"), columns),
        ):
            for name in names:
                table[name] *= factor
        dictionary.counts.scale(columns)
        self.spelling.fade(usage)
        if self.meanings:
            self.meanings.fade(tokens)

    def settle_usage(self, least: float) -> None:
        """Recompute the total usage. Remove units with less than `least`, unless they have tokens enough to report."""
        dictionary, units = self.dictionary, self.dictionary.units
        dictionary.totals["usage"], dictionary.totals["types"] = units["usage"].sum(), units["usage"].clip(0, 1).sum()
        faint = (units["usage"] < least) & (units["tokens"] < self.settings.least_tokens)
        remove(dictionary, np.flatnonzero(faint & (units["length"] > 0)))

    def keep_at_most(self, n_units: int) -> None:
        """If there are more than `n_units` units, remove the least used, leaving a little room."""
        if self.dictionary.totals["n_units"].item() > n_units:
            units, living = self.dictionary.units, self.dictionary.living()
            uses = units["usage"][living] + 0.01 * units["tokens"][living]
            remove(self.dictionary, living[np.argsort(uses, kind="stable")[: len(living) - n_units * 31 // 32]])

    def windows(self, rows: Array, cut_start: bool = False) -> Iterator[tuple[int, int, bool, bool]]:
        """Divide rows at their pauses, and long stretches where a word is likeliest to end.

        Yield each window's start and end, and whether those are such cuts.
        """
        start = 0
        for end in _stretch_ends(rows).tolist():
            while end - start > WINDOW:
                trellis = self.infer(rows[start : start + WINDOW], cut_start, True)
                cut = start + _CUTS.start + int((trellis.forward * trellis.backward)[_CUTS].argmax())
                yield start, cut, cut_start, True
                start, cut_start = cut, True
            if end > start:
                yield start, end, cut_start, False
            start, cut_start = end, False

    def add_word(self, phones: Sequence[str], tokens: float, number: int) -> None:
        """Add a reported unit with these phones and tokens, under a number that is not in use."""
        self.admit(phones)
        if number >= len(self.dictionary.units) or is_crowded(self.dictionary):
            self.dictionary = self.dictionary.repacked(len(self.channel.chances), number)
        counts, ones = (
            np.equal.outer(self.table.encode(phones), np.arange(len(self.channel.chances))),
            np.ones(len(phones), np.float32),
        )
        totals, unit = self.dictionary.totals[0], self.dictionary.units[number]
        totals["first_free"] = number
        adopt(self.dictionary, Proposal(counts.astype(np.float32), ones, ones, tokens, tokens), False)
        totals["first_free"] = 0
        unit["provisional_usage"], unit["tokens"], unit["margin"] = 0, max(tokens, self.settings.least_tokens), 1
        self.refresh(np.array([number]))


@ordered_kernel
def _tally(parts: Parts, rows: Array) -> tuple[bool, bool]:
    """Count the rows' phones. Return whether they are the first ever heard, and whether their stress is known."""
    first = parts.channel.state[0].rows == 0
    tally(parts.channel, rows)
    return first, len(rows) > 0 and rows[0].stress > 0


@ordered_kernel
def _stretch_ends(rows: Array) -> Array:
    """Return where each stretch between pauses ends."""
    ends, n = np.empty(len(rows), np.int64), 0
    for t in range(1, len(rows) + 1):
        ends[n] = t
        n += t == len(rows) or rows[t].after_pause
    return ends[:n]


@ordered_kernel
def _renumbered(rows: Array, numbers: Array) -> Array:
    rows = rows.copy()
    for row in rows:
        row.best = numbers[row.best]
        for i in range(row.size):
            row.phones[i] = numbers[row.phones[i]]
    return rows
