from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from streamunits import InputError
from streamunits.acoustic import Statistics
from streamunits.acoustic.precision import (
    EMLLT,
    HLDA,
    HLDAPMM,
    HLDASPAM,
    SPAM,
    STC,
    STRUCTURES,
    Diagonal,
    ManyEMLLT,
)
from streamunits.training import ml
from tests.oracles import dense_precisions, random_mixtures, random_samples, state_log_likelihoods

every_structure = pytest.mark.parametrize("structure", STRUCTURES)
NO_FLOOR = 1e-9 * np.eye(6)


def draw(mixtures, rng, n_frames):
    components = rng.integers(len(mixtures.means), size=n_frames)
    roots = np.linalg.cholesky(np.linalg.inv(dense_precisions(mixtures.precision)))[components]
    noise = np.einsum("tab,tb->ta", roots, rng.standard_normal((n_frames, roots.shape[1])))
    return (mixtures.means[components] + noise).astype(np.float32), mixtures.owners[components].astype(np.int32)


def settled(precision, samples, rounds=40):
    for _ in range(rounds):
        precision = precision.update_coefficients(precision.traces(samples.covariances), NO_FLOOR, samples.occupancy)
    return precision


@every_structure
def test_scores_match_dense_gaussians(structure):
    rng = np.random.default_rng(0)
    mixtures = random_mixtures(rng, structure, n_states=40)  # more than one tile each way
    frames, states = draw(mixtures, rng, 600)
    expected, scorer = state_log_likelihoods(mixtures, frames), mixtures.scorer
    np.testing.assert_allclose(scorer.log_likelihoods(frames), expected, rtol=1e-3, atol=1e-3)
    aligned = scorer.responsibilities(scorer.expand(frames), states).log_likelihoods
    np.testing.assert_allclose(aligned, expected[np.arange(600), states], atol=1e-3)


@every_structure
def test_fast_methods_match_dense_algebra(structure):
    rng = np.random.default_rng(1)
    precision = random_mixtures(rng, structure).precision
    dense, matrices = dense_precisions(precision), precision.matrices
    middle, rights = rng.standard_normal((6, 7)), rng.standard_normal((len(matrices), 7, 7))
    np.testing.assert_allclose(
        precision.sandwich(middle, rights), np.einsum("iab,bc,icd->ad", matrices, middle, rights)
    )
    np.testing.assert_allclose(
        precision.projected_covariances(), np.einsum("iab,mba->mi", matrices, np.linalg.inv(dense))
    )


@every_structure
@pytest.mark.parametrize("full", [False, True], ids=["projected", "full"])
def test_each_ml_step_raises_the_likelihood(structure, full):
    rng = np.random.default_rng(2)
    frames, states = draw(random_mixtures(rng, "spam"), rng, 6000)
    mixtures = random_mixtures(rng, structure)
    likelihoods = []
    for _ in range(6):
        likelihoods.append(state_log_likelihoods(mixtures, frames)[np.arange(len(frames)), states].sum())
        mixtures = ml.update(mixtures, Statistics.gather(mixtures, frames, states, full), NO_FLOOR)
    assert (np.diff(likelihoods) > 0).all()


@every_structure
@pytest.mark.parametrize("full", [False, True], ids=["projected", "full"])
def test_starved_and_degenerate_components_stay_positive_definite(structure, full):
    rng = np.random.default_rng(3)
    mixtures = random_mixtures(rng, structure)
    frames, states = draw(mixtures, rng, 400)
    frames[states == 1] = frames[states == 1][0]  # one point, many times over
    keep = (states > 3) | (states == 1)  # states 0 and 2 get nothing…
    keep[np.flatnonzero(states == 3)[:4]] = True  # …and state 3 has fewer frames than dimensions
    for _ in range(5):
        mixtures = ml.update(mixtures, Statistics.gather(mixtures, frames[keep], states[keep], full), 0.02 * np.eye(6))
        assert np.linalg.eigvalsh(dense_precisions(mixtures.precision)).min() > 0
        assert np.isfinite(mixtures.scorer.log_likelihoods(frames)).all()


