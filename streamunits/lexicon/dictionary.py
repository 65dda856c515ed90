"""W: each unit is a short sequence of columns, and each column is a running sum of the rows of V that it explained.

Everything else here is derived from those sums: each column's emission and transition probabilities, an index that
shortlists the units that may begin at a row (a fast match), and a hash table that finds a unit by its phones.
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
        ("serial", "i8"),  # distinguishes it from earlier units that had the same number
        ("layout", "i8"),  # changes when columns are added or dropped
        ("key", "i8"),  # a hash of its columns' likeliest phones
        ("next", "i8"),  # another unit in the same bucket, or −1
        ("usage", "f8"),  # its recent tokens, which set its prior
        (
            "provisional_usage",
            "f8",
        ),  # the part of the usage that is only an estimate, and is removed after the next replay
        ("tokens", "f8"),  # its total count of tokens, which decays only with a half-life
        ("mass", "f8"),  # the count of tokens in its columns, which decays as they do
        ("indexed_at", "f8"),  # its usage when it was last indexed
        ("past_gain", "f8"),  # a decaying sum of its gains in earlier reviews, in nats
        ("past_tokens", "f8"),  # the matching sum of the tokens that made those gains
        ("margin", "f8"),  # its gain less its price, at its last review
    ],
    align=True,
)
COLUMN = np.dtype(
    [
        ("head", "i4"),  # its likeliest phone
        ("visits", "f4"),  # the tokens in which it took a row
        ("onsets", "f4"),  # the count of its rows in which a phone began
        ("total", "f4"),  # the count of all its rows
        ("marked", "f4"),  # the count of its rows whose stress was known
        ("stress", "f4"),  # the summed stress of those rows, which is the stress row of W
        ("repeat", "f4"),  # the probability of a self-loop
        ("skip", "f4"),  # the probability of a deletion
    ],
    align=True,
)
TOTALS = np.dtype(
    [
        ("usage", "f8"),
        ("types", "f8"),  # Σ min(usage, 1)
        ("utterances", "f8"),  # a count that decays at the same rate as the usage
        ("n_units", "i8"),
        ("n_numbers", "i8"),  # every unit's number is less than this
        ("first_free", "i8"),  # no lower number is free
        ("n_columns", "i8"),  # every column in use comes before this one
        ("serial", "i8"),
    ],
    align=True,
)

INDEXED_ROWS = 5  # the index scores this many rows from the start of a token
STEPS_PER_NAT = 8  # the index holds log scores, quantised to integers
ABSENT = -20_000  # the bound of a unit that must never be shortlisted

_UNINDEXED_NATS = 1.5  # the nats assumed for each column beyond the reach of the index
_SPARE_UNITS, _SPARE_COLUMNS = 192, 2048  # room for the units that one episode may create
_PERMANENT_WEIGHT = 1e-3  # the prior weight that each token of a reported unit leaves permanently


@saved("dictionary", "totals units columns counts emissions index_scores bounds buckets")
class Dictionary(NamedTuple):
    """The units, their columns and the tables derived from them. The arrays have spare room for kernels to fill."""

    totals: Array  # one record of `TOTALS`
    units: Array  # of `UNIT`
    columns: Array  # of `COLUMN`
    counts: SparseTable  # (columns, phones): W, before each column is scaled to sum to 1
    emissions: Array  # (columns, phones): √(smoothed W / the phone's unigram probability)
    index_scores: Array  # (INDEXED_ROWS, phones, units): each unit's approximate log score for a phone
    bounds: Array  # the rest of each unit's score in the index: its log prior and its later rows
    buckets: Array  # the first unit with each hash

    @classmethod
    def empty(cls, n_phones: int = 0, n_units: int = 256, n_columns: int = 2 * _SPARE_COLUMNS) -> "Dictionary":
        """Make an empty dictionary with room for these numbers of phones, units and columns."""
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
        """Return the numbers of all the units that exist, whether or not they are reported."""
        return np.flatnonzero(self.units["length"])

    def columns_of(self, units: Array) -> Array:
        """Return these units' columns, one unit after another."""
        lengths = self.units["length"][units]
        return np.repeat(self.units["first"][units] - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())

    def repacked(self, n_phones: int, least_units: int = 0, spare_columns: int = 0) -> "Dictionary":
        """Return a copy with no gaps between the columns, and with room for more units and for so many phones."""
        living, (_, old_phones, old_units) = self.living(), self.index_scores.shape
        used, lengths = self.columns_of(living), self.units["length"][living]
        n_units = max(old_units, (max(len(living), least_units) * 5 // 4 + _SPARE_UNITS) // 128 * 128 + 128)
        new = self.empty(n_phones, n_units, 3 * len(used) // 2 + 2 * _SPARE_COLUMNS + spare_columns)
        new.totals[:], new.units[:old_units], new.bounds[:old_units] = self.totals, self.units, self.bounds
        new.totals["n_columns"], new.units["first"][living] = len(used), np.cumsum(lengths) - lengths
        new.columns[: len(used)], new.index_scores[:, :old_phones, :old_units] = self.columns[used], self.index_scores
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
    """Tell whether the dictionary must be repacked before it can take this many more units and columns."""
    totals = dictionary.totals[0]
    return totals.n_units + n_units > len(dictionary.units) or totals.n_columns + n_columns > len(dictionary.columns)


@inlined
def extend_key(key: int, phone: int) -> int:
    """Hash a string of phones, one at a time, starting from 1."""
    return key * 1_000_003 + phone


@inlined
def weight_of(unit: Item, settings: Settings) -> float:
    """Return a unit's unnormalised prior. It has a floor, so a word that has long gone unheard stays possible."""
    usage = unit.usage - settings.discount * min(unit.usage, 1.0)
    return max(usage, _PERMANENT_WEIGHT * min(unit.tokens, settings.most_tokens) * (unit.margin > 0))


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
    """Move a unit to the hash bucket of another key. A key of 0 takes it out of the table."""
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
    """Give a unit new, empty columns. Return whether there was room."""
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
    """Delete these units. Their numbers will be used again."""
    totals, blank = dictionary.totals[0], np.zeros(1, UNIT)
    for unit in units:
        add_usage(dictionary.totals, dictionary.units[unit], -dictionary.units[unit].usage)
        _relink(dictionary.units, dictionary.buckets, unit, 0)
        dictionary.units[unit], dictionary.bounds[unit] = blank[0], ABSENT
        totals.n_units, totals.first_free = totals.n_units - 1, min(totals.first_free, unit)


@ordered_kernel
def add_usage(totals: Array, unit: Item, change: float) -> None:
    """Change a unit's usage, which cannot fall below 0. Call `refresh` afterwards."""
    usage = max(unit.usage + change, 0.0)
    totals[0].usage += usage - unit.usage
    totals[0].types += min(usage, 1.0) - min(unit.usage, 1.0)
    unit.usage = usage


@ordered_kernel
def refresh(dictionary: Dictionary, channel: Channel, units: Array, settings: Settings, reindex: bool) -> None:
    """Derive these units' emission and transition probabilities from their counts.

    Updating the index is slow. Unless `reindex` is set, a unit is indexed only if it is new, or if the input is noisy
    and its usage has grown by half.
    """
    counts, emissions, confusions, state = dictionary.counts, dictionary.emissions, channel.confusions, channel.state[0]
    n_phones, prior, most = counts.width, settings.duration_prior, settings.duration_range
    inverses, scratch = np.empty(n_phones, np.float32), np.empty(n_phones, np.float32)
    for phone in range(n_phones):
        inverses[phone] = 1 / channel.chances[phone]
    for number in units:
        unit, key = dictionary.units[number], 1
        weight, bound = weight_of(unit, settings), _UNINDEXED_NATS * max(unit.length - INDEXED_ROWS, 0)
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
            # Smoothing gives the remaining probability to the phones that the column's own are confused with.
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
    """Store a unit's score for each phone in each of a token's first rows, summed over the possible alignments."""
    unit, emissions, index = dictionary.units[number], dictionary.emissions, dictionary.index_scores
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
