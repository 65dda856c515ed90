"""Simulated substitutions, deletions and insertions."""

import random
from itertools import pairwise

import numpy as np
import pytest

from streamunits import Lattice
from streamunits.behaviour.mishearing import mishear
from streamunits.evaluation.phone_errors import edit_distance


def test_phones_are_misheard_at_the_stated_rates():
    rng, inventory = random.Random(0), list(map(str, range(40)))
    said = rng.choices(inventory, k=4000)
    heard = mishear(Lattice.from_phones(said), 0.2, inventory, rng).best_path()
    assert edit_distance(heard, [[said]]).rate == pytest.approx(0.2, abs=0.02) and abs(len(heard) - 4000) < 50


def test_simulated_lattices_are_calibrated():
    rng, inventory = random.Random(0), list(map(str, range(40)))
    seen = []
    for phone in rng.choices(inventory, k=20_000):
        lattice = mishear(Lattice.from_phones([phone]), 0.2, inventory, rng, rivals=True)
        if len(lattice.node_seconds) == 2 and lattice.best_path():
            seen += zip(lattice.posteriors, (lattice.phones[label] == phone for label in lattice.labels), strict=True)
    posteriors, right = np.transpose(seen)
    for low, high in pairwise([0, 0.05, 0.2, 0.6, 0.9, 1.01]):
        inside = (low <= posteriors) & (posteriors < high)
        assert right[inside].mean() == pytest.approx(posteriors[inside].mean(), abs=0.025)
