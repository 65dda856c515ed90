"""TRACX, against numerical gradients, a plain twin and its published effects."""

import math
import random

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from streamunits import InputError, Lattice
from streamunits.baselines import Tracx
from streamunits.baselines.tracx import _run
from tests.baselines.test_baselines import cut, taught

WORDS = ["abc", "def", "ghi", "jkl"]


def stream(words, count, seed):
    rng, said = random.Random(seed), words[:1]
    while len(said) < count:
        said.append(rng.choice([word for word in words if word != said[-1]]))
    return "".join(said)


def familiarity(learner, items):
    return np.mean([learner.familiarity(Lattice.from_phones(item)) for item in items])


def forward(encoder, decoder, inputs):
    hidden = np.tanh(encoder @ np.append(inputs, -1))
    return hidden, np.tanh(decoder @ np.append(hidden, -1))


@pytest.fixture
def weights():
    rng = np.random.default_rng(0)
    return rng.normal(0, 0.4, (3, 7)), rng.normal(0, 0.4, (6, 4))


def test_a_step_follows_the_numerical_gradient(weights):
    inputs, before = np.array([-1, 1, -1, -1, -1, 1]), np.concatenate([own.ravel() for own in weights])

    def loss(flat):
        return ((forward(flat[:21].reshape(3, 7), flat[21:].reshape(6, 4), inputs)[1] - inputs) ** 2).sum() / 2

    _run(*weights, np.array([1, 2]), 0.4, 0.05, 0.0, np.zeros(1, bool))
    after = np.concatenate([own.ravel() for own in weights])
    assert (before - after) / 0.05 == pytest.approx(approx_fprime(before, loss), abs=1e-5)


def test_a_stretch_is_learned_as_by_a_plain_twin(weights):
    codes, reinforced = np.tile([0, 1, 2, 1], 50), np.random.default_rng(1).random(199) < 0.25
    (encoder, decoder), bipolar, errors, hidden = map(np.copy, weights), 2 * np.eye(3) - 1, [], None
    for step in range(199):
        chunked = step and errors[-1] < 0.4
        inputs = np.append(hidden if chunked else bipolar[codes[step]], bipolar[codes[step + 1]])
        hidden, outputs = forward(encoder, decoder, inputs)
        if reinforced[step] or not chunked:
            above = (outputs - inputs) * (1.1 - outputs**2)
            encoder -= 0.1 * np.outer((above @ decoder)[:-1] * (1.1 - hidden**2), np.append(inputs, -1))
            decoder -= 0.1 * np.outer(above, np.append(hidden, -1))
            hidden, outputs = forward(encoder, decoder, inputs)
        errors.append(abs(outputs - inputs).max())
    assert _run(*weights, codes, 0.4, 0.1, 0.1, reinforced) == pytest.approx(errors) and min(errors) < 0.4 < max(errors)


def test_words_are_more_familiar_than_part_words_and_those_than_non_words():
    learners = [taught(Tracx(seed=seed), [stream(WORDS, 1000, seed)]) for seed in range(10)]
    kinds = (WORDS, ["cde", "fgh", "ijk", "lab"], ["aei", "dhl", "gkc", "jbf"])
    words, parts, others = (np.mean([familiarity(learner, items) for learner in learners]) for items in kinds)
    assert words > parts + 0.1 > others + 0.2


def test_words_are_preferred_where_forward_transitions_are_all_equal(corpora):
    text = "".join((corpora / "people" / "segmentation" / "french2011-equal-tp-stream.txt").read_text().split())
    words, foils = ["ab", "ac", "de", "df", "gh", "gi"], ["bd", "bg", "cd", "cg", "eg", "ea", "fg", "fa", "ha", "hd"]
    learners = [taught(Tracx(seed=seed), 5 * [text]) for seed in range(20)]
    assert np.mean([familiarity(learner, words) - familiarity(learner, foils) for learner in learners]) > 0.1


def test_late_syllables_are_learned_and_asking_changes_nothing():
    lines, asked = 100 * ["ab", "cd"] + 300 * ["ab", "cd", "xy"], Tracx()
    for line in lines:
        cut(asked, line), familiarity(asked, [line, "zq"]), asked.units()
        taught(asked, [line])
    unasked = taught(Tracx(), lines)
    assert familiarity(asked, ["xy"]) == familiarity(unasked, ["xy"]) > familiarity(asked, ["yx"]) + 1
    assert asked.units() == unasked.units() and {("x", "y"), ("a", "b")} <= {unit.phones for unit in asked.units()}
    assert cut(asked, "xy") == "xy" and cut(asked, "xyzab") == "xy z ab"
    assert [familiarity(asked, [item]) for item in ("zab", "a")] == 2 * [-math.log(2)]


def test_with_vowels_it_hears_syllables():
    learner = taught(Tracx(vowels=["a", "i"]), 300 * ["badi", "kita"])
    assert cut(learner, "badi") == "badi" and cut(learner, "bida") == "bi da"


@pytest.mark.parametrize("setting", [{"learning_rate": 0}, {"criterion": -1}, {"reinforcement": 1.5}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Tracx(**setting)


def test_too_many_syllables_are_refused():
    with pytest.raises(InputError, match="at most 512"):
        taught(Tracx(), [[f"s{number}" for number in range(513)]])
