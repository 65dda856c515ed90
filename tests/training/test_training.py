from dataclasses import replace

import numpy as np
import pytest

import streamunits as su
from streamunits.acoustic import AcousticModel, Topology
from streamunits.acoustic.precision import STRUCTURES
from streamunits.corpora import read_lexicon
from streamunits.evaluation import PhoneErrors, phone_errors
from streamunits.features import MFCC, PLP
from streamunits.training import Quiet, Recipe, Trainer, train
from streamunits.training.augment import Condition
from streamunits.training.lda import ClassScatter
from streamunits.training.sessions import split_corpus
from streamunits.training.transcripts import Pronouncer
from streamunits.training.tying import context_moments, tie
from tests.test_recognizer import error_rate

SMALL = Recipe(dimensions=16, states=100, gaussians=200, augmented_copies=1, mpe_iterations=1)


class Log(Quiet):
    def __init__(self, stop_at=None):
        self.stop_at, self.lines = stop_at, []

    def stage(self, title):
        self.lines.append(title)

    def skipped(self, skipped):
        self.lines.append(skipped.reason)

    def advance(self, done, total):
        if self.lines[-1] == self.stop_at:
            raise KeyboardInterrupt


@pytest.fixture(scope="module")
def corpus(synthetic):
    return [replace(utterance, speaker=None) for utterance in synthetic[-60:]]


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "model"
    train(corpus, path, SMALL)
    return path


def test_a_flat_start_gives_a_model_that_recognises_new_utterances(trained, corpus, clips, tmp_path):
    """On two minutes of speech, the draw of the rooms moves the errors by five points either way."""
    models = [trained, *(train(corpus, tmp_path / "model", replace(SMALL, seed=seed)) for seed in (1, 2))]
    assert np.mean([error_rate(su.Recognizer(model), clips[:20]) for model in models]) < 0.2
    assert list(trained.parent.iterdir()) == [trained]


def test_a_model_of_20_ms_frames_keeps_the_times_of_what_it_hears(corpus, clips, talk, tmp_path):
    train(corpus, tmp_path / "model", replace(SMALL, front_end=MFCC(step=2)))
    recognizer = su.Recognizer(tmp_path / "model", teacher=su.Learner())
    assert recognizer.model.topology.states.shape[0] == 2 and error_rate(recognizer, clips[:20]) < 0.3
    for ours, usual in zip(recognizer.stream(talk), su.Recognizer().stream(talk), strict=True):
        assert ours.node_seconds[[0, -1]] == pytest.approx(usual.node_seconds[[0, -1]], abs=0.011)
        assert ours.best_spans()[-1][1] == pytest.approx(usual.best_spans()[-1][1], abs=0.15)


def test_neither_an_interruption_nor_the_number_of_workers_changes_the_model(trained, corpus, tmp_path):
    for stop_at in ("Aligning", "MPE iteration 1"):
        with pytest.raises(KeyboardInterrupt):
            train(corpus, tmp_path / "model", SMALL, jobs=2, progress=Log(stop_at))
    log = Log()
    train(corpus, tmp_path / "model", SMALL, jobs=2, progress=log)
    assert "Decoding lattices (done earlier)" in log.lines
    with np.load(trained) as unbroken, np.load(tmp_path / "model") as resumed:
        for name in unbroken:
            np.testing.assert_array_equal(resumed[name], unbroken[name], name)


@pytest.fixture(scope="module")
def grown(corpus, tmp_path_factory):
    trainer = Trainer(corpus, tmp_path_factory.mktemp("work"), replace(SMALL, augmented_copies=0))
    model = trainer.grow()
    trainer.stages.passes.decode_competitors(model)
    return trainer.stages, model


@pytest.mark.parametrize("structure", STRUCTURES)
def test_every_structure_trains_saves_and_adapts_on_speech(grown, clips, tmp_path, structure):
    stages, model = grown
    stages = replace(stages, recipe=replace(SMALL, precision=structure))
    ml = stages.with_voice_prior(stages.structured(model))
    stages.mpe_step(ml, ml).save(tmp_path / "model")
    mpe = AcousticModel.load(tmp_path / "model")
    assert type(mpe.mixtures.precision) is STRUCTURES[structure]
    assert stages.passes.mpe_statistics(mpe, False).accuracy > stages.passes.mpe_statistics(ml, False).accuracy
    assert error_rate(su.Recognizer(mpe), clips[:20]) < 0.25


