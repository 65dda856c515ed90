"""A lattice as counts (Stouten, Demuynck & Van hamme 2007, section 3).

p(α)    posteriors[arc]
h(α)    labels[arc]
Δ_αβ    1 / the posterior of the node that arcs α and β share
"""

from functools import lru_cache

import numpy as np

from streamunits.errors import InputError, require_count
from streamunits.lattice.graph import Lattice
from streamunits.numerics import Array, kernel
from streamunits.symbols import SILENCE, pair_key

LONGEST_GAP = 8
_MOST_CELLS = 50_000_000

_cached_key = lru_cache(maxsize=1 << 15)(pair_key)


def count_vector(lattice: Lattice, max_gap: int = 0, least: float = 0.0) -> dict[str, float]:
    """Return the expected number of each phone (eq. 5) and each pair of adjacent phones (eq. 6).

    `max_gap` adds the distant pairs with up to that many phones between them. Counts no greater than `least`
    are left out.

    >>> count_vector(Lattice.from_phones(["N", "AY", "N"]), max_gap=1)
    {'N': 2.0, 'AY': 1.0, 'N AY': 1.0, 'AY N': 1.0, 'N _ N': 1.0}
    """
    return window_counts(lattice, 0, max_gap, least)[0]


def window_counts(
    lattice: Lattice, spacing: int, max_gap: int = 0, least: float = 0.0, silence: bool = True
) -> list[dict[str, float]]:
    """Divide the count vector among triangular windows about `spacing` phones apart, or one window if it is 0.

    The windows' counts add up to the count vector. With `silence` off, counts that involve silence are left out.
    """
    require_count("max_gap", max_gap, 0, LONGEST_GAP)
    phones, sources, targets, labels = lattice.phones, lattice.sources, lattice.targets, lattice.labels
    counted = np.array([silence or phone != SILENCE for phone in phones])
    # A pause is as wide as a window, so that the words on its two sides share little.
    widths = np.array([max(spacing, 1) if phone == SILENCE else 1.0 for phone in phones])
    places = _places(sources, targets, widths[labels], lattice.posteriors)
    n_spans = max(1, round(places[-1] / spacing)) if spacing else 0
    if (n_spans + 1) * (max_gap + 1) * len(phones) ** 2 > _MOST_CELLS:
        raise InputError(f"{places[-1]:,.0f} phones of {len(phones):,} kinds are too many for one lattice")
    places = np.clip(places * (n_spans / places[-1]), 0, n_spans)
    singles, pairs = _count(sources, targets, labels, lattice.posteriors, counted, places, n_spans, max_gap)

    windows: list[dict[str, float]] = [{} for _ in range(n_spans + 1)]
    for window, phone, count in _entries(singles, least):
        windows[window][phones[phone]] = count
    for window, gap, first, second, count in _entries(pairs, least):
        windows[window][_cached_key(phones[first], phones[second], gap)] = count
    return windows


def _entries(counts: Array, least: float) -> zip:
    found = np.flatnonzero(counts > least)
    return zip(
        *(axis.tolist() for axis in np.unravel_index(found, counts.shape)),
        counts.flat[found].tolist(),
        strict=True,
    )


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
def _count(
    sources: Array,
    targets: Array,
    labels: Array,
    posteriors: Array,
    counted: Array,
    places: Array,
    n_spans: int,
    max_gap: int,
) -> tuple[Array, Array]:
    n_phones, node_posteriors = len(counted), np.zeros(len(places))
    # behind[node, gap, φ]: the probability of passing the node with φ as the label gap + 1 arcs back
    behind = np.zeros((len(places), max_gap + 1, n_phones))
    singles = np.zeros((n_spans + 2, n_phones))
    pairs = np.zeros((n_spans + 2, max_gap + 1, n_phones, n_phones))
    for arc in range(len(sources)):
        source, target, label, posterior = sources[arc], targets[arc], labels[arc], posteriors[arc]
        node_posteriors[target] += posterior
        if not counted[label]:
            continue
        behind[target, 0, label] += posterior
        window, later = divmod((places[source] + places[target]) / 2, 1.0)
        singles[int(window), label] += posterior * (1 - later)  # eq. 5
        singles[int(window) + 1, label] += posterior * later
        if node_posteriors[source] > 1e-300:
            onward = posterior / node_posteriors[source]
            window, later = divmod(places[source], 1.0)
            for gap in range(max_gap + 1):
                for phone in range(n_phones):
                    if behind[source, gap, phone] > 0:
                        count = behind[source, gap, phone] * onward  # eq. 6
                        pairs[int(window), gap, phone, label] += count * (1 - later)
                        pairs[int(window) + 1, gap, phone, label] += count * later
                        if gap < max_gap:
                            behind[target, gap + 1, phone] += count
    return singles[:-1], pairs[:-1]
