"""Readers of word times, and of folders of word clips."""

import random

import numpy as np
import pytest
import soundfile
from praatio import textgrid

from streamunits import InputError
from streamunits.corpora import Skipped, read_input, read_whole
from streamunits.corpora.word_clips import read_word_clips
from streamunits.stimuli.strings import fsdd_strings
from tests.corpora.test_corpora import write

ALIGN = "0 5000 sil\n5000 12500 bin\n12500 13000 sp\n13000 20000 blue\n20000 25000 sil\n"


def spans(tier):
    return [(round(start, 6), round(end, 6), label) for start, end, label in tier]


def silence(path, seconds):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.zeros(round(8000 * seconds)), 8000)


def write_textgrid(path, tiers):
    grid = textgrid.Textgrid(0, max(entries[-1][1] for entries in tiers.values()))
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, grid.maxTimestamp))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def test_a_ctm_counts_from_the_utterance_or_from_the_recording_as_its_names_say(tmp_path):
    ctm = "\ufeff;; a comment\r\nr 1 11.5 0.5 two 0.9\r\nr\t1\t10.25\t1\te\u0301\r\nr 1 11.25 .25 <eps>\r\n\r\n"
    ctm += "r 1 21 1 late\r\nown A 0.5 0.25 three\r\nown A 0 0.5 SIL\r\n"
    segments = "first r 10 13\nrest r 20 -1\nown r 14 15\nquiet r 16 17\n"
    write(tmp_path, {"wav.scp": "r r.wav\n", "segments": segments, "words.ctm": ctm, "text": "rest LATER\n"})
    first, rest, own, quiet = read_input(tmp_path)
    assert spans(first.times.words) == [(0.25, 1.25, "é"), (1.5, 2, "two")] and first.words == ("é", "two")
    assert spans(rest.times.words) == [(1, 2, "late")] and rest.words == ("LATER",)
    assert spans(own.times.words) == [(0.5, 0.75, "three")] and quiet.words == ()


@pytest.mark.parametrize("listing", [{}, {"wav.scp": "a a.wav\nb b.wav\n"}])
def test_zerospeechs_tables_give_words_and_phones(tmp_path, listing):
    tables = {"x.wrd": "a 0 0.1 SIL\na 0.1 0.5 ko\n", "x.phn": "a 0.1 0.2 K\na 0.2 0.5 O\na 0.5 0.6 SPN\n"}
    write(tmp_path, {"a.wav": "", "b.wav": "", **tables, **listing})
    timed, untimed = read_input(tmp_path)
    assert timed.words == ("ko",) and spans(timed.times.phones) == [(0.1, 0.2, "K"), (0.2, 0.5, "O")]
    assert untimed.words is untimed.times is None


def test_timits_files_are_not_taken_for_zerospeechs(tmp_path):
    write(tmp_path, {"sa1.wav": "", "sa1.wrd": "3050 5723 she\n"})
    assert read_whole(tmp_path)[0].times is None


@pytest.mark.parametrize(
    ("audio", "align"),
    [
        ("s1", "align"),
        ("s1", "s1"),
        ("s1", "s1/align"),
        ("s1", "alignments/s1"),
        ("audio/s1", "align/s1/align"),
        ("audio_25k/s1", "alignments/s1"),
    ],
)
def test_grids_times_are_found_from_the_corpus_the_talker_or_the_file(tmp_path, audio, align):
    silence(tmp_path / audio / "bbaf2n.wav", 1)
    write(tmp_path, {f"{align}/bbaf2n.align": ALIGN})
    for given in (tmp_path, tmp_path / audio, tmp_path / audio / "bbaf2n.wav"):
        [said] = read_input(given)
        assert spans(said.times.words) == [(0.2, 0.5, "bin"), (0.52, 0.8, "blue")] and said.speaker == "s1"


def test_grids_times_are_not_used_for_audio_that_was_trimmed(tmp_path):
    silence(tmp_path / "bbaf2n.wav", 0.6)
    write(tmp_path, {"bbaf2n.align": ALIGN})
    [said] = read_input(tmp_path)
    assert said.words == ("bin", "blue") and said.times is None


