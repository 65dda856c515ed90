"""Which counts a token gives to its unit, and what the columns then say of mishearing."""

from typing import NamedTuple

import numpy as np

from streamunits.lattice.slots import Slots
from streamunits.numerics import Array, kernel
from streamunits.symbols import MOST_PHONES
from streamunits.units.parsing import Tokens

# In a token, the odds of a phone are multiplied by its count per token in the unit, plus the first of these. The
# odds that nothing was said are multiplied by the second.
_STRANGE, _UNSAID = 0.05, 0.12


class Table(NamedTuple):
    """The units, as the kernels take them."""

    features: Array
    masses: Array
    sizes: Array
    letters: Array
    lengths: Array
    tokens: Array
    n_phones: int


@kernel
def _phone_counts(table: Table, unit: int) -> tuple[Array, Array]:
    """Return how often each phone comes in the unit's spelling, and in all its tokens."""
    spelled, heard = np.zeros(table.n_phones), np.zeros(table.n_phones)
    for place in range(table.lengths[unit]):
        spelled[table.letters[unit, place]] += 1
    for entry in range(table.sizes[unit]):
        if table.features[unit, entry] >= MOST_PHONES**2:
            break
        heard[table.features[unit, entry] % MOST_PHONES] = table.masses[unit, entry]
    return spelled, heard


@kernel
def _spare(table: Table, unit: int, slots: Slots, slot: int) -> float:
    (spelled, heard), spare, n = _phone_counts(table, unit), 0.0, table.tokens[unit]
    for rank, phone in enumerate(slots.phones[slot]):
        spare += slots.posteriors[slot, rank] * max(heard[phone] - n * spelled[phone], 0.0)
    return spare / (n + 5)


@kernel
def widen(table: Table, slots: Slots, tokens: Tokens) -> Tokens:
    """Give a slot of noise to the word beside it whose unit has more often had that phone to spare.

    Otherwise a unit that lacks a weak first or last phone could never gain it.
    """
    starts, ends, units = tokens.starts.copy(), tokens.ends.copy(), tokens.units
    for after in range(len(units) + 1):
        first = ends[after - 1] if after else 0
        last = starts[after] - 1 if after < len(units) else len(slots.heard) - 1
        if first <= last:
            left = after > 0 and units[after - 1] >= 0 and not slots.pauses[first]
            right = after < len(units) and units[after] >= 0 and not slots.pauses[last + 1]
            if left and right and first == last:
                left = _spare(table, units[after - 1], slots, first) >= _spare(table, units[after], slots, first)
                right = not left
            if left:
                ends[after - 1] += 1
            if right:
                starts[after] -= 1
    return Tokens(starts, ends, units)


@kernel
def shares_of(table: Table, slots: Slots, tokens: Tokens) -> Array:
    """Return each count as it seems once its word is known, or 0 if it is a junction or belongs to no unit."""
    odds, norms = np.empty((len(tokens.units), table.n_phones)), np.ones(len(slots.heard))
    owners = np.full(len(slots.heard), -1)
    for token, unit in enumerate(tokens.units):
        if unit >= 0:
            spelled, heard = _phone_counts(table, unit)
            for phone in range(table.n_phones):
                odds[token, phone] = min((spelled[phone] + heard[phone]) / (table.tokens[unit] + 1), 1.0) + _STRANGE
            for slot in range(tokens.starts[token], tokens.ends[token]):
                owners[slot], norms[slot] = token, _UNSAID * slots.empty[slot]
                for rank, phone in enumerate(slots.phones[slot]):
                    norms[slot] += slots.posteriors[slot, rank] * odds[token, phone]
    shares = np.zeros(len(slots.counts))
    for i, feature in enumerate(slots.features):
        first, last = slots.firsts[i], slots.lasts[i]
        if owners[first] >= 0 and owners[first] == owners[last]:
            share = slots.counts[i] * odds[owners[last], feature % MOST_PHONES] / norms[last]
            if feature >= MOST_PHONES**2:
                share *= odds[owners[first], feature // MOST_PHONES % MOST_PHONES] / norms[first]
            shares[i] = min(share, max(1.0, slots.counts[i]))
    return shares


@kernel
def deal(table: Table, slots: Slots, tokens: Tokens, shares: Array, weights: Array) -> tuple[Array, Array]:
    """Add the tokens' weights to their units' totals. Return each share's unit, or −1, and its weighted value."""
    owners, units, weighted = np.full(len(slots.heard), -1), np.full(len(shares), -1), np.zeros(len(shares))
    for token, unit in enumerate(tokens.units):
        if unit >= 0:
            total = table.tokens[unit] + weights[token]
            table.tokens[unit] = total if total > 1e-9 else 0.0
            for slot in range(tokens.starts[token], tokens.ends[token]):
                owners[slot] = token
    for i, share in enumerate(shares):
        token = owners[slots.firsts[i]]
        if share and token >= 0 and weights[token]:
            units[i], weighted[i] = tokens.units[token], share * weights[token]
    return units, weighted


@kernel
def departures(table: Table, units: Array) -> tuple[Array, Array, Array]:
    """For each unit, return the phones that its spelling promises, and the shares that its column lacks and adds."""
    promised, missing, extra = np.zeros(len(units)), np.zeros(len(units)), np.zeros(len(units))
    for i, unit in enumerate(units):
        spelled, heard = _phone_counts(table, unit)
        promised[i] = table.tokens[unit] * table.lengths[unit]
        for phone in range(table.n_phones):
            difference = (heard[phone] - table.tokens[unit] * spelled[phone]) / promised[i]
            missing[i] += max(-difference, 0.0)
            extra[i] += max(difference, 0.0)
    return promised, missing, extra
