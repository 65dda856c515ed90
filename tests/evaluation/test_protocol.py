"""The protocol that our learner, the baselines and a user's own class all meet."""

import math

import numpy as np
import pytest

import streamunits as su
from streamunits import baselines
from streamunits.evaluation import CheckedLearner, Follower, Labeller, LearningCurve, Reference
from streamunits.learner import Word

LATTICE = su.Lattice.from_phones(["b", "a", "SIL", "sh", "i"])


def model(**returns):
    """Make a user's learner whose methods return these values."""
    methods = {name: lambda *_, value=value: value for name, value in returns.items()}
    return CheckedLearner(type("Mine", (), {"learn_one": lambda *_: None} | methods)())


@pytest.mark.parametrize(
    "words",
    [
        [["b", "a"], ["sh", "i"]],
        [("b", "a", "SIL"), (), ("sh", "i")],
        ["ba", "SIL", "sh i"],
        iter([np.array(["b", "a"]), np.array(["sh", "i"])]),
    ],
)
def test_plain_words_take_their_times_from_the_lattice_and_match_plain_units(words):
    learner = model(segment=words, units={("sh", "i"): 7})
    found, [unit] = learner.segment(LATTICE), learner.units()
    assert [(word.phones, word.start, word.end) for word in found] == [(("b", "a"), 0, 0.2), (("sh", "i"), 0.3, 0.5)]
    assert found[1].unit == unit.number != found[0].unit and unit.features == {"sh": 1 / 3, "i": 1 / 3, "sh i": 1 / 3}


@pytest.mark.parametrize(
    ("method", "returned"),
    [
        *(("familiarity", value) for value in (None, math.nan, -math.inf, "1", [1.0], np.ones(2))),
        *(("segment", value) for value in (None, "bashi", [1, 2], [], [["b", "a"]], [["b", "a"], ["s", "i"]])),
        ("segment", [Word(("b",), "x", 0, 1)]),
        ("segment", [Word(("b",), 1, math.nan, 1)]),
        *(("units", value) for value in (None, 3, "ab", [None], [[1, 2]], [(("a", "b"), 3)])),
        ("units", [su.Unit(0, ("a",), 1.0, {"a": math.nan})]),
        ("units", [su.Unit(0, ("a",), 1.0, None)]),
        ("units", [su.Unit(0, ("a",), 0.5, {"a": 1}), su.Unit(0, ("b",), 0.5, {"b": 1})]),
    ],
)
def test_a_senseless_return_value_is_refused_by_class_and_method(method, returned):
    with pytest.raises(su.InputError, match=rf"^Mine\.{method} gave .*, where it must give .*$"):
        getattr(model(**{method: returned}), method)(*[LATTICE] * (method != "units"))


def test_what_is_no_learner_is_refused():
    with pytest.raises(su.InputError, match="dict has no learn_one"):
        CheckedLearner({})
    with pytest.raises(su.InputError, match="not the class Learner itself"):
        CheckedLearner(su.Learner)


def test_the_choice_rule_is_optional_and_checked():
    learner = model()
    assert learner.choice_rule() == {"temperature": 1, "lapse": 0}
    assert CheckedLearner(su.Learner(temperature=3, lapse=0.5)).choice_rule() == {"temperature": 3, "lapse": 0.5}
    learner.model.temperature = 0
    with pytest.raises(su.InputError, match=r"Mine\.temperature must be more than 0"):
        learner.choice_rule()


def test_measures_that_cannot_be_taken_are_named_with_the_reason():
    assert not CheckedLearner(su.Learner()).missing()
    assert list(CheckedLearner(baselines.Parser()).missing()) == ["comprehension"]
    assert model(segment=[]).missing() == {
        "choices": "Mine has no familiarity(lattice)",
        "comprehension": "Mine has no meaning(lattice)",
        "units": "Mine has no units()",
        "labelling": "Mine has no units()",
    }
    assert model().missing(["acquisition"]) == {"acquisition": "Mine has no units() or segment(lattice)"}
    assert not model(units=[]).missing(["acquisition"])
    assert model(units=[]).missing(["acquisition", "labelling", "units"], False).keys() == {"acquisition", "labelling"}


def test_a_plain_class_gets_every_measure():
    class Pairs:
        def learn_one(self, lattice):
            pass

        def segment(self, lattice):
            path = lattice.best_path()
            return [path[start : start + 2] for start in range(0, len(path), 2)]

        def units(self):
            return ["ab", "cd", "ab"]

    learner, curve = CheckedLearner(Pairs()), LearningCurve(Labeller({"ab": ["ab"], "cd": ["cd"], "e": ["e"]}, {}))
    for words in (("ab", "cd"), ("cd", "cd", "e"), ("ab",)):
        pieces = [su.Lattice.from_phones("".join(words))]
        list(Follower(learner.model, curve).hear(pieces, Reference(words, words, exact=True), 0, 1))
    curve.measure(learner.units(), 1, 3)
    values = {point.metric: point.value for point in curve.points}
    assert (values["token_fscore"], values["labelling_errors"], values["spurious_units"]) == (1, 1, 0)
    assert curve.heard.error_percent(learner.model) == 0
