"""Files that go together are found whatever the case of their names, as on Windows and macOS."""

import pytest

from streamunits.corpora import read_input
from tests.corpora.test_corpora import write
from tests.corpora.test_transcribed import SESSION, TURNS, turns
from tests.corpora.test_word_times import silence
from tests.formats.test_conventions import grid, in_a_row, said


@pytest.mark.parametrize(
    "files",
    [
        {"wav.SCP": "r r.wav", "Segments": "u r 0 1", "TEXT": "u oh", "Utt2Spk": "u ann"},
        {"wav.scp": "r r.wav", "Words.Ctm": "r 1 0 1 oh", "Text/notes.txt": ""},
        {"r.Lab": "oh"},
        {"R.LAB": "oh"},
        {"r.Textgrid": grid({"words": in_a_row("oh")})},
        {"Align/r.Align": "0 5000 oh"},
    ],
)
def test_a_recordings_words(tmp_path, files):
    silence(tmp_path / "r.wav", 1)
    write(tmp_path, files)
    [utterance] = read_input(tmp_path)
    assert (utterance.words, utterance.speaker) == (("oh",), "ann" if "TEXT" in files else None)


@pytest.mark.parametrize(
    "files",
    [
        {"1-2-3.flac": "", "1-2.Trans.TXT": "1-2-3 oh"},
        {"ETC/A.FILEIDS": "s/u", "ETC/A.Transcription": "oh (u)", "WAV/s/u.wav": ""},
        {"e\u0301.wav": "", "\u00e9.lab": "oh"},
    ],
)
def test_a_corpus_listings(tmp_path, files):
    write(tmp_path, files)
    assert [utterance.words for utterance in read_input(tmp_path)] == [("oh",)]


def test_a_symbol_table(tmp_path):
    write(tmp_path, {"Phones.TXT": "<eps> 0\na 1\n"})
    assert said(tmp_path, "u.lat", "u\n0 1 1 0,0,\n1\n") == ["a"]


@pytest.mark.parametrize("name", ["TAPE.WAV", "tape.Wav"])
def test_a_transcripts_recording(tmp_path, name):
    silence(tmp_path / name, 4)
    write(tmp_path, {"day.cha": SESSION})
    assert turns(tmp_path) == turns(tmp_path / "day.cha") == TURNS


def test_names_that_differ_only_in_case_are_not_confused(tmp_path):
    write(tmp_path, {"A.wav": "", "a.wav": "", "a.lab": "oh"})
    if len(list(tmp_path.iterdir())) < 3:
        pytest.skip("this file system ignores case")
    assert [(utterance.id, utterance.words) for utterance in read_input(tmp_path)] == [("A", None), ("a", ("oh",))]
    write(tmp_path, {"WAV.scp": "a a.wav", "wav.SCP": "a A.wav"})
    assert "both WAV.scp and wav.SCP" in read_input(tmp_path)[0].reason
