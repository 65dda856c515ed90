"""A user's own class in a study."""

import os
import sys
from pathlib import Path

import pytest
from scipy.special import expit

from streamunits import InputError
from streamunits.studies import read_notes, run_study
from streamunits.studies.running import complete_study
from streamunits.studies.scheduling import TrialRunner
from streamunits.studies.study_file import Study
from streamunits.studies.workers import Workers
from tests.pages import Page
from tests.studies.test_experiments import table

STUDY = """
trials = 2
corpus = { kind = "language", words = ["ba di", "ku to", "pe mo"], tokens = 30, sentence = 1 }
hearing.form = "phones"
"""
COUNTER = """import math
class Counter:
    def __init__(self, gain=1):
        self.gain, self.heard = gain, []
    def learn_one(self, lattice):
        self.heard.append(tuple(lattice.best_path()))
    def familiarity(self, lattice):
        return self.gain * 0.1 * self.heard.count(tuple(lattice.best_path()))
"""
MINE = 'learners.mine.kind = "mine:Counter"\n'


def write(folder, text, files):
    for name, source in {"study.toml": STUDY + text, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(source)
        os.utime(folder / name, (1e9, 1e9))  # as if edited within one second


def accuracies(summary):
    return {row[:2]: row.mean for row in summary if row.metric == "accuracy"}


def study(folder, text=MINE, files=None, report=False, **options):
    """Write the files, run the study, and return each learner's accuracy in each condition."""
    write(folder, text, files or {})
    return accuracies(run_study(folder / "study.toml", folder / "out", report=report, **options))


def percent(advantage):
    return pytest.approx(100 * expit(advantage), abs=1e-3)


@pytest.mark.parametrize(
    "source",
    [
        "class Other(Counter):\n    pass",
        "class Other(Counter):\n    def __init__(self, **options):\n        super().__init__(**options)",
        "class Other(Counter):\n    def __init__(self, gain: 'Unknown', *, seed):\n        super().__init__(gain)",
        "from dataclasses import dataclass, field\n@dataclass(slots=True)\nclass Other(Counter):\n"
        "    gain: 'tuple[int]'\n    seed: int\n    heard: list = field(default_factory=list)",
        "def Other(**options):\n    assert options['seed'] >= 0\n    return Counter(options['gain'])",
    ],
    ids=["plain", "kwargs", "annotated", "dataclass", "function"],
)
def test_any_class_gets_its_settings_and_a_temperature(tmp_path, source):
    text = 'learners.mine = { kind = "mine:Other", gain = 3, temperature = 2 }\nlearners.parser = {}\n'
    text += "conditions = { a = {}, b = { learner = { gain = 1, decay = 0.01 } } }"
    found = study(tmp_path, text, {"mine.py": COUNTER + source})
    assert (found["mine", "a"], found["mine", "b"]) == (percent(1.5), percent(0.5))


def test_any_learner_can_be_given_lapses(tmp_path):
    text = MINE + "learners.parser = {}\nconditions = { a = {}, b = { learner.lapse = 0.4 } }"
    found = study(tmp_path, text, {"mine.py": COUNTER})
    for learner in ("mine", "parser"):
        assert found[learner, "b"] == pytest.approx(0.6 * found[learner, "a"] + 20, abs=1e-3) != found[learner, "a"]


def test_each_trial_has_its_own_seed_and_a_subclass_of_ours_learns_as_ours(tmp_path):
    source = "import streamunits\nclass Noisy(streamunits.Learner):\n    def __init__(self, **k): super().__init__(**k)"
    text = 'learners = { ours = {}, mine.kind = "mine:Noisy" }\nlearner = { noise = 0.3, smoothing = 1 }'
    study(tmp_path, text, {"mine.py": source})
    rows = [row for row in table(tmp_path / "out" / "results.csv") if row["metric"] == "accuracy"]
    ours, mine = ([row["value"] for row in rows if row["learner"] == name] for name in ("ours", "mine"))
    assert ours == mine and len(set(ours)) == 2


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_edit_reruns_its_own_trials_and_no_others(tmp_path, jobs):
    lazy = COUNTER.replace("return self.gain", "from parts.scale import GAIN\n        return GAIN")
    files = {"mine.py": lazy, "parts/scale.py": "GAIN = 1", "parts/unused.py": "", "theirs.py": COUNTER}
    text = MINE + 'learners.theirs.kind = "theirs:Counter"\nlearners.parser = {}'
    steps = [
        ({}, 1, 6),
        ({"parts/unused.py": "GAIN = 5"}, 1, 6),
        ({"parts/scale.py": "GAIN = 2"}, 2, 8),
        ({"mine.py": lazy.replace("0.1", "0.2")}, 4, 10),
    ]
    with Workers(jobs) as workers:  # the same workers must notice each edit
        for change, advantage, n_kept in steps:
            write(tmp_path, text, files := files | change)
            runner = TrialRunner(Study(tmp_path / "study.toml"), tmp_path / "out", workers)
            assert accuracies(complete_study(runner, overwrite=False, report=False))["mine", "all"] == percent(
                advantage
            )
            assert len(list((tmp_path / "out" / "trials").iterdir())) == n_kept
    assert not {"mine", "parts"} & sys.modules.keys() and not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize("cluster", [False, pytest.param(True, marks=pytest.mark.extras)])
def test_two_studies_with_files_of_one_name_do_not_mix(tmp_path, cluster):
    def both(**options):
        files = [
            {"mine.py": "from helper import Counter", "helper.py": COUNTER.replace("0.1", n)} for n in ("0.1", "0.2")
        ]
        return [study(tmp_path / str(n), MINE, own, **options)["mine", "all"] for n, own in enumerate(files)]

    if not cluster:
        assert both() == [percent(1), percent(2)]
        return
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as own:
        assert both(cluster=own.scheduler_address) == [percent(1), percent(2)]


@pytest.mark.parametrize("place", ["elsewhere", "site-packages"])
def test_an_installed_package_is_found(tmp_path, monkeypatch, place):
    name = f"lab_{place[:4]}"
    monkeypatch.syspath_prepend(tmp_path / place)
    files = {f"{place}/{name}/__init__.py": "from .models import Counter", f"{place}/{name}/models.py": COUNTER}
    text = MINE.replace("mine:", f"{name}:")
    assert study(tmp_path, text, files)["mine", "all"] == percent(1)
    if place == "elsewhere":  # as with an editable install
        edited = {f"{place}/{name}/models.py": COUNTER.replace("0.1", "0.2")}
        assert study(tmp_path, text, edited)["mine", "all"] == percent(2)


@pytest.mark.parametrize(
    ("text", "source", "cause"),
    [
        (MINE, COUNTER.replace("self.heard.append", "self.herd.append"), r"mine.py, line 6: AttributeError: .*herd"),
        (MINE, COUNTER.replace("import math", "import maths"), r"mine.py, line 1: ModuleNotFoundError"),
        (MINE, COUNTER.replace("Counter:", "Counter"), r"mine.py, line 2: SyntaxError"),
        (MINE, COUNTER + "raise SystemExit('usage')", r"mine.py, line 9: SystemExit: usage"),
        (MINE, COUNTER.replace("learn_one(self, lattice)", "learn_one(self)"), r"mine.py: TypeError: .*learn_one"),
        (MINE, COUNTER.replace("learn_one", "learn"), r"learner mine: Counter has no learn_one"),
        (MINE, COUNTER.replace("gain=1", "gain"), r"learner mine: .*missing .*'gain'"),
        (MINE, COUNTER.replace("self.gain * 0.1", "math.nan"), r"Counter.familiarity gave nan"),
        (MINE, "", r"mine.py has no class Counter"),
        (MINE.replace("mine:", "min:"), COUNTER, r"there is no min.py in"),
        (MINE + "learners.mine.gains = 2", COUNTER, r"no setting 'gains'; it has temperature, lapse, gain"),
        (MINE + "learners.mine.temperature = 0", COUNTER, r"temperature must be more than 0"),
        (MINE + "learners.mine.seed = 2", COUNTER, r"the study's seed"),
    ],
)
def test_a_fault_is_reported_with_its_place(tmp_path, text, source, cause):
    with pytest.raises(InputError, match=cause):
        study(tmp_path, text, {"mine.py": source})


def test_an_exception_in_a_worker_reaches_the_command_line(run):
    only_in_a_worker = f"1 / (os.getpid() == {os.getpid()})"
    Path("mine.py").write_text(COUNTER.replace("import math", "import os").replace("self.gain * 0.1", only_in_a_worker))
    Path("study.toml").write_text(STUDY + MINE)
    status, errors = run("study", "study.toml", "--out", "out", "--jobs", 2)
    assert status == 1 and "mine.py, line 8: ZeroDivisionError" in errors and "Traceback" not in errors


def test_each_method_unlocks_its_measures_and_the_others_are_named(tmp_path):
    source = """
class Deaf:
    def learn_one(self, lattice): self.last = lattice.best_path()
class Cutter(Deaf):
    def segment(self, lattice): return [lattice.best_path()]
class Lister(Deaf):
    words = frozenset()
    def learn_one(self, lattice): self.words |= {tuple(lattice.best_path())}
    def units(self): return sorted(self.words)
"""
    text = "".join(f'learners.{name}.kind = "mine:{name}"\n' for name in ("Counter", "Deaf", "Cutter", "Lister"))
    study(tmp_path, text + "learners.batch.starts = 1\nmeasure.segmentation = true", {"mine.py": COUNTER + source})
    means = {(row["learner"], row["metric"]): row["mean"] for row in table(tmp_path / "out" / "summary.csv")}
    assert means["Cutter", "token_fscore"] == "1.0" and means["Lister", "labelling_errors"] == "0.0"
    assert [metric for learner, metric in means if learner == "Deaf"] == ["seconds"] and (
        "batch",
        "divergence",
    ) in means
    notes = read_notes(tmp_path / "out")
    assert "Deaf: no accuracy, since Deaf has no familiarity(lattice)." in notes
    assert "Lister: no segmentation scores or word_error_rate, since Lister has no segment(lattice)." in notes
    assert not [note for note in notes if note.startswith("Counter: no accuracy")]

    words = [row for row in table(tmp_path / "out" / "acquisition.csv") if row["trial"] == "1"]
    assert {row["learner"] for row in words} == {"Cutter", "Lister", "batch"} and len(words) == 9
    listed = [list(row.values())[5:] for row in words if row["learner"] == "Lister"]
    assert listed[:2] == [["4", "10", "1.0", "1"], ["4", "10", "2.0", "1"]]  # length, tokens, seconds, tokens then


def test_the_report_has_the_notes(tmp_path):
    study(tmp_path, MINE, {"mine.py": COUNTER}, report=True)
    notes = read_notes(tmp_path / "out")
    assert notes and all(note in Page(tmp_path / "out" / "report.html").text for note in notes)
