from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg

from streamunits.acoustic import Statistics
from streamunits.acoustic.precision import STRUCTURES
from streamunits.decoder import PhoneLoop
from streamunits.training import ml, mpe
from streamunits.training.mpe_lattice import Reference, competitors
from tests.oracles import (
    dense_precisions,
    random_mixtures,
    random_topology,
    state_log_likelihoods,
    states_of,
    weighted_paths,
)

SCALE = 0.3
FLOOR = 1e-3 * np.eye(6)


def corpus(structure, n_utterances, n_phones=3):
    """Noisy utterances of known phones, with their lattices."""
    rng = np.random.default_rng(0)
    mixtures, topology = random_mixtures(rng, structure), random_topology(rng, n_phones=4)
    utterances, lattices, alignments = [], [], []
    for _ in range(n_utterances):
        labels = rng.integers(1, 4, n_phones)
        states = np.repeat(states_of(topology, labels), 2)
        frames = (0.5 * mixtures.means[3 * states] + 1.5 * rng.standard_normal((len(states), 6))).astype(np.float32)
        scores = mixtures.scorer.log_likelihoods(frames)
        lattices.append(PhoneLoop(topology, SCALE, beam=4).decode(scores).pruned(1e-3))
        reference = Reference(labels, 6 * np.arange(n_phones + 1))
        utterances.append((frames, competitors(lattices[-1], scores, topology, SCALE, reference)))
        alignments.append(states)
    return mixtures, utterances, lattices, alignments


def criterion(mixtures, utterances):
    """The MPE criterion, from dense Gaussians and a list of every path."""
    total = 0
    for frames, lattice in utterances:
        scores = state_log_likelihoods(mixtures, frames)[lattice.frames, lattice.states]
        spans = zip(lattice.firsts, lattice.lengths, strict=True)
        acoustic = np.array([sum(scores[a : a + n].sum() for a, n in zip(*span, strict=True)) for span in spans])
        paths = weighted_paths(lattice, lattice.log_rest + SCALE * acoustic)
        total += sum(probability * lattice.accuracies[path].sum(dtype=float) for path, probability in paths)
    return total


def test_rescoring_with_the_same_model_gives_back_the_lattice():
    mixtures, utterances, lattices, _ = corpus("stc", 5)
    expected = sum(
        lattice.posteriors @ prepared.accuracies for lattice, (_, prepared) in zip(lattices, utterances, strict=True)
    )
    assert mpe.MPEStatistics.gather(mixtures, utterances, SCALE).accuracy == pytest.approx(expected, abs=1e-3)


def test_arc_accuracy_is_poveys_approximation():
    _, utterances, lattices, _ = corpus("stc", 1)
    labels = np.random.default_rng(0)
    mixtures, topology = random_mixtures(labels, "stc"), random_topology(labels, n_phones=4)
    frames, lattice = utterances[0][0], lattices[0]
    truth = [(1, 0, 5), (0, 5, 9), (2, 9, 18)]
    reference = Reference(np.array([1, 0, 2]), np.array([0, 5, 9, 18]))
    got = competitors(lattice, mixtures.scorer.log_likelihoods(frames), topology, SCALE, reference).accuracies
    times = np.rint(100 * lattice.node_seconds)
    for accuracy, label, start, end in zip(
        got, lattice.labels, times[lattice.sources], times[lattice.targets], strict=True
    ):
        parts = [(phone, max(0, min(end, b) - max(start, a)) / (b - a)) for phone, a, b in truth if phone]
        expected = max(-1 + (2 if phone == label else 1) * part for phone, part in parts) if label else 0
        assert accuracy == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_statistics_are_the_gradient_of_the_criterion(structure):
    mixtures, utterances, *_ = corpus(structure, 4)
    statistics, precision = mpe.MPEStatistics.gather(mixtures, utterances, SCALE), mixtures.precision
    assert statistics.accuracy == pytest.approx(criterion(mixtures, utterances), abs=1e-3)
    sums, means, rng = statistics.difference.sums, mixtures.means, np.random.default_rng(1)
    squares, first, count = sums[:, :-7], sums[:, -7:-1], sums[:, -1:]
    centred = squares + np.einsum("iab,ma,mb->mi", precision.matrices, means, count * means - 2 * first)

    def slope(changed):
        return (criterion(changed(1e-5), utterances) - criterion(changed(-1e-5), utterances)) / 2e-5

    towards = rng.standard_normal(means.shape)
    expected = SCALE * np.vdot(precision.times(first - count * means), towards)
    assert slope(lambda h: replace(mixtures, means=means + h * towards)) == pytest.approx(expected, rel=0.02, abs=5e-3)
    along = rng.standard_normal(precision.coefficients.shape) * precision.coefficients
    expected = SCALE / 2 * np.vdot(count * precision.projected_covariances() - centred, along)
    assert slope(
        lambda h: replace(mixtures, precision=replace(precision, coefficients=precision.coefficients + h * along))
    ) == pytest.approx(expected, rel=0.02, abs=5e-3)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("full", [False, True], ids=["projected", "full"])
