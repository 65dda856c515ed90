"""A lattice as counts (Stouten, Demuynck & Van hamme 2007, section 3).

p(α)    posteriors[arc]
h(α)    labels[arc]
Δ_αβ    1 / the posterior of the node that arcs α and β share
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from streamunits.errors import require_count, require_kind
from streamunits.kernels import Array, kernel
from streamunits.lattice.graph import Lattice
from streamunits.symbols import SILENCE, pair_key

LONGEST_GAP = 8
LEAST_COUNT = 0.01  # the learners leave out smaller counts

_cached_key = lru_cache(maxsize=1 << 15)(pair_key)


class Counts(NamedTuple):
    """Expected counts of items and of pairs of items.

    Item `lasts[i]` came `reaches[i]` arcs after item `firsts[i]`. A reach of 0 counts one item alone.
    """

    firsts: Array
    lasts: Array
    reaches: Array
    counts: Array


def count_items(lattice: Lattice, items: Array, max_gap: int, least: float) -> Counts:
    """Apply eq. 5 and 6 with h(α) = `items[arc]`. No pair includes or spans an arc whose item is negative.

    Terms under a hundredth of `least` are not added up.
    """
    require_count("max_gap", max_gap, 0, LONGEST_GAP)
    n_items, arrivals = max(1, items.max() + 1), np.argsort(lattice.targets, kind="stable")
    keys, terms = _terms(
        lattice.sources, lattice.targets, arrivals, items, lattice.posteriors, n_items, max_gap + 1, least / 100
    )
    keys, places = np.unique(keys, return_inverse=True)
    counts = np.bincount(places, terms)
    rest, lasts = np.divmod(keys[counts > least], n_items)
    reaches, firsts = np.divmod(rest, n_items)
    return Counts(firsts, lasts, reaches, counts[counts > least])


def count_vector(lattice: Lattice, max_gap: int = 0, least: float = 0.0, silence: bool = True) -> dict[str, float]:
    """Return the expected number of each phone (eq. 5) and each pair of adjacent phones (eq. 6).

    `max_gap` adds the distant pairs with up to that many phones between them. Counts no greater than `least`
    are left out, and so are those that involve silence if `silence` is off.

    >>> count_vector(Lattice.from_phones(["N", "AY", "N"]), max_gap=1)
    {'N': 2.0, 'AY': 1.0, 'N AY': 1.0, 'AY N': 1.0, 'N _ N': 1.0}
    """
    return window_counts(lattice, 0, max_gap, least, silence)[0]


def window_counts(
    lattice: Lattice, spacing: int, max_gap: int = 0, least: float = 0.0, silence: bool = True
) -> list[dict[str, float]]:
    """Divide the count vector among triangular windows about `spacing` phones apart, or one window if it is 0.

    The windows' counts add up to the count vector.
    """
    require_kind("a Lattice", lattice, Lattice)
    phones, sources, targets, labels = lattice.phones, lattice.sources, lattice.targets, lattice.labels
    silent = np.array([phone == SILENCE for phone in phones])[labels]
    # A pause is as wide as a window, so that the words on its two sides share little.
    places = _places(sources, targets, np.where(silent, max(spacing, 1), 1.0), lattice.posteriors)
    n_spans = max(1, round(places[-1] / spacing)) if spacing else 0
    steps = np.clip((places[sources] + places[targets]) / 2 / places[-1], 0, 1) * n_spans * spacing
    items = np.where(silent & (not silence), -1, steps.round().astype(np.int64) * len(phones) + labels)
    firsts, lasts, reaches, counts = count_items(lattice, items, max_gap, least / 2)
    earlier, later = np.divmod((firsts // len(phones) + lasts // len(phones)) / (2 * spacing or 1), 1)

    shape = (n_spans + 2, max_gap + 2, len(phones), len(phones))
    cells = np.ravel_multi_index((earlier.astype(int), reaches, firsts % len(phones), lasts % len(phones)), shape)
    cells, owners = np.unique([cells, cells + np.prod(shape[1:])], return_inverse=True)
    counts = np.bincount(owners.ravel(), np.concatenate([counts * (1 - later), counts * later]))
    entries = (*np.unravel_index(cells[counts > least], shape), counts[counts > least])
    windows: list[dict[str, float]] = [{} for _ in range(n_spans + 1)]
    for window, reach, first, last, count in zip(*(column.tolist() for column in entries), strict=True):
        windows[window][_cached_key(phones[first], phones[last], reach - 1) if reach else phones[first]] = count
    return windows


@kernel
def _places(sources: Array, targets: Array, widths: Array, posteriors: Array) -> Array:
    """Return the expected width of the path up to each node."""
    places, node_posteriors = np.zeros(targets.max() + 1), np.zeros(targets.max() + 1)
    for arc in range(len(sources)):
        target, weight = targets[arc], posteriors[arc] + 1e-100
        node_posteriors[target] += weight
        places[target] += (places[sources[arc]] + widths[arc] - places[target]) * weight / node_posteriors[target]
    return places


@kernel
def _terms(
    sources: Array,
    targets: Array,
    arrivals: Array,
    items: Array,
    posteriors: Array,
    n_items: int,
    longest_reach: int,
    floor: float,
) -> tuple[Array, Array]:
    """Return the terms of the sums, each under the key (reach · n_items + first) · n_items + last."""
    n_nodes, keys, terms = targets[arrivals[-1]] + 1, [0], [0.0]
    node_posteriors = np.full(n_nodes, 1e-300)
    # For each node, the probability of passing it with an item so many arcs back, under reach · n_items + item.
    starts, behind, chances = np.zeros(n_nodes + 1, np.int64), [0], [0.0]
    sums, touched = np.zeros((longest_reach + 1) * n_items), np.empty((longest_reach + 1) * n_items, np.int64)
    arrival = leaving = 0
    for node in range(n_nodes):
        starts[node], n_touched = len(behind), 0
        while arrival < len(arrivals) and targets[arrivals[arrival]] == node:
            arc, arrival = arrivals[arrival], arrival + 1
            node_posteriors[node] += posteriors[arc]
            if items[arc] >= 0:
                n_touched = _gather(sums, touched, n_touched, n_items + items[arc], posteriors[arc])
                onward = posteriors[arc] / node_posteriors[sources[arc]]
                for entry in range(starts[sources[arc]], starts[sources[arc] + 1]):
                    if behind[entry] < longest_reach * n_items:
                        n_touched = _gather(sums, touched, n_touched, behind[entry] + n_items, chances[entry] * onward)
        for key in touched[:n_touched]:
            if sums[key] > floor:
                behind.append(key)
                chances.append(sums[key])
            sums[key] = 0
        n_touched = 0
        while leaving < len(sources) and sources[leaving] == node:
            if items[leaving] >= 0:
                n_touched = _gather(sums, touched, n_touched, items[leaving], posteriors[leaving])
            leaving += 1
        for item in touched[:n_touched]:
            keys.append(item * n_items + item)
            terms.append(sums[item])  # eq. 5
            for entry in range(starts[node], len(behind)):
                term = chances[entry] * sums[item] / node_posteriors[node]  # eq. 6
                if term > floor:
                    keys.append(behind[entry] * n_items + item)
                    terms.append(term)
            sums[item] = 0
    return np.array(keys), np.array(terms)


@kernel
def _gather(sums: Array, touched: Array, n_touched: int, key: int, amount: float) -> int:
    if amount > 0 and not sums[key]:
        touched[n_touched], n_touched = key, n_touched + 1
    sums[key] += amount
    return n_touched
