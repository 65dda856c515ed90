"""What would give a wrong result, or a traceback, gets the right one or a message."""

import os
import subprocess
import sys
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pytest

import streamunits as su
from streamunits import studies
from streamunits.lattice import count_vector
from streamunits.studies.tables import Result, summarise

WRONG = ["a.wav", Path("a.wav"), ["a.wav"], [Path("a.wav")], np.array(["a"]), {"a": "b"}, None]


@pytest.mark.parametrize("value", WRONG, ids=repr)
def test_an_argument_of_the_wrong_kind_is_an_input_error(value):
    learner, recognizer, nmf = su.Learner(), su.Recognizer(), su.OnlineNMF(2)
    calls = [learner.learn_one, learner.transform_one, learner.segment, learner.familiarity, count_vector]
    calls += [nmf.learn_one, nmf.transform_one, recognizer.push, lambda audio: list(recognizer.stream(audio))]
    for call in [*calls, su.audio.read, su.Learner.load, lambda V: su.factorize(V, 2)]:
        with pytest.raises(su.InputError):
            call(value)


def test_interleaved_streams_keep_their_own_audio(talk, clips):
    recordings = [talk, np.concatenate([np.pad(samples, (0, 9000)) for _, samples in clips[4:8]])]

    def streams(recognizer):
        return [recognizer.stream(np.array_split(own, 40), speaker=str(n)) for n, own in enumerate(recordings)]

    def spans(lattices):
        return [lattice.node_seconds[[0, -1]].tolist() for lattice in lattices if lattice is not None]

    together = zip(*zip_longest(*streams(su.Recognizer())), strict=True)
    assert list(map(spans, together)) == list(map(spans, streams(su.Recognizer())))


def test_segment_refuses_other_phones_than_the_learners_and_tells_of_a_few(run):
    Path("a.txt").write_text("kat dog\n" * 9)
    Path("b.txt").write_text("K AE T\n")
    Path("c.txt").write_text("k a t d o g z\n")
    run("learn", "a.txt", "--format", "chars", "--out", "learned")
    status, errors = run("segment", "b.txt", "--learner", "learned", "--out", "out")
    assert status == 1 and "--format chars" in errors and not Path("out/words.csv").exists()
    status, errors = run("segment", "c.txt", "--format", "phones", "--learner", "learned", "--out", "out")
    assert status == 0 and "14%" in errors


@pytest.mark.parametrize("test", ['targets = ["w1.wav"]', 'foils = ["stimuli/f1"]', 'targets = ["w1.wma"]'])
def test_test_items_that_look_like_file_names_are_refused(tmp_path, test):
    language = f'kind = "language"\nwords = ["ba di", "ku to", "pe mo"]\ntokens = 30\ntest.{test}'
    (tmp_path / "s.toml").write_text(f'trials = 1\nhearing.form = "phones"\n[corpus]\n{language}\n')
    with pytest.raises(su.InputError, match="file name"):
        studies.run_study(tmp_path / "s.toml", tmp_path / "out")


@pytest.mark.parametrize(
    ("metric", "values", "ends"),
    [
        ("spurious_units", [0, 3], (0, 20.5593)),
        ("accuracy", [100, 90], (31.469, 100)),
        ("token_fscore", [0, 1], (0, 1)),
    ],
)
def test_an_interval_stays_in_its_metrics_range(metric, values, ends):
    [row] = summarise(Result("a", "all", trial, 1, 1, metric, value) for trial, value in enumerate(values))
    assert (row.low, row.high) == ends


def test_kernels_run_uncached_where_no_folder_can_be_written(tmp_path):
    (blocked := tmp_path / "__pycache__").touch()  # a file, so that not even root can make a folder there
    (tmp_path / "own.py").write_text("from streamunits.kernels import kernel\n@kernel\ndef f(): return 7\nprint(f())")
    places = {name: str(blocked) for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    assert subprocess.check_output([sys.executable, tmp_path / "own.py"], env=os.environ | places).strip() == b"7"
