"""Cross-situational learning: the referent rows of W say how much of each referent a token of each unit explains.

The referents, or things in view, are rows of V for a whole lattice. As in eq. 4, a unit's entry is its share of that
row, summed over scenes and divided by its tokens. A pair of a unit and a thing competes for that share with every other
pair that has the same unit or the same thing, which gives a bias towards mutual exclusivity.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streamunits.errors import InputError
from streamunits.kernels import Array, ordered_kernel
from streamunits.referents import MOST_REFERENTS, Saliences
from streamunits.state import saved

NAMING = 0.25  # a unit is said to name a thing only if its entry of W is at least this

# `tokens` are those heard with anything in view, and `total` is the sum of the unit's shares.
_UNIT_SUMS = np.dtype([("serial", "i8"), ("tokens", "f8"), ("total", "f8")], align=True)
_CANDIDATES = 64  # the units that are kept for each thing
_PRIOR_TOKENS = 4.0  # pseudo-count: each unit starts with this many tokens that explained nothing
_UNNAMED = 0.1  # the background explains a thing by this times the odds that it is in view
_PRIOR_SCENES = 10  # pseudo-count for those odds: scenes in which the thing was absent
_WEIGHT = 3.0  # the weight in H of the referent rows' log likelihood, relative to that of the phones
# A cap on that term for each of a unit's columns, since a crowded scene would overflow forward-backward.
_MOST_NATS = 6.0


@saved("scene", "things saliences n_episodes units serials amounts shares weight")
class Scene(NamedTuple):
    """What was in view during one lattice and, once that has been learned from, its shares in W."""

    things: Array
    saliences: Array
    n_episodes: int = 0
    units: Array = np.zeros(0, np.int64)
    serials: Array = np.zeros(0, np.int64)
    amounts: Array = np.zeros(0)  # each unit's expected tokens
    shares: Array = np.zeros((0, 0))  # (things, units)
    weight: float = 0.0  # the current weight of those shares, after forgetting


@saved("meanings", "prior numbers seen n_scenes candidates serials counts together unit_sums scenes")
class Meanings:
    """The associations between units and referents. They are sparse: each thing keeps only its strongest units.

    `prior` is a pseudo-count that is added to every pair's shares. A larger one makes the learner slower to commit.
    """

    def __init__(self, prior: float) -> None:
        self.prior, self.n_scenes = prior, 0
        self.numbers: dict[str, int] = {}
        self.seen = np.zeros(0)  # the scenes that had each thing
        self.candidates, self.serials = np.zeros((2, 0, _CANDIDATES), np.int64)
        self.counts = np.zeros((0, _CANDIDATES))  # each candidate's shares of the thing
        self.together = np.zeros((0, _CANDIDATES))  # each candidate's tokens while the thing was in view
        self.unit_sums = np.zeros(0, _UNIT_SUMS)  # by the unit's number
        self.scenes: dict[int, Scene] = {}  # those that may be replayed

    def look(self, referents: Saliences) -> Scene:
        """Return the scene of these referents, leaving out any not seen before. Nothing is learned."""
        known = [thing for thing in referents if thing in self.numbers]
        return Scene(
            np.array([self.numbers[own] for own in known], np.int64), np.array([referents[own] for own in known])
        )

    def see(self, referents: Saliences) -> Scene:
        """Return the scene of these referents, after numbering the new ones and counting them all as seen."""
        if len(self.numbers) + len(new := [thing for thing in referents if thing not in self.numbers]) > MOST_REFERENTS:
            raise InputError(f"there are more than the limit of {MOST_REFERENTS:,} different referents")
        self.numbers.update(zip(new, range(len(self.numbers), MOST_REFERENTS), strict=False))
        if len(self.numbers) > len(self.seen):
            more = len(self.numbers) * 5 // 4 - len(self.seen)
            self.seen = np.pad(self.seen, (0, more))
            rows = ((0, more), (0, 0))
            self.candidates, self.serials = np.pad(self.candidates, rows), np.pad(self.serials, rows)
            self.counts, self.together = np.pad(self.counts, rows), np.pad(self.together, rows)
        scene = self.look(referents)
        self.seen[scene.things] += 1
        self.n_scenes += 1
        return scene

    def relevance(self, scene: Scene, units: Array) -> Array:
        """Return the factor by which a scene changes each unit's prior.

        Its log is what the referent rows' log-likelihood gains by one token of the unit, over the things' usual rates.
        """
        rates = self.seen[scene.things] / (self.n_scenes + 1)
        gains = _WEIGHT * _log_gains(self._tables(), units, scene.things, scene.saliences, rates)
        return np.exp(np.minimum(gains, _MOST_NATS * units["length"][: len(gains)]))

    def learn(self, scene: Scene, tokens: Sequence[Array], units: Array, weight: float = 1.0) -> Scene:
        """Assign a scene's referents to the `tokens` of its episodes, and add the shares to W, times `weight`."""
        numbers, amounts = _amounts(np.concatenate(tokens), units)
        seen = self.seen[scene.things]
        background = np.square(_UNNAMED * seen / (self.n_scenes - seen + _PRIOR_SCENES))
        shares = _shares(self._tables(), units, scene.things, scene.saliences, numbers, amounts, background, self.prior)
        scene = Scene(*scene[:2], len(tokens), numbers, units["serial"][numbers], amounts, shares, weight)
        self._add(scene, units, weight)
        return scene

    def take_back(self, scene: Scene, units: Array) -> None:
        """Remove a scene's shares from W."""
        self._add(scene, units, -scene.weight)

    def fade(self, factor: float) -> None:
        """Multiply all the associations by a forgetting factor."""
        self.counts *= factor
        self.together *= factor
        for name in ("tokens", "total"):
            self.unit_sums[name] *= factor
        self.scenes = {number: own._replace(weight=own.weight * factor) for number, own in self.scenes.items()}

    def keep_scenes(self, numbers: Iterable[int]) -> None:
        """Keep only these scenes for replay. The shares of the others stay in W."""
        self.scenes = {number: self.scenes[number] for number in numbers if number in self.scenes}

    def named(self, units: Array) -> dict[int, dict[str, float]]:
        """Return the things that each unit names, with their entries of W, the strongest first.

        A word with no referent may become associated with a thing that is often in view. So while the unit is heard,
        the thing must also be absent less than half as often as usual.
        """
        things, places = np.nonzero((self.counts > 0) & (units["serial"][self.candidates] == self.serials))
        tokens = self.unit_sums["tokens"][numbers := self.candidates[things, places]]
        values = self.counts[things, places] / (tokens + _PRIOR_TOKENS)
        informative = 2 * self.together[things, places] > tokens * (1 + 1e-6 + self.seen[things] / self.n_scenes)
        names, found = list(self.numbers), dict[int, dict[str, float]]()
        for place in sorted(np.flatnonzero(informative & (values >= NAMING)), key=lambda place: -values[place]):
            found.setdefault(int(numbers[place]), {})[names[things[place]]] = float(values[place])
        return found

    def evoked(self, amounts: Array, units: Array) -> dict[str, float]:
        """Return the referent rows of WH, given each unit's expected tokens. The strongest thing comes first."""
        sums, names = _evoked(self._tables(), units, amounts), list(self.numbers)
        order = np.argsort(-sums, kind="stable")[: np.count_nonzero(sums)]
        return dict(zip(map(names.__getitem__, order.tolist()), sums[order].tolist(), strict=True))

    def _tables(self) -> "_Tables":
        return self.candidates, self.serials, self.counts, self.unit_sums

    def _add(self, scene: Scene, units: Array, weight: float) -> None:
        if len(self.unit_sums) < len(units):
            self.unit_sums = np.append(self.unit_sums, np.zeros(len(units) - len(self.unit_sums), _UNIT_SUMS))
        _add(
            self._tables(),
            self.together,
            units,
            scene.things,
            scene.units,
            scene.serials,
            scene.amounts,
            scene.shares,
            weight,
        )


