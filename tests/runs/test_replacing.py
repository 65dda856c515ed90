"""A command replaces only what it wrote before, and never an input."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

import streamunits as su
from streamunits import runs
from streamunits.cli.views import LiveView
from streamunits.formats.lexicon import DATA
from streamunits.runs.ownership import STUDIED
from tests import SAVED

LANGUAGE = """trials = 1
corpus = { kind = "language", words = ["ba di", "ku to", "pe mo"], tokens = 30 }
hearing.form = "phones"
"""
FIT = LANGUAGE + "fit.streamunits.noise = [0.0]\n"
# Drawing takes nearly all of a small study's time, and this learner has only one measure to draw.
STUDY = LANGUAGE + 'learners.mine.kind = "by_length:ByLength"\n'
LEARNER = """class ByLength:
    def learn_one(self, lattice): ...
    def familiarity(self, lattice): return lattice.seconds
"""


def put(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A folder for every test to work in, at one path, and the results that have been made there, by command."""
    return tmp_path_factory.mktemp("desk") / "work", tmp_path_factory.mktemp("results")


@pytest.fixture
def commands(run, synthetic, desk, monkeypatch):
    shutil.rmtree(desk[0], ignore_errors=True)
    desk[0].mkdir()
    monkeypatch.chdir(desk[0])
    put("t.txt", "k a t d o g\nd o g\n" * 10)
    put("study.toml", STUDY)
    put("by_length.py", LEARNER)
    put("fit.toml", FIT)
    put("people.csv", "condition,accuracy\nall,70\n")
    commands = {
        "learn": ["learn", "t.txt"],
        "decode": ["decode", synthetic[0].path, synthetic[1].path],
        "segment": ["segment", "t.txt", "--learner", "learned"],
        "study": ["study", "study.toml", "--jobs", 1],
        "fit": ["fit", "fit.toml", "--people", "people.csv", "--jobs", 1],
    }
    copy_results(run, commands["learn"], desk[1], "learned")
    return commands


def copy_results(run, command, kept, out):
    """Put a command's results in `out`. The command is run only the first time."""
    if not (kept / command[0]).exists():
        assert run(*command, "--out", kept / command[0])[0] == 0
    shutil.copytree(kept / command[0], out)


@pytest.fixture
def ran_before(run, commands, desk):
    """Returns a function that fills the folder `out` with the results of a command."""
    return lambda command: copy_results(run, commands[command], desk[1], "out")


def test_files_that_are_not_in_the_way_are_left_alone(run, commands):
    for name in ("textgrids/a.TextGrid", "lattices/a.slf", "phones.txt", "classes.txt", ".notes.partial"):
        put(f"out/{name}")
    before = contents("out")
    for option in ([], ["--overwrite"]):
        assert run(*commands["learn"], "--out", "out", *option) == (0, "")
    assert before.items() <= contents("out").items()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((command, "run.json") for command in ("learn", "decode", "segment", "study")),
        ("learn", "state.zip"),
        ("decode", "lattices/a.slf"),
        ("segment", "textgrids/a.TextGrid"),
        ("study", "results.csv"),
        ("fit", "fit.csv"),
        ("fit", "fit.json"),
    ],
)
def test_a_users_file_in_the_way_is_named_and_kept(run, commands, command, name):
    put(f"out/{name}", json.dumps({"command": command, "title": "study"}))
    before = contents("out")
    for option in ([], ["--overwrite"]):
        status, errors = run(*commands[command], "--out", "out", *option)
        assert status == 1 and name in errors and contents("out") == before


def test_another_commands_results_and_a_saved_learner_are_kept(run, commands):
    Path("saved").mkdir()
    su.Learner().save("saved/state.zip")
    for command, out in (("decode", "learned"), ("study", "learned"), ("learn", "saved")):
        before = contents(out)
        assert run(*commands[command], "--out", out, "--overwrite")[0] == 1 and contents(out) == before


def test_an_input_is_kept_even_if_the_command_wrote_it(run, commands):
    before = contents("learned")
    for option in ("--overwrite", "--resume"):
        assert "is an input" in run("learn", "learned/utterances.txt", "--out", "learned", option)[1]
    assert (
        "is an input" in run("learn", "t.txt", "--symbols", "learned/words.csv", "--out", "learned", "--overwrite")[1]
    )
    assert contents("learned") == before


@pytest.mark.parametrize("command", ["learn", "decode", "segment", "study"])
@pytest.mark.parametrize("listed", [True, False])
def test_a_command_replaces_its_own_results_even_if_their_record_lists_no_files(
    run, commands, ran_before, command, listed
):
    ran_before(command)
    names, path = contents("out").keys(), next(Path("out").rglob("run.json"))
    if not listed:
        record = {key: value for key, value in json.loads(path.read_bytes()).items() if "file" not in key}
        path.write_text(json.dumps(record))
        for later in names if command == "study" else ():  # the release that listed no files wrote only these
            if later.name not in (*STUDIED, "run.json") and later.parent.name != "trials":
                later.unlink()
    assert run(*commands[command], "--out", "out", "--overwrite")[0] == 0 and contents("out").keys() == names


