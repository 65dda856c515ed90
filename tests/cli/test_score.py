import csv
import random
import unicodedata

import pytest

from streamunits.cli.commands import app
from streamunits.evaluation.gold import score_files

GOLD = "the dog is on the boat\nhello\n"
FOUND = "thedog is on the bo at\nhello\n"
# 7 tokens each, 4 shared. 7 and 6 types, 4 shared. 5 inner boundaries each, 4 shared, and 4 edges.
BY_HAND = [4 / 7, 4 / 7, 4 / 7, 4 / 7, 4 / 6, 8 / 13, 8 / 9, 8 / 9, 8 / 9, 4 / 5, 4 / 5, 4 / 5]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(found, gold):
        (tmp_path / "found.txt").write_bytes(found.encode())
        (tmp_path / "gold.txt").write_bytes(gold.encode())
        return "found.txt", "gold.txt"

    return write


def test_it_prints_what_wordseg_would(files, capsys):
    files("a b\nab\n", "ab\nab\n")
    app(["score", "found.txt", "--gold", "gold.txt"], standalone_mode=False)
    assert capsys.readouterr().out == (
        "token_precision\t0.3333\ntoken_recall\t0.5\ntoken_fscore\t0.4\n"
        "type_precision\t0.3333\ntype_recall\t1\ntype_fscore\t0.5\n"
        "boundary_all_precision\t0.8\nboundary_all_recall\t1\nboundary_all_fscore\t0.8889\n"
        "boundary_noedge_precision\t0\nboundary_noedge_recall\tNone\nboundary_noedge_fscore\t0\n"
    )


@pytest.mark.parametrize(
    "gold",
    [
        GOLD,
        "\ufeff" + GOLD.replace("\n", "\r\n"),
        "\n \n" + GOLD.replace("\n", " \n\n").replace(" ", "\t "),
        "th e ;eword d o g ;eword i s ;eword o n ;eword th e ;eword SIL b oa t ;eword\n;eword\nh e ;esyll ll o ;eword",
    ],
    ids=["clean", "windows", "blanks", "tagged"],
)
def test_the_scores_by_hand_however_the_gold_is_written(files, gold):
    assert list(score_files(*files(FOUND, gold)).values()) == pytest.approx(BY_HAND)


def test_normal_forms_agree_and_an_accent_may_be_a_phone(files):
    assert set(score_files(*files(unicodedata.normalize("NFD", "pão é"), "pão é")).values()) == {1}
    assert set(score_files(*files("pão é", "p a \u0303 o ;eword é ;eword")).values()) == {1}
    assert score_files(*files("pa \u0303o é", "pão é"))["token_precision"] == 1 / 3


@pytest.mark.parametrize(
    ("found", "gold", "message"),
    [
        ("a b\n\ncd\n", "ab\nce\n", "found.txt, line 3: has 'cd' where gold.txt, line 2 has 'ce'"),
        ("ab\n", "ab\n\ncd\n", "gold.txt, line 3: found.txt ends before this line; the files have 1 and 2 utterances"),
        ("ab\ncd\n", "ab\n", "found.txt, line 2: gold.txt ends before this line; the files have 2 and 1 utterances"),
        (
            "cd\n",
            "ab\ncd\n",
            "found.txt, line 1: has 'cd' where gold.txt, line 1 has 'ab'; the files have 1 and 2 utterances",
        ),
        (
            "a" * 500,
            "a" * 500 + "b" * 500,
            "found.txt, line 1: has '...aaaaaaaaaa' where gold.txt, line 1 has '...aaaaaaaaaabbbbbbbbbb...'",
        ),
        ("\n", "ab\n", "found.txt: empty, it holds no words"),
    ],
    ids=["characters", "short", "long", "line left out", "long line", "empty"],
)
def test_files_that_do_not_match_are_refused_in_one_line(files, run, found, gold, message):
    files(found, gold)
    assert run("score", "found.txt", "--gold", "gold.txt") == (1, f"streamunits: {message}\n")


@pytest.mark.parametrize("format", ["chars", "tagged"])
def test_a_runs_segmentation_scores_as_its_curve_says(run, tmp_path, format):
    rng, words = random.Random(0), ["g oʊ l a", "tʃ i p e d u", "m ã k ɛ", "ɹ aɪ n", "s ɔ"]
    lines = [rng.choices(words, k=rng.randint(0, 4)) for _ in range(40)]
    spell = (lambda word: word + " ;eword") if format == "tagged" else (lambda word: word.replace(" ", ""))
    (tmp_path / "gold.txt").write_text("\n".join(" ".join(map(spell, line)) for line in lines), "utf-8")
    assert run("learn", "gold.txt", "--format", format, "--out", "out")[0] == 0
    with (tmp_path / "out" / "curve.csv").open() as file:
        curve = {row["metric"]: float(row["value"]) for row in csv.DictReader(file)}
    scores = score_files("out/segmented.txt", "gold.txt")
    assert 0 < scores["token_fscore"] < 1
    assert scores == pytest.approx({name: curve[name] for name in scores}, abs=1e-4)