def test_another_language_from_a_kaldi_directory_with_plp_and_an_incomplete_lexicon(run, corpus, clips, tmp_path):
    lexicon = read_lexicon(words={word for utterance in corpus for word in utterance.words} - {"seven"})
    entries = [f"{word}é {' '.join(f'{p.lower()}ː' for p in variant)}" for word in lexicon for variant in lexicon[word]]
    (tmp_path / "lexicon").write_text("\n".join(entries), "utf-8")
    (tmp_path / "wav.scp").write_text("".join(f"{said.id} {said.path}\n" for said in corpus) + "gone gone.wav\n")
    (tmp_path / "text").write_text("".join(f"{said.id} {'é '.join(said.words)}é\n" for said in corpus), "utf-8")
    options = "--out model --lexicon lexicon --features plp --states 100 --gaussians 150 --copies 1 --mpe 0"
    options += " --no-speaker-adaptive"
    status, errors = run("train", ".", *options.split(), "--jobs", 1)
    assert status == 0 and "skipped gone.wav" in errors
    recognizer = su.Recognizer(tmp_path / "model")
    assert recognizer.model.front_end == PLP() and recognizer.model.mixtures.means.shape[1] == 52
    # About 0.22 of 350 phones are wrong, so rounding, which differs between processors, cannot decide it.
    errors = PhoneErrors()
    for said, samples in clips:
        if "seven" not in said.words:
            heard = [phone[:-1].upper() for lattice in recognizer.stream(samples) for phone in lattice.best_path()]
            errors += phone_errors(heard, said.words, lexicon)
    assert errors.phones > 300 and errors.rate < 0.4
    assert "already exists" in run("train", ".", *options.split())[1]


def test_mpe_map_fits_the_shipped_model_to_new_voices(corpus, clips, classic, tmp_path):
    fitted = train(corpus, tmp_path / "model", Recipe(augmented_copies=0, mpe_iterations=2), start_from="classic")
    assert error_rate(su.Recognizer(fitted), clips) < 0.7 * error_rate(su.Recognizer(classic), clips)


def test_an_unknown_word_takes_the_filler_and_its_neighbours_stay_aligned(classic, clips):
    from streamunits.decoder import align

    said, samples = next(clip for clip in clips if len(clip[0].words) == 5)
    pronouncer = Pronouncer(read_lexicon(words=said.words), classic.topology.phones)
    scores = classic.mixtures.scorer.log_likelihoods(classic.features(MFCC().analyse(samples), classic.typical.guess()))
    known, patchy = (
        classic.topology.owners.ravel()[align(classic.topology, pronouncer.graph(words), scores)]
        for words in (said.words, [*said.words[:2], "blicket", *said.words[3:]])
    )
    filled = patchy == len(classic.topology.phones) - 1
    assert 0.05 < filled.mean() < 0.35 and (known == patchy)[~filled].mean() > 0.9


def test_held_out_speakers_are_not_trained_on_and_bad_utterances_are_listed(synthetic):
    skipped = []
    split = split_corpus([*synthetic[:40], replace(synthetic[41], words=None)], None, skipped.append)
    training, held_out = (
        {said.speaker for session in part for said in session} for part in (split.training, split.held_out)
    )
    assert len(training) == 3 and len(held_out - training) == 1
    assert len(skipped) == 1 and "no transcript" in skipped[0].reason


def test_corpora_that_cannot_train_a_model_are_refused(corpus, tmp_path):
    for items, cause in [
        (corpus[:1], "at least two"),
        ([replace(said, words=("blicket",)) for said in corpus], "none of the words"),
        ([replace(said, words=("seven",) * 200) for said in corpus[:4]], "long enough"),
    ]:
        with pytest.raises(su.InputError, match=cause):
            train(items, tmp_path / "model", SMALL)


def test_an_impossible_size_is_refused_before_any_training():
    with pytest.raises(su.InputError, match="emllt for 40 features"):
        Recipe(precision="emllt", precision_size=20)


def test_tying_groups_the_contexts_that_sound_alike():
    rng = np.random.default_rng(0)
    topology = Topology(tuple("sabcdf"), np.zeros((2, 6, 6), np.int32), 1, np.zeros(1), np.zeros(6))
    contexts = rng.integers(72, size=50_000)
    place, before, after = np.unravel_index(contexts, (2, 6, 6))
    coloured = (place == 1) & (after == 2) & np.isin(before, [1, 4])  # b begins differently after a and d
    features = (rng.standard_normal((50_000, 3)) + 3 * coloured[:, None]).astype(np.float32)
    states = tie(topology, context_moments(features, contexts, 72), 13).states
    assert states.max() == 12
    assert list(states[1, :, 2] == states[1, 1, 2]) == [False, True, False, False, True, False]


def test_lda_matches_scikit_learn():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    rng = np.random.default_rng(0)
    classes = rng.integers(5, size=3000)
    frames = (
        rng.standard_normal((3000, 6)) @ rng.standard_normal((6, 6)) + rng.standard_normal((5, 6))[classes]
    ).astype("f4")
    ours = (
        ClassScatter.gather(frames[:99], classes[:99], 5) + ClassScatter.gather(frames[99:], classes[99:], 5)
    ).projection(3)
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(frames.astype(float), classes).scalings_[:, :3]
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs), rtol=0.02, atol=5e-3)


@pytest.mark.parametrize("seed", range(5))
def test_augmented_frames_know_which_frame_they_show(seed):
    rng, samples = np.random.default_rng(seed), np.zeros(48_000, np.float32)
    samples[40_000:40_160] = rng.standard_normal(160)
    analysis, originals = Condition.draw(rng).apply(samples, MFCC(), 1.0, rng)
    assert abs(originals[analysis.sum(axis=1).argmax()] - 250) <= 1
