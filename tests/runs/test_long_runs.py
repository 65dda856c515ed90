"""Feeds, saved state and resuming."""

import io
import json
import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from filelock import FileLock
from river import drift

import streamunits as su
from streamunits import runs, state
from streamunits.adaptation.drift import PageHinkley
from streamunits.audio import feeds
from streamunits.cli import main

LEARN = [sys.executable, "-m", "streamunits", "learn"]
RESULTS = ("units.json", "segmented.txt", "utterances.txt", "words.csv", "curve.csv")


def results(folder):
    return {name: (folder / name).read_text("utf-8") for name in RESULTS}


def wav(samples, rate=16_000, subtype="PCM_16", format="WAV"):
    soundfile.write(data := io.BytesIO(), samples, rate, subtype, format=format)
    return data.getvalue()


def forked_learn(*arguments, prepare=lambda: None):
    """Start `streamunits learn` in a copy of this process, which saves the seconds that a new one takes to load."""

    def command():
        prepare()
        sys.argv = ["streamunits", "learn", *map(str, arguments)]
        main()

    (process := multiprocessing.get_context("fork").Process(target=command, daemon=True)).start()
    return process


def with_pauses(clips, seconds):
    """Join as many clips as last so long, with half a second after each."""
    padded = [np.pad(own, (0, 8000)) for _, own in clips]
    return np.concatenate(padded[: 1 + np.searchsorted(np.cumsum([len(own) for own in padded]), seconds * 16_000)])


def small_reservoir():
    """Return a learner whose buffer is soon full, so that what it keeps depends on its random generator."""
    return su.Learner(buffer_size=12, buffer_policy="reservoir")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, clips, synthetic):
    """Short files around a long one at another rate, and the folder of an unbroken run over them."""
    folder, samples = tmp_path_factory.mktemp("long"), with_pauses(clips, 45)
    soundfile.write(
        folder / "long.flac",
        np.interp(np.arange(0, len(samples), 16 / 22.05), np.arange(len(samples)), samples),
        22_050,
    )
    paths = [*(said.path for said in synthetic[50:56]), folder / "long.flac", *(said.path for said in synthetic[60:66])]
    runs.learn(runs.Listener(paths), small_reservoir(), folder / "unbroken")
    assert su.Learner.load(folder / "unbroken").units()
    return paths, folder / "unbroken"


def test_killed_at_random_moments_and_resumed_it_ends_as_an_unbroken_run(inputs, tmp_path):
    (paths, unbroken), rng, saved = inputs, random.Random(0), tmp_path / "state.zip"
    ids = tmp_path / "utterances.txt"  # is flushed as each save begins
    for option in (["--buffer-policy", "reservoir", "--buffer", 12], ["--resume"], ["--resume"]):
        heard = runs.Run.load(tmp_path).account.utterances if saved.exists() else 0
        process = forked_learn(*paths, "--out", tmp_path, "--save-every", "0.05", *option)
        while process.is_alive() and not (ids.exists() and len(ids.read_text().split()) >= heard + 5):
            time.sleep(0.01)
        time.sleep(0.05 * rng.random())
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL or "--resume" in option
    runs.resume(paths, tmp_path)
    assert results(tmp_path) == results(unbroken) and not list(tmp_path.glob(".*.partial"))


@pytest.mark.parametrize("model", ["classic", "naive", pytest.param("multilingual", marks=pytest.mark.extras)])
def test_stopped_and_resumed_it_ends_as_an_unbroken_run(inputs, tmp_path, model):
    class Stopper(runs.Watcher):
        def heard(self, listener):
            self.stop = listener.account.utterances >= stop

    if model == "multilingual":
        pytest.importorskip("transformers", reason="the neural extra is not installed")
    paths, whole = inputs
    if model != "classic":
        runs.learn(runs.Listener(paths, model), small_reservoir(), whole := tmp_path / "whole")
    # Every model stops before the long recording and within it. One also stops again at once, and after it.
    stop, total = 3, runs.Run.load(whole).account.utterances
    runs.learn(runs.Listener(paths, model, watcher=Stopper()), small_reservoir(), tmp_path / "parts")
    for stop in (12, 13, total - 3, 10**6) if model == "classic" else (12, 10**6):
        assert (runs.resume(paths, tmp_path / "parts", Stopper()).account.stream == "long") == (stop in (12, 13))
    assert results(tmp_path / "parts") == results(whole)