_Tables = tuple[Array, Array, Array, Array]


@ordered_kernel
def _amounts(tokens: Array, units: Array) -> tuple[Array, Array]:
    """Return the units that still exist among some tokens, and how many each has."""
    sums = np.zeros(len(units))
    for token in tokens:
        sums[token.unit] += token.amount * (units[token.unit].serial == token.serial)
    numbers = np.flatnonzero(sums)
    return numbers, sums[numbers]


@ordered_kernel
def _log_gains(tables: _Tables, units: Array, things: Array, saliences: Array, rates: Array) -> Array:
    (candidates, serials, counts, unit_sums), gains = tables, np.zeros(len(tables[3]))
    for number, own_sums in enumerate(unit_sums):
        gains[number] = -own_sums.total / (own_sums.tokens + _PRIOR_TOKENS) * (own_sums.serial == units[number].serial)
    for i, thing in enumerate(things):
        for k, number in enumerate(candidates[thing]):
            if counts[thing, k] > 0 and serials[thing, k] == units[number].serial:
                gains[number] += saliences[i] * np.log1p(
                    counts[thing, k] / (unit_sums[number].tokens + _PRIOR_TOKENS) / rates[i]
                )
    return gains


@ordered_kernel
def _shares(
    tables: _Tables,
    units: Array,
    things: Array,
    saliences: Array,
    numbers: Array,
    amounts: Array,
    background: Array,
    prior: float,
) -> Array:
    """Return (things, units) shares. No thing gives more than its salience, and no unit takes more than its tokens."""
    (_, serials, counts, unit_sums), fits = tables, np.zeros((len(things), len(numbers)))
    by_thing, by_unit = background.copy(), np.zeros(len(numbers))
    for j, number in enumerate(numbers):
        serial = units[number].serial
        tokens = unit_sums[number].tokens if number < len(unit_sums) and unit_sums[number].serial == serial else 0.0
        for i, thing in enumerate(things):
            count = 0.0
            for k in range(_CANDIDATES):
                count += counts[thing, k] * (serials[thing, k] == serial)
            fits[i, j] = ((count + prior) / (tokens + _PRIOR_TOKENS)) ** 2
            by_thing[i] += amounts[j] * fits[i, j]
            by_unit[j] += saliences[i] * fits[i, j]
    for i in range(len(things)):
        for j in range(len(numbers)):
            competition = by_thing[i] + by_unit[j] - min(amounts[j], 1.0) * saliences[i] * fits[i, j]
            fits[i, j] *= amounts[j] * saliences[i] / competition
    return fits


