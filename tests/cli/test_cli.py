import csv
import gc
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from praatio import textgrid

from streamunits import Lattice, runs
from streamunits.cli.commands import app
from streamunits.corpora import read_lexicon
from streamunits.evaluation import phone_errors
from streamunits.formats.lexicon import DATA
from tests.pages import Page


def write_kaldi(folder, utterances):
    folder.mkdir()
    (folder / "wav.scp").write_text("".join(f"{said.id} {said.path}\n" for said in utterances))
    for name in ("text", "utt2spk"):
        shutil.copy(DATA / "demo" / name, folder)
    return folder


@pytest.fixture
def kaldi(tmp_path, synthetic):
    return write_kaldi(tmp_path / "kaldi", synthetic[:14])


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The results of `streamunits demo`, which tests must not change."""
    with chdir(folder := tmp_path_factory.mktemp("demo")), redirect_stderr(io.StringIO()) as errors:
        assert app(["demo"], standalone_mode=False) is None and errors.getvalue() == ""
    return folder / "streamunits-demo"


@pytest.fixture(scope="module")
def untaught(tmp_path_factory, synthetic):
    """Some of the demo's audio, its lattices, and the results of learning from it without teaching the recogniser."""
    folder = tmp_path_factory.mktemp("untaught")
    corpus = write_kaldi(folder / "kaldi", synthetic[:12])
    app(["learn", str(corpus), "--no-teach", "--out", str(folder / "out")], standalone_mode=False)
    return corpus, [heard.pieces for heard in runs.Listener([corpus], teach=False)], folder / "out"


def load(path):
    return json.loads(path.read_text("utf-8"))


def final(folder):
    with (folder / "curve.csv").open() as file:
        return {row["metric"]: float(row["value"]) for row in csv.DictReader(file)}


def test_segment_gives_time_stamped_words_and_leaves_the_learner_alone(run, tmp_path, synthetic, demo):
    shutil.copytree(demo, tmp_path / "learned")
    before, said = (
        {path: path.read_bytes() for path in (tmp_path / "learned").rglob("*.*")},
        next(said for said in synthetic if len(said.words) > 3 and not {"oh", "three"} & {*said.words}),
    )
    (tmp_path / "new").mkdir()
    soundfile.write(tmp_path / "new" / "=1.wav", np.pad(said.audio().samples(), (80_000, 0)), 16_000)
    (tmp_path / "new" / "wav.scp").write_text("all =1.wav\n")
    (tmp_path / "new" / "segments").write_text("=late all 3 -1\n")
    assert run("segment", "new", "--learner", "learned", "--out", "out") == (0, "")
    with (tmp_path / "out" / "words.csv").open() as file:
        rows = list(csv.DictReader(file))
    spellings = {str(unit["number"]): tuple(unit["phones"]) for unit in load(tmp_path / "out" / "units.json")}
    lexicon, times = read_lexicon(words=said.words), [float(row[key]) for row in rows for key in ("start", "end")]
    for row, word in zip(rows, said.words, strict=True):
        assert phone_errors(spellings[row["unit"]], [word], lexicon).rate < 0.4
    assert times == sorted(times) and 4.9 < times[0] < 5.4 and times[-1] <= 5 + said.audio().seconds
    assert rows[0]["utterance"] == "'=late"
    [heard, _] = textgrid.openTextgrid(str(tmp_path / "out" / "textgrids" / "all.TextGrid"), False).tiers
    assert [tuple(entry) for entry in heard.entries] == [
        (float(r["start"]), float(r["end"]), r["phones"]) for r in rows
    ]
    classes = (tmp_path / "out" / "classes.txt").read_text()
    assert classes.endswith("\n\n") and classes.count("all ") == len(rows)
    assert f"Class {rows[0]['unit']}\nall {times[0]:.3f} {times[1]:.3f}\n" in classes
    assert run("segment", "new", "--learner", "learned", "--out", "learned", "--overwrite")[0] == 1
    assert "saved nothing" in run("segment", "new", "--learner", "new", "--out", "other")[1]
    assert before == {path: path.read_bytes() for path in before}


def test_the_demo_learns_the_digits(demo, synthetic):
    out = demo
    record, units, page = load(out / "run.json"), load(out / "units.json"), Page(out / "report.html")
    assert final(out)["labelling_errors"] <= 1
    assert record["utterances"] == len(synthetic) == len((out / "segmented.txt").read_text().splitlines())
    assert record["seconds_heard"] == pytest.approx(sum(said.audio().seconds for said in synthetic), abs=0.01)
    assert len(record["input_hashes"]) == len(synthetic) and record["skipped"] == []
    assert all(a["weight"] >= b["weight"] for a, b in pairwise(units))
    assert all(
        0.8 < sum(unit["features"].values()) <= 1 + 1e-9 and min(unit["features"].values()) >= 0.001 for unit in units
    )
    assert "synthetic" in page.text and "svg" in page.tags and all(link.startswith("#") for link in page.links)
    assert all(" ".join(unit["phones"]) in page.text for unit in units)


