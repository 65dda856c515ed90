"""Turn the columns of W into the `Unit`s that users see."""

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lexicon.dictionary import Dictionary
from streamunits.lexicon.model import Model
from streamunits.lexicon.readout import LONGEST_WORD
from streamunits.lexicon.shapes import read_columns
from streamunits.lexicon.unit import LEAST_FEATURE, Unit
from streamunits.nmf.sparse import entries
from streamunits.symbols import MOST_PHONES, feature_key

_LEAST_SHARE = 0.01  # a phone with a smaller fraction of its position in the word is left out


def reported(model: Model) -> Array:
    """Return the numbers of the units that the learner believes are words."""
    units = model.dictionary.units
    return np.flatnonzero((units["margin"] > 0) & (units["tokens"] >= model.settings.least_tokens))


def spellings(model: Model) -> dict[int, tuple[str, ...]]:
    """Return the phones of each reported unit."""
    numbers, names = reported(model), list(model.table.numbers)
    strings = read_columns(model.dictionary, model.channel.state[0]["silence"], numbers)[0]
    phones, ends = (
        [names[phone] for phone in strings[strings > 0].tolist()],
        np.cumsum((strings > 0).sum(axis=1)).tolist(),
    )
    spans = zip(numbers.tolist(), [0, *ends], ends, strict=False)
    return {number: tuple(phones[start:end]) for number, start, end in spans if end > start}


def describe(model: Model, max_gap: int) -> list[Unit]:
    """Return the reported units, strongest first. Their features are the expected counts of eq. 5 and 6 in a token."""
    phones, names = spellings(model), list(model.table.numbers)
    numbers, silence = np.fromiter(phones, np.int64), model.channel.state[0]["silence"]
    places = read_columns(model.dictionary, silence, numbers)[1]
    owners, codes, values = _expected_counts(model.dictionary, silence, numbers, places, max_gap)
    distinct, inverse = np.unique(owners << 32 | codes, return_inverse=True)
    owners, codes, values = distinct >> 32, distinct & 0xFFFFFFFF, np.bincount(inverse, values)
    values = values / np.bincount(owners, values)[owners]
    order = np.lexsort((-values, owners))
    order = order[values[order] >= LEAST_FEATURE]
    distinct, inverse = np.unique(codes[order], return_inverse=True)
    keys = np.array([feature_key(code, names) for code in distinct.tolist()], object)[inverse].tolist()
    features, ends = (
        list(zip(keys, values[order].tolist(), strict=True)),
        np.cumsum(np.bincount(owners[order])).tolist(),
    )
    sizes = model.dictionary.units["tokens"][numbers] * model.dictionary.units["length"][numbers]
    fields = zip(phones.items(), (sizes / (sizes.sum() or 1)).tolist(), [0, *ends], ends, strict=False)
    named = model.meanings.named(model.dictionary.units) if model.meanings else {}
    units = [
        Unit(number, string, weight, dict(features[start:end]), named.get(number, {}))
        for (number, string), weight, start, end in fields
    ]
    return sorted(units, key=lambda unit: -unit.weight)


@ordered_kernel
def _expected_counts(
    dictionary: Dictionary, silence: int, numbers: Array, places: Array, max_gap: int
) -> tuple[Array, Array, Array]:
    """Return the expected counts of phones and pairs in one token of each unit.

    The three arrays hold an index into `numbers`, a `feature_code` and a count. A feature may be listed more than once.
    Neighbouring columns that stand for one phone are pooled.
    """
    owners, codes, counts = [0][:0], [0][:0], [0.0][:0]
    n_phones = dictionary.counts.width
    pooled, phones = np.zeros(n_phones), np.empty((LONGEST_WORD, n_phones), np.int64)
    shares, sizes = np.empty((LONGEST_WORD, n_phones)), np.zeros(LONGEST_WORD, np.int64)
    for i, number in enumerate(numbers):
        unit = dictionary.units[number]
        for place in range(LONGEST_WORD):
            total, sizes[place] = 0.0, 0
            for k in range(unit.length):
                if places[i, k] == place:
                    for entry in entries(dictionary.counts.runs, unit.first + k):
                        phone = dictionary.counts.keys[entry]
                        count = dictionary.counts.values[entry] * (phone != silence)
                        pooled[phone], total = pooled[phone] + count, total + count
            if not total:
                break
            for phone in range(n_phones):
                if pooled[phone] >= min(_LEAST_SHARE, 1 / n_phones) * total:
                    phones[place, sizes[place]], shares[place, sizes[place]] = phone, pooled[phone] / total
                    sizes[place] += 1
                pooled[phone] = 0.0
            for reach in range(min(max_gap + 1, place) + 1):
                for a in range(sizes[place - reach]):
                    for b in range(sizes[place]) if reach else range(a, a + 1):
                        count = shares[place, b] * (shares[place - reach, a] if reach else 1.0)
                        if count >= LEAST_FEATURE or not reach:
                            owners.append(i)
                            codes.append(
                                (reach * MOST_PHONES + phones[place - reach, a]) * MOST_PHONES + phones[place, b]
                            )
                            counts.append(count)
    return np.array(owners), np.array(codes), np.array(counts)
