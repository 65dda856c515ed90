import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.stats
import soundfile

from streamunits import InputError
from streamunits.corpora import read_input
from streamunits.formats.lexicon import DATA
from streamunits.studies import run_study
from streamunits.studies.outcomes import Outcome
from streamunits.studies.study_file import Study
from tests import ROOT
from tests.pages import Page
from tests.studies.test_experiments import table

PHONES = """
title = "<b>Digits</b>"
trials = 4
[corpus]
kind = "strings"
utterances = 300
[hearing]
form = "phones"
[measure]
exposures = [10, 120]
[learners]
streamunits = {}
"=batch $" = { kind = "batch", starts = 2 }
[conditions]
clean = {}
noisy = { hearing.misheard = 0.1 }
[published.Paper]
labelling_errors = { "utterances=10" = 7.25 }
"""
SHORT = PHONES.replace("[10, 120]", "[5, 15]")
TEACHER = """import pathlib, streamunits
class Mine(streamunits.Learner):
    def learn_one(self, lattice):
        with open(pathlib.Path(__file__).with_name("learned"), "a") as file:
            print(lattice.log_weights.sum(), file=file)
        super().learn_one(lattice)
"""
SPEECH = """
trials = 2
[corpus]
kind = "recorded"
folder = "{folder}"
[measure]
exposures = [4]
"""


@pytest.fixture
def study(tmp_path):
    def run(text, out="out", report=False, **options):
        (tmp_path / "study.toml").write_text(text, "utf-8")
        summary = run_study(tmp_path / "study.toml", tmp_path / out, report=report, **options)
        return {row[:3]: row.mean for row in summary}

    return run


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """The folder of the study `PHONES`, with its report. A figure of the user's was there before."""
    folder = tmp_path_factory.mktemp("reported")
    (folder / "out" / "figures").mkdir(parents=True)
    (folder / "out" / "figures" / "mine.pdf").write_text("mine")
    (folder / "study.toml").write_text(PHONES, "utf-8")
    run_study(folder / "study.toml", folder / "out")
    return folder / "out"


@pytest.fixture
def speech(tmp_path, clips):
    """A study of the demo's first few recordings."""
    (folder := tmp_path / "speech").mkdir()
    for said, samples in clips[:12]:
        soundfile.write(folder / f"{said.id}.wav", samples, 16_000)
    (folder / "wav.scp").write_text("".join(f"{said.id} {said.id}.wav\n" for said, _ in clips[:12]))
    shutil.copy(DATA / "demo" / "text", folder)
    return SPEECH.format(folder=folder.as_posix())


def tables(folder):
    return [(folder / name).read_bytes() for name in ("results.csv", "summary.csv")]


def test_the_summary_is_the_trials_means_and_intervals_and_text_stays_text(reported):
    results, summary = table(reported / "results.csv"), table(reported / "summary.csv")
    means = {tuple(row.values())[:3]: float(row["mean"]) for row in summary}
    assert means["streamunits", "clean, utterances=120", "labelling_errors"] == 0
    assert means["streamunits", "noisy, utterances=10", "labelling_errors"] > 1
    assert list(summary[0]) == ["learner", "condition", "metric", "mean", "low", "high", "trials"]
    assert {row["learner"] for row in summary} == {"streamunits", "'=batch $"}
    for row in summary:
        values = [float(r["value"]) for r in results if all(r[key] == row[key] for key in list(row)[:3])]
        interval = scipy.stats.t.interval(0.95, 3, np.mean(values), scipy.stats.sem(values) + 1e-12)
        interval = np.clip(interval, 0, 100 if "found" in row["metric"] else 1 if "fscore" in row["metric"] else None)
        assert [float(row[key]) for key in list(row)[3:]] == pytest.approx([np.mean(values), *interval, 4], abs=1e-4)
    page = Page(reported / "report.html")
    assert "<b>Digits</b>" in page.text and "=batch $" in page.text and "7.25" in page.text
    assert "svg" in page.tags and "b" not in page.tags and all(link.startswith("#") for link in page.links)


