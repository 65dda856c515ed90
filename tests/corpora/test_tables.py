"""Kaldi's tables, CTM files and lexicons: a fault that would change the result is named."""

import pytest

from streamunits import InputError
from streamunits.corpora import read_input, read_lexicon
from tests.corpora.test_corpora import write
from tests.formats.test_conventions import said

KALDI = {"wav.scp": "r r.wav\n", "segments": "u r 0 1\nv r 1 2\n", "text": "u one\nv two\n", "utt2spk": "u A\nv B\n"}
WORDS = "dog\tD AO1 G\ncat\tK AE1 T\nsee\tS IY1\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        *((name, text, "empty") for name in ("segments", "text", "utt2spk") for text in ("", "\ufeff \r\n")),
        ("text", "u,one\nv,two\n", "such as 'u,one', are those of no utterance"),
        ("text", "one u\ntwo v\n", "such as 'one', are those of no utterance"),
        ("text", "U one\nv two\n", "has 'U' for the utterance 'u'"),
        ("text", "u\nv\n", "holds only ids"),
        ("utt2spk", "A u v\n", "such as 'A', are those of no utterance"),
        ("utt2spk", "u\tA\tchecked\nv\tB\n", "u has more than a speaker"),
        ("words.ctm", ";; nothing was aligned\n", "empty"),
    ],
)
def test_a_table_that_describes_no_utterance_is_named(tmp_path, name, text, cause):
    write(tmp_path, KALDI | {name: text})
    [skipped] = read_input(tmp_path)
    assert f"{name}: " in skipped.reason and cause in skipped.reason


@pytest.mark.parametrize("name", ["words.ctm", "a.ctm", "a.txt"])
@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("r 1 0.1 0.2 0.93\nr 1 0.3 0.2 1.00\n", 1),
        ("r 1 0.1 0.2 NA\nr 1 0.3 0.2 NA\n", 1),
        ("r\t1\t0.1\t0.2\t\t1\n", 1),
        ("r 1 0.1 0.2 k 0.9\nr 1 0.3 0.2  0.8\n", 2),
        ("r 1 0.1 0.2\nr 1 0.3 0.2\n", 1),
    ],
)
def test_a_confidence_is_not_taken_for_a_missing_label(tmp_path, name, text, line):
    write(tmp_path, {"wav.scp": "r r.wav\n", name: text})
    [skipped] = read_input(tmp_path if name == "words.ctm" else tmp_path / name)
    assert f"{name}, line {line}: " in skipped.reason and "label" in skipped.reason


def test_a_word_may_be_a_number_and_a_phone_may_be_named_na(tmp_path):
    write(tmp_path, {"wav.scp": "r r.wav\n", "words.ctm": "r 1 0 1 0.5\nr 1 1 1 litres\nr 1 2 1 NA\nr 1 3 1 1\n"})
    assert read_input(tmp_path)[0].words == ("0.5", "litres", "NA", "1")


def test_a_total_is_not_a_phone(tmp_path):
    assert "line 2" in said(tmp_path, "a.ctm", "r 1 0.1 0.2 k 0.9\nTotal 1 0.1 0.2 2.45\n")[0]


def test_the_numbers_in_kaldis_ctm_of_phones_are_named_by_its_table(tmp_path):
    text = "u 1 0.0 0.1 1\nu 1 0.1 0.1 2\nu 1 0.2 0.1 3\n"
    assert said(tmp_path, "a.ctm", text) == ["1 2 3"]
    write(tmp_path, {"phones.txt": "<eps> 0\nsil 1\nK_B 2\nIY1_E 3\n"})
    assert said(tmp_path, "a.ctm", text) == ["K IY"]
    assert "label 9 is not in" in said(tmp_path, "a.ctm", text + "u 1 0.3 0.1 9\n")[0]


def test_two_channels_phones_are_not_interleaved(tmp_path):
    text = "r A 0.0 0.2 a\nr B 0.1 0.2 x\nr A 0.2 0.2 b\nr B 0.3 0.2 y\ns A 0.0 0.1 c\n"
    assert said(tmp_path, "a.ctm", text) == ["a b", "x y", "c"]
    assert [utterance.id for utterance in read_input(tmp_path / "a.ctm")] == ["r-A", "r-B", "s"]


