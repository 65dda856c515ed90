import ast
import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import streamunits as su
from streamunits.evaluation import map_units, word_error_rate
from streamunits.lattice import count_vector
from streamunits.lexicon.model import Model
from streamunits.nmf.dictionary import SparseDictionary
from tests.oracles import noisy_strings

WORDS = ["k a t", "d ɔ ɡ i", "b ɛ r", "m a m i", "ʃ u", "p l e n"]


def sentences(n, seed=0):
    rng = np.random.default_rng(seed)
    return [[str(word) for word in rng.choice(WORDS, rng.integers(2, 6))] for _ in range(n)]


def lattice(words):
    return su.Lattice.from_phones(" ".join(words).split())


def taught(n=150, **settings):
    learner = su.Learner(**settings)
    for words in sentences(n):
        learner.learn_one(lattice(words))
    return learner


def spelled(learner):
    return sorted(" ".join(unit.phones) for unit in learner.units())


def segmented_correctly(learner):
    return np.mean(
        [[" ".join(w.phones) for w in learner.segment(lattice(words))] == words for words in sentences(50, 1)]
    )


SETTINGS = [{}, {"max_gap": 0}, {"buffer_size": 4}, {"buffer_policy": "reservoir"}, {"buffer_policy": "surprising"}]
SETTINGS += [{"half_life": 60}, {"n_units": 6}, {"n_units": 6, "window": 0}]
either_rank = pytest.mark.parametrize("n_units", ["auto", 6])


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_it_reads_out_the_words_and_segments_new_speech(settings):
    learner = taught(**settings)
    units = learner.units()
    assert spelled(learner) == sorted(WORDS)
    assert [unit.weight for unit in units] == sorted((unit.weight for unit in units), reverse=True)
    assert any("_" in key for unit in units for key in unit.features) == (not settings.keys() & {"max_gap", "n_units"})
    assert segmented_correctly(learner) == 1


@either_rank
def test_each_unit_is_the_column_that_transform_one_uses(n_units):
    learner = taught(n_units=n_units)
    for unit in learner.units():
        amounts = learner.transform_one(su.Lattice.from_phones(unit.phones))
        assert amounts[unit.number] > 0.9 * sum(amounts.values())


def test_w_is_exactly_the_counts_inside_the_words():
    for unit in taught(400).units():
        counts = count_vector(su.Lattice.from_phones(unit.phones), max_gap=1)
        assert unit.features == pytest.approx({key: n / sum(counts.values()) for key, n in counts.items()}, abs=0.005)


def word_errors(learner):
    said = sentences(100, 1)
    heard = [[word.unit for word in learner.segment(lattice(words))] for words in said]
    return word_error_rate(heard, said, map_units(heard, said))


def test_with_w_scrambled_segment_falls_to_chance_at_once():
    growing, fixed, rng = taught(), taught(n_units=6), np.random.default_rng(0)
    assert word_errors(growing) == word_errors(fixed) == 0
    fixed._units.nmf._masses = SparseDictionary(rng.permuted(fixed._units.nmf.dictionary, axis=0))
    model = growing._units.model
    columns = model.dictionary.columns_of(model.dictionary.living())
    model.dictionary.counts.runs[columns] = model.dictionary.counts.runs[rng.permutation(columns)]
    model.refresh(model.dictionary.living())
    for broken in (growing, fixed):
        assert len(set(spelled(broken)) & set(WORDS)) <= 1 and word_errors(broken) > 0.7


@either_rank
def test_with_w_frozen_nothing_is_learned(monkeypatch, n_units):
    learner, update = su.Learner(n_units), Model.learn

    def update_all_but_w(model, *arguments, **options):
        chart = update(model, *arguments, **options)
        model.dictionary.counts.scale(0)
        model.refresh(model.dictionary.living(), reindex=False)
        return chart

    monkeypatch.setattr(Model, "learn", update_all_but_w)
    monkeypatch.setattr(su.OnlineNMF, "learn_episode", lambda *_: None)
    for words in sentences(100):
        learner.learn_one(lattice(words))
    assert not learner.units() and word_errors(learner) >= 1


