from itertools import pairwise, product

import numpy as np
import pytest

from streamunits.decoder import PhoneGraph, PhoneLoop, align, frame_posteriors
from tests.oracles import all_paths, best_alignment, random_topology, states_of

SCALE = 0.7


def problem(seed, n_frames=14):
    rng = np.random.default_rng(seed)
    places, boundary = [(3, 1), (4, 2), (2, 1)][seed % 3]
    return random_topology(rng, places=places, boundary=boundary), rng.normal(0, 2, (n_frames, 8)).astype(np.float32)


def string_scores(topology, scores):
    """Every phone string that fits the frames, with the score of its best alignment."""
    lengths = range(1, len(scores) // len(topology.states) + 1)
    strings = (s for n in lengths for s in product(range(3), repeat=n) if (0, 0) not in pairwise(s))
    return {
        string: SCALE * best_alignment(topology, states_of(topology, string), scores)
        + topology.log_unigram[list(string)].sum()
        for string in strings
    }


@pytest.mark.parametrize("seed", range(12))
def test_the_search_agrees_with_scoring_every_string(seed):
    topology, scores = problem(seed, 12)
    expected = string_scores(topology, scores)
    lattice = PhoneLoop(topology, SCALE).decode(scores)
    best = max(expected, key=expected.get)
    assert tuple(lattice.labels[lattice.best_arcs]) == best
    # Every path is a real alignment of its string, so none scores above that string's best.
    offset = expected[best] - lattice.log_weights[lattice.best_arcs].sum()
    for path in all_paths(lattice):
        assert lattice.log_weights[path].sum() + offset <= expected[tuple(lattice.labels[path])] + 1e-3


@pytest.mark.parametrize("seed", range(12))
def test_each_arc_has_the_score_of_its_own_frames(seed):
    topology, scores = problem(seed, 40)
    lattice = PhoneLoop(topology, SCALE).decode(scores, start_seconds=3.0).pruned(1e-9)
    times = np.rint((lattice.node_seconds - 3) * 100).astype(int)
    before, after = np.zeros((2, len(times)), int)
    before[lattice.targets], after[lattice.sources] = lattice.labels, lattice.labels
    shared = (scores + topology.log_stay).max(axis=1)  # taken off every path alike
    n_places = len(topology.states)
    for source, target, label, weight in zip(
        lattice.sources, lattice.targets, lattice.labels, lattice.log_weights, strict=True
    ):
        states = states_of(topology, [before[source], label, after[target]])[n_places:-n_places]
        span = slice(times[source], times[target])
        acoustic = best_alignment(topology, states, scores[span]) - shared[span].sum()
        assert weight == pytest.approx(SCALE * acoustic + topology.log_unigram[label], abs=1e-3)
    np.testing.assert_allclose(frame_posteriors(lattice).sum(axis=1), 1, atol=1e-9)


def test_close_rivals_are_in_the_lattice():
    wanted = held = 0
    for seed in range(30):
        topology, scores = problem(seed, 12)
        expected, lattice = string_scores(topology, scores), PhoneLoop(topology, SCALE).decode(scores)
        rivals = {string for string, score in expected.items() if score > max(expected.values()) - 2}
        wanted += len(rivals)
        held += len(rivals & {tuple(lattice.labels[path]) for path in all_paths(lattice)})
    assert wanted > 60 and held > 0.9 * wanted


def test_featureless_scores_give_a_bounded_lattice(classic):
    loop = PhoneLoop(classic.topology.without_filler(), classic.acoustic_scale)
    lattice = loop.decode(np.zeros((1500, classic.mixtures.n_states), np.float32))
    assert len(lattice.labels) < 200_000
    assert lattice.posteriors[lattice.sources == 0].sum() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(9))
def test_alignment_picks_the_best_branch_and_timing(seed):
    topology, scores = problem(seed, 20)
    # Phone 1, then 2 or 1, then an optional silence.
    graph = PhoneGraph(
        np.array([0, 1, 2, 1, 0, 0]), np.array([0, 1, 1, 2, 3, 2, 3, 4]), np.array([1, 2, 3, 4, 4, 5, 5, 5])
    )
    contexts = align(topology, graph, scores)
    states, moves = topology.states.ravel()[contexts], np.append(np.diff(contexts) != 0, True)
    stay = topology.log_stay[states]
    score = scores[np.arange(20), states].sum() + np.where(moves, np.log1p(-np.exp(stay)), stay).sum()
    strings = ([1, 2], [1, 1], [1, 2, 0], [1, 1, 0])
    assert score == pytest.approx(
        max(best_alignment(topology, states_of(topology, s), scores) for s in strings), abs=1e-4
    )


def test_too_few_frames_cannot_be_aligned():
    topology, scores = problem(0, 5)
    assert align(topology, PhoneGraph.string(np.array([1, 2])), scores) is None
