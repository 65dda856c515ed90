"""What a run keeps about its input does not grow with the number of utterances."""

import random
from contextlib import closing

from streamunits import runs
from streamunits.learner import Word
from streamunits.runs.recording_words import RecordingWords
from streamunits.runs.utterance_ids import UsedIds
from tests.formats.test_large_files import UTTERANCES, peak_bytes


def test_hearing_resuming_and_gathering_words_take_a_few_bytes_for_each_line(tmp_path):
    def hear(path):
        listener = runs.Listener([path])
        with closing(RecordingWords()) as recordings:
            for heard in listener:
                recordings.add(heard, [Word(heard.utterance.phones, 1, 0.0, 1.0)])
            recordings.write_classes(tmp_path / "classes.txt")
        resumed = runs.Listener([path])
        resumed.go_on_from(listener.account)
        assert not list(resumed) and resumed.account.items_done == listener.account.utterances == len(listener.items)

    peaks = []
    for n_lines in (10, 700, 1700):  # the first only loads what is needed
        (tmp_path / "a.txt").write_text(UTTERANCES["a.txt"][1] * n_lines)
        peaks.append(peak_bytes(hear, tmp_path / "a.txt"))
    assert peaks[2] - peaks[1] < 50 * 1000


def test_ids_are_those_that_a_plain_set_would_give():
    rng, taken = random.Random(0), {"a-12", "a-12~2"}
    used = UsedIds({"a-12": 2, "a-12~2": 1})  # as earlier releases saved them
    for _ in range(1500):
        name = rng.choice(["a", "A-", "a b"]) + rng.choice(["", "2", "12", "012", "112", "13"]) + rng.choice(["", "~2"])
        expected = plain = name.replace(" ", "_")
        assert (name in used) == (plain.casefold() in taken)
        repeat = 1
        while expected.casefold() in taken:
            expected = f"{plain}~{(repeat := repeat + 1)}"
        taken.add(expected.casefold())
        assert used.claim(name) == expected
