"""`fit`, on a model whose predictions are known in closed form."""

import json
from collections import Counter

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit

from streamunits import InputError
from streamunits.studies import fit, read_notes, run_study
from streamunits.studies.fitting.people import Cell, read_people
from streamunits.studies.fitting.space import Space
from tests.studies.test_experiments import STUDY, table

# A word that was heard n times has the advantage log(1 + n / half) over a foil.
MODEL = """import math
class Counter:
    def __init__(self, half=1.0, unused=0.0):
        self.half, self.heard = half, []
    def learn_one(self, lattice):
        self.heard.append(tuple(lattice.best_path()))
    def familiarity(self, lattice):
        return math.log1p(self.heard.count(tuple(lattice.best_path())) / self.half)
class Flat(Counter):
    def familiarity(self, lattice):
        return float(tuple(lattice.best_path()) in self.heard)
class Deaf:
    def learn_one(self, lattice): ...
"""
TOKENS = np.array([1, 2, 4, 8, 16, 32])  # of the rarer word; the other has three times as many
DESIGN = """
trials = 1
hearing.form = "phones"
learners = { mine.kind = "mine:Counter", flat.kind = "mine:Flat", deaf.kind = "mine:Deaf" }
[corpus]
kind = "language"
words = ["ba di", "ku to"]
frequencies = [1, 3]
repeats = true
sentence = 1
test = { targets = ["ba di", "ku to"], foils = ["di ku"] }
[conditions]
""" + "".join(
    f'"n={n}" = {{ corpus.tokens = {4 * n}, experiment = "e{place % 3}" }}\n' for place, n in enumerate(TOKENS)
)
HALF = "mine.half = { low = 0.1, high = 100 }\n"


def chances(half, temperature, lapse=0.0):
    """Return (conditions, items)."""
    return lapse / 2 + (1 - lapse) * expit(np.log1p(np.outer(TOKENS, [1, 3]) / half) / temperature)


def means(values):
    return "condition,accuracy\n" + "".join(f"n={n},{value}\n" for n, value in zip(TOKENS, values, strict=True))


def fitted(folder, people, tables, out="out", report=False, **options):
    for name, text in {"mine.py": MODEL, "study.toml": f"{DESIGN}[fit]\n{tables}", "people.csv": people}.items():
        (folder / name).write_text(text)
    return fit(folder / "study.toml", folder / "people.csv", folder / out, report=report, **options)


def choices(chance, n_participants, header="participant,condition,item,correct", items=("1", "2")):
    """Return a CSV of drawn choices, and their counts of right ones."""
    right = np.random.default_rng(0).random((n_participants, *chance.shape)) < chance
    rows = (f"p{who},n={TOKENS[at]},{items[item]},{int(one)}\n" for (who, at, item), one in np.ndenumerate(right))
    return f"{header}\n{''.join(rows)}", right.sum(axis=0)


def test_choices_give_the_estimates_and_profile_interval_of_the_exact_likelihood(tmp_path):
    people, right = choices(chances(3, 1.5), 400)

    def loss(half, temperature):
        chance = chances(half, temperature)
        return -(right * np.log(chance) + (400 - right) * np.log1p(-chance)).sum()

    def profile(half):
        return optimize.minimize_scalar(lambda value: loss(half, value), bounds=(0.2, 20), method="bounded").fun

    best = optimize.minimize(lambda values: loss(*values), [3, 1.5], method="Nelder-Mead")
    found = fitted(tmp_path, people, HALF)["mine"]
    assert found["settings"] == pytest.approx({"half": best.x[0], "temperature": best.x[1]}, rel=0.05)
    assert (
        found["log_likelihood"] == pytest.approx(-loss(**found["settings"]), abs=0.01) and found["observations"] == 4800
    )
    assert found["aic"] == pytest.approx(4 + 2 * best.fun, abs=0.1)
    ends = [optimize.brentq(lambda half: profile(half) - best.fun - 1.92, best.x[0], end) for end in (0.1, 100)]
    assert found["intervals"]["half"] == pytest.approx(ends, rel=0.05)
    items = [float(row["mean"]) for row in table(tmp_path / "out" / "items.csv")]
    assert items == pytest.approx(100 * chances(**found["settings"]).ravel(), abs=1e-3)

    named, _ = choices(chances(3, 1.5), 400, "Participant,condition,target,correct", ("badi", "kuto"))
    assert fitted(tmp_path, named, HALF)["mine"] == found


