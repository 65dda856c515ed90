"""Cross-situational studies."""

import json
import shutil

import numpy as np
import pytest

import streamunits as su
from streamunits.studies import fit, read_notes, run_study
from tests import ROOT
from tests.studies.test_experiments import table

ORDER = ["ab", "cd", "ac", "bd", "ad", "cb", "ab"]
COUNTER = """class Counter:
    def __init__(self):
        self.seen = {}
    def learn_one(self, lattice, referents):
        for word in " ".join(lattice.best_path(silence=True)).split("SIL"):
            own = self.seen.setdefault(word.strip(), {})
            own.update({thing: own.get(thing, 0) + 1 for thing in referents})
    def meaning(self, lattice):
        return self.seen.get(" ".join(lattice.best_path()), {})
"""


def study(folder, text, **files):
    for name, own in {"study.toml": f"trials = 2\n{text}", "mine.py": COUNTER, **files}.items():
        (folder / name).write_text(own)
    run_study(folder / "study.toml", folder / "out", report=False)
    return {(row["learner"], row["target"]): float(row["mean"]) for row in table(folder / "out" / "items.csv")}


def test_items_follow_luces_rule_among_the_things_on_offer(tmp_path):
    text = """hearing.form = "phones"
    learners = { mine.kind = "mine:Counter", lapsing = { kind = "mine:Counter", lapse = 0.5 }, parser = {} }
    [corpus]
    kind = "cross_situational"
    file = "order.txt"
    meanings = { 10 = "cup" }
    choices = { 2 = ["2", "1"] }"""
    found = study(tmp_path, text, **{"order.txt": "10 2\r\n\r\n2,1\n1 10 | 1 cup lamp\n"})
    expected = {"1": 2 / 5, "2": 2 / 3, "10": 2 / 5}
    guesses = {"1": 1 / 4, "2": 1 / 2, "10": 1 / 4}
    assert [word for learner, word in found if learner == "mine"] == ["1", "2", "10"]
    assert found == pytest.approx(
        {("mine", word): 100 * own for word, own in expected.items()}
        | {("lapsing", word): 50 * (own + guesses[word]) for word, own in expected.items()},
        abs=1e-3,
    )
    assert any("no accuracy, since Parser has no meaning(lattice)" in note for note in read_notes(tmp_path / "out"))


@pytest.mark.parametrize("form", ["phones", "lattice"])
def test_human_learns_from_phones_and_from_speech(tmp_path, form):
    if form == "lattice" and not shutil.which("flite"):
        pytest.skip("needs the program flite")
    order = [" ".join(trial) for trial in 3 * ORDER]
    forms = '{ a = "bo sa", b = "ki mu", c = "lu fe", d = "ta ni" }'
    text = f"""corpus = {{ kind = "cross_situational", order = {order}, forms = {forms} }}
    hearing.form = "{form}"
    learners.human = {{}}"""
    assert np.mean(list(study(tmp_path, text).values())) > 50


def test_a_condition_gives_single_learners_their_settings_and_items_can_be_fitted(tmp_path):
    text = f"""corpus = {{ kind = "cross_situational", order = {[" ".join(trial) for trial in ORDER]} }}
    hearing.form = "phones"
    learners = {{ mine.kind = "mine:Counter", other.kind = "mine:Counter" }}
    conditions.one.settings.mine = {{ temperature = 0.5, lapse = 0.2 }}
    fit.other.lapse = [0.2]"""
    found = study(tmp_path, text)
    assert (found["mine", "a"], found["other", "a"]) == pytest.approx((80 * 16 / 22 + 5, 50), abs=1e-3)
    rows = (f"one,{item},{found['mine', word]}\n" for item, word in enumerate("abcd", 1))
    (tmp_path / "people.csv").write_text("condition,item,accuracy\n" + "".join(rows))
    best = fit(tmp_path / "study.toml", tmp_path / "people.csv", tmp_path / "fit", report=False)["other"]
    assert best["observations"] == 4 and best["settings"] == pytest.approx({"temperature": 0.5, "lapse": 0.2}, abs=0.02)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("", "either order or file"),
        ('order = ["a | b | c"]', "order, line 1"),
        ('order = ["a | dog"]', "no word has the label of a thing"),
        ('order = ["a"]', "no other thing"),
        ('order = ["a b"]\nforms = { a = "ba" }', "lacks 'b'"),
        ('order = ["a b"]\nmeanings = { z = "b" }', "'z' is in no trial"),
        ('file = "none.txt"', "no such file"),
        ('file = "sets.jsonl"', "condition must be one of its ids, such as x, y"),
    ],
)
def test_an_unusable_order_is_refused(tmp_path, settings, cause):
    sets = "\n".join(json.dumps({"id": name, "words": [[1, 2]], "objects": [[1, 2]]}) for name in "xy")
    with pytest.raises(su.InputError, match=cause):
        study(
            tmp_path,
            f'hearing.form = "phones"\n[corpus]\nkind = "cross_situational"\n{settings}',
            **{"sets.jsonl": sets},
        )


def test_human_predicts_kachergis_and_franks_items(corpora, tmp_path):
    text = (ROOT / "simulations" / "kachergis" / "study.toml").read_text("utf-8")
    (tmp_path / "study.toml").write_text(text.replace("trials = 2", 'trials = 1\nonly = ["human"]'))
    run_study(tmp_path / "study.toml", tmp_path / "out", corpora, report=False)
    lines = (corpora / "people" / "cross-situational" / "conditions.jsonl").read_text().splitlines()
    people = np.concatenate([json.loads(line)["accuracy"] for line in lines])
    model = np.array([float(row["mean"]) / 100 for row in table(tmp_path / "out" / "items.csv")])
    assert np.square(model - people).sum() < 16.5 and np.corrcoef(model, people)[0, 1] > 0.76
