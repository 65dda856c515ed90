"""What ELAN's schema allows beyond aligned annotations in order."""

import pytest

from streamunits.corpora import read_input
from tests.corpora.test_corpora import write
from tests.corpora.test_transcribed import ELAN, eaf, turns
from tests.corpora.test_word_times import silence
from tests.formats.test_conventions import said


def after(text, **previous):
    for name, other in previous.items():
        text = text.replace(f'ANNOTATION_ID="{name}"', f'ANNOTATION_ID="{name}" PREVIOUS_ANNOTATION="{other}"')
    return text


def test_a_subdivision_is_in_the_order_of_its_links(tmp_path):
    tiers = {
        'TIER_ID="words"': [(0, 300, "cat"), (300, 400, "oh")],
        'TIER_ID="phones" PARENT_REF="words"': [("cat", "t"), ("oh", "o"), ("cat", "k"), ("cat", "æ")],
    }
    assert said(tmp_path, "a.eaf", after(eaf(tiers), æ="k", t="æ")) == ["k æ t o"]
    assert "form a loop" in said(tmp_path, "a.eaf", after(eaf(tiers), æ="t", t="æ"))[0]


@pytest.mark.parametrize("words", [[("1", "see"), ("1", "it")], [(0, "x", "see"), ("x", 900, "it")]])
def test_words_that_were_never_aligned_give_no_true_times(tmp_path, words):
    silence(tmp_path / "tape.wav", 1)
    write(tmp_path, {"a.eaf": eaf({'TIER_ID="ref"': [(0, 900, "1")], 'TIER_ID="words" PARENT_REF="ref"': words})})
    [turn] = read_input(tmp_path)
    assert (turn.words, turn.end_seconds, turn.times) == (("see", "it"), 0.9, None)


def test_a_turn_that_was_never_aligned_does_not_cost_the_others(tmp_path):
    text = eaf({'TIER_ID="MOT"': [(0, 500, "see"), ("a", "b", "no"), ("b", "c", "me"), (600, 900, "oh")]})
    assert said(tmp_path, "a.eaf", text) == ["S IY", "N OW", "M IY", "OW"]
    silence(tmp_path / "tape.wav", 1)
    first, *unaligned, last = read_input(tmp_path)
    assert (first.words, last.words) == (("see",), ("oh",))
    assert ["has no times" in skipped.reason for skipped in unaligned] == [True, True]


def test_slow_phones_and_quick_words_are_told_apart(tmp_path):
    assert said(tmp_path, "a.eaf", eaf({'TIER_ID="phones"': [(0, 400, "m"), (400, 900, "aː")]})) == ["m aː"]
    assert said(tmp_path, "a.eaf", eaf({'TIER_ID="ipa"': [(0, 200, "ðæt"), (200, 400, "kæt")]})) == ["ð æ t", "k æ t"]


@pytest.mark.parametrize(
    "media",
    [
        'RELATIVE_MEDIA_URL="file:/../media/tape.wav"',
        'RELATIVE_MEDIA_URL="./old/tape.wav" MEDIA_URL="file://{folder}/media/tape.wav"',
        'MEDIA_URL="file://localhost{folder}/media/tape.wav"',
        'MEDIA_URL="file:///gone/renamed.wav"',
    ],
)
def test_the_recording_is_found_and_keeps_its_offset(tmp_path, media):
    silence(tmp_path / ("text/a.wav" if "renamed" in media else "media/tape.wav"), 9)
    write(tmp_path, {"text/a.eaf": eaf(ELAN, media.format(folder=tmp_path) + ' TIME_ORIGIN="5000"')})
    assert turns(tmp_path / "text/a.eaf")[-1] == ("MOT", 8, 8.5, ("yes",))


def test_a_renamed_recording_among_several_offsets_is_refused(tmp_path):
    silence(tmp_path / "a.wav", 9)
    media = 'MEDIA_URL="left.wav" TIME_ORIGIN="5000"/><MEDIA_DESCRIPTOR MEDIA_URL="right.wav"'
    assert "different offsets" in said(tmp_path, "a.eaf", eaf(ELAN, media))[0]


def test_times_in_video_frames_are_not_taken_for_milliseconds(tmp_path):
    assert "PAL-frames" in said(tmp_path, "a.eaf", eaf(ELAN).replace("<HEADER>", '<HEADER TIME_UNITS="PAL-frames">'))[0]