def test_statistics_add():
    rng = np.random.default_rng(4)
    mixtures = random_mixtures(rng, "stc")
    frames, states = draw(mixtures, rng, 500)
    whole = Statistics.gather(mixtures, frames, states, True)
    parts = Statistics.gather(mixtures, frames[:99], states[:99], True) + Statistics.gather(
        mixtures, frames[99:], states[99:], True
    )
    np.testing.assert_allclose(parts.sums, whole.sums, rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(parts.scatter, whole.scatter, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("kind", [EMLLT, SPAM])
def test_coefficients_reach_the_optimum_of_a_general_optimiser(kind):
    samples = random_samples(np.random.default_rng(5))
    precision = settled(kind.initialise(samples), samples, 200)

    def loss(coefficients):
        matrix = np.einsum("i,iab->ab", coefficients, precision.matrices)
        values = np.linalg.eigvalsh(matrix)
        return np.trace(matrix @ samples.covariances[0]) - np.log(values).sum() if values.min() > 0 else 1e9

    reference = minimize(loss, 0.7 * precision.coefficients[0], method="Powell", options={"xtol": 1e-8, "ftol": 1e-12})
    assert loss(precision.coefficients[0]) <= reference.fun + 1e-6


@pytest.mark.parametrize("kind", [STC, HLDAPMM, EMLLT, ManyEMLLT, SPAM])
def test_learning_the_basis_beats_coefficients_alone(kind):
    rng = np.random.default_rng(6)
    precision, samples = kind.initialise(random_samples(rng)), random_samples(rng)
    fixed = settled(precision, samples)
    assert fixed.update_basis(samples).objective(samples) > fixed.objective(samples) + 100


class TestSpecialCases:
    samples = random_samples(np.random.default_rng(7))

    def test_stc_recovers_covariances_that_share_one_transform(self):
        rng = np.random.default_rng(8)
        shared = STC(np.eye(6) + 0.3 * rng.standard_normal((6, 6)), rng.uniform(0.2, 5, (24, 6)))
        samples = replace(self.samples, covariances=np.linalg.inv(dense_precisions(shared)))
        np.testing.assert_allclose(dense_precisions(STC.initialise(samples)), dense_precisions(shared), atol=1e-3)

    def test_stc_of_diagonal_covariances_is_diagonal(self):
        samples = replace(self.samples, covariances=self.samples.covariances * np.eye(6))
        np.testing.assert_allclose(*(dense_precisions(kind.initialise(samples)) for kind in (STC, Diagonal)), atol=1e-9)

    @pytest.mark.parametrize("kind", [HLDA, HLDAPMM])
    def test_hlda_without_nuisance_is_stc(self, kind):
        stc = STC.initialise(self.samples)
        hlda = kind(stc.basis, stc.coefficients, n_nuisance=0)
        np.testing.assert_allclose(*(dense_precisions(own.update_basis(self.samples)) for own in (hlda, stc)))
        np.testing.assert_array_equal(hlda.tie_means(self.samples.means, np.zeros(6)), self.samples.means)

    def test_emllt_with_d_vectors_is_stc(self):
        stc = STC.initialise(self.samples)
        np.testing.assert_allclose(
            settled(EMLLT(stc.basis, np.ones((24, 6))), self.samples, 1).coefficients, stc.coefficients
        )

    def test_one_transform_of_many_is_emllt(self):
        np.testing.assert_allclose(
            dense_precisions(ManyEMLLT.initialise(self.samples, 1)),
            dense_precisions(EMLLT.initialise(self.samples)),
        )

    def test_spam_with_rank_one_matrices_is_emllt(self):
        emllt = settled(EMLLT.initialise(self.samples), self.samples, 300)
        # The same span, with a positive definite matrix first.
        basis = np.array([emllt.matrices[:6].sum(axis=0), *emllt.matrices[1:]])
        spam = settled(SPAM(basis, np.eye(9)[[0] * 24]), self.samples, 300)
        np.testing.assert_allclose(dense_precisions(spam), dense_precisions(emllt), atol=2e-3)

    def test_spam_with_a_whole_basis_is_full_covariance(self):
        spam = settled(SPAM.initialise(self.samples, 21), self.samples, 100)
        np.testing.assert_allclose(dense_precisions(spam), np.linalg.inv(self.samples.covariances), atol=1e-4)

    @pytest.mark.parametrize("kind", [HLDA, HLDASPAM])
    def test_nuisance_directions_cannot_tell_components_apart(self, kind):
        hlda = HLDA.initialise(self.samples)
        mixtures = random_mixtures(np.random.default_rng(7), kind.name)
        mixtures = replace(
            mixtures, precision=mixtures.precision.update_basis(self.samples) if kind is HLDASPAM else hlda
        )
        frames = np.random.default_rng(9).standard_normal((5, 6))
        before = state_log_likelihoods(mixtures, frames)
        after = state_log_likelihoods(mixtures, frames + 3 * np.linalg.inv(hlda.basis)[:, -1])
        assert np.ptp(after - before, axis=1).max() < 1e-6 < np.abs(after - before).min()

    def test_richer_structures_fit_better(self):
        fits = [kind.initialise(self.samples).objective(self.samples) for kind in (Diagonal, STC, EMLLT, ManyEMLLT)]
        assert fits == sorted(fits)


@pytest.mark.parametrize("kind", [HLDA, EMLLT, ManyEMLLT, SPAM, HLDASPAM])
def test_an_impossible_size_is_refused(kind):
    with pytest.raises(InputError, match="must be a whole number"):
        kind.initialise(random_samples(np.random.default_rng(0)), 1000)
