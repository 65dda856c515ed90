"""A resumed run knows its inputs by their content."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import streamunits as su
from streamunits import runs
from streamunits.runs.account import Account
from tests import SAVED


class Stopper(runs.Watcher):
    def heard(self, listener):
        self.stop = listener.account.utterances >= 3


class NoNotes(runs.Watcher):
    def note(self, text):
        pytest.fail(text)


def heard(out="out"):
    return Path(out, "utterances.txt").read_text().split()


def test_moved_recordings_are_heard_once_and_new_or_late_ones_are_heard(run, clips):
    Path("day").mkdir()
    for name, (_, samples) in zip("ab", clips, strict=False):
        soundfile.write(f"day/{name}.wav", samples, 16_000)
    run("learn", "late.wav", "day", "--out", "out")
    Path("day").rename("moved")
    assert "passed over" in run("learn", "moved", "--out", "out", "--resume")[1] and heard() == ["a", "b"]
    Path("moved").rename("day")
    soundfile.write("day/a.wav", clips[2][1], 16_000)
    soundfile.write("late.wav", clips[3][1], 16_000)
    assert "heard anew" in run("learn", "late.wav", "day", "--out", "out", "--resume")[1]
    record = json.loads(Path("out/run.json").read_bytes())
    assert heard() == ["a", "b", "late", "a~2"] and not record["skipped"] and len(record["input_hashes"]) == 4


def go_on(account, *inputs, watcher=None):
    """Resume only the listening, which is much quicker than a run with its report, and return the ids heard."""
    (listener := runs.Listener(inputs, watcher=watcher or NoNotes())).go_on_from(account)
    return [one.id for one in listener]


def test_a_transcript_is_heard_from_where_it_grew_and_as_often_as_it_is_named(run):
    Path("a.txt").write_text("k a t\nd o g")
    assert go_on(account := Account(), "a.txt") == ["a-1", "a-2"]
    Path("a.txt").write_text("k a t\nd o g\nk a t\n")
    Path("b.txt").write_text("k a t\nb i\n")
    assert go_on(account, "a.txt") == ["a-3"] and go_on(account, "b.txt", "a.txt") == ["b-1", "b-2"]
    assert go_on(account, "a.txt", "a.txt") == ["a-1~2", "a-2~2", "a-3~2"] and not go_on(account, "a.txt", "a.txt")
    assert not account.skipped


def test_new_inputs_are_read_as_the_first_were(run):
    Path("a.txt").write_text("k a t\n")
    Path("b.txt").write_text("a t a\nt a t\n")  # which would be taken for phones without ids
    run("learn", "a.txt", "--format", "keyed", "--out", "out")
    run("learn", "b.txt", "--out", "out", "--resume")
    assert heard() == ["k", "a", "t"] and Path("out/segmented.txt").read_text().replace(" ", "") == "at\nta\nat\n"


def test_a_file_cannot_be_read_in_another_way_from_its_middle(run):
    Path("a.txt").write_text("k a t\n" * 5)
    runs.learn(runs.Listener(["a.txt"], watcher=Stopper(), format="keyed"), su.Learner(), Path("out"))
    assert "partly heard" in run("learn", "a.txt", "--format", "phones", "--out", "out", "--resume")[1]


def test_a_long_recording_that_has_moved_is_finished_before_one_that_was_missing(run, talk):
    soundfile.write("day.flac", np.tile(talk, 4), 16_000)
    runs.learn(runs.Listener(["late.wav", "day.flac"], watcher=Stopper()), su.Learner(), Path("out"))
    account = runs.Run.load(Path("out")).account
    Path("day.flac").rename("renamed.flac")
    soundfile.write("late.wav", talk, 16_000)
    run("learn", "late.wav", "renamed.flac", "--out", "out", "--resume")
    assert heard() == [*(f"day-{n:04}" for n in range(1, 17)), "late"]
    assert go_on(account, "late.wav") == ["late"]
    assert [skipped.reason[:14] for skipped in account.skipped] == ["day: all after"]


@pytest.mark.parametrize(("name", "added"), [("a.txt", 0), ("a.txt", 2), ("renamed.txt", 0)])
def test_a_run_of_format_1_knows_its_inputs_too(run, name, added):
    shutil.copytree(SAVED / "text", "out")
    lines = (SAVED / "a.txt").read_bytes().splitlines(keepends=True)
    Path(name).write_bytes(b"".join(lines + lines[:added]))
    assert run("learn", name, "--out", "out", "--resume")[0] == 0 and len(heard()) == len(lines) + added
    assert not go_on(runs.Run.load(Path("out")).account, name, watcher=runs.Watcher())
