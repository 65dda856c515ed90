"""The speech that is kept for the word error rate, in memory and as it is saved."""

import random
import zipfile

import pytest

import streamunits as su
from streamunits import baselines, state
from streamunits.evaluation.packing import PackedRows
from streamunits.evaluation.word_errors import HeardSample
from streamunits.lattice.rows import PhoneRows


def reloaded(sample, tmp_path):
    state.save(sample, tmp_path / "sample.zip")
    return state.load(tmp_path / "sample.zip")


def spelled_out(piece):
    """Return everything in a piece's rows, with phones by name."""
    scalars = [name for name in piece.table.dtype.names if name not in ("best", "phones")]
    return [
        (
            piece.phones[row["best"]],
            [piece.phones[phone] for phone in row["phones"][: row["size"]]],
            [row[name].tolist() for name in scalars],
        )
        for row in piece.table
    ]


@pytest.fixture(scope="module")
def lattices(clips):
    recognizer = su.Recognizer()
    return [lattice for _, samples in clips[:16] for lattice in recognizer.stream(samples)]


def test_packing_loses_nothing(lattices):
    stressed = su.Lattice.from_phones(["b", "a", "SIL", "q"]).with_stress([0, 1, 0, 2])
    ambiguous = su.Lattice.from_slots([{"x": 0.6, "a": 0.4}, {"b": 1.0}], [0, 0.1, 0.2])
    utterances = [lattices[:2], [], [su.Lattice.from_phones(["SIL"]), stressed], [ambiguous]]
    rows = [list(map(PhoneRows.of, pieces)) for pieces in utterances]
    unpacked = PackedRows.of(rows).unpacked()
    assert [list(map(spelled_out, own)) for own in unpacked] == [list(map(spelled_out, own)) for own in rows]
    assert PackedRows.of([]).unpacked() == []


@pytest.mark.parametrize("make", [su.Learner, su.Learner.human, baselines.Unigram])
def test_a_saved_sample_of_speech_is_segmented_as_the_lattices_are(lattices, tmp_path, make):
    learner, sample = make(), HeardSample()
    for number, lattice in enumerate(lattices * 3):
        learner.learn_one(lattice)
        sample.add(learner, [lattice], (f"w{number % 5}",))
    expected = [[word.unit for word in learner.segment(lattice)] for lattice in lattices * 3]
    assert any(unit is not None for units in expected for unit in units)
    assert sample.segmented(learner) == reloaded(sample, tmp_path).segmented(learner) == expected


def test_a_sample_that_is_saved_again_and_again_holds_what_an_unsaved_one_does(tmp_path):
    learner, unsaved, saved = su.Learner(), HeardSample(20), HeardSample(20)
    for number in range(60):
        for sample in (unsaved, saved):
            sample.add(learner, [su.Lattice.from_phones(str(number))], tuple(str(number)))
        loaded = reloaded(saved, tmp_path) if number % 7 == 3 else saved
        saved = loaded if number % 2 else saved  # A run goes on from either the file or the object that it saved.
    saved = reloaded(saved, tmp_path)
    assert saved.words == unsaved.words
    assert [spelled_out(piece) for [piece] in saved.pieces] == [spelled_out(piece) for [piece] in unsaved.pieces]


def test_a_transcript_is_saved_in_under_twelve_bytes_a_phone(tmp_path):
    rng, learner, sample = random.Random(0), su.Learner(), HeardSample()
    for _ in range(300):
        words = tuple(rng.choices(["badi", "kulo", "mosa"], k=4))
        sample.add(learner, [su.Lattice.from_phones("".join(words))], words)
    reloaded(sample, tmp_path)
    with zipfile.ZipFile(tmp_path / "sample.zip") as archive:
        assert sum(member.file_size for member in archive.infolist()) < 12 * 300 * 16


def test_a_repeated_utterance_is_segmented_once():
    class Counting(su.Learner):
        n_calls = 0

        def segment(self, lattice, referents=None):
            self.n_calls += 1
            return super().segment(lattice, referents)

    learner, sample = Counting(), HeardSample()
    for phones in ["ab", "ab", "cd", "ab", "ba"]:
        sample.add(su.Learner(), [su.Lattice.from_phones(phones)], (phones,))
    assert len(sample.segmented(learner)) == 5 and learner.n_calls == 3
