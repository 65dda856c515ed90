from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamunits import InputError, Lattice, Unit
from streamunits.corpora import read_lexicon
from streamunits.evaluation import Labeller, LearningCurve, PhoneErrors, phone_errors
from streamunits.evaluation.labelling import english_intruders
from streamunits.lattice import count_vector

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "oh"]


@pytest.fixture(scope="module")
def labeller():
    return Labeller(read_lexicon(words=DIGITS))


def counts(string):
    return count_vector(Lattice.from_phones(string.split()))


def test_the_labels_of_any_are_the_papers():
    labels = {" ".join(label) for label in Labeller({"any": [("EH", "N", "IY")]}, {}).labels}
    assert labels == {
        *("SIL EH N IY SIL", "SIL EH N IY", "SIL EH N", "SIL EH", "EH N IY SIL"),
        *("EH N IY", "EH N", "N IY SIL", "N IY", "IY SIL"),
    }


def test_only_words_of_one_phone_give_labels_of_one_phone(labeller):
    assert ("OW",) in labeller.labels and ("N",) not in labeller.labels
    assert len(english_intruders()) == 982


def test_divergences_are_equation_7(labeller):
    features = {"S": 4, "IH": 2, "K": 1.5, "S IH": 1.7, "IH K": 1, "K S": 1.2, "SIL": 0.4, "S _ K": 1}
    for label, got in list(zip(labeller.labels, labeller.divergences(features), strict=True))[::37]:
        own = counts(" ".join(label))
        shares = {key: count / sum(own.values()) for key, count in own.items()}
        expected = sum(
            c * np.log(c / (features.get(key, 0) / sum(features.values()) + 1e-50)) for key, c in shares.items()
        )
        assert got == pytest.approx(expected)
    assert labeller.label(features) == ("S", "IH", "K", "S")


def test_words_found_missed_and_spurious(labeller):
    strings = [
        "SIL W AH N",
        "W AH N SIL",
        "Z IY R OW",
        "S EH V AH N SIL S",
        "F AY",
        "SIL S EH V AH N S",
        "OW SIL",
    ]
    score = labeller.score(string.split() for string in strings)
    assert score.words == ("one", None, "zero", "seven", None, None, "oh")
    assert (score.errors, score.spurious) == (7, 3)


def test_a_word_is_acquired_only_once_it_stays(labeller):
    one, two = (Unit(0, tuple(string.split()), 0.5, counts(string)) for string in ("W AH N", "T UW"))
    curve = LearningCurve(labeller)
    for step, units in enumerate([[one, two], [one], [one, two, two]], 1):
        curve.measure(units, 10.0 * step, step)
    assert curve.acquired == {"one": 10, "two": 30}
    assert [point.value for point in curve.points if point.metric == "labelling_errors"] == [9, 10, 9]
    assert [point.value for point in curve.points if point.metric == "spurious_units"] == [0, 0, 1]


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        row, above = [i], row
        for j, y in enumerate(b):
            row.append(min(row[-1] + 1, above[j + 1] + 1, above[j] + (x != y)))
    return row[-1]


@given(
    st.lists(st.sampled_from(["a", "b", "c", "SIL"]), max_size=9),
    st.lists(st.sampled_from("xyz"), max_size=4),
)
def test_phone_errors_take_the_best_of_all_pronunciations(heard, words):
    lexicon = {"x": [("a",), ("a", "b")], "y": [("b", "c", "a"), ("c",)], "z": [("b", "b")]}
    references = [sum(choice, ()) for choice in product(*(lexicon[word] for word in words))]
    spoken = [phone for phone in heard if phone != "SIL"]
    assert phone_errors(heard, words, lexicon) == PhoneErrors(
        *min((edit_distance(spoken, r), len(r)) for r in references)
    )


def test_an_unknown_word_is_named():
    with pytest.raises(InputError, match="'blick'"):
        phone_errors(["B"], ["blick"], {})


@given(st.integers(0, 10**6))
def test_labelling_many_units_at_once_gives_each_its_nearest_label(labeller, seed):
    rng, units = np.random.default_rng(seed), [{}, {"?": 1.0}, {"N": 1.0}]
    for _ in range(40):
        string = [phone for at in rng.integers(len(labeller.labels), size=2) for phone in labeller.labels[at]]
        own = counts(" ".join(string[: rng.integers(1, 12)]))
        units += [own, {key: rng.random() ** 9 for key in own if rng.random() < 0.7}]
    assert labeller.label_all(units) == [labeller.labels[labeller.divergences(unit).argmin()] for unit in units]