def test_means_give_least_squares_and_the_interval_of_the_f_test(tmp_path):
    people = 100 * chances(1, 2).mean(axis=1) + [2, -1, 1, -3, 0, 2]
    found = fitted(tmp_path, means(people), "mine = {}")["mine"]

    def squares(temperature):
        return np.square(100 * chances(1, temperature).mean(axis=1) - people).sum()

    best = optimize.minimize_scalar(squares, bounds=(0.5, 10), method="bounded")
    limit = best.fun * (1 + stats.f.ppf(0.95, 1, 5) / 5)
    ends = [optimize.brentq(lambda value: squares(value) - limit, best.x, end) for end in (0.5, 10)]
    assert found["settings"]["temperature"] == pytest.approx(best.x, rel=0.002)
    assert found["intervals"]["temperature"] == pytest.approx(ends, rel=0.02)
    assert found["rms_error"] == pytest.approx(np.sqrt(best.fun / 6), abs=0.002)


def test_participants_who_differ_widen_the_intervals(tmp_path):
    rows = [(who, f"n={n},{int(who % 4 > 0)}\n") for who in range(12) for n in TOKENS for _ in range(2)]
    widths = []
    for header in ("participant", "ignored"):
        people = f"{header},condition,correct\n" + "".join(f"{who},{rest}" for who, rest in rows)
        low, high = fitted(tmp_path, people, "flat = {}")["flat"]["intervals"]["temperature"]
        widths.append(expit(1 / low) - expit(1 / high))
    assert widths[1] == pytest.approx(2 * 1.96 * np.sqrt(0.75 * 0.25 / 144), rel=0.03) and widths[0] > 3 * widths[1]


def test_a_setting_that_changes_nothing_has_its_whole_range_as_its_interval(tmp_path):
    people = means(100 * chances(1, 2, 0.3).mean(axis=1) + [0.1, -0.1] * 3)
    found = fitted(tmp_path, people, "mine = { unused = { low = -1, high = 1 }, lapse = { low = 0, high = 1 } }")[
        "mine"
    ]
    assert found["intervals"]["unused"] == [-1, 1] and found["settings"]["lapse"] == pytest.approx(0.3, abs=0.02)


def test_nothing_that_is_held_out_reaches_its_own_prediction(tmp_path):
    people, predictions = 100 * chances(3, 1.5).mean(axis=1), []
    for change in (0, -20):
        fitted(tmp_path, means(people + change * (np.arange(6) % 3 == 0)), HALF)
        predictions.append({row["condition"]: row for row in table(tmp_path / "out" / "predictions.csv")})
    before, after = predictions
    assert [name for name in before if before[name]["held_out"] == after[name]["held_out"]] == ["n=1", "n=8"]
    assert all(float(row["held_out"]) == pytest.approx(float(row["people"]), abs=0.5) for row in before.values())


def test_the_model_that_made_the_data_wins_on_any_number_of_workers(tmp_path):
    people, _ = choices(chances(3, 1), 40)
    found = fitted(tmp_path, people, "flat = {}\nmine.half = [1, 3, 9]", report=True)
    assert found == fitted(tmp_path, people, "flat = {}\nmine.half = [1, 3, 9]", "two", jobs=2)
    mine, flat = table(tmp_path / "out" / "comparison.csv")
    assert (mine["learner"], mine["parameters"], flat["parameters"]) == ("mine", "2", "1")
    assert float(mine["akaike_weight"]) > 0.99
    assert (
        float(flat["held_out_log_likelihood"]) < float(mine["held_out_log_likelihood"]) < float(mine["log_likelihood"])
    )
    assert (tmp_path / "out/figures/fit.pdf").read_bytes().startswith(b"%PDF")
    assert json.loads((tmp_path / "out" / "fit.json").read_text()) == found


@pytest.mark.parametrize(("expect", "least", "most"), [("higher", 10, np.inf), ("equal", -10, 10)])
def test_an_effect_is_a_censored_observation(tmp_path, expect, least, most):
    effect = f'[effects.more]\ncondition = "n=32"\nagainst = "n=1"\nexpect = "{expect}"\nmargin = 10\n'
    people, tables = "condition,correct\nn=2,1\nn=2,1\nn=2,0\n", "mine.temperature = [2]\n"
    without, with_it = (fitted(tmp_path, people, tables + effect + more)["mine"] for more in ("", "standard_error = 4"))
    first, *_, last = 100 * chances(1, 2).mean(axis=1)
    inside = np.diff(stats.norm.cdf([least, most], last - first, 4))[0]
    assert with_it["log_likelihood"] - without["log_likelihood"] == pytest.approx(np.log(inside), abs=0.002)