def test_resuming_takes_new_inputs_and_refuses_other_settings(run, tmp_path):
    (tmp_path / "a.txt").write_text("k a t d o g\nd o g\n" * 10)
    (tmp_path / "b.txt").write_text("d o g\nk a t d o g\n" * 10)
    run("learn", "a.txt", "b.txt", "--out", "both", "--buffer", 9)
    assert "starts afresh" in run("learn", "a.txt", "--out", "out", "--buffer", 9, "--resume")[1]
    assert "--resume" in run("learn", "b.txt", "--out", "out")[1]
    assert "buffer_size = 9" in run("learn", "b.txt", "--out", "out", "--resume", "--buffer", 64)[1]
    with FileLock(tmp_path / "out" / ".lock"):
        assert "another run" in run("learn", "b.txt", "--out", "out", "--overwrite")[1]
    for _ in range(2):  # the second time there is nothing left to hear
        assert run("learn", "b.txt", "--out", "out", "--resume") == (0, "")
        assert results(tmp_path / "out") == results(tmp_path / "both")
    assert su.Learner.load(tmp_path / "out").units() == su.Learner.load(tmp_path / "both").units() != []


def test_a_full_disk_or_a_damaged_state_is_reported_and_the_state_left_as_it_was(run, tmp_path):
    (tmp_path / "a.txt").write_text("k a t d o g\nd o g\n" * 10)
    (tmp_path / "b.txt").write_text("d o g\nk a t d o g\n" * 10)
    run("learn", "a.txt", "--out", "out")
    saved = tmp_path / "out" / "state.zip"
    whole = saved.read_bytes()

    def fill_disk():
        sys.stderr = (tmp_path / "errors").open("w")
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) // 2, len(whole) // 2))

    (process := forked_learn("b.txt", "--out", "out", "--resume", prepare=fill_disk)).join()
    errors = (tmp_path / "errors").read_text()
    assert process.exitcode == 1 and "state.zip" in errors and errors.count("\n") == 1
    assert saved.read_bytes() == whole and run("learn", "b.txt", "--out", "out", "--resume") == (0, "")
    assert len((tmp_path / "out" / "segmented.txt").read_text().splitlines()) == 40
    saved.write_bytes(whole[:-99])
    assert "damaged" in run("learn", "b.txt", "--out", "out", "--resume")[1] and saved.read_bytes() == whole[:-99]


@pytest.mark.parametrize(
    ("subtype", "format"), [("PCM_16", "WAV"), ("PCM_24", "WAVEX"), ("FLOAT", "WAV"), ("ULAW", "WAV")]
)
@pytest.mark.parametrize("size", [None, b"\0\0\0\0", b"\xff\xff\xff\xff"])
def test_a_piped_wav_reads_as_the_file_does_however_it_is_chunked(tmp_path, talk, subtype, format, size):
    data, rng = wav(np.stack([talk, talk / 2], axis=1)[:30_000], 44_100, subtype, format), random.Random(0)
    (tmp_path / "a.wav").write_bytes(data)
    place = data.index(b"data") + 4
    data = data[:place] + size + data[place + 4 :] if size else data + b"LIST\4\0\0\0junk"
    cuts = sorted([0, 5, 30, *rng.sample(range(len(data)), 20), len(data)])
    piped = feeds.decode((data[start:end] for start, end in pairwise(cuts)), "feed", None)
    np.testing.assert_allclose(np.concatenate(list(piped)), su.audio.read(tmp_path / "a.wav").samples(), atol=1e-7)


@pytest.mark.parametrize(
    ("data", "rate", "cause"),
    [
        (bytes(99), None, "--rate"),
        (b"fLaC" + bytes(99), 8000, "not WAV"),
        (b"", 8000, "empty"),
        (wav([0.0]), 8000, "16000 Hz"),
    ],
)
def test_a_feed_that_cannot_be_understood_is_refused(data, rate, cause):
    with pytest.raises(su.InputError, match=cause):
        list(feeds.decode(iter([data]), "feed", rate))