def test_a_textgrid_beside_the_audio(tmp_path):
    write(tmp_path, dict.fromkeys(["a.wav", "b.wav", "c.wav", "d.wav", "d.TextGrid"], "junk"))
    write_textgrid(tmp_path / "a.TextGrid", {"words": [(1, 2, "oh"), (2, 3, "sil")], "phones": [(1, 2, "OW1")]})
    write_textgrid(tmp_path / "b.TextGrid", {"notes": [(1, 2, "a cough")]})
    tiers = {"Ann - words": [(0, 1, "x")], "Bo - words": [(1, 2, "y")], "Bo - phones": [(1, 2, "w")]}
    write_textgrid(tmp_path / "c.TextGrid", tiers)
    timed, other, shared, damaged = read_input(tmp_path)
    assert timed.is_audio and timed.times == (((1, 2, "oh"),), ((1, 2, "OW1"),))
    assert other.words is None and shared.words == ("x", "y") and "d.TextGrid: not a TextGrid" in damaged.reason
    assert read_input(tmp_path / "c.wav", tier="Bo - phones")[0].words == ("y",)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("words.ctm", "a 1 0 1 x\na 1 2 x\n", "words.ctm, line 2: expected `name channel start duration label`"),
        ("words.ctm", "a 1 0,5 1 x\n", "line 1: '0,5' is not a time"),
        ("words.ctm", "a 1 0 -1 x\n", "'-1' is not a time"),
        ("words.ctm", "a 1 0 1 new york\n", "'york' is not a confidence"),
        ("words.ctm", "b 1 0 1 x\n", "such as b, are those of no utterance"),
        ("x.wrd", "a 2 1 x\n", "x.wrd, line 1: 'x' ends before it starts"),
        ("x.wrd", "a nan 1 x\n", "'nan' is not a time"),
        ("a.align", "\n", "a.align: empty"),
        ("a.align", "0 100\n", "a.align, line 1: expected `start end word`"),
    ],
)
def test_a_fault_in_the_times_is_named(tmp_path, name, text, cause):
    write(tmp_path, {"wav.scp": "a a.wav\n", name: text})
    [skipped] = read_input(tmp_path)
    assert isinstance(skipped, Skipped) and cause in skipped.reason


@pytest.mark.parametrize(
    ("name", "n_utterances", "n_types"), [("arabic-digits", 360, 10), ("grid/s1", 1000, 51), ("mboshi", 5130, 6633)]
)
def test_the_real_corpora_have_a_time_for_every_word(corpora, name, n_utterances, n_types):
    corpus = read_whole(corpora / name)
    assert len(corpus) == n_utterances and len({word for said in corpus for word in said.words}) == n_types
    assert all(len(said.times.words) == len(said.words) for said in corpus)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["0_ann_1", "7_bo_12"], [("zero", "ann"), ("seven", "bo")]),
        (["01/0_01_0", "02/1_02_0"], [("zero", "01"), ("one", "02")]),
        (["Cat_ann_1", "ice_cream_bo_2"], [("cat", "ann"), ("ice_cream", "bo")]),
        (["ann/cat_ann_1", "dog/dog_bo_1"], [("cat", "ann"), ("dog", "bo")]),
        (["up/00000005_NO_01", "background_noise/hum"], [("up", "00000005")]),
        (["go/0a7c_nohash_0", "no/5_nohash_1", "_background_noise_/tap"], [("go", "0a7c"), ("no", "5")]),
        (["cat/ann_1", "dog/take1"], [("cat", "ann"), ("dog", "")]),
    ],
)
def test_clips_are_known_by_their_names_or_their_folders(tmp_path, names, expected):
    write(tmp_path, {f"{name}.wav": "" for name in names})
    assert [clip[:2] for clip in read_word_clips(tmp_path)] == expected


def test_unclear_clips_are_refused_until_the_layout_is_given(tmp_path):
    write(tmp_path, {"a/b_c_1.wav": "", "d/e_f_1.wav": ""})
    with pytest.raises(InputError, match="may be 'b' or 'a'"):
        read_word_clips(tmp_path)
    assert [read_word_clips(tmp_path, layout)[0][:2] for layout in ("names", "folders")] == [("b", "c"), ("a", "b")]
    write(tmp_path, {"0.wav": ""})
    with pytest.raises(InputError, match="is named WORD_SPEAKER_NUMBER"):
        read_word_clips(tmp_path)


def test_joined_clips_know_their_times(tmp_path):
    silence(tmp_path / "short_ann_1.wav", 0.25), silence(tmp_path / "long_ann_1.wav", 1)
    [said] = fsdd_strings(tmp_path, [2], random.Random(0))
    first = {"short": 0.25, "long": 1}[said.words[0]]
    assert spans(said.times().words) == [(0, first, said.words[0]), (first, 1.25, said.words[1])]


@pytest.mark.parametrize(
    ("files", "n_phones"),
    [
        ({"r.ALIGN": "5000 12500 bin"}, 0),
        ({"words.CTM": "r 1 0.2 0.3 bin", "phones.CTM": "r 1 0.2 0.3 b"}, 1),
        ({"x.WRD": "r 0.2 0.5 bin", "x.PHN": "r 0.2 0.5 b"}, 1),
    ],
)
def test_word_times_are_found_under_suffixes_in_capitals(tmp_path, files, n_phones):
    soundfile.write(tmp_path / "r.wav", np.zeros(16000), 16000)
    write(tmp_path, files)
    (utterance,) = read_input(tmp_path)
    assert utterance.words == ("bin",)
    assert utterance.times.words == ((0.2, 0.5, "bin"),)
    assert len(utterance.times.phones) == n_phones