@pytest.mark.parametrize("lattices", ["slf", "kaldi"])
def test_learning_from_decoded_lattices_is_learning_from_the_audio(run, tmp_path, untaught, lattices):
    corpus, recognised, from_audio = untaught
    run("decode", corpus, "--out", "decoded", "--lattices", lattices)
    assert run("learn", "decoded", "--out", "read") == (0, "")
    for name in ("utterances.txt", "segmented.txt"):
        heard, read = ((out / name).read_text().replace(" ", "") for out in (from_audio, tmp_path / "read"))
        assert heard == read
    # The first units depend on rounding, so it is the learner's input that is compared, and not its output.
    for pieces, read in zip(recognised, runs.Listener(["decoded"]), strict=True):
        one, other = Lattice.concatenate(pieces), Lattice.concatenate(read.pieces)
        times = np.arange(one.node_seconds[0] + 0.005, one.node_seconds[-1], 0.01)
        assert np.allclose(one.best_spans(), other.best_spans(), atol=1e-6)
        expected = one.posteriors_at(times)[:, [one.phones.index(phone) for phone in other.phones]]
        assert np.allclose(other.posteriors_at(times), expected, atol=1e-3)


def test_the_shipped_data_is_within_its_limits():
    assert sum(path.stat().st_size for path in (DATA / "demo").iterdir()) <= 2_000_000
    assert (DATA / "classic.npz").stat().st_size < 10_000_000


def test_withholding_the_transcripts_changes_nothing_that_is_learned(run, tmp_path, kaldi):
    run("learn", kaldi, "--out", "told")
    (kaldi / "text").unlink()
    run("learn", kaldi, "--out", "untold")
    for name in ("units.json", "segmented.txt"):
        assert (tmp_path / "told" / name).read_bytes() == (tmp_path / "untold" / name).read_bytes()
    assert "labelling_errors" in final(tmp_path / "told").keys() - final(tmp_path / "untold").keys()


def test_words_with_no_pronunciation_are_listed(run, tmp_path, synthetic):
    kaldi = write_kaldi(tmp_path / "kaldi", synthetic[:2])
    (kaldi / "text").write_text("001 ONE blicket\n")
    (tmp_path / "empty").touch()
    run("learn", kaldi, "--out", "out")
    assert load(tmp_path / "out" / "run.json")["words_not_evaluated"] == ["blicket"]
    assert "none of the words" in run("learn", kaldi, "--lexicon", "empty")[1]


def test_ipa_does_not_crash_a_run_whose_output_is_ascii(run, tmp_path):
    (tmp_path / "t.txt").write_text("ʃ ɔ\nk a t\n" * 20, "utf-8")
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)) as output:
        assert run("learn", "t.txt") == (0, "")
    assert rb"\u0283" in output.buffer.getvalue()


@pytest.mark.parametrize("command", ["learn", "decode"])
def test_each_bad_file_gets_one_line_and_the_rest_is_heard(run, tmp_path, synthetic, talk, command):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "[junk].wav").write_text("not sound " * 50)
    (tmp_path / "bare").mkdir()
    soundfile.write(tmp_path / "header.wav", np.zeros(0), 16_000)
    soundfile.write(tmp_path / "silent.flac", np.zeros(32_000), 16_000)
    soundfile.write(tmp_path / "slow.wav", talk[:900], 300)
    soundfile.write(tmp_path / "cut.flac", talk, 16_000)
    (tmp_path / "cut.flac").write_bytes((tmp_path / "cut.flac").read_bytes()[:60_000])
    bad = {
        "missing.wav": "No such file",
        "empty.wav": "empty",
        "[junk].wav": "not readable",
        "bare": "no audio",
        "header.wav": "empty",
        "silent.flac": "silent",
        "slow.wav": "sample rate",
        "cut.flac": "not readable",
    }
    status, errors = run(command, synthetic[0].path, *bad, synthetic[1].path, "--out", "out")
    assert status == 0
    for line, (name, cause) in zip(errors.splitlines(), bad.items(), strict=True):
        assert name in line and cause in line
    record = load(tmp_path / "out" / "run.json")
    assert (record["utterances"], len(record["skipped"])) == (2, len(bad))


def test_earlier_results_are_never_lost_unasked(run, tmp_path):
    (tmp_path / "t.txt").write_text("a b\n")
    assert run("learn", "t.txt")[0] == run("learn", "t.txt")[0] == 0
    out = tmp_path / "streamunits-run-2"
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    for arguments, cause in [
        (["learn", "t.txt"], "--overwrite"),
        (["demo"], "already holds"),
        (["learn", "missing.wav", "--overwrite"], "nothing could be heard"),
        (["learn", out / "segmented.txt", "--overwrite"], "is an input"),
    ]:
        status, errors = run(*arguments, "--out", out)
        assert status == 1 and cause in errors
        assert {path: path.read_bytes() for path in out.rglob("*.*")} == before
    assert run("learn", "t.txt", "--out", out, "--seed", 5, "--overwrite")[0] == 0
    assert load(out / "run.json")["seed"] == 5