@ordered_kernel
def _add(
    tables: _Tables,
    together: Array,
    units: Array,
    things: Array,
    numbers: Array,
    own: Array,
    amounts: Array,
    shares: Array,
    weight: float,
) -> None:
    """Add shares to the units that still have the serials `own`. A new candidate takes the place of a weaker one."""
    candidates, serials, counts, unit_sums = tables
    for j, number in enumerate(numbers):
        if units[number].serial != own[j]:
            continue
        own_sums = unit_sums[number]
        if own_sums.serial != own[j]:
            own_sums.serial, own_sums.tokens, own_sums.total = own[j], 0.0, 0.0
        own_sums.tokens = max(own_sums.tokens + weight * amounts[j], 0.0)
        for i, thing in enumerate(things):
            place, least, change = 0, np.inf, weight * shares[i, j]
            for k in range(_CANDIDATES):
                if serials[thing, k] == own[j]:
                    place = k
                    break
                count = counts[thing, k] * (serials[thing, k] == units[candidates[thing, k]].serial)
                if count < least:
                    place, least = k, count
            if serials[thing, place] != own[j]:
                if change <= least:
                    continue
                if least:
                    unit_sums[candidates[thing, place]].total -= least
                candidates[thing, place], serials[thing, place], counts[thing, place] = number, own[j], 0.0
                together[thing, place] = 0.0
            change = max(change, -counts[thing, place])
            counts[thing, place] += change
            own_sums.total += change
            together[thing, place] = max(together[thing, place] + weight * amounts[j], 0.0)


@ordered_kernel
def _evoked(tables: _Tables, units: Array, amounts: Array) -> Array:
    (candidates, serials, counts, unit_sums), sums = tables, np.zeros(len(tables[0]))
    for thing in range(len(sums)):
        for k, number in enumerate(candidates[thing]):
            if amounts[number] and counts[thing, k] > 0 and serials[thing, k] == units[number].serial:
                sums[thing] += amounts[number] * counts[thing, k] / (unit_sums[number].tokens + _PRIOR_TOKENS)
    return sums
