import unicodedata

import pytest

from streamunits import InputError
from streamunits.corpora import Skipped, read_input, read_lexicon


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


def test_a_folder_is_heard_in_numeric_order_without_hidden_files(tmp_path):
    write(
        tmp_path,
        dict.fromkeys(["take10.wav", "take2.WAV", "a/b.flac", "._take2.wav", "notes.txt", "memo.m4a"], ""),
    )
    assert [utterance.id for utterance in read_input(tmp_path)] == ["b", "memo", "take2", "take10"]


def test_a_kaldi_directory(tmp_path):
    write(
        tmp_path,
        {
            "wav.scp": f"\ufeffr1\tmy audio/r 1.wav\r\n\r\nr2 touch {tmp_path}/ran |\r\n",
            "segments": "u2 r1 1.5 2\nu1 r1 2 -1\nu3 r2 0 1\nu4 r9 0 1\nu5 r1 3 2\nu6 r1 x\n",
            "text": "u2 one  two\n",
            "utt2spk": "u2 ann\n",
        },
    )
    second, first, *skipped = read_input(tmp_path)
    assert (second.id, second.path, second.start_seconds, second.end_seconds) == (
        "u2",
        tmp_path / "my audio/r 1.wav",
        1.5,
        2,
    )
    assert (second.words, second.speaker, first.words, first.speaker, first.end_seconds) == (
        ("one", "two"),
        "ann",
        None,
        None,
        None,
    )
    for item, cause in zip(skipped, ["--run-pipes", "no file", "later end", "later end"], strict=True):
        assert isinstance(item, Skipped) and cause in item.reason
    assert not (tmp_path / "ran").exists()


def test_the_speechocean_layout_has_its_audio_beside_the_data_directory(tmp_path):
    write(tmp_path, {"train/wav.scp": "u WAVE/S1/u.WAV\n", "WAVE/S1/u.WAV": ""})
    assert read_input(tmp_path / "train")[0].path == tmp_path / "WAVE/S1/u.WAV"


def test_a_repeated_id_names_its_line(tmp_path):
    write(tmp_path, {"wav.scp": "a a.wav\na b.wav\n"})
    assert "wav.scp, line 2: a is listed twice" in read_input(tmp_path)[0].reason


def test_the_librispeech_layout(tmp_path):
    write(
        tmp_path,
        {"x/19/198/19-198-0000.flac": "", "x/19/198/19-198.trans.txt": "19-198-0000 NORTHANGER ABBEY\n"},
    )
    [utterance] = read_input(tmp_path)
    assert (utterance.id, utterance.speaker, utterance.words) == (
        "19-198-0000",
        "19",
        ("NORTHANGER", "ABBEY"),
    )


def test_the_an4_layout(tmp_path):
    write(
        tmp_path,
        {
            "etc/an4_train.fileids": "c/fash/z-b\nc/mblb/a-b\nc/mblb/gone\n",
            "etc/an4_train.transcription": "<s> GO </s> (z-b)\nONE TWO (a-b)\n",
            "wav/c/fash/z-b.sph": "",
            "wav/c/mblb/a-b.wav": "",
        },
    )
    *found, gone = read_input(tmp_path)
    assert [(u.id, u.speaker, u.words) for u in found] == [
        ("z-b", "fash", ("GO",)),
        ("a-b", "mblb", ("ONE", "TWO")),
    ]
    assert "gone" in gone.reason


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_transcripts_as_people_save_them(tmp_path, form, ending):
    write(tmp_path, {"t.TXT": unicodedata.normalize(form, f"\ufeffé ɔ̃\tb {ending}{ending}tʃ\u00a0é")})
    assert [u.phones for u in read_input(tmp_path / "t.TXT")] == [("é", "ɔ̃", "b"), ("tʃ", "é")]
    last = read_input(tmp_path / "t.TXT", "chars")[-1]
    assert (last.id, last.phones, last.spelled) == ("t-3", ("t", "ʃ", "é"), (("t", "ʃ"), ("é",)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        ("é".encode("latin-1"), "UTF-8"),
        ("a b".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_an_unusable_transcript_is_named_with_its_cause(tmp_path, content, cause):
    write(tmp_path, {"t.txt": content})
    [skipped] = read_input(tmp_path / "t.txt")
    assert "t.txt" in skipped.reason and cause in skipped.reason


def test_lexicons(tmp_path):
    write(
        tmp_path,
        {"a": ";;; note\nREAD  R IY1 D\nREAD(2) R EH1 D # past\nread R IY0 D\nmā m a1\n", "b": "a b\nword\n"},
    )
    assert read_lexicon(tmp_path / "a") == {"read": [("R", "IY", "D"), ("R", "EH", "D")], "mā": [("m", "a1")]}
    assert read_lexicon(words=["ZERO"]) == {"zero": [("Z", "IH", "R", "OW"), ("Z", "IY", "R", "OW")]}
    with pytest.raises(InputError, match="line 2"):
        read_lexicon(tmp_path / "b")
