"""The periodic review of online NMF, which escapes local optima by split and merge moves.

Small updates cannot undo an early mistake, such as two words in one unit. But what the learner remembers makes a small
batch problem: the buffered vectors, plus one summary row for each unit, which holds its share of all the forgotten
vectors. The current solution and two alternatives are fitted to that problem, and the best is kept. A large problem is
searched on a sample of its features.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamunits.kernels import Array, kernel
from streamunits.nmf.batch import Factorization, descend
from streamunits.nmf.updates import TINY, Rows, padded, share
from streamunits.state import saved

_POLISH_ITERATIONS, _ITERATIONS = 20, 40
_TOLERANCE = 1e-4
_LONGEST_PAST = 128  # the forgotten data weighs at most as much as this many episodes
_SAMPLE_PER_UNIT = 256  # a problem with more non-zero values than this for each unit is sampled down to about that size
_FINAL_ITERATIONS = 4  # on all the values, after a search on a sample


@saved("vector_episode", "rows total activations shares seconds surprise")
@dataclass
class Episode:
    """Vectors that arrived together, and the shares that they have added to the dictionary's masses."""

    rows: Rows  # scaled to sum to 1, so that data of any size suits float32
    total: float
    activations: Array  # (rows, units), padded, in the scale of `rows`
    shares: Array  # (values, units), likewise
    seconds: float
    surprise: float


def review(masses: Array, episodes: Sequence[Episode], n_forgotten: int, rng: np.random.Generator) -> Array:
    """Return better (units, features) masses, and rewrite the episodes' shares to agree with them."""
    summary, totals = _summary(masses, _held(episodes, masses.shape))
    rows = Rows.stack([*(episode.rows for episode in episodes), summary])

    # A summary row makes its unit look more necessary than the vectors behind it would, so a long past is
    # down-weighted. Otherwise no unit could ever be freed for a word that first occurs late.
    past = min(1.0, _LONGEST_PAST / max(1, n_forgotten))
    sizes = [len(episode.activations) for episode in episodes]
    weights = np.append(np.repeat([episode.total for episode in episodes], sizes), past * totals)
    weights /= weights.max()
    fit, replaced = _search(
        rows._replace(values=(rows.values * np.repeat(weights, np.diff(rows.offsets))).astype(np.float32)),
        masses / (masses.sum(axis=1, keepdims=True) + 1e-300),
        weights[:, None]
        * np.vstack([*(episode.activations[:, : len(masses)] for episode in episodes), np.eye(len(masses))]),
        rng,
    )
    if past < 1 and not replaced:
        return masses

    activations = padded(fit.activations)
    shares = share(rows, padded(fit.dictionary.T), activations, len(masses), 1)
    for episode, first, last in zip(episodes, np.cumsum([0, *sizes]), np.cumsum(sizes), strict=False):
        episode.activations = activations[first:last].copy()
        episode.shares = shares[rows.offsets[first] : rows.offsets[last]].copy()
    updated, bounds = _held(episodes, masses.shape), rows.offsets[sum(sizes) :]
    for first, last, total in zip(bounds, bounds[1:], totals, strict=False):
        _add_shares(updated.T, rows.features[first:last], shares[first:last], total)
    return updated


@kernel
def _summary(masses: Array, held: Array) -> tuple[Rows, Array]:
    """Return a row for each unit with what it has of the forgotten vectors, scaled to sum to 1, and their totals."""
    offsets, totals, n = np.zeros(len(masses) + 1, np.int64), np.zeros(len(masses)), 0
    features, values, own = (
        np.empty(masses.size, np.uint32),
        np.empty(masses.size, np.float32),
        np.empty(masses.shape[1]),
    )
    for unit in range(len(masses)):
        for feature in range(len(own)):
            forgotten = masses[unit, feature] - held[unit, feature]
            if forgotten > 1e-6 * masses[unit, feature]:  # less is only rounding
                features[n], own[n - offsets[unit]], n = feature, forgotten, n + 1
                totals[unit] += forgotten
        offsets[unit + 1] = n
        for i in range(offsets[unit], n):
            values[i] = own[i - offsets[unit]] / totals[unit]
    return Rows(offsets, features[:n], values[:n]), totals


def _held(episodes: Sequence[Episode], shape: tuple[int, ...]) -> Array:
    """Return the part of the masses that came from these episodes."""
    held = np.zeros(shape[::-1])
    for episode in episodes:
        _add_shares(held, episode.rows.features, episode.shares, episode.total)
    return held.T


@kernel
def _add_shares(masses: Array, features: Array, shares: Array, factor: float) -> None:
    """Add a multiple of (values, units) shares to (features, units) masses."""
    for i in range(len(features)):
        total, own = masses[features[i]], shares[i]
        for unit in range(len(total)):
            total[unit] += own[unit] * factor


