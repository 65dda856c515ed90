from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from streamunits.acoustic.precision import STRUCTURES
from streamunits.adaptation import (
    TransformStatistics,
    Voices,
    apply_transform,
    estimate_transform,
    transform_of,
)
from streamunits.adaptation.gaussians import GaussianAdaptation
from streamunits.adaptation.voices import MOST_VOICES
from tests.acoustic.test_precision import draw
from tests.oracles import component_log_likelihoods, dense_precisions, random_mixtures

every_structure = pytest.mark.parametrize("structure", STRUCTURES)
EVERY_DIRECTION = np.eye(42).reshape(42, 6, 7)


@every_structure
def test_the_auxiliary_function_and_its_gradient_match_dense_gaussians(structure):
    rng = np.random.default_rng(0)
    mixtures = random_mixtures(rng, structure)
    (frames, states), weights = draw(mixtures, rng, 200), rng.random(200)
    statistics = TransformStatistics.gather(mixtures, frames, frames, states, weights)
    own = np.where(mixtures.owners == states[:, None], component_log_likelihoods(mixtures, frames), -np.inf)
    shares = softmax(own, axis=1) * weights[:, None]

    def dense(transform):
        moved = frames @ transform[:, :-1].T + transform[:, -1]
        return (
            np.vdot(shares, component_log_likelihoods(mixtures, moved))
            + weights.sum() * np.linalg.slogdet(transform[:, :-1])[1]
        )

    start, change = np.eye(6, 7), 0.1 * rng.standard_normal((6, 7))
    gain = statistics.objective(mixtures.precision, start + change) - statistics.objective(mixtures.precision, start)
    assert gain == pytest.approx(dense(start + change) - dense(start), rel=5e-3)
    slope = (dense(start + 1.001 * change) - dense(start + 0.999 * change)) / 0.002
    assert np.vdot(statistics.gradient(mixtures.precision, start + change), change) == pytest.approx(slope, rel=5e-3)


@every_structure
def test_cmllr_undoes_a_distortion_and_every_step_helps(structure):
    rng = np.random.default_rng(1)
    mixtures = random_mixtures(rng, structure)
    clean, states = draw(mixtures, rng, 8000)
    distorted = apply_transform(np.eye(6, 7) + 0.15 * rng.standard_normal((6, 7)), clean)
    statistics, spreads = (
        TransformStatistics.gather(mixtures, distorted, clean, states, np.ones(8000)),
        np.full(42, 1e6),
    )
    transforms = [
        transform_of(
            estimate_transform(statistics, mixtures.precision, EVERY_DIRECTION, spreads, np.zeros(42), steps),
            EVERY_DIRECTION,
        )
        for steps in (0, 1, 2, 3, 4, 300)
    ]
    assert (np.diff([statistics.objective(mixtures.precision, transform) for transform in transforms]) > 0).all()
    assert np.std(apply_transform(transforms[-1], distorted) - clean) < 0.25 * np.std(distorted - clean)


def divergence(linear_form, truth):
    """Mean KL divergence from true Gaussians to those that a linear form holds."""
    held = dense_precisions(replace(truth.precision, coefficients=-2 * linear_form[:, :-7].astype(float)))
    offsets = np.linalg.solve(held, linear_form[:, -7:-1, None])[..., 0] - truth.means
    ratio = held @ np.linalg.inv(dense_precisions(truth.precision))
    assert np.linalg.eigvalsh(held).min() > 0
    spread = np.trace(ratio, axis1=1, axis2=2) - 6 - np.linalg.slogdet(ratio)[1]
    return np.mean(spread + np.einsum("ma,mab,mb->m", offsets, held, offsets)) / 2


@every_structure
def test_means_and_precisions_follow_a_voice_and_then_forget_it(structure, classic):
    rng = np.random.default_rng(2)
    trained = random_mixtures(rng, structure, per_state=1)
    model = replace(classic, mixtures=trained, variance_floor=1e-3 * np.eye(6))
    scaled = trained.precision.coefficients.copy()
    scaled[:, : scaled.shape[1] - trained.precision.n_nuisance] *= 2
    shifted = trained.precision.tie_means(trained.means + 0.5, trained.means)
    other = replace(trained, means=shifted, precision=replace(trained.precision, coefficients=scaled))
    adaptation, apart = GaussianAdaptation(model), divergence(trained.scorer.linear_form, other)
    for truth, n_batches in ((other, 10), (trained, 40)):
        for _ in range(n_batches):
            adaptation.hear(*draw(truth, rng, 2000), np.ones(2000))
        assert divergence(adaptation.scorer.linear_form, truth) < 0.1 * apart


def test_frames_count_as_much_as_they_are_believed(classic):
    rng = np.random.default_rng(3)
    trained = random_mixtures(rng, "stc", per_state=1)
    model = replace(classic, mixtures=trained, variance_floor=1e-3 * np.eye(6))
    frames, states = draw(trained, rng, 2000)
    moved = []
    for confidence in (1, 0.001):
        adaptation = GaussianAdaptation(model)
        adaptation.hear(frames + 2, states, np.full(2000, confidence))
        moved.append(divergence(adaptation.scorer.linear_form, trained))
    assert moved[0] > 10 * moved[1] > 0


def test_the_store_keeps_the_most_recent_voices(classic):
    voices = Voices(classic)
    regular, passing = voices.begin("regular", classic), voices.begin("passing", classic)
    for number in range(3 * MOST_VOICES):
        voices.begin(str(number), classic)
        assert voices.begin("regular", classic) is regular
    assert len(voices) == MOST_VOICES and voices.begin("passing", classic) is not passing