def test_listed_values_recover_the_settings_that_made_the_data(tmp_path):
    (tmp_path / "truth.toml").write_text(STUDY.replace("vowels", "smoothing = 5, temperature = 2, vowels"))
    rows = [
        f"{row.condition};{row.mean}".replace(".", ",")
        for row in run_study(tmp_path / "truth.toml", tmp_path / "truth", report=False)
        if row.metric == "accuracy"
    ]
    (tmp_path / "people.csv").write_text("\ufeffCondition;Accuracy\r\n" + "\r\n".join(rows), "utf-8")
    (tmp_path / "study.toml").write_text(STUDY + "fit.forward.smoothing = [0.2, 5, 50]")
    best = fit(tmp_path / "study.toml", tmp_path / "people.csv", tmp_path / "out", report=False)["forward"]
    assert best["settings"] == {"smoothing": 5, "temperature": pytest.approx(2, rel=0.01)} and best["rms_error"] < 0.05
    assert table(tmp_path / "out" / "fit.csv")[0]["learner"] == "forward: smoothing=5"


def test_what_could_not_be_found_is_named(tmp_path):
    found = fitted(tmp_path, "condition,correct\nn=1,1\nn=1,NA\n", "mine = {}")["mine"]
    assert found["intervals"] == {} and found["held_out_rms_error"] is None
    notes = " ".join(read_notes(tmp_path / "out"))
    assert all(part in notes for part in ("no answer were left out: 1", "no cross-validation", "no intervals"))


@pytest.mark.parametrize(
    ("people", "tables", "cause"),
    [
        ("condition,correct\nn=3,1", HALF, "no condition 'n=3'"),
        ("condition,item,correct\nn=1,3,1", HALF, "no item 3; its 2 items start with 'badi' against 'diku'"),
        ("condition,target,foil,correct\nn=1,badi,kuto,1", HALF, "no 'badi' against 'kuto'"),
        ("condition,correct\nn=1,1", "deaf = {}", "deaf took none"),
        ("condition,correct\nn=1,1", "mine.half = { low = 2, high = 1 }", r"fit\.mine\.half: expected a list"),
        ("condition,correct\nn=1,1", "mine.half = []", r"fit\.mine\.half: expected a list"),
        ("condition,correct\nn=1,1", "mine.halve = [1]", "no setting 'halve'"),
        ("condition,correct\nn=1,1", "mine.lapse = [0, 2]", "lapse must be from 0 to 1"),
        ("condition,correct\nn=1,1", f"mine = {{ half = {[*range(200)]}, unused = {[*range(200)]} }}", "limit"),
    ],
    ids=range(9),
)
def test_a_fit_that_makes_no_sense_is_refused(tmp_path, people, tables, cause):
    with pytest.raises(InputError, match=cause):
        fitted(tmp_path, people, tables)


def test_choices_are_read_as_spreadsheets_r_and_pandas_write_them(tmp_path):
    text = '"";"Condition";"Item";"Correct";"rt"\r\n"1";"a";2,0;TRUE;0,5\r\n"2";"a";2;0.0;\r\n"3";"a";2;;\r\n;;;;\r\n'
    (tmp_path / "people.csv").write_text(text, "utf-8-sig")
    assert read_people(tmp_path / "people.csv") == ({}, Counter([("", Cell("a", 2), one) for one in (True, False)]), 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2", "header"),
        ("condition,accuracy\n", "no results"),
        ("condition,accuracy\nx,lots", "line 2"),
        ("condition,accuracy\nx,0.7", "percent"),
        ("condition,accuracy\nx,70,5", "line 2"),
        ("condition,correct\nx,1\nx,24", "line 3: correct must be 1 or 0"),
        ("condition,correct\nx,1\nx", "line 3"),
        ("condition,item,correct\nx,0,1", "from 1"),
    ],
)
def test_an_unclear_file_of_peoples_results_is_refused(tmp_path, text, cause):
    (tmp_path / "people.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_people(tmp_path / "people.csv")


def test_the_design_covers_each_range_evenly_and_is_the_same_for_every_search():
    space = Space.read({"a": {"low": 0, "high": 16}, "b": {"low": -16, "high": 0}}, "")
    a, b = zip(*(point.values for point in space.design()), strict=True)
    assert sorted(a) == pytest.approx(np.arange(16) + 0.5) and sorted(b) == pytest.approx(np.arange(16) - 15.5)
    space.design().clear()
    assert [point.values for point in space.design()] == list(zip(a, b, strict=True))
