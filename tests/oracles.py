"""Slow, plain twins of the package's numerics, and small random problems for them."""

import random
from collections import Counter
from itertools import pairwise

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from streamunits.acoustic import Mixtures, Topology
from streamunits.acoustic.precision import STRUCTURES, Samples
from streamunits.behaviour.mishearing import mishear
from streamunits.lattice import Lattice


def random_samples(rng, n_components=24, d=6):
    roots = np.eye(d) + 0.3 * rng.standard_normal((n_components, d, d)) + 0.4 * rng.standard_normal((d, d))
    covariances = roots @ roots.swapaxes(1, 2) + 0.2 * np.eye(d)
    return Samples(rng.uniform(50, 500, n_components), 2 * rng.standard_normal((n_components, d)), covariances)


def random_mixtures(rng, structure, n_states=8, per_state=3, d=6):
    samples = random_samples(rng, n_states * per_state, d)
    precision = STRUCTURES[structure].initialise(samples)
    log_weights = np.log(rng.dirichlet(np.full(per_state, 5), n_states)).ravel()
    means = precision.tie_means(samples.means, samples.average(samples.means))
    return Mixtures(per_state * np.arange(n_states + 1), log_weights, means, precision)


def dense_precisions(precision):
    return np.einsum("mi,iab->mab", precision.coefficients, precision.matrices)


def component_log_likelihoods(mixtures, frames):
    gaussians = zip(mixtures.means, dense_precisions(mixtures.precision), strict=True)
    scores = [multivariate_normal(mean, np.linalg.inv(matrix)).logpdf(frames) for mean, matrix in gaussians]
    return np.array(scores).T + mixtures.log_weights


def state_log_likelihoods(mixtures, frames):
    scores = component_log_likelihoods(mixtures, frames)
    return np.column_stack([logsumexp(scores[:, a:b], axis=1) for a, b in pairwise(mixtures.offsets)])


def random_lattice(rng, n_nodes=7, phones=("SIL", "a", "b", "c")):
    arcs = [(node, node + 1) for node in range(n_nodes - 1)]
    arcs += [tuple(sorted(rng.choice(n_nodes, 2, replace=False))) for _ in range(2 * n_nodes)]
    sources, targets = np.array(sorted(arcs), np.int32).T.copy()
    labels = rng.integers(len(phones), size=len(arcs), dtype=np.int32)
    return Lattice(phones, np.arange(n_nodes) / 10, sources, targets, labels, 2 * rng.standard_normal(len(arcs)))


def all_paths(lattice, node=0):
    """Yield every path as a list of arcs."""
    if node == lattice.targets.max():
        yield []
    for arc in np.flatnonzero(lattice.sources == node):
        for rest in all_paths(lattice, lattice.targets[arc]):
            yield [arc, *rest]


def weighted_paths(lattice, log_weights=None):
    paths = list(all_paths(lattice))
    scores = np.array([(lattice.log_weights if log_weights is None else log_weights)[path].sum() for path in paths])
    return list(zip(paths, np.exp(scores - logsumexp(scores)), strict=True))


def enumerated_counts(lattice, max_gap):
    counts = Counter()
    for path, probability in weighted_paths(lattice):
        string = [lattice.phones[label] for label in lattice.labels[path]]
        for place, phone in enumerate(string):
            counts[phone] += probability
            for gap, later in enumerate(string[place + 1 : place + 2 + max_gap]):
                counts[phone + " _" * gap + " " + later] += probability
    return counts


def random_topology(rng, n_phones=3, n_states=8, places=3, boundary=1):
    return Topology(
        ("SIL", *"abcdef"[: n_phones - 1]),
        rng.integers(n_states, size=(places, n_phones, n_phones), dtype=np.int32),
        boundary,
        np.log(rng.uniform(0.2, 0.8, n_states)),
        np.log(rng.dirichlet(np.full(n_phones, 3))),
    )


def states_of(topology, labels):
    """The states that a string of phones passes through, between two silences."""
    padded, states = [0, *labels, 0], []
    for before, phone, after in zip(padded, padded[1:], padded[2:], strict=False):
        states += [
            *topology.states[topology.boundary :, before, phone],
            *topology.states[: topology.boundary, phone, after],
        ]
    return states


def best_alignment(topology, states, scores):
    """The textbook Viterbi score of a left-to-right chain, leaving its last state at the end."""
    stay, leave = topology.log_stay[states], np.log1p(-np.exp(topology.log_stay[states]))
    best = np.full(len(states), -np.inf)
    best[0] = scores[0, states[0]]
    for row in scores[1:]:
        best = np.maximum(best + stay, np.append(-np.inf, (best + leave)[:-1])) + row[states]
    return best[-1] + leave[-1]


def divergence(data, model):
    return np.sum(data * np.log(np.where(data > 0, data, 1) / model) - data + model)


def noisy_strings(words, n, rate, seed=0, odds=None):
    """Yield lattices of misheard strings of the words, whose phones are separated by spaces, each with its words."""
    rng, inventory = random.Random(seed), sorted({*" ".join(words).split(), *"ABCDEFGHIJKLMNO"})
    for _ in range(n):
        said = rng.choices(words, odds, k=rng.choice([2, 3, 4, 5, 7]))
        yield mishear(Lattice.from_phones(" ".join(said).split()), rate, inventory, rng), said