def test_the_frames_of_a_final_weight_count(tmp_path):
    write(tmp_path, {"a.lat": "u\n0 1 a 0,0,1_1\n1 2 b 0,0,2\n2 0,0,2_2_2\n"})
    [lattice] = read_input(tmp_path / "a.lat")[0].lattices()
    assert lattice.best_path() == ["a", "b"] and lattice.node_seconds == pytest.approx([0, 0.02, 0.06])


@pytest.mark.parametrize(("table", "cause"), [("\n", "empty"), ("\t0\n\t1\n", "line 1: expected a symbol")])
def test_a_symbol_table_with_no_names_is_refused(tmp_path, table, cause):
    write(tmp_path, {"symbols.txt": table})
    assert f"symbols.txt{':' if cause == 'empty' else ','} {cause}" in said(tmp_path, "a.lat", "u\n0 1 1 0,0,\n1\n")[0]


@pytest.mark.parametrize("wanted", [None, ["dog"]])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("word\tpronunciation\n" + WORDS, "line 1: seems to be a title or a header"),
        ("Word IPA\n" + WORDS, "line 1: seems to be a title or a header"),
        ("Wort\tAussprache\n" + WORDS, "line 1: seems to be a title or a header"),
        ("\nMy word list\n\nExported 2024-03-01\n" + WORDS, "line 2: seems to be a title or a header"),
        ("Lexicon\t\n" + WORDS, "line 1: expected a word and then its phones"),
        ("orth phones\nzhongguo zhong1 guo2\nshuo shuo1\n", "line 1: seems to be a title or a header"),
        ("D AO1 G\tdog\nK AE1 T\tcat\n", "line 1: .* the word must come first"),
        ("G OW go\nN OW no\n", "line 1: .* the word must come first"),
        ("d ɔ ɡ dog\nk æ t cat\n", "line 1: .* the word must come first"),
        ("ɡ o\tgo\nn o\tno\n", "line 1: .* the word must come first"),
        ("dog\tD AO G\t12\ncat\tK AE T\t7\n", "line 1: has a column besides"),
        ("dog\tnoun\tD AO G\n", "line 1: has a column besides"),
    ],
)
def test_a_lexicon_that_is_laid_out_otherwise_is_refused(tmp_path, text, cause, wanted):
    write(tmp_path, {"own": text})
    with pytest.raises(InputError, match=cause):
        read_lexicon(tmp_path / "own", wanted)


@pytest.mark.parametrize(
    "text",
    [
        "word W ER D\nwords W ER D Z\n",
        "<unk> garbage\n!SIL silence\na AH\nbe B IY\nto T UW\n",
        "中 zhong1\n你好 ni3 hao3\n我们 wo3 men5\n中国 zhong1 guo2\n",
        "庄 zh uang1\n八 b a1\n他 t a1\n",
        "one one\ntwo two\nthree three\n",
        "chat\tt͡ʃʰ\ta\tt\nis\ti\ts\n",
        "a a\nb b e\nx e k s\n",
    ],
)
def test_unusual_entries_are_not_taken_for_faults(tmp_path, text):
    write(tmp_path, {"own": text})
    rows = map(str.split, text.splitlines())
    assert read_lexicon(tmp_path / "own") == {word.lower(): [tuple(phones)] for word, *phones in rows}


def test_probabilities_put_a_words_likeliest_pronunciation_first(tmp_path):
    text = "the\t0.2\t0.1\t2.5\t1.1\tð i\nthe\t0.99\t0.04\t2.1\t1.2\tð ə\na 1.0 ə\nof\t1\tə v\neux\t2 z\n"
    write(tmp_path, {"own": text})
    expected = {"the": [("ð", "ə"), ("ð", "i")], "a": [("ə",)], "of": [("ə", "v")], "eux": [("2", "z")]}
    assert read_lexicon(tmp_path / "own") == expected


def test_a_phrase_before_a_tab_is_no_pronunciation_of_its_first_word(tmp_path):
    write(tmp_path, {"own": WORDS + "see you\tS IY Y UW\n"})
    assert read_lexicon(tmp_path / "own")["see"] == [("S", "IY")]
