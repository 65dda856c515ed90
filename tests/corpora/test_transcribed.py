"""Folders, and recordings with their transcripts."""

import os

import pytest

from streamunits.corpora import Skipped, read_input
from tests.corpora.test_corpora import write
from tests.corpora.test_word_times import silence, spans
from tests.formats.test_conventions import chat, grid, in_a_row, said
from tests.formats.test_formats import heard

SESSION = chat(
    "@Media:\ttape, audio",
    "*MOT:\tsee the <dog> [/] dog . \x15500_1500\x15",
    "*CHI:\txxx . \x152000_2500\x15",
    "*CHI:\t&=laughs . \x152500_2600\x15",
    '*MOT:\tyes . \x15%snd:"tape"_3000_3500\x15',
)
TURNS = [("MOT", 0.5, 1.5, ("see", "the", "dog", "dog")), ("CHI", 2, 2.5, None), ("MOT", 3, 3.5, ("yes",))]


def turns(path, **options):
    return [(u.speaker, u.start_seconds, u.end_seconds, u.words) for u in read_input(path, **options)]


def eaf(tiers, media='MEDIA_URL="file:///C:/elsewhere/tape.wav"'):
    """A tier's annotations are (start, end, text), or (parent's text, text). A time that is a string is not given."""
    slots, body = {}, ""
    for attributes, annotations in tiers.items():
        body += f"<TIER {attributes}>"
        for *where, text in annotations:
            if len(where) == 2:
                slots |= {time: "" if isinstance(time, str) else f'TIME_VALUE="{time}"' for time in where}
                kind, links = "ALIGNABLE", f'TIME_SLOT_REF1="t{where[0]}" TIME_SLOT_REF2="t{where[1]}"'
            else:
                kind, links = "REF", f'ANNOTATION_REF="{where[0]}"'
            body += f'<ANNOTATION><{kind}_ANNOTATION ANNOTATION_ID="{text}" {links}>'
            body += f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></{kind}_ANNOTATION></ANNOTATION>"
        body += "</TIER>"
    order = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{time}" {value}/>' for time, value in slots.items())
    head = f"<HEADER><MEDIA_DESCRIPTOR {media}/></HEADER><TIME_ORDER>{order}</TIME_ORDER>"
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT>{head}{body}</ANNOTATION_DOCUMENT>'


ELAN = {
    'TIER_ID="tx@MOT" PARENT_REF="ref@MOT"': [("1", "See the dog, dog!"), ("2", "yes")],
    'TIER_ID="ref@MOT" PARTICIPANT="MOT"': [(500, 1500, "1"), (3000, 3500, "2")],
    'TIER_ID="ft@MOT" PARENT_REF="ref@MOT"': [("1", "regarde")],
    'TIER_ID="CHI" PARTICIPANT="CHI"': [(2000, 2500, "xxx.")],
    'TIER_ID="activity"': [(0, 4000, "a walk")],
}


def test_linked_folders_are_heard_once(tmp_path):
    write(tmp_path, dict.fromkeys(["in/z/a.wav", "in/b.m4b", "in/c.MOV", "in/d.mkv", "in/e.3gp", "out/f.wav"], ""))
    for link, target in {"in/a": "in/z", "in/link": "out", "out/back": "in", "in/up": "", "in/self": "in/self"}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    loop, *utterances = read_input(tmp_path / "in")
    assert loop.id == "self"
    names = [str(utterance.path.relative_to(tmp_path / "in")) for utterance in utterances]
    assert names == ["b.m4b", "c.MOV", "d.mkv", "e.3gp", "link/f.wav", "z/a.wav"]


@pytest.mark.parametrize("name", ["a.wav", "a.txt"])
def test_unreadable_folders_and_dangling_links_are_listed_as_skipped(tmp_path, monkeypatch, name):
    write(tmp_path, {name: "a b", f"locked/{name}": "c d"})
    for link in ("disk", "b.txt", ".hidden"):
        (tmp_path / link).symlink_to(tmp_path / "unmounted")

    def scandir(path, real=os.scandir):  # permissions would not stop root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    *skipped, utterance = read_input(tmp_path)
    dangling = f"a link to {tmp_path / 'unmounted'}, which cannot be reached"
    assert skipped == [
        Skipped("b.txt", f"{tmp_path / 'b.txt'}: {dangling}"),
        Skipped("disk", f"{tmp_path / 'disk'}: {dangling}"),
        Skipped("locked", f"{tmp_path / 'locked'}: Permission denied"),
    ]
    assert utterance.path.name == name


