import ast
import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import streamunits as su
from streamunits.nmf.dictionary import SparseDictionary

WORDS = ["k a t", "d ɔ ɡ i", "b ɛ r", "m a m i", "ʃ u", "p l e n"]


def sentences(n, seed=0):
    rng = np.random.default_rng(seed)
    return [[str(word) for word in rng.choice(WORDS, rng.integers(2, 6))] for _ in range(n)]


def lattice(words):
    return su.Lattice.from_phones(" ".join(words).split())


def taught(n=150, **settings):
    learner = su.Learner(n_units=6, **settings)
    for words in sentences(n):
        learner.learn_one(lattice(words))
    return learner


def segmented_correctly(learner):
    return np.mean(
        [[" ".join(w.phones) for w in learner.segment(lattice(words))] == words for words in sentences(50, 1)]
    )


@pytest.mark.parametrize("settings", [{}, {"window": 0}, {"max_gap": 1}], ids=str)
def test_it_reads_out_the_words_and_segments_new_speech(settings):
    learner = taught(**settings)
    units = learner.units()
    assert sorted(" ".join(unit.phones) for unit in units) == sorted(WORDS)
    assert [unit.weight for unit in units] == sorted((unit.weight for unit in units), reverse=True)
    assert any("_" in key for unit in units for key in unit.features) == ("max_gap" in settings)
    assert segmented_correctly(learner) == 1


def test_each_unit_is_the_column_that_transform_one_uses():
    learner = taught()
    for unit in learner.units():
        amounts = learner.transform_one(su.Lattice.from_phones(unit.phones))
        assert max(amounts, key=amounts.get) == unit.number
        assert (
            unit.features.items()
            <= dict(zip(learner.nmf.features, learner.nmf.dictionary[unit.number], strict=True)).items()
        )


def test_scrambling_or_freezing_w_destroys_the_results():
    learner, early = taught(), taught(2)
    for masses in (np.random.default_rng(0).permuted(learner.nmf.dictionary, axis=0), early.nmf.dictionary):
        broken = copy.deepcopy(learner)
        broken.nmf._masses = SparseDictionary(
            np.pad(masses, ((0, 0), (0, len(learner.nmf.features) - masses.shape[1])))
        )
        assert len({" ".join(unit.phones) for unit in broken.units()} & set(WORDS)) <= 2
        assert segmented_correctly(broken) < 0.3


def test_looking_at_the_learner_never_changes_it():
    learner = taught(30)
    unheard, state = su.Lattice.from_phones(["x", "k", "a", "t"]), pickle.dumps(learner)
    learner.units(), learner.segment(unheard), learner.transform_one(unheard)
    assert pickle.dumps(learner) == state


def test_a_learner_that_has_heard_nothing():
    learner = su.Learner()
    assert learner.units() == []
    assert learner.segment(su.Lattice.from_phones(["a", "b", "SIL", "c"])) == [
        (("a", "b"), None),
        (("c",), None),
    ]


def test_a_saved_learner_carries_on_exactly():
    learner = pickle.loads(pickle.dumps(taught(70)))
    for words in sentences(150)[70:]:
        learner.learn_one(lattice(words))
    assert learner.units() == taught().units()


def test_the_learner_and_recogniser_cannot_reach_words_or_lexicons():
    script = "import sys, streamunits.learner, streamunits.recognizer; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "streamunits.nmf" in loaded
    assert not {f"streamunits.{name}" for name in ("corpora", "evaluation", "training", "runs")} & set(loaded)


def test_imports_point_down_even_inside_functions():
    floors = [
        {"errors", "numerics", "symbols"},
        {"audio", "features", "acoustic", "lattice", "nmf"},
        {"decoder", "adaptation", "units"},
        {"recognizer", "learner"},
        {"corpora"},
        {"evaluation", "training"},
        {"runs"},
        {"cli", "__init__", "__main__"},
    ]
    floor = {name: number for number, names in enumerate(floors) for name in names}
    root = Path(su.__file__).parent
    for path in root.rglob("*.py"):
        own = floor[Path(path.relative_to(root).parts[0]).stem]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            names = (
                [node.module]
                if isinstance(node, ast.ImportFrom)
                else [a.name for a in node.names]
                if isinstance(node, ast.Import)
                else []
            )
            for package, _, rest in (name.partition(".") for name in names):
                if package == "streamunits":
                    assert floor[rest.partition(".")[0] or "__init__"] <= own, (path, rest)
