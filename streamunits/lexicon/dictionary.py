"""W: each unit is a few columns in a row, and each column is a running sum of the rows of V that it has explained.

All else here follows from those sums: what a column expects to hear, and two indexes that find the units worth trying.
"""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, Item, inlined, ordered_kernel
from streamunits.lexicon.channel import Channel
from streamunits.lexicon.counting import scatter
from streamunits.lexicon.readout import LONGEST_WORD
from streamunits.lexicon.settings import Settings
from streamunits.nmf.sparse import SparseTable, copy_row, entries
from streamunits.state import saved

UNIT = np.dtype(
    [
        ("length", "i8"),  # in columns; 0 where the unit's number is free
        ("first", "i8"),  # its first column
        ("serial", "i8"),  # tells it from earlier units of the same number
        ("layout", "i8"),  # changes when columns are added or dropped
        ("key", "i8"),  # a hash of its columns' likeliest phones
        ("next", "i8"),  # another unit in the same bucket, or −1
        ("usage", "f8"),  # its recent tokens, which set its prior
        ("loan", "f8"),  # the part of those that is only a guess, until the next replay
        ("tokens", "f8"),  # all that it has had
        ("mass", "f8"),  # the tokens that its columns hold
        ("indexed_at", "f8"),  # its usage when it was last indexed
        ("past_gain", "f8"),  # the nats that it gained in earlier reviews
        ("past_tokens", "f8"),  # and with how many tokens
        ("margin", "f8"),  # its gain less its price, at its last review
    ],
    align=True,
)
COLUMN = np.dtype(
    [
        ("head", "i4"),  # its likeliest phone
        ("visits", "f4"),  # the tokens in which it took a row
        ("onsets", "f4"),  # the rows of it in which a phone began
        ("total", "f4"),
        ("marked", "f4"),  # the rows of it whose stress was known
        ("stress", "f4"),  # and their summed stress: the stress row of W
        ("repeat", "f4"),
        ("skip", "f4"),
    ],
    align=True,
)
TOTALS = np.dtype(
    [
        ("usage", "f8"),
        ("types", "f8"),  # Σ min(usage, 1)
        ("utterances", "f8"),  # forgotten as usage is
        ("n_units", "i8"),
        ("n_numbers", "i8"),  # no unit has a higher number
        ("first_free", "i8"),  # no lower number is free
        ("n_columns", "i8"),  # no unit has a later column
        ("serial", "i8"),
    ],
    align=True,
)

INDEXED_ROWS = 5
STEPS_PER_NAT = 8  # the index holds whole numbers
ABSENT = -20_000

_OPTIMISM = 1.5  # nats for each column that the index does not reach
_SPARE_UNITS, _SPARE_COLUMNS = 192, 2048  # room for the births of one episode
_REMEMBERED = 1e-3  # the usage that each token leaves for good