def test_a_folder_of_transcripts(tmp_path):
    write(tmp_path, {"day10.txt": "c d", "day2.txt": "ab", "README.txt": "Two days", "phones.txt": "a 1\nb 2\n"})
    assert heard(tmp_path) == [["ab"], ["c", "d"]]
    assert heard(tmp_path, format="chars") == [["a", "b"], ["c", "d"]]


@pytest.mark.parametrize("other_audio", [False, True])
def test_an_unreadable_video_does_not_hide_its_transcript(tmp_path, other_audio):
    write(tmp_path, {"a.mp4": "junk", "a.cha": chat("*MOT:\tsee . \x150_500\x15")})
    if other_audio:
        silence(tmp_path / "b.wav", 1)
    video, transcript, *rest = read_input(tmp_path)
    assert "a.mp4" in video.reason and transcript.phones == ("S", "IY") and len(rest) == other_audio


def test_audio_beside_lab_files(tmp_path):
    write(tmp_path, dict.fromkeys(["ann/a.wav", "bo/b.wav", "bo/c.wav"], ""))
    write(tmp_path, {"ann/a.lab": "\ufeff“It\u2019s two,” <unk> [laugh]\r\nOK?", "bo/b.lab": "oh"})
    write(tmp_path, {"bo/c.lab": "0 100000 sil\n100000 900000 a\n"})
    found = [(u.speaker, u.words) for u in read_input(tmp_path)]
    assert found == [("ann", ("It's", "two", "OK")), ("bo", ("oh",)), (None, None)]
    assert read_input(tmp_path / "bo/b.wav")[0].words == read_input(tmp_path, speakers="bo")[0].words == ("oh",)


def test_audio_beside_a_textgrid_with_a_tier_for_each_speaker(tmp_path):
    tiers = {"MOT": [(0.5, 1.5, "see the dog dog."), (3, 3.5, "yes")], "CHI": [(2, 2.5, "xxx")], "notes": [(0, 4, "a")]}
    write(tmp_path, {"a.wav": "", "a.TextGrid": grid(tiers)})
    assert turns(tmp_path) == turns(tmp_path / "a.wav") == TURNS
    assert turns(tmp_path, speakers="MOT") == TURNS[::2]


def test_one_speaker_of_an_aligned_recording(tmp_path):
    write(tmp_path, {"a.wav": "", "a.TextGrid": grid({"A - words": in_a_row("x"), "B - words": in_a_row("y z", 2)})})
    [turn] = read_input(tmp_path, speakers="B")
    assert (turn.start_seconds, turn.end_seconds, spans(turn.times.words)) == (2, 2.2, [(0, 0.1, "y"), (0.1, 0.2, "z")])


@pytest.mark.parametrize("recording", ["tape.wav", "media/tape.wav", "day.wav"])
@pytest.mark.parametrize(("name", "text"), [("day.cha", SESSION), ("day.eaf", eaf(ELAN).replace("See", "see"))])
def test_a_timed_transcript_and_its_recording_are_a_corpus(tmp_path, name, text, recording):
    write(tmp_path, {name: text})
    silence(tmp_path / recording, 4)
    for given in {"tape.wav": ["", name], "media/tape.wav": [""], "day.wav": ["", name, recording]}[recording]:
        assert turns(tmp_path / given) == TURNS and turns(tmp_path / given, speakers="mot") == TURNS[::2]
    assert read_input(tmp_path)[0].audio().seconds == 1
    assert "nobody named" in read_input(tmp_path, speakers="FAT")[0].reason
    assert heard(tmp_path, format="chat" if name == "day.cha" else "elan")[-1] == ["Y", "EH", "S"]


def test_turns_without_times(tmp_path):
    silence(tmp_path / "a.wav", 1)
    write(tmp_path, {"a.cha": chat("*MOT:\tsee .", "*CHI:\tno .")})
    assert turns(tmp_path) == [(None, 0, None, ("see", "no"))]
    assert heard(tmp_path / "a.cha") == [["S", "IY"], ["N", "OW"]]
    write(tmp_path, {"a.cha": chat("*MOT:\tsee . \x150_500\x15", "*CHI:\tno .")})
    assert "line 5: the utterance has no times" in read_input(tmp_path)[1].reason