def test_a_fit_replaces_its_own_results_and_those_of_the_first_release(run, commands):
    put("out/fit.csv", "learner,temperature,rms_error\nstreamunits: noise=0.0,1,2\n")
    put("out/fit.json", '{"streamunits": {"settings": {}, "rms_error": 2}}')
    put("out/grid/run.json", json.dumps({"command": "study", "study": FIT.strip(), "versions": {"streamunits": "0"}}))
    for _ in range(2):
        assert run(*commands["fit"], "--out", "out")[0] == 0 and "aic" in Path("out/fit.json").read_text()


def test_a_killed_run_of_format_1_is_learns_own(run, commands):
    shutil.copytree(SAVED / "text", "out")
    Path("out/run.json").unlink(missing_ok=True)
    assert run(*commands["learn"], "--out", "out", "--overwrite") == (0, "")


def test_a_corrected_result_is_the_users(run, commands, ran_before):
    ran_before("segment")
    put(grid := next(Path("out/textgrids").iterdir()))
    assert grid.name in run(*commands["segment"], "--out", "out", "--overwrite")[1] and grid.read_text() == "mine"


def test_another_untitled_study_needs_overwrite_and_an_edited_one_does_not(run, commands, ran_before):
    ran_before("study")
    put("study.toml", "seed = 1\n" + STUDY)
    assert run(*commands["study"], "--out", "out")[0] == 0
    put("other/by_length.py", LEARNER)
    put("other/study.toml", "seed = 2\n" + STUDY)
    assert "--overwrite" in run("study", "other/study.toml", "--out", "out", "--jobs", 1)[1]


@pytest.mark.parametrize("damage", ["", "[]", '[["", [1', "{}"])
def test_a_damaged_trial_is_run_again(run, commands, ran_before, damage):
    ran_before("study")
    before = contents("out")
    put(next(Path("out/trials").iterdir()), damage)
    assert run(*commands["study"], "--out", "out")[0] == 0 and contents("out") == before


def test_train_replaces_only_a_model_that_it_does_not_start_from(run):
    put("notes.txt")
    shutil.copy(DATA / "classic.npz", "model.npz")
    train = ["train", "corpus", "--overwrite", "--out"]
    assert "notes.txt: is in the way" in run(*train, "notes.txt")[1]
    assert "is an input" in run(*train, "model.npz", "--from", "model.npz")[1]


@pytest.mark.parametrize("command", ["decode", "segment"])
def test_ctrl_c_keeps_earlier_results_and_what_a_kill_left_is_removed(run, commands, ran_before, command, monkeypatch):
    ran_before(command)
    before = contents("out")
    put("out/.unfinished-k1lled_0/phones.txt")
    monkeypatch.setattr(LiveView, "heard", lambda *_: os.kill(os.getpid(), signal.SIGINT))
    status, errors = run(*commands[command], "--out", "out", "--overwrite")
    assert status == 130 and "kept" in errors and contents("out") == before
    assert run(*commands[command], "--out", "new")[0] == 130 and runs.ownership.read_record(Path("new"))["interrupted"]


@pytest.mark.parametrize("option", ["--overwrite", "--resume"])
@pytest.mark.parametrize("name", ["units.json", "segmented.txt", "words.csv", "curve.csv", "report.html"])
def test_an_edited_result_of_learn_is_the_users(run, commands, name, option):
    with Path("learned", name).open("a") as file:
        file.write("checked\n")
    before = contents("learned")
    status, errors = run(*commands["learn"], "--out", "learned", option)
    assert status == 1 and name in errors and contents("learned") == before


def test_a_learner_saved_over_a_runs_state_is_the_users(run, commands):
    su.Learner.load("learned").save("learned/state.zip")
    assert "state.zip" in run(*commands["learn"], "--out", "learned", "--overwrite")[1]


class Crash(runs.Watcher):
    def heard(self, listener):
        if listener.account.utterances == 25:
            raise MemoryError


@pytest.mark.parametrize("option", ["--overwrite", "--resume"])
def test_what_a_crash_left_of_a_resumed_run_is_learns_own_but_an_edited_report_is_not(run, commands, option):
    put("more.txt", "d o g k a t\n" * 10)
    with pytest.raises(MemoryError):
        runs.resume(["more.txt"], Path("learned"), Crash())
    report = Path("learned/report.html").read_bytes()
    put("learned/report.html")
    assert "report.html" in run("learn", "more.txt", "--out", "learned", option)[1]
    Path("learned/report.html").write_bytes(report)
    assert run("learn", "more.txt", "--out", "learned", option) == (0, "")
    assert len(Path("learned/utterances.txt").read_text().split()) == {"--overwrite": 10, "--resume": 30}[option]