def _search(rows: Rows, dictionary: Array, activations: Array, rng: np.random.Generator) -> tuple[Factorization, bool]:
    """Return what `_best_fit` does, but search a large problem on a sample of its features."""
    if len(rows.values) <= (size := _SAMPLE_PER_UNIT * len(dictionary)):
        return _best_fit(rows, dictionary, activations, rng)
    sample, features = _sample(rows, size, rng)
    fit, replaced = _best_fit(sample, dictionary[:, features], activations, rng)
    # The features outside the sample start from their current values.
    whole = dictionary / 4
    whole[:, features] += 0.75 * fit.dictionary
    return descend(rows, _smoothed(whole, 0.3), _smoothed(fit.activations.T, 0.01).T, _FINAL_ITERATIONS, 0), replaced


def _sample(rows: Rows, size: int, rng: np.random.Generator) -> tuple[Rows, Array]:
    """Return the rows with only some of their features, numbered afresh, and those features' old numbers.

    They have about `size` values in all. Features with large values are preferred, but any may be drawn.
    """
    counts = np.bincount(features := rows.features.astype(np.intp))
    means = np.bincount(features, rows.values) / np.maximum(counts, 1)
    order = np.argsort(-means * rng.lognormal(0, 0.5, len(means)))
    chosen = np.zeros(len(counts), bool)
    chosen[order[: np.searchsorted(np.cumsum(counts[order]), size) + 1]] = True
    kept = np.flatnonzero(chosen[features])
    numbers = (np.cumsum(chosen) - 1)[features[kept]]
    return Rows.of(np.searchsorted(kept, rows.offsets), numbers, rows.values[kept]), np.flatnonzero(chosen)


def _best_fit(
    rows: Rows, dictionary: Array, activations: Array, rng: np.random.Generator
) -> tuple[Factorization, bool]:
    """Return the best solution found, and whether it is an alternative to the current one."""
    start = _smoothed(dictionary, 0.01), _smoothed(activations.T, 0.01).T
    best = current = descend(rows, *start, _POLISH_ITERATIONS, _TOLERANCE)
    for reuse in (_split_another, _take_the_unexplained) if len(dictionary) > 1 else ():
        trial, amounts = _smoothed(best.dictionary, 0.05), _smoothed(best.activations.T, 0.05).T
        reuse(_free_a_unit(trial, amounts, rng), trial, amounts, rows, rng)
        alternative = descend(rows, trial / trial.sum(axis=1, keepdims=True), amounts, _ITERATIONS, _TOLERANCE, True)
        best = min(best, alternative, key=lambda fit: fit.divergence)
    # Units keep the numbers of those that they most resemble.
    order = linear_sum_assignment(np.sqrt(dictionary) @ np.sqrt(best.dictionary).T, maximize=True)[1]
    renumbered = replace(best, dictionary=best.dictionary[order], activations=best.activations.take(order, axis=1))
    return renumbered, best is not current


def _smoothed(factor: Array, by: float) -> Array:
    """Move each row of a (units, n) factor towards their mean. Multiplicative updates are slow to leave zero."""
    factor = factor.astype(np.float32)
    return (1 - by) * factor + (np.full(len(factor), by / len(factor), np.float32) @ factor + TINY)


def _draw(odds: Array, rng: np.random.Generator) -> int:
    return int(rng.choice(len(odds), p=odds / odds.sum()))


def _free_a_unit(dictionary: Array, activations: Array, rng: np.random.Generator) -> int:
    """Pick a unit that is little used or redundant, add its activations to the most similar unit, and return it."""
    roots = np.sqrt(dictionary)
    overlaps = roots @ roots.T
    np.fill_diagonal(overlaps, 0)
    losses = activations.sum(axis=0, dtype=float) * (1.001 - overlaps.max(axis=1))
    spare = _draw(np.square(losses.min() / losses), rng)
    activations[:, overlaps[spare].argmax()] += activations[:, spare]
    return spare


def _split_another(spare: int, dictionary: Array, activations: Array, rows: Rows, rng: np.random.Generator) -> None:
    """Split a much used unit of high entropy at random, and give one part to the spare unit."""
    entropies = -(dictionary * np.log(dictionary)).sum(axis=1)
    odds = activations.sum(axis=0, dtype=float) * np.exp(2 * (entropies - entropies.max()))
    odds[spare] = 0
    parent, part = _draw(odds, rng), rng.uniform(0.1, 0.9, dictionary.shape[1])
    dictionary[spare], dictionary[parent] = part * dictionary[parent], (1 - part) * dictionary[parent]
    activations[:, spare] = activations[:, parent] = activations[:, parent] / 2


def _take_the_unexplained(
    spare: int, dictionary: Array, activations: Array, rows: Rows, rng: np.random.Generator
) -> None:
    """Start the spare unit from the values that are far above what the units predict."""
    owners = np.repeat(np.arange(len(activations)), np.diff(rows.offsets))
    predicted = np.einsum("vu,vu->v", activations[owners], dictionary.T[rows.features])
    dictionary[spare] = (
        np.bincount(rows.features, np.maximum(rows.values - 2 * predicted, 0), dictionary.shape[1]) + 1e-12
    )
    activations[:, spare] = activations.mean(axis=1)