def test_a_feed_gives_words_as_they_come_and_sigterm_saves_it_to_be_carried_on(tmp_path, clips):
    samples = with_pauses(clips, 45)
    pcm, out = wav(samples, format="RAW"), tmp_path / "fed"
    (tmp_path / "stdin.wav").write_bytes(wav(samples))
    runs.learn(runs.Listener([tmp_path / "stdin.wav"]), su.Learner(), tmp_path / "read")
    arguments, (feed_out, feed_in), (events_out, events_in) = (
        ["-", "--rate", "16000", "--out", out, "--events"],
        os.pipe(),
        os.pipe(),
    )

    def connect():
        os.dup2(feed_out, 0)
        os.close(feed_in)
        sys.stdout = os.fdopen(events_in, "w")

    process = forked_learn(*arguments, prepare=connect)
    os.close(feed_out)
    os.close(events_in)
    with os.fdopen(feed_in, "wb") as feed, os.fdopen(events_out) as lines:
        feed.write(pcm[: 2 * sum(len(own) + 8000 for _, own in clips[:2])])
        feed.flush()
        events = [json.loads(lines.readline())]  # with the pipe still open
        process.terminate()
        events += map(json.loads, lines)
    process.join()
    assert process.exitcode == 143
    # The rest is heard by a new process, which has nothing but the saved state to go by.
    rest = pcm[2 * runs.Run.load(out).account.samples :]
    resumed = subprocess.run([*LEARN, *arguments, "--resume"], input=rest, stdout=subprocess.PIPE, check=True)
    events += map(json.loads, resumed.stdout.splitlines())
    assert results(out) == results(tmp_path / "read")
    units = {}
    for event in (event for event in events if event["event"] != "words"):
        units[event["unit"]] = event["phones"] if event["event"] in ("born", "respelled") else None
    assert any(units.values())
    assert sorted(filter(None, units.values())) == sorted(
        unit["phones"] for unit in json.loads(results(out)["units.json"])
    )
    assert 0 < len(samples) / 16_000 - [e for e in events if e["event"] == "words"][-1]["words"][-1]["end"] < 1


def test_a_long_stream_leaves_the_state_no_larger_and_the_words_in_place(tmp_path, clips):
    recognizer, learner, sizes, spellings = su.Recognizer(), su.Learner(), [], []
    for _ in range(6):
        for said, samples in clips:
            for lattice in recognizer.stream(samples, speaker=said.speaker):
                learner.learn_one(lattice)
        state.save([recognizer.state(), learner], tmp_path / "state", compress=False)
        sizes.append((tmp_path / "state").stat().st_size)
        spellings.append(set(learner.spellings().values()))
    # Gaussians that have not yet been adapted take no room, so the size takes a few passes to settle.
    assert sizes[-1] < 1.05 * sizes[2] and len(spellings[1] & spellings[-1]) >= 9


def test_the_change_detector_is_rivers():
    rng, ours = np.random.default_rng(0), PageHinkley(3, 0.15, 1.0)
    theirs, values = drift.PageHinkley(3, 0.15, 1.0, mode="up"), rng.normal(np.repeat(rng.normal(size=50), 10), 0.3)
    expected = [theirs.update(value) or theirs.drift_detected for value in values]
    assert [ours.has_risen(value) for value in values] == expected and sum(expected) > 10


def test_a_wav_scp_command_runs_only_when_allowed(run, tmp_path, talk):
    (tmp_path / "a.wav").write_bytes(wav(talk))
    (folder := tmp_path / "kaldi").mkdir()
    (folder / "wav.scp").write_text("a touch ran && cat a.wav |\nb exit 3 |\n")
    assert "--run-pipes" in run("decode", folder, "--out", "refused")[1] and not (tmp_path / "ran").exists()
    status, errors = run("decode", folder, "--out", "piped", "--run-pipes")
    run("decode", "a.wav", "--out", "read")
    assert status == 0 and "status 3" in errors
    assert (tmp_path / "piped" / "phones.txt").read_text() == (tmp_path / "read" / "phones.txt").read_text()


def test_the_report_plays_clips_in_a_browser_only_on_request(run, tmp_path, synthetic, inputs):
    paths = [said.path for said in synthetic[:40]]
    run("learn", paths[0], "--out", "private")
    for private in (tmp_path / "private", inputs[1]):
        assert b"audio/" not in (private / "report.html").read_bytes() and runs.Run.load(private).clips is None
    if not (browser := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)):
        pytest.skip("needs Chromium")
    run("learn", *paths, "--out", "out", "--clips")
    probe = """<script>addEventListener("load", () => { document.title = JSON.stringify([
        document.querySelector("svg").getBoundingClientRect().width, document.querySelectorAll("#units tr").length,
        [...document.querySelectorAll("audio")].map(clip => clip.duration)]) })</script>"""
    (page := tmp_path / "page.html").write_text((tmp_path / "out" / "report.html").read_text("utf-8") + probe, "utf-8")
    command = [
        browser,
        "--headless",
        f"--user-data-dir={tmp_path / 'profile'}",
        "--disable-background-networking",
        "--dump-dom",
    ]
    shown = subprocess.run(
        [*command, *["--no-sandbox"] * (os.geteuid() == 0), page.as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=90,
    ).stdout
    width, n_rows, durations = json.loads(shown.partition("<title>")[2].partition("</title>")[0])
    assert width > 300 and n_rows == 1 + len(su.Learner.load(tmp_path / "out").units()) > 5
    assert len(durations) > 10 and all(0.02 < seconds <= 1.5 for seconds in durations)