@either_rank
def test_looking_at_the_learner_never_changes_it(n_units):
    learner = taught(30, n_units=n_units)
    unheard, state = su.Lattice.from_phones(["x", "k", "a", "t"]), pickle.dumps(learner)
    learner.units(), learner.segment(unheard), learner.transform_one(unheard)
    assert pickle.dumps(learner) == state


@either_rank
def test_a_learner_that_has_heard_nothing_or_only_silence(n_units):
    learner, silence = su.Learner(n_units), su.Lattice.from_phones(["SIL"])
    learner.learn_one(silence)
    assert learner.units() == learner.segment(silence) == []
    words = learner.segment(su.Lattice.from_phones(["a", "b", "SIL", "c"], 4))
    assert words == [(("a", "b"), None, 0, 0.5), (("c",), None, 0.75, 1)]


def test_words_carry_their_times_and_noise_joins_a_word():
    learner = su.Learner()
    for heard, _ in noisy_strings([word for word in WORDS if word != "ʃ u"], 200, 0.1):
        learner.learn_one(heard)
    numbers = {unit.phones[0]: unit.number for unit in learner.units()}
    words = learner.segment(su.Lattice.from_phones(["k", "a", "t", "A", "SIL", "p", "l", "u", "n"], 4, start=60))
    assert words == [(tuple("katA"), numbers["k"], 60, 61), (tuple("plun"), numbers["p"], 61.25, 62.25)]


@pytest.mark.parametrize("settings", [{}, {"n_units": 6}, {"buffer_policy": "reservoir", "half_life": 99}], ids=str)
def test_a_saved_learner_carries_on_exactly(tmp_path, settings):
    taught(70, **settings).save(tmp_path / "learner.zip")
    learner = su.Learner.load(tmp_path / "learner.zip")
    for words in sentences(150)[70:]:
        learner.learn_one(lattice(words))
    assert learner.units() == taught(**settings).units() and learner.settings().items() >= settings.items()


@pytest.mark.parametrize(
    "settings",
    [{"n_units": "many"}, {"half_life": 0}, {"half_life": np.nan}, {"buffer_policy": "x"}, {"max_units": 3}],
    ids=str,
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(su.InputError, match=next(iter(settings))):
        su.Learner(**settings)


def test_the_learner_and_recogniser_cannot_reach_words_or_lexicons():
    script = "import sys, streamunits.learner, streamunits.recognizer; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "streamunits.nmf" in loaded
    assert not {
        f"streamunits.{name}" for name in ("formats", "corpora", "evaluation", "training", "runs", "studies")
    } & set(loaded)


def test_imports_point_down_even_inside_functions():
    floors = [
        {"errors", "files", "kernels", "state", "symbols", "referents", "drawing"},
        {"audio", "features", "acoustic", "lattice", "nmf"},
        {"decoder", "adaptation", "lexicon", "behaviour"},
        {"recognizer", "learner", "migration"},
        {"formats"},
        {"corpora"},
        {"baselines", "evaluation", "stimuli", "training"},
        {"runs"},
        {"studies"},
        {"cli", "__init__", "__main__"},
    ]
    floor = {name: number for number, names in enumerate(floors) for name in names}
    root = Path(su.__file__).parent
    for path in root.rglob("*.py"):
        own = floor[Path(path.relative_to(root).parts[0]).stem]
        tree = ast.parse(path.read_text("utf-8"))
        tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING")]  # never run
        for node in ast.walk(tree):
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


def test_a_copy_of_a_learner_learns_apart_from_it():
    learner = taught()
    before, copies = learner.units(), [copy.deepcopy(learner), pickle.loads(pickle.dumps(learner))]
    for twin in copies:
        for words in sentences(30, 2):
            twin.learn_one(lattice(words))
    assert learner.units() == before != copies[0].units() == copies[1].units()
