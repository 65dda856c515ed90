import numpy as np
import pytest
import scipy.linalg

from streamunits.features import MFCC, PLP, Normaliser
from streamunits.features.mel import CENTRES_HZ, mel_energies
from streamunits.features.plp import all_pole_cepstra


def tone(hertz):
    return np.sin(2 * np.pi * hertz * np.arange(4000) / 16000).astype(np.float32)


def test_mel_energies_match_a_plain_computation(talk):
    samples = talk[:20_001].astype(float)
    centred = samples - samples.mean()
    emphasised = np.pad(np.append(0, centred[1:] - 0.97 * centred[:-1]), (120, 400))
    power = np.abs(np.fft.rfft([emphasised[160 * t :][:400] * np.hamming(400) for t in range(125)], 512)) ** 2
    edges = np.linspace(*(2595 * np.log10(1 + np.array([80, 7400]) / 700)), 32)
    bins = 2595 * np.log10(1 + np.arange(257) * 16000 / 512 / 700)
    bank = np.array([np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(30)])
    np.testing.assert_allclose(mel_energies(talk[:20_001]), power @ bank.T, rtol=2e-3, atol=1e-7)


@pytest.mark.parametrize("warp", [0.88, 1.0, 1.12])
def test_a_warp_scales_frequencies(warp):
    assert mel_energies(tone(CENTRES_HZ[18] / warp), warp)[10].argmax() == 18


def test_plp_cepstra_are_those_of_the_all_pole_spectrum():
    lags = np.fft.irfft(np.random.default_rng(0).uniform(0.5, 3, (4, 32)))[:, :13]
    for row, cepstra in zip(lags, all_pole_cepstra(lags), strict=True):
        spectrum = np.fft.rfft(np.append(1, -scipy.linalg.solve_toeplitz(row[:12], row[1:])), 4096)
        np.testing.assert_allclose(cepstra, np.fft.irfft(-np.log(np.abs(spectrum) ** 2))[1:13], atol=1e-10)


def test_derivatives_of_a_cubic():
    plp, t = PLP(), np.arange(-15, 16, dtype=np.float32)[:, None]
    features = plp.splice(t**3) @ plp.derivatives(1, 3)
    np.testing.assert_allclose(features[16, [0, 2, 3]], [1, 6, 6], atol=1e-3)


def test_running_moments_are_the_weighted_moments_of_all_so_far():
    rng, normaliser = np.random.default_rng(0), Normaliser()
    frames, weights = rng.normal(3, 2, (300, 4)), rng.random(300)
    for first, last in [(0, 50), (50, 60), (60, 300)]:
        centred, mean = (
            normaliser.centre(frames[first:last], weights[first:last]),
            np.average(frames[:last], 0, weights[:last]),
        )
        np.testing.assert_allclose(centred, frames[first:last] - mean, atol=1e-5)
        np.testing.assert_allclose(normaliser.variance, np.average((frames[:last] - mean) ** 2, 0, weights[:last]))


@pytest.mark.parametrize("front_end", [MFCC(), PLP()], ids=repr)
def test_gain_and_added_silence_do_not_change_the_speech(front_end, clips):
    samples = clips[0][1]

    def features(samples):
        return front_end.normalise(front_end.analyse(samples), Normaliser())

    plain, padded = features(samples), features(np.pad(samples, (0, 160_000)))
    np.testing.assert_allclose(features(np.float32(1e-4) * samples), plain, atol=0.01)
    assert np.isfinite(padded).all()
    np.testing.assert_allclose(padded[5 : len(plain) - 5], plain[5:-5], atol=0.05)
