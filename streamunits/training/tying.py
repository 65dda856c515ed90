"""Data-driven state tying: cluster acoustically similar contexts, with no phonetic questions."""

from dataclasses import dataclass

import numpy as np

from streamunits.acoustic import Topology
from streamunits.acoustic.scoring import add_rows
from streamunits.kernels import Array

_PRIOR_FRAMES = 10.0


def add_by_class(rows: Array, classes: Array, n_classes: int) -> Array:
    """Return the sum of the rows of each class, (n_classes, width)."""
    totals = np.zeros((n_classes, rows.shape[1]))
    add_rows(totals, classes.astype(np.int32), rows, np.arange(len(rows), dtype=np.int32), np.ones(len(rows), "f4"))
    return totals


def context_moments(features: Array, contexts: Array, n_contexts: int) -> Array:
    """Return the sums of [o², o, 1] for each context."""
    rows = np.concatenate([np.square(features), features, np.ones((len(features), 1), np.float32)], axis=1)
    return add_by_class(rows, contexts, n_contexts)


def gaussians(moments: Array) -> tuple[Array, Array]:
    """Return the means and variances of sums of [o², o, 1]."""
    squares, means = np.split(moments[..., :-1] / moments[..., -1:], 2, axis=-1)
    return means, np.maximum(squares - np.square(means), 1e-6)


@dataclass(frozen=True)
class Tying:
    """The result of `tie`: the tied state of each context, and the statistics of each state."""

    states: Array  # as in Topology, numbered in order of phone
    moments: Array  # each state's sums of [o², o, 1], smoothed so that no count is zero


def tie(topology: Topology, moments: Array, n_states: int) -> Tying:
    """Merge contexts bottom-up, always where least likelihood is lost, until at most `n_states` remain.

    Only contexts of one phone and place merge. Silence, the filler, and every phone if `n_states` is 0, keep one
    state for each place.
    """
    n_places, n_phones, _ = topology.states.shape
    moments = moments.reshape(n_places, n_phones, n_phones, -1)
    overall = moments.sum(axis=(0, 1, 2))
    # by_phone[place, phone, neighbour]
    by_phone = [moments[k] if k < topology.boundary else moments[k].swapaxes(0, 1) for k in range(n_places)]
    smoothed = np.array([_smoothed(place, overall / overall[-1]) for place in by_phone])
    merges = {
        (place, phone): _merges(smoothed[place, phone])
        for phone in range(1, n_phones - 1 if n_states else 0)
        for place in range(n_places)
    }
    losses = sorted((loss for group in merges.values() for loss, _, _ in group), reverse=True)
    spare = max(0, n_states - n_places * n_phones)
    greatest_allowed_loss = losses[spare] if spare < len(losses) else -np.inf

    states = np.zeros((n_places, n_phones, n_phones), np.int32)
    pooled: list[Array] = []
    for phone in range(n_phones):
        for place in range(n_places):
            clusters = np.arange(n_phones) * ((place, phone) in merges)
            for loss, kept, merged in merges.get((place, phone), []):
                if loss <= greatest_allowed_loss:
                    clusters[clusters == merged] = kept
            for cluster in np.unique(clusters):
                states[place, phone, clusters == cluster] = len(pooled)
                pooled.append(smoothed[place, phone, clusters == cluster].sum(axis=0))
    states[topology.boundary :] = states[topology.boundary :].swapaxes(1, 2).copy()
    return Tying(states, np.array(pooled))


def _smoothed(moments: Array, overall: Array) -> Array:
    """Add a few frames of prior statistics to each (phone, neighbour), so that unseen contexts are tied plausibly.

    The prior mean is the phone's mean, plus the average shift that this neighbour causes in all phones but silence.
    """
    means, variances = gaussians(moments.sum(axis=1) + overall)
    counts, size = moments[..., -1:], means.shape[1]
    shifts = (moments[..., size:-1] - counts * means[:, None])[1:].sum(axis=0) / (counts[1:].sum(axis=0) + 1)
    expected = means[:, None] + shifts
    prior_moments = np.concatenate([variances[:, None] + np.square(expected), expected, np.ones_like(counts)], axis=-1)
    return moments + _PRIOR_FRAMES * prior_moments


def _merges(moments: Array) -> list[tuple[float, int, int]]:
    """Return (greatest loss so far, kept, merged) for each step down to one cluster."""

    def cost(sums: Array) -> Array:
        return sums[..., -1] * np.log(gaussians(sums)[1]).sum(axis=-1) / 2

    moments, alive = moments.copy(), np.ones(len(moments), bool)
    losses = cost(moments[:, None] + moments) - cost(moments)[:, None] - cost(moments)
    np.fill_diagonal(losses, np.inf)
    merges, greatest = [], 0.0
    for _ in range(len(moments) - 1):
        kept, merged = divmod(int(losses.argmin()), len(moments))
        greatest = max(greatest, losses[kept, merged])
        merges.append((greatest, kept, merged))
        moments[kept] += moments[merged]
        alive[merged] = False
        fresh = np.where(alive, cost(moments[kept] + moments) - cost(moments[kept]) - cost(moments), np.inf)
        losses[kept] = losses[:, kept] = fresh
        losses[merged] = losses[:, merged] = losses[kept, kept] = np.inf
    return merges