@saved("dictionary", "totals units columns counts emissions shortcuts bounds buckets")
class Dictionary(NamedTuple):
    """The arrays have room to spare, so that kernels can add units."""

    totals: Array  # one record of `TOTALS`
    units: Array  # of `UNIT`
    columns: Array  # of `COLUMN`
    counts: SparseTable  # (columns, phones): W, before each column is scaled to sum to 1
    emissions: Array  # (columns, phones): the square root of W, smoothed, over each phone's chance at large
    shortcuts: Array  # (INDEXED_ROWS, phones, units): the index, which has about each unit's score for a phone
    bounds: Array  # and for its prior and later rows
    buckets: Array  # the first unit with each hash

    @classmethod
    def empty(cls, n_phones: int = 0, n_units: int = 256, n_columns: int = 2 * _SPARE_COLUMNS) -> "Dictionary":
        """Make a dictionary with room for so many of each."""
        return cls(
            np.zeros(1, TOTALS),
            np.zeros(n_units, UNIT),
            np.zeros(n_columns, COLUMN),
            SparseTable.empty(n_columns, n_phones, np.float32),
            np.zeros((n_columns, n_phones), np.float32),
            np.zeros((INDEXED_ROWS, n_phones, n_units), np.int8),
            np.full(n_units, ABSENT, np.int16),
            np.full(1 << n_units.bit_length(), -1),
        )

    def living(self) -> Array:
        """Return the numbers of the units."""
        return np.flatnonzero(self.units["length"])

    def columns_of(self, units: Array) -> Array:
        """Return these units' columns, one unit after another."""
        lengths = self.units["length"][units]
        return np.repeat(self.units["first"][units] - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())

    def repacked(self, n_phones: int, least_units: int = 0, spare_columns: int = 0) -> "Dictionary":
        """Return a copy with no gaps between the columns, and with room for more units and for so many phones."""
        living, (_, old_phones, old_units) = self.living(), self.shortcuts.shape
        used, lengths = self.columns_of(living), self.units["length"][living]
        n_units = max(old_units, (max(len(living), least_units) * 5 // 4 + _SPARE_UNITS) // 128 * 128 + 128)
        new = self.empty(n_phones, n_units, 3 * len(used) // 2 + 2 * _SPARE_COLUMNS + spare_columns)
        new.totals[:], new.units[:old_units], new.bounds[:old_units] = self.totals, self.units, self.bounds
        new.totals["n_columns"], new.units["first"][living] = len(used), np.cumsum(lengths) - lengths
        new.columns[: len(used)], new.shortcuts[:, :old_phones, :old_units] = self.columns[used], self.shortcuts
        _copy_counts(self.counts, used, new.counts)
        new.emissions[: len(used), :old_phones] = self.emissions[used]
        _link_all(new.units, new.buckets)
        return new


@ordered_kernel
def _copy_counts(source: SparseTable, columns: Array, target: SparseTable) -> None:
    for new, old in enumerate(columns):
        copy_row(source, old, target, new, 1.0)


@ordered_kernel
def is_crowded(dictionary: Dictionary, n_units: int = _SPARE_UNITS, n_columns: int = _SPARE_COLUMNS) -> bool:
    """Tell whether it is time to repack, since there is no room for so many more units and columns."""
    totals = dictionary.totals[0]
    return totals.n_units + n_units > len(dictionary.units) or totals.n_columns + n_columns > len(dictionary.columns)


@inlined
def extend_key(key: int, phone: int) -> int:
    """Hash a string of phones, one at a time, starting from 1."""
    return key * 1_000_003 + phone


@inlined
def weight_of(unit: Item, settings: Settings) -> float:
    """Return a unit's prior, but for a common divisor. A word that has not been heard for long stays possible."""
    usage = unit.usage - settings.discount * min(unit.usage, 1.0)
    return max(usage, _REMEMBERED * min(unit.tokens, settings.most_tokens) * (unit.margin > 0))


@ordered_kernel
def look_up(units: Array, buckets: Array, key: int) -> int:
    """Return the lowest number of a unit with this key, or −1."""
    found, unit = -1, buckets[scatter(key, len(buckets))]
    while unit >= 0:
        found = unit if units[unit].key == key and not 0 <= found < unit else found
        unit = units[unit].next
    return found


@ordered_kernel
def _relink(units: Array, buckets: Array, unit: int, key: int) -> None:
    """Move a unit to the bucket of another key. Key 0 has none."""
    if units[unit].key:
        bucket = scatter(units[unit].key, len(buckets))
        before = buckets[bucket]
        if before == unit:
            buckets[bucket] = units[unit].next
        else:
            while units[before].next != unit:
                before = units[before].next
            units[before].next = units[unit].next
    units[unit].key = key
    if key:
        bucket = scatter(key, len(buckets))
        units[unit].next, buckets[bucket] = buckets[bucket], unit


@ordered_kernel
def _link_all(units: Array, buckets: Array) -> None:
    for unit in range(len(units)):
        key, units[unit].key = units[unit].key, 0
        _relink(units, buckets, unit, key)


@ordered_kernel
def allot_columns(dictionary: Dictionary, unit: int, length: int) -> bool:
    """Give a unit fresh, empty columns, if there is room."""
    totals, own = dictionary.totals[0], dictionary.units[unit]
    if totals.n_columns + length > len(dictionary.columns):
        return False
    totals.serial += 1
    own.first, own.length, own.layout = totals.n_columns, length, totals.serial
    totals.n_columns += length
    return True


@ordered_kernel
def create(dictionary: Dictionary, length: int, key: int) -> int:
    """Return the number of a new unit with empty columns, or −1 if there is no room."""
    totals, units = dictionary.totals[0], dictionary.units
    while totals.first_free < len(units) and units[totals.first_free].length:
        totals.first_free += 1
    unit = totals.first_free
    if unit == len(units) or not allot_columns(dictionary, unit, length):
        return -1
    units[unit].serial = totals.serial
    totals.n_units, totals.n_numbers = totals.n_units + 1, max(totals.n_numbers, unit + 1)
    _relink(units, dictionary.buckets, unit, key)
    return unit


@ordered_kernel
def remove(dictionary: Dictionary, units: Array) -> None:
    """Forget these units. Their numbers will be used again."""
    totals, blank = dictionary.totals[0], np.zeros(1, UNIT)
    for unit in units:
        add_usage(dictionary.totals, dictionary.units[unit], -dictionary.units[unit].usage)
        _relink(dictionary.units, dictionary.buckets, unit, 0)
        dictionary.units[unit], dictionary.bounds[unit] = blank[0], ABSENT
        totals.n_units, totals.first_free = totals.n_units - 1, min(totals.first_free, unit)


@ordered_kernel
def add_usage(totals: Array, unit: Item, change: float) -> None:
    """Change a unit's usage, which cannot fall below 0. `refresh` must follow."""
    usage = max(unit.usage + change, 0.0)
    totals[0].usage += usage - unit.usage
    totals[0].types += min(usage, 1.0) - min(unit.usage, 1.0)
    unit.usage = usage


@ordered_kernel
def refresh(dictionary: Dictionary, channel: Channel, units: Array, settings: Settings, reindex: bool) -> None:
    """Derive these units' emissions and transitions from their counts.

    The index is dear to update. Unless `reindex` is set, it waits until a unit in noisy input has grown by half.
    """
    counts, emissions, confusions, state = dictionary.counts, dictionary.emissions, channel.confusions, channel.state[0]
    n_phones, prior, most = counts.width, settings.duration_prior, settings.duration_range
    inverses, scratch = np.empty(n_phones, np.float32), np.empty(n_phones, np.float32)
    for phone in range(n_phones):
        inverses[phone] = 1 / channel.chances[phone]
    for number in units:
        unit, key = dictionary.units[number], 1
        weight, bound = weight_of(unit, settings), _OPTIMISM * max(unit.length - INDEXED_ROWS, 0)
        tried = weight > max(settings.least_weight, 1e-9)
        dictionary.bounds[number] = STEPS_PER_NAT * (np.log(weight) + bound) if tried else ABSENT
        if weight < settings.least_weight and dictionary.columns[unit.first].total:
            continue
        for c in range(unit.first, unit.first + unit.length):
            column, total, common, largest = dictionary.columns[c], np.float32(0), 0.0, np.float32(0)
            for place in entries(counts.runs, c):
                total += counts.values[place]
            own_share = np.float32(1 / (total + settings.column_prior))
            for phone in range(n_phones):
                scratch[phone] = 0
            # The rest of the probability goes to what the column's phones are mistaken for.
            least = np.float32(min(0.02, 0.5 / n_phones) * total)
            for place in entries(counts.runs, c):
                count = counts.values[place]
                scratch[counts.keys[place]] = count * own_share
                if count > least:
                    common += count
                    if count > largest:
                        largest, column.head = count, counts.keys[place]
            for place in entries(counts.runs, c):
                if counts.values[place] > least:
                    share = np.float32(counts.values[place] / common * settings.column_prior * own_share)
                    phone = counts.keys[place]
                    for other in range(n_phones):
                        scratch[other] += share * confusions[phone, other]
            for phone in range(n_phones):
                emissions[np.uint64(c), phone] = np.sqrt(scratch[phone] * inverses[phone] + np.float32(1e-12))
            repeat = (max(total - column.visits, 0.0) + prior * state.repeat) / (total + prior)
            skip = (max(unit.mass - column.visits, 0.0) + prior * state.skip) / (unit.mass + prior)
            column.repeat, column.skip = min(repeat, most * state.repeat, 0.8), min(skip, most * state.skip, 0.8)
            column.total, key = total, extend_key(key, column.head)
        if unit.length and key != unit.key:
            _relink(dictionary.units, dictionary.buckets, number, key)
        if tried and (reindex or not unit.indexed_at or (state.noise and unit.usage > 1.5 * unit.indexed_at)):
            _index(dictionary, number, state.insertion, scratch)


@ordered_kernel
def _index(dictionary: Dictionary, number: int, insertion: float, scores: Array) -> None:
    """Score each phone in each of a token's first rows, over the columns that the row may fall in."""
    unit, emissions, index = dictionary.units[number], dictionary.emissions, dictionary.shortcuts
    unit.indexed_at, places, ended, bits = max(unit.usage, 0.5), np.zeros(LONGEST_WORD), 0.0, scores.view(np.int32)
    first, own = np.uint64(unit.first), np.uint64(number)
    for t in range(INDEXED_ROWS):
        arriving = 1.0 * (t == 0)
        for k in range(min(unit.length, INDEXED_ROWS + 3)):
            column, here = dictionary.columns[unit.first + k], places[k]
            places[k] = arriving * (1 - column.skip) + here * column.repeat
            arriving = arriving * column.skip + here * (1 - column.repeat)
        ended += arriving
        for phone in range(len(scores)):
            scores[phone] = ended + insertion + 1e-6
        for k in range(min(unit.length, INDEXED_ROWS + 3)):
            share = np.float32(places[k])
            if share > 1e-6:
                for phone in range(len(scores)):
                    scores[phone] += share * emissions[first + np.uint64(k), phone] ** 2
        # The bits of a float, read as an integer, are nearly linear in its logarithm.
        for phone in range(len(scores)):
            index[t, phone, own] = int((bits[phone] - 0x3F7A3BEA) * (STEPS_PER_NAT * np.log(2) / 2**23))