def test_elans_recording_may_be_elsewhere_and_begin_earlier(tmp_path):
    silence(tmp_path / "my media" / "é.wav", 9)
    write(tmp_path, {"text/a.eaf": eaf(ELAN, 'RELATIVE_MEDIA_URL="../my%20media/é.wav" TIME_ORIGIN="5000"')})
    assert turns(tmp_path / "text/a.eaf")[-1] == ("MOT", 8, 8.5, ("yes",)) and len(turns(tmp_path)) == 3


def test_elans_phones(tmp_path):
    tiers = {
        'TIER_ID="words"': [(0, 300, "cat"), (300, 400, "oh")],
        'TIER_ID="phones" PARENT_REF="words"': [(0, "x", "k"), ("x", "y", "æ"), ("y", 300, "t"), (300, 400, "oʊ")],
    }
    assert said(tmp_path, "a.eaf", eaf(tiers)) == ["k æ t oʊ"]
    [utterance] = read_input(tmp_path / "a.eaf")
    assert utterance.spelled == (("k", "æ", "t"), ("oʊ",))
    assert utterance.lattices()[0].node_seconds == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
    assert said(tmp_path, "a.eaf", eaf({'TIER_ID="ipa@A"': [(0, 900, "ə ˈkʰæt")]})) == ["ə kʰ æ t"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (eaf(ELAN)[:-9], "damaged"),
        (eaf(ELAN).replace('VALUE="500"', 'VALUE="soon"'), "'soon' is not a time"),
        (eaf(ELAN).replace('REF="2"', 'REF="9"'), "refers to '9'"),
        (eaf(ELAN).replace('TIER_ID="ref@MOT"', 'TIER_ID="r"'), "has no parent"),
        (eaf({f'TIER_ID="{name}" PARTICIPANT="A"': [(0, 900, name)] for name in ("one", "two")}), "--tier"),
    ],
)
def test_a_fault_in_an_elan_file_is_named(tmp_path, text, cause):
    [message] = said(tmp_path, "a.eaf", text)
    assert "a.eaf" in message and cause in message


@pytest.mark.parametrize("options", [{}, {"tier": "phones"}])
def test_an_elan_file_with_no_turns_leaves_its_recording_whole(tmp_path, options):
    silence(tmp_path / "tape.wav", 1)
    write(tmp_path, {"a.eaf": eaf({'TIER_ID="default"': [], 'TIER_ID="phones"': [(0, 100, "a"), (100, 200, "b")]})})
    assert turns(tmp_path, **options) == [(None, 0, None, None)] and heard(tmp_path / "a.eaf", **options) == [
        ["a", "b"]
    ]


def test_a_recordings_name_may_be_in_either_normal_form(tmp_path):
    silence(tmp_path / "e\u0301.WAV", 4)
    write(tmp_path, {"a.cha": SESSION.replace("tape", "\u00e9")})
    assert turns(tmp_path) == turns(tmp_path / "a.cha") == TURNS


def test_neither_notes_nor_timed_labels_are_a_transcript(tmp_path):
    write(tmp_path, dict.fromkeys(["ann/a.wav", "ann/b.wav", "ann/c.wav"], ""))
    write(
        tmp_path, {"ann/a.txt": "Oh, no!", "ann/b.txt": "notes", "ann/b.lab": "yes", "ann/c.lab": "0,5\t1,5\ta cough"}
    )
    found = [(u.speaker, u.words, u.declared) for u in read_input(tmp_path)]
    assert found == [(None, None, False), ("ann", ("yes",), True), (None, None, False)]


@pytest.mark.parametrize(("name", "text", "cause"), [("a.lab", "\n", "empty"), ("a.lab", b"caf\xe9", "not UTF-8")])
def test_an_unusable_transcript_is_named_and_its_recording_still_heard(tmp_path, name, text, cause):
    write(tmp_path, {"a.wav": "", name: text})
    skipped, recording = read_input(tmp_path)
    assert f"{name}: {cause}" in skipped.reason and recording.is_audio and recording.words is None
