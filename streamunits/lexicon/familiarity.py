"""How many tokens of a test item the model remembers."""

import math

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lattice.rows import PhoneRows
from streamunits.lexicon.activations import match
from streamunits.lexicon.channel import Channel
from streamunits.lexicon.dictionary import Dictionary
from streamunits.lexicon.model import Model
from streamunits.lexicon.prior import perfect_match
from streamunits.lexicon.readout import LONGEST_WORD
from streamunits.lexicon.shapes import read_columns
from streamunits.symbols import feature_code

_PARTS = 0.05  # the smoothing grows by this fraction for each token with all the item's phones and pairs
_GAP_COST = 2.0  # the cost of an insertion or a deletion, where a substitution costs 1
_FARTHEST = 3.0  # times the blur; a unit that is further from the item counts for under 0.02%


def remembered_tokens(model: Model, heard: PhoneRows, blur: float, smoothing: float) -> float:
    """Return the sum of the units' tokens, weighted by their similarity to the whole item, plus the `smoothing`.

    With a `blur`, a unit at edit distance d has the weight exp(−(d / blur)²). With none, its weight is its relative
    likelihood, and the smoothing grows with the phones and pairs that the units share with the item.
    """
    rows, living, dictionary = model.encode(heard), model.dictionary.living(), model.dictionary
    if not (len(rows) and len(living)):
        return smoothing
    tokens, silence = dictionary.units["tokens"][living], model.channel.state[0]["silence"]
    item, strings = (
        rows["best"][rows["onset"] & (rows["best"] != silence)],
        read_columns(dictionary, silence, living)[0],
    )
    if blur:
        return float(tokens @ np.exp(-np.square(_distances(strings, item, _FARTHEST * blur) / blur))) + smoothing
    whole, parts = (
        tokens @ _relative_likelihoods(dictionary, model.channel, rows, living),
        tokens @ _overlaps(strings, item) ** 4,
    )
    return float(whole + smoothing * (1 + _PARTS * parts))


def _overlaps(strings: Array, item: Array) -> Array:
    """Return the Bhattacharyya coefficient Σ √(c w) between each string's feature counts and the item's."""
    own, theirs = _codes(item[None].astype(np.int64)), _codes(strings[:, : np.count_nonzero(strings.any(axis=0)) + 2])
    features, counts = np.unique(own[own > 0], return_counts=True)
    return _shared(theirs, features, counts) / np.sqrt(np.maximum((theirs > 0).sum(axis=1) * counts.sum(), 1))


def _codes(strings: Array) -> Array:
    """Return the `feature_code`s of each string's phones, pairs and pairs with one between, or 0 past its end."""
    width = strings.shape[1]
    reaches = [(strings[:, : max(width - reach, 0)], strings[:, reach:], reach) for reach in range(3)]
    return np.hstack([feature_code(first, last, reach) * (last > 0) for first, last, reach in reaches])


@ordered_kernel
def _shared(codes: Array, features: Array, counts: Array) -> Array:
    """Return Σ √(c w) for each row of `codes`, where w counts a feature in the row and c in the item."""
    sums = np.zeros(len(codes))
    for i in range(len(codes)):
        for j, feature in enumerate(features):
            found = 0
            for place in range(codes.shape[1]):
                found += codes[i, place] == feature
            sums[i] += np.sqrt(found * counts[j])
    return sums


@ordered_kernel
def _distances(strings: Array, item: Array, farthest: float) -> Array:
    """Return each string's weighted edit distance from the item, or infinity if it is over `farthest`."""
    distances, costs = np.full(len(strings), math.inf), np.empty(len(item) + 1)
    for i, string in enumerate(strings):
        for j in range(len(costs)):
            costs[j] = j * _GAP_COST
        for phone in string:
            if not phone:
                break
            diagonal = costs[0]
            costs[0] = least = diagonal + _GAP_COST
            for j in range(len(item)):
                cost = min(diagonal + (phone != item[j]), min(costs[j], costs[j + 1]) + _GAP_COST)
                diagonal, costs[j + 1], least = costs[j + 1], cost, min(least, cost)
            if least > farthest:
                break
        if costs[-1] <= farthest:
            distances[i] = costs[-1]
    return distances


@ordered_kernel
def _relative_likelihoods(dictionary: Dictionary, channel: Channel, rows: Array, numbers: Array) -> Array:
    """Return each unit's likelihood for all the rows, relative to that of a perfect match."""
    state, likelihoods, places = channel.state[0], np.zeros(len(numbers)), np.zeros(LONGEST_WORD)
    for i, number in enumerate(numbers):
        unit = dictionary.units[number]
        for k in range(unit.length):
            places[k] = 0.0
        for t in range(len(rows) + 1):
            row, arriving = rows[min(t, len(rows) - 1)], 1.0 * (t == 0)
            perfect = perfect_match(channel, row)
            for k in range(unit.length):
                column, here = dictionary.columns[unit.first + k], places[k]
                score = match(dictionary.emissions, unit.first + k, row, state.exponent)
                places[k] = (
                    (arriving * (1 - column.skip) + here * column.repeat) * score + here * state.insertion
                ) / perfect
                arriving = arriving * column.skip + here * (1 - column.repeat - state.insertion)
            likelihoods[i] = arriving
    return likelihoods