def test_decode_writes_one_line_and_one_lattice_for_each_utterance(run, tmp_path, talk):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        soundfile.write(tmp_path / folder / "my take.wav", talk, 16_000)
    (tmp_path / "b" / "wav.scp").write_text("../../escape my take.wav\n")
    assert run("decode", "a", "a/my take.wav", "b", "--out", "out", "--no-adapt")[0] == 0
    lines = [line.split() for line in (tmp_path / "out" / "phones.txt").read_text().splitlines()]
    assert [line[0] for line in lines] == ["my_take", "my_take~2", "../../escape"]
    assert all(len(line) > 20 and "SIL" not in line for line in lines)
    assert len(list(tmp_path.rglob("*.slf"))) == len(list((tmp_path / "out" / "lattices").iterdir())) == 3


def test_a_long_recording_is_cut_into_utterances(run, tmp_path, talk):
    soundfile.write(tmp_path / "day.flac", np.tile(talk, 4), 16_000)
    run("learn", "day.flac", "--out", "out")
    assert (tmp_path / "out" / "utterances.txt").read_text().split() == [f"day-{n:04}" for n in range(1, 17)]
    assert load(tmp_path / "out" / "run.json")["seconds_heard"] == pytest.approx(4 * len(talk) / 16_000, abs=0.001)


def test_true_boundaries_reach_only_the_evaluator_and_text_stays_text(run, tmp_path):
    rng = np.random.default_rng(0)
    lines = [" ".join(rng.choice(["<b>", "$ə\\$", "&lt"], 4)) for _ in range(80)]
    (tmp_path / "spaced").write_text("\n".join(lines), "utf-8")
    (tmp_path / "joined").write_text("\n".join(lines).replace(" ", ""), "utf-8")
    for name in ("spaced", "joined"):
        assert run("learn", name, "--format", "chars", "--units", 3, "--out", f"{name}-out") == (0, "")
    assert load(tmp_path / "spaced-out" / "units.json") == load(tmp_path / "joined-out" / "units.json")
    segmented = (tmp_path / "spaced-out" / "segmented.txt").read_text("utf-8").splitlines()
    assert segmented[0] == lines[0].replace(" ", "") and segmented[-20:] == lines[-20:]
    page = Page(tmp_path / "spaced-out" / "report.html")
    assert "<b>" in page.text and "&lt" in page.text and "b" not in page.tags
    assert final(tmp_path / "spaced-out")["labelling_errors"] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--units", 0], "units must be"),
        (["--units", "some"], "or auto"),
        (["--vowels", "a e i"], "none of the vowels"),
        (["--buffer", -1], "buffer"),
        (["--model", "nonesuch"], "nonesuch"),
        (["--format", "csv"], "format"),
        (["--encoder", "x"], "no encoder"),
        (["--lexicon", "nonesuch"], "nonesuch"),
        (["--out", DATA / "NOTICE"], "is a file"),
    ],
)
def test_a_bad_setting_gets_one_line(run, synthetic, arguments, cause):
    status, errors = run("learn", synthetic[0].path, *arguments)
    assert status == 1 and cause in errors and errors.count("\n") == 1


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_live_units_and_ctrl_c_keeps_what_was_learned(tmp_path):
    screen, terminal = os.openpty()
    (tmp_path / "t.txt").write_text("d o g\nk a t d o g\n" * 15_000)
    command = [sys.executable, "-m", "streamunits", "learn", tmp_path / "t.txt", "--out", tmp_path]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, env={**os.environ, "TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        while not (b"s heard" in shown and b"weight" in shown):
            shown += os.read(screen, 65536)
        process.send_signal(signal.SIGINT)
        while b"Interrupted" not in shown:
            shown += os.read(screen, 65536)
    os.close(screen)
    record = load(tmp_path / "run.json")
    assert process.returncode == 130 and record["interrupted"]
    assert 0 < record["utterances"] == len((tmp_path / "segmented.txt").read_text().splitlines()) < 30_000


def test_a_command_leaves_the_garbage_collector_as_it_found_it(run):
    before = gc.get_threshold()
    try:
        gc.set_threshold(1234)
        assert run("score", "missing", "--gold", "missing")[0] == 1 and gc.get_threshold()[0] == 1234
    finally:
        gc.set_threshold(*before)


def test_help_loads_none_of_the_numerical_libraries():
    script = "import sys, streamunits.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "typer" in loaded and not {"numpy", "numba", "matplotlib"} & set(loaded)
