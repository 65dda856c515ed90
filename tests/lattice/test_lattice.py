from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamunits import InputError, Lattice
from streamunits.formats.slf import to_slf
from streamunits.lattice import count_vector, window_counts
from tests.oracles import enumerated_counts, random_lattice, weighted_paths

lattices = st.integers(0, 10**6).map(lambda seed: random_lattice(np.random.default_rng(seed)))


@given(lattices)
def test_posteriors_and_best_path_match_enumeration(lattice):
    paths, expected = weighted_paths(lattice), np.zeros(len(lattice.labels))
    for path, probability in paths:
        expected[path] += probability
    np.testing.assert_allclose(lattice.posteriors, expected, atol=1e-12)
    assert list(lattice.best_arcs) == max(paths, key=lambda pair: pair[1])[0]


@given(lattices, st.integers(0, 3))
def test_counts_match_enumeration(lattice, max_gap):
    assert count_vector(lattice, max_gap) == pytest.approx(dict(enumerated_counts(lattice, max_gap)), abs=1e-12)


@given(lattices, st.integers(1, 4))
def test_windows_add_up_to_the_count_vector(lattice, spacing):
    total = Counter()
    for window in window_counts(lattice, spacing, max_gap=1):
        total.update(window)
    assert dict(total) == pytest.approx(dict(enumerated_counts(lattice, 1)), abs=1e-12)


def test_windows_keep_distant_phones_apart():
    windows = window_counts(Lattice.from_phones(list("abcdefghijkl")), 3)
    assert not any("a" in window and "l" in window for window in windows)


@given(lattices, st.floats(0, 1))
def test_pruning_keeps_the_best_path_and_leaves_no_dead_ends(lattice, least):
    pruned = lattice.pruned(least)
    assert pruned.best_path(silence=True) == lattice.best_path(silence=True)
    assert {arc for path, _ in weighted_paths(pruned) for arc in path} == set(range(len(pruned.labels)))


@given(lattices, lattices)
def test_concatenation_keeps_each_piece_as_it_was(first, second):
    joined = Lattice.concatenate([first, second])
    np.testing.assert_allclose(joined.posteriors, np.append(first.posteriors, second.posteriors), atol=1e-12)


@given(lattices)
def test_slf_holds_the_whole_lattice(lattice):
    rows = [dict(field.split("=") for field in line.split()) for line in to_slf(lattice, "u").splitlines()]
    arcs = [row for row in rows if "J" in row]
    assert rows[2] == {"N": str(len(lattice.node_seconds)), "L": str(len(arcs))}
    written = [(int(arc["S"]), int(arc["E"]), lattice.phones.index(arc["W"])) for arc in arcs]
    assert written == list(zip(lattice.sources, lattice.targets, lattice.labels, strict=True))
    rescored = replace(lattice, log_weights=np.array([float(arc["a"]) for arc in arcs]))
    np.testing.assert_allclose([float(arc["p"]) for arc in arcs], rescored.posteriors, atol=1e-4)


def test_malformed_lattices_are_refused():
    good = random_lattice(np.random.default_rng(0))
    for broken in (
        {"labels": good.labels + 9},
        {"targets": good.targets + 1},
        {"sources": good.targets, "targets": good.sources},
        {"log_weights": good.log_weights * np.nan},
    ):
        with pytest.raises(InputError, match="a lattice needs"):
            replace(good, **broken)


@pytest.mark.parametrize("phones", [[], ["a b"], ["_"], [""]])
def test_strings_that_would_make_ambiguous_keys_are_refused(phones):
    with pytest.raises(InputError):
        Lattice.from_phones(phones)
