"""The figures that the project promises, on the corpora that STREAMUNITS_DATA points to."""

import numpy as np
import pytest

import streamunits as su
from simulations import speech


@pytest.fixture(scope="module")
def an4(corpora):
    return speech.an4(corpora)


def error_percent(model, clips, adapt=True):
    return speech.error_percent(speech.errors_by_clip(su.Recognizer(model, adapt), clips))


def test_phone_errors_on_an4(classic, an4):
    clips = speech.load(an4)
    adapted, plain = error_percent(classic, clips), error_percent(classic, clips, adapt=False)
    assert len(clips) == 948 and adapted <= 35 and adapted <= 0.95 * plain


def test_the_digits_of_an4_are_learned_in_one_pass(classic, an4):
    clips = speech.load(speech.digit_strings(an4))
    errors = [speech.learn_digits(su.Recognizer(classic), speech.shuffled(clips, seed), seed)[0] for seed in range(10)]
    assert len(clips) == 181 and np.mean(errors) <= 4


def test_adaptation_helps_on_fsdd(classic, corpora):
    clips = speech.fsdd_strings(corpora)
    assert error_percent(classic, clips) <= 0.95 * error_percent(classic, clips, adapt=False)


def test_adaptation_does_no_harm_on_open_vocabulary_speech(classic, corpora):
    held_out = [said for said in speech.utterances(corpora / "librispeech") if said.speaker == "4680"]
    clips = speech.load(held_out[:25])
    assert error_percent(classic, clips) < error_percent(classic, clips, adapt=False)
