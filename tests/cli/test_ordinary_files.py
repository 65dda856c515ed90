"""Researchers' ordinary files give the right figures, all the way from the command line."""

import csv
import random
import shutil
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from tests import ROOT
from tests.corpora.test_corpora import write
from tests.corpora.test_word_times import write_textgrid
from tests.formats.test_conventions import chat, in_a_row
from tests.lexicon.test_growing import made_up


def last_metrics(folder):
    with Path(folder, "curve.csv").open() as file:
        return {row["metric"]: float(row["value"]) for row in csv.DictReader(file)}


def test_lab_files_give_the_errors_that_a_kaldi_directory_does(run, synthetic):
    some = synthetic[:4]
    write(Path("mfa"), {f"{said.id}.lab": " ".join(said.words) for said in some})
    for said in some:
        shutil.copy(said.path, f"mfa/{said.id}{said.path.suffix}")
    listing = "".join(f"{said.id} {said.path}\n" for said in some)
    write(Path("kaldi"), {"wav.scp": listing, "text": "".join(f"{said.id} {' '.join(said.words)}\n" for said in some)})
    for name in ("mfa", "kaldi"):
        run("learn", name, "--out", f"{name}-out")
    assert last_metrics("mfa-out") == last_metrics("kaldi-out") and "labelling_errors" in last_metrics("mfa-out")


def test_the_pauses_of_maus_are_no_part_of_any_word(run):
    rng, phones, words = random.Random(0), [], []
    for _ in range(250):
        for word in [*rng.choices(["d o g i", "k u k i", "m I l k", "b a l"], k=3), "<p:>"]:
            own = in_a_row(word, len(phones) / 10)
            words.append((round(own[0][0], 1), round(own[-1][1], 1), "" if word == "<p:>" else word.replace(" ", "")))
            phones += [(round(start, 1), round(end, 1), label) for start, end, label in own]
    write_textgrid(Path("a.TextGrid"), {"words": [word for word in words if word[2]], "phones": phones})
    assert run("learn", "a.TextGrid", "--out", "out") == (0, "")
    assert last_metrics("out")["token_fscore"] > 0.9 and "<p:>" not in Path("out/segmented.txt").read_text()


def test_a_transcript_of_200_words_is_not_cut_into_syllables(run):
    rng, words = random.Random(0), [word.replace(" ", "") for word in made_up(200, 0)]
    Path("a.txt").write_text("".join(" ".join(rng.choices(words, k=4)) + "\n" for _ in range(1000)))
    run("learn", "a.txt", "--format", "chars", "--out", "out")
    assert last_metrics("out")["token_fscore"] > 0.7


def test_a_mor_tier_that_does_not_match_its_words_costs_nothing(run, recwarn):
    write(Path(), {"a.cha": chat("*MOT:\tsee the dog .", "%mor:\tv|see n|dog .", "*MOT:\tno .", "%mor:\tco|no .")})
    assert run("learn", "a.cha", "--out", "out") == (0, "") and not recwarn
    assert Path("out/segmented.txt").read_text().replace(" ", "") == "SIYDHAHDAOG\nNOW\n"


def test_results_may_go_beside_the_lattices_and_their_table(run):
    write(Path("exp"), files := {"my.lat": "u\n0 1 1 0,0,1\n1\n", "phones.txt": "<eps> 0\na 1\n"})
    assert run("learn", "exp/my.lat", "--symbols", "exp/phones.txt", "--out", "exp", "--overwrite") == (0, "")
    assert {path.name: path.read_text() for path in Path("exp").iterdir() if path.name in files} == files


def test_the_neural_extra_excludes_the_torch_that_transformers_5_ignores():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    bounds = {need.name: need.specifier for need in map(Requirement, project["optional-dependencies"]["neural"])}
    assert "5.0" not in bounds["transformers"] or not list(bounds["torch"].filter(["2.4", "2.5.1"]))