@pytest.mark.extras
def test_results_are_the_same_on_one_worker_two_and_a_cluster(study, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    text = SHORT + '[conditions.speech]\ntrials = 2\nmeasure.exposures = [12]\nhearing.form = "lattice"\n'
    text += f'corpus = {{ kind = "recorded", folder = "{DATA / "demo"}" }}\n'
    study(text, "one"), study(text, "two", jobs=2)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        study(text, "cluster", cluster=cluster.scheduler_address)
        with distributed.Client(cluster) as client:
            assert all(client.run(lambda: "streamunits.studies.trial" in sys.modules).values())
    assert tables(tmp_path / "one") == tables(tmp_path / "two") == tables(tmp_path / "cluster")


def test_finished_trials_survive_a_kill_and_changed_ones_are_run_again(study, tmp_path):
    text, kept = SHORT.replace("trials = 4", "trials = 12"), tmp_path / "out" / "trials"
    study(text, "unbroken")
    command = [sys.executable, "-m", "streamunits", "study", tmp_path / "study.toml", "--out", tmp_path / "out"]
    with subprocess.Popen([*command, "--jobs", "2"], start_new_session=True) as process:
        while len(list(kept.glob("*.json"))) < 6 and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    earlier = {path: path.stat().st_mtime_ns for path in kept.glob("*.json") if Outcome.load(path)}
    assert process.returncode == -signal.SIGKILL and 4 <= len(earlier) < 48
    study(text)
    assert tables(tmp_path / "out") == tables(tmp_path / "unbroken")
    assert earlier == {path: path.stat().st_mtime_ns for path in earlier}
    (damaged := min(earlier)).write_bytes(damaged.read_bytes()[:20])
    study(text)
    assert tables(tmp_path / "out") == tables(tmp_path / "unbroken")
    study(text.replace("misheard = 0.1", "misheard = 0.3"))
    assert len(list(kept.glob("*.json"))) == 72


def test_a_pool_is_decoded_once_and_a_stream_for_each_trial(study, speech, tmp_path):
    study(speech + "words = true\n", "streamed")
    assert not (tmp_path / "streamed" / "cache").exists()
    study(speech + "[hearing]\npool = true\n[conditions]\nlattice = {}\npath.hearing.form = 'best_path'")
    [pool] = (tmp_path / "out" / "cache" / "pools").iterdir()
    first, written = tables(tmp_path / "out"), pool.stat().st_mtime_ns
    shutil.rmtree(tmp_path / "out" / "trials")
    study((tmp_path / "study.toml").read_text("utf-8"))
    assert tables(tmp_path / "out") == first and pool.stat().st_mtime_ns == written
    metrics = {row["metric"].partition(":")[0] for row in table(tmp_path / "streamed" / "summary.csv")}
    assert {"tokens", "found", "true_label_rank", "true_label_divergence"} <= metrics


def test_every_baseline_finds_words_and_the_shuffled_control_does_not(study):
    learners = "[learners]\nbatch = {}\nminibatch_nmf = {}\ngap_encoder = {}\nshuffled = {}\n"
    means = study("trials = 2\ncorpus = { kind = 'strings', utterances = 200 }\nhearing.form = 'phones'\n" + learners)
    errors = {key[0]: mean for key, mean in means.items() if key[2] == "labelling_errors"}
    assert errors.pop("shuffled") >= 9 and errors["batch"] <= 1 and max(errors.values()) <= 5


def test_each_figure_is_a_pdf_beside_its_numbers_and_a_users_figure_is_kept(reported, study, tmp_path):
    figures = shutil.copytree(reported, tmp_path / "out") / "figures"
    drawn = {path.stem for path in figures.glob("*.pdf") if path.read_bytes().startswith(b"%PDF")}
    assert drawn == {path.stem for path in figures.glob("*.csv")} and (figures / "mine.pdf").exists()
    assert len(drawn) == (tmp_path / "out" / "report.html").read_text("utf-8").count("<svg") > 4
    rows = [row for row in table(tmp_path / "out" / "summary.csv") if row["metric"] == "labelling_errors"]
    assert [row for row in table(figures / "labelling_errors.csv") if row["learner"] != "Paper"] == rows
    (figures / "units.pdf").write_text("retouched")
    with pytest.raises(InputError, match=r"units\.pdf"):
        study(PHONES, report=True)


def test_a_study_with_no_report_leaves_no_older_report_behind(reported, study, tmp_path):
    out = shutil.copytree(reported, tmp_path / "out")
    study(PHONES)
    assert tables(out) == tables(reported) and not (out / "report.html").exists()
    assert [path.name for path in (out / "figures").iterdir()] == ["mine.pdf"]


def test_a_learner_that_teaches_its_recogniser_learns_each_utterance_once(study, speech, tmp_path):
    (tmp_path / "mine.py").write_text(TEACHER)
    text = (
        speech.replace("trials = 2", "trials = 1").replace("[4]", "[4, 12]") + '[learners.mine]\nkind = "mine:Mine"\n'
    )
    # Even an empty prior exposure makes a copy of the learner teach the recogniser beforehand.
    text += '[conditions]\nalone = {}\ncopied.prior = { kind = "strings", utterances = 0, voices = ["flite:slt"] }'
    means = study(text)
    alone, copied = (
        {
            (condition.removeprefix(name), metric): mean
            for (_, condition, metric), mean in means.items()
            if name in condition
        }
        for name in ("alone", "copied")
    )
    learned = (tmp_path / "learned").read_text().splitlines()
    assert alone == copied and len(learned) >= 36 and learned == 3 * learned[: len(learned) // 3]


def test_an_edited_lexicon_reruns_the_trials(study, tmp_path):
    text = """trials = 2
    corpus = { kind = "strings", words = ["dax"], lexicon = "lexicon.txt", utterances = 5, fresh = true }
    hearing.form = "phones"
    learners.unigram = {}"""
    for phones in ("D AE K S", "D AA K S"):
        (tmp_path / "lexicon.txt").write_text(f"dax {phones}")
        study(text)
        assert {row["phones"] for row in table(tmp_path / "out" / "acquisition.csv")} == {phones}


def test_an_open_vocabulary_is_reported_by_frequency_and_length(study, tmp_path):
    text = "trials = 2\ncorpus = { kind = 'strings', words = 20, utterances = 300 }\nhearing.form = 'phones'\n"
    study(text + "learners.unigram = {}\nconditions = { closed = {}, open.corpus.words = 150 }", report=True)
    figures = tmp_path / "out" / "figures"
    for name, conditions in {"labelling_errors": {"closed"}, "token_fscore": {"open"}}.items():
        assert {row["condition"] for row in table(figures / f"{name}.csv")} == conditions
    words = [row for row in table(tmp_path / "out" / "acquisition.csv") if row["condition"] == "open"]
    bins = [row for row in table(figures / "words_found_by_frequency_open.csv") if row["by"] == "length"]
    assert len(words) == 300 and sum(int(row["found"]) for row in bins) == sum(
        bool(w["acquired_seconds"]) for w in words
    )
    text = Page(tmp_path / "out" / "report.html").text
    assert max(words, key=lambda row: int(row["tokens"]))["word"] in text.partition("The commonest words, open")[2]


def test_late_words_and_held_out_speakers(study):
    means = study(
        """
        trials = 2
        corpus = { kind = "strings", words = 8, utterances = 400 }
        hearing.form = "phones"
        conditions.late.corpus = { late_words = 1, late_after = 300 }
        conditions.clean.measure.held_out = 0.5
        conditions.noisy = { measure.held_out = 0.5, hearing.misheard = 0.3 }
        """
    )
    assert means["streamunits", "late", "late_words_found"] == 100
    assert 2 <= means["streamunits", "late", "late_word_tokens"] <= 40
    assert means["streamunits", "clean", "word_error_rate"] == 0 < means["streamunits", "noisy", "word_error_rate"] < 30


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("trials = 4", "trails = 4"), "trails: there is no such setting"),
        (("trials = 4", "trials = 0"), "trials"),
        (("trials = 4", "trials = 10000000000"), "trials"),
        (("trials = 4", "trials = "), "not TOML .*line 3"),
        (("= 300", '= "300"'), "utterances"),
        (("= 300", "= 100"), "exposure of 120"),
        (("= 300", '= 300\nwords = ["one", "blicket"]'), "no pronunciation of blicket"),
        (('"strings"', '"fsdd"'), "pass --data"),
        (("starts = 2", "start = 2"), "no setting 'start'"),
        (("starts = 2", "starts = 2.5"), "starts cannot be 2.5"),
        (('"batch"', '"magic"'), "kind is one of"),
        (("clean = {}", "clean.learner.bufer = 3"), "condition clean: learner.bufer"),
        (('form = "phones"', ""), "misheard needs"),
        (("clean = {}", "clean = { hearing.pool = true, measure.held_out = 0.5 }"), "pool cannot go with"),
    ],
)
def test_a_faulty_study_is_refused_before_any_work(study, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        study(PHONES.replace(*change))
    assert not (tmp_path / "out").exists()


def test_another_runs_results_are_not_overwritten(study):
    short = SHORT.replace("trials = 4", "trials = 1")
    study(short)
    with pytest.raises(InputError, match="already holds"):
        study(short.replace("Digits", "Numbers"))
    study(short.replace("Digits", "Numbers"), overwrite=True)


@pytest.mark.parametrize("path", sorted((ROOT / "simulations").glob("*/*.toml")), ids=str)
def test_the_projects_own_studies_can_be_read(path):
    assert Study(path).conditions


def test_ti_digits_names_give_words_and_speakers(tmp_path):
    folder = tmp_path / "TIDIGITS" / "TRAIN" / "WOMAN" / "AC"
    folder.mkdir(parents=True)
    soundfile.write(folder / "1OZ9A.WAV", np.zeros(2000), 20_000, format="NIST")
    [said] = read_input(tmp_path)
    assert (said.words, said.speaker, said.audio().seconds) == (("one", "oh", "zero", "nine"), "woman-ac", 0.1)