def test_the_criterion_rises_and_precisions_stay_positive_definite(structure, full):
    prior, utterances, *_ = corpus(structure, 120, n_phones=6)
    mixtures, accuracies = prior, []
    for _ in range(5):
        statistics = mpe.MPEStatistics.gather(mixtures, utterances, SCALE, full)
        accuracies.append(statistics.accuracy)
        mixtures = mpe.update(mixtures, statistics, prior, FLOOR)
        assert np.linalg.eigvalsh(dense_precisions(mixtures.precision)).min() > 0
    # A weak-sense auxiliary function promises the right slope, but may overshoot near the top.
    assert accuracies[0] < accuracies[1] < min(accuracies[2:])


def test_smoothing_constants_against_the_quadratic_eigenvalue_problem():
    mixtures, utterances, *_ = corpus("stc", 40)
    seen = mpe.MPEStatistics.gather(mixtures, utterances, SCALE, full=True).difference
    current, basis = Statistics.expected(mixtures, full=True), mixtures.precision.basis
    exact = mpe.least_constant_exact(seen, current)
    projected = mpe.least_constant_projected(seen, current, basis, seen.sums[:, :6], current.sums[:, :6])
    covariances = np.linalg.inv(dense_precisions(mixtures.precision))
    for m in np.flatnonzero(np.abs(seen.occupancy) > 0.05):
        b, x, y, mean, covariance = (
            seen.occupancy[m],
            seen.sums[m, 6:12],
            seen.scatter[m],
            mixtures.means[m],
            covariances[m],
        )
        linear = y + b * (covariance + np.outer(mean, mean)) - np.outer(x, mean) - np.outer(mean, x)
        constant = b * y - np.outer(x, x)
        zero, one = np.zeros((6, 6)), np.eye(6)
        roots = scipy.linalg.eigvals(
            np.block([[zero, one], [-constant, -linear]]), scipy.linalg.block_diag(one, covariance)
        )
        assert exact[m] == pytest.approx(roots.real.max(), rel=1e-4, abs=1e-6)
        each = [np.roots([a @ covariance @ a, a @ linear @ a, a @ constant @ a]).real.max() for a in basis]
        assert projected[m] == pytest.approx(max(each), rel=1e-3, abs=1e-4)


def test_with_nothing_to_discriminate_smoothing_returns_the_prior():
    mixtures, *_ = corpus("stc", 0)
    prior = replace(mixtures, means=mixtures.means + 1)
    updated = mpe.update(mixtures, mpe.MPEStatistics.gather(mixtures, [], SCALE), prior, FLOOR)
    np.testing.assert_allclose(updated.means, prior.means)


def test_the_map_prior_lies_between_the_model_and_the_data():
    mixtures, utterances, _, alignments = corpus("stc", 200)
    statistics = Statistics.gather(mixtures, np.concatenate([f for f, _ in utterances]), np.concatenate(alignments))
    fed = statistics.occupancy > 3
    share = (statistics.occupancy / (statistics.occupancy + 20))[:, None]
    expected = share * ml.update(mixtures, statistics, FLOOR).means + (1 - share) * mixtures.means
    np.testing.assert_allclose(mpe.map_prior(mixtures, statistics, FLOOR).means[fed], expected[fed], atol=1e-9)
