"""The learner's words teach the recogniser."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import streamunits as su
from streamunits.adaptation.labels import label_frames
from streamunits.decoder import PhoneLoop
from streamunits.formats.lexicon import DATA
from streamunits.studies import run_study
from tests.oracles import noisy_strings
from tests.test_recognizer import error_rate, fingerprint


def test_a_sure_word_has_its_units_phones_whatever_was_heard_and_a_new_word_is_not_sure():
    learner = su.Learner()
    for lattice, _ in noisy_strings(["k a t a l i n", "d o g i", "b e r u f", "m u m p s"], 300, 0.1):
        learner.learn_one(lattice)
    words = learner.sure_words(su.Lattice.from_phones("katelinsfbgrdogi", 10, start=2.0))
    assert ["".join(word.phones) for word in words] == ["katalin", "dogi"]
    assert words[0].start == 2.0 and words[1][1:3] == pytest.approx((3.2, 3.6))
    assert all(0.8 <= word.probability <= 1 for word in words) and not su.Learner().sure_words(lattice)


def test_a_word_takes_the_place_of_the_best_path_where_it_lies_and_nowhere_else(classic, clips):
    topology, samples = classic.topology.without_filler(), max((samples for _, samples in clips), key=len)
    scores = classic.mixtures.scorer.log_likelihoods(
        classic.features(classic.front_end.analyse(samples), classic.typical.guess())
    )
    lattice = PhoneLoop(topology, classic.acoustic_scale / 4, classic.language_scale / 4).decode(scores, 7.0)
    path, spans = lattice.best_path(), lattice.best_spans()

    def labelled(phones, lattice=lattice):
        labels = label_frames(topology, lattice, scores, [(phones, spans[3][0], spans[6][1], 0.875)])
        owners = topology.owners.ravel()[labels.contexts]
        return [topology.phones[own] for own in owners[np.diff(owners, prepend=-1) != 0] if own], labels.confidence

    phones, confidence = labelled(("ZH", "OY"))
    assert phones == [*path[:3], "ZH", "OY", *path[7:]]
    assert np.flatnonzero(confidence == 0.875)[[0, -1]] == pytest.approx(
        [100 * spans[3][0] - 700, 100 * spans[6][1] - 701]
    )
    assert labelled(("ZH", "no such phone"))[0] == labelled(40 * ("ZH", "OY"))[0] == path
    assert labelled(("ZH", "OY"), lattice.pruned(2.0))[0] == path  # which leaves no doubt of the phones


class Stubborn:
    """A teacher who hears TH wherever the recogniser hears F."""

    def sure_words(self, lattice):
        heard = zip(lattice.best_path(), lattice.best_spans(), strict=True)
        return [(("TH",), start, end, 1.0) for phone, (start, end) in heard if phone in ("F", "TH")]


def test_an_unsure_recognizer_comes_to_hear_what_it_is_taught(classic, synthetic):
    counts, classic = [], replace(classic, acoustic_scale=classic.acoustic_scale / 4, language_scale=0.12)
    for recognizer in (su.Recognizer(classic), su.Recognizer(classic, teacher=Stubborn())):
        heard = [lattice.best_path() for said in synthetic[:90] for lattice in recognizer.stream(said.audio())]
        counts.append(sum(path.count("F") for path in heard[45:]))
    assert counts[0] > 15 and counts[1] < 0.5 * counts[0]


def test_a_teacher_who_knows_nothing_changes_nothing(classic, clips, talk):
    assert fingerprint(su.Recognizer(classic, teacher=su.Learner()).stream(talk)) == fingerprint(
        su.Recognizer(classic).stream(talk)
    )
    assert error_rate(su.Recognizer(classic, teacher=su.Learner()), clips[:8]) < 0.3


def test_taught_lattices_do_not_depend_on_the_chunks(classic, clips):
    samples, heard = np.concatenate([np.pad(own, (0, 8000)) for _, own in clips]), []
    for teach, n_chunks in ((True, 1), (True, 333), (False, 1)):
        learner, lattices = su.Learner(), []
        recognizer = su.Recognizer(classic, teacher=learner if teach else None)
        for chunk in np.array_split(samples, n_chunks):
            for lattice in recognizer.push_lazily(chunk):
                learner.learn_one(lattice)
                lattices.append(lattice)
        heard.append(fingerprint(lattices))
    assert heard[0] == heard[1] != heard[2]


@pytest.mark.parametrize("arguments", [{"teacher": "words.txt"}, {"teacher": su.Learner(), "adapt": False}])
def test_a_teacher_who_cannot_teach_is_refused(classic, arguments):
    with pytest.raises(su.InputError, match="teacher"):
        su.Recognizer(classic, **arguments)


@pytest.mark.parametrize(
    ("options", "taught"),
    [
        ("", True),
        ("--no-teach", False),
        ("--no-adapt", False),
        ("--units 3", False),
        ("--model naive", False),
        ("--model naive --teach", True),
    ],
)
def test_learn_teaches_where_that_helps_and_says_so(run, synthetic, options, taught):
    assert run("learn", synthetic[0].path, "--out", "out", *options.split()) == (0, "")
    assert f'"teach": {json.dumps(taught)}' in Path("out/run.json").read_text()
    other = "--no-teach" if taught else "--teach"
    assert "cannot change" in run("learn", synthetic[1].path, "--out", "out", "--resume", other)[1]


def test_in_a_study_our_learner_teaches_its_own_ears_and_no_baselines(tmp_path):
    (tmp_path / "study.toml").write_text(
        f'trials = 1\ncorpus = {{ kind = "recorded", folder = "{DATA / "demo"}", shuffle = false }}\n'
        "measure.exposures = [70]\nlearners = { streamunits = {}, unigram = {} }\nmeasure.segmentation = true\n"
        "conditions = { taught = {}, untaught = { hearing.teach = false } }"
    )
    means = {row[:3]: row.mean for row in run_study(tmp_path / "study.toml", tmp_path / "out")}
    taught, untaught = (
        {key[::2]: mean for key, mean in means.items() if key[1] == name} for name in ("taught", "untaught")
    )
    assert {learner for learner, metric in taught if taught[learner, metric] != untaught[learner, metric]} == {
        "streamunits"
    }
