"""The models of cross-situational learning, against hand calculations and plain implementations."""

import math
import random
from collections import Counter

import pytest

import streamunits as su
from streamunits.baselines import Fazly, Kachergis, ProposeButVerify
from tests.studies.test_cross_situational import ORDER


def heard(model, order):
    for trial in order:
        model.learn_one(su.Lattice.from_phones([own for word in trial for own in (word, "SIL")]), list(trial.upper()))
    return model


def meaning(model, word):
    return model.meaning(su.Lattice.from_phones(word))


def test_fazly_by_hand():
    # The first trial gives each of two words and the dummy a third of each thing.
    known, dummy = (1 / 3 + 0.1) / (2 / 3 + 1), (1 / 3 + 0.1) / (2 / 3 + 1)
    unseen = 0.1 / (2 / 3 + 1)
    shares = {"A": 1 / 3 + known / (known + dummy + 0.1), "B": 1 / 3, "C": unseen / (2 * unseen + 0.1)}
    expected = {thing: (own + 0.1) / (sum(shares.values()) + 1) for thing, own in shares.items()}
    assert meaning(heard(Fazly(0.1, 10), ["ab", "ac"]), "a") == pytest.approx(expected)


def test_kachergis_matches_a_plain_twin():
    strengths = {}

    def entropy(side, label):
        own = [value for pair, value in strengths.items() if pair[side] == label]
        return -sum(value / sum(own) * math.log(value / sum(own)) for value in own)

    for number, trial in enumerate(ORDER, 1):
        known = set("".join(ORDER[:number]))
        strengths = {(word, thing): strengths.get((word, thing), 0.01) for word in known for thing in known}
        pulls = {(w, t): strengths[w, t] * math.exp(2 * (entropy(0, w) + entropy(1, t))) for w in trial for t in trial}
        strengths = {
            pair: 0.9 * own + 0.3 * pulls.get(pair, 0) / sum(pulls.values()) for pair, own in strengths.items()
        }
    expected = {thing.upper(): strengths["c", thing] for thing in "abcd"}
    assert meaning(heard(Kachergis(0.3, 2, 0.9), ORDER), "c") == pytest.approx(expected)


def test_propose_but_verify_is_the_mean_of_simulated_learners():
    rng, answers = random.Random(0), Counter()
    for _ in range(20_000):
        guess, recall = None, 0.0
        for trial in (own for own in ORDER if "a" in own):
            kept = rng.random() < recall and guess in trial
            guess, recall = (guess, 0.9) if kept else (rng.choice(trial), 0.5)
        answers[(guess if rng.random() < recall else rng.choice("abcd")).upper()] += 1 / 20_000
    assert meaning(heard(ProposeButVerify(0.5, 0.9), ORDER), "a") == pytest.approx(answers, abs=0.01)
