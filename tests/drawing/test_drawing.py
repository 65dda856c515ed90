"""The report's figures and their files, and the drawings for a notebook."""

import csv
import random
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import streamunits as su
from streamunits.drawing.notebook import learner_html
from streamunits.evaluation import Acquisition, Point
from streamunits.runs.charts import draw_curve, draw_words_found
from streamunits.runs.folder import staged, versions
from streamunits.runs.pages import save_figure
from tests.baselines.test_baselines import taught
from tests.pages import Page
from tests.runs.test_replacing import contents, put

ODD = ["<b>", "$x^$", "&lt;", "猫"]
LEARN = ("learn", "t.txt", "--format", "chars", "--out", "out")


def table(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def write_language(n_words, n_lines):
    rng = random.Random(0)
    syllables = list(map("".join, product("ptkbdgmn", "aeiou")))
    words = ["<i>", *("".join(rng.choices(syllables, k=rng.randint(1, 3))) for _ in range(n_words))]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    put("t.txt", "\n".join(" ".join(rng.choices(words, weights, k=rng.randint(1, 4))) for _ in range(n_lines)))


def test_an_open_vocabulary_is_reported_by_frequency_length_and_token_f(run):
    write_language(300, 200)
    assert run(*LEARN) == (0, "")
    page, words, bins = (
        Page(Path("out/report.html")),
        table("out/acquisition.csv"),
        table("out/figures/words_found.csv"),
    )
    assert all(text in page.text for text in ("Token F so far", "Phones in the word", "The commonest words", "<i>"))
    assert "Labelling errors" not in page.text and "i" not in page.tags
    n_found = sum(bool(row["acquired_seconds"]) for row in words)
    for by in ("frequency", "length"):
        totals = [sum(int(row[name]) for row in bins if row["by"] == by) for name in ("words", "found")]
        assert totals == [len(words), n_found] and 0 < n_found < len(words)
    drawn, curve = (
        [(row["seconds"], row["value"]) for row in table(name) if row["metric"] == "token_fscore"]
        for name in ("out/figures/curve.csv", "out/curve.csv")
    )
    assert drawn == curve != [] and all(path.read_bytes().startswith(b"%PDF") for path in Path().glob("out/*/*.pdf"))


def test_words_are_binned_by_doublings_of_their_tokens_and_by_their_phones():
    words = [Acquisition("w", None, *own, None) for own in [(2, 1, None), (2, 2, 0.0), (12, 3, None), (None, 900, 5.0)]]
    chart = draw_words_found({"a": [*words, Acquisition("unsaid", None, 3, 0, None, None)], "$b": words[3:]})
    assert [row[:5] for row in chart.rows[1:]] == [
        ("a", "frequency", "1", 1, 0),
        ("a", "frequency", "2–3", 2, 1),
        ("a", "frequency", "128+", 1, 1),
        ("$b", "frequency", "128+", 1, 1),
        ("a", "length", "2", 2, 1),
        ("a", "length", "9+", 1, 0),
    ]
    assert chart.figure.axes[0].lines[0].get_ydata().tolist() == [0, 50, 100]
    assert len(draw_words_found({"a": words[3:]}).figure.axes) == 1


def test_fixed_margins_leave_room_for_all_the_text():
    metrics = {"token_fscore": 0.5, "word_error_rate": 130, "comprehension": 100}
    points = [Point(seconds, 1, metric, value) for seconds in (1, 250_000) for metric, value in metrics.items()]
    words = [Acquisition(str(n), "a", 1 + n % 12, 1 + n % 300, n, 1) for n in range(12_000)]
    for figure, _ in (draw_curve(points, words), draw_words_found({"a": words})):
        boxes = [axes.get_tightbbox() for axes in figure.axes]
        assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
        assert not any(left.overlaps(right) for left, right in pairwise(boxes))


def test_a_rerun_replaces_its_own_figures_and_no_others(run):
    write_language(300, 200)
    put("out/figures/mine.pdf")
    assert run(*LEARN) == (0, "") and Path("out/figures/words_found.pdf").exists()
    write_language(5, 10)
    assert run(*LEARN, "--overwrite") == (0, "") and "Labelling errors" in Page(Path("out/report.html")).text
    assert {path.name for path in Path("out/figures").iterdir()} == {"mine.pdf", "curve.pdf", "curve.csv"}
    before = contents("out/figures")
    assert run(*LEARN, "--overwrite") == (0, "") and contents("out/figures") == before
    put("out/figures/curve.pdf")
    assert "figures/curve.pdf" in run(*LEARN, "--overwrite")[1] and Path("out/figures/curve.pdf").read_text() == "mine"


@pytest.mark.parametrize("name", ["figures", "figures/words_found.csv", "acquisition.csv"])
def test_a_users_file_where_a_result_belongs_is_named_and_kept(run, name):
    write_language(5, 10)
    put(f"out/{name}")
    status, errors = run(*LEARN, "--overwrite")
    assert status == 1 and f"already holds {name}," in errors and contents("out") == {Path("out", name): b"mine"}


def test_staged_figures_share_their_folder_with_the_users(tmp_path):
    put(tmp_path / "figures" / "mine.pdf")
    for name in ("first", "../second"):
        with staged(tmp_path, "study", lambda: {"command": "study", "versions": versions()}) as folder:
            save_figure(folder, name, *draw_words_found({"a": []}))
    assert {path.name for path in tmp_path.glob("figures/*")} == {"mine.pdf", "..%2Fsecond.pdf", "..%2Fsecond.csv"}


def test_a_lattice_shows_its_best_path_and_its_competitors_as_text():
    slots = [{phone: 0.7, "rival": 0.29, "faint": 0.01} for phone in [*ODD, "\x00"]]
    lattice = su.Lattice.from_slots(slots, range(6))
    shown = texts(lattice._repr_svg_())
    assert [shown.count(phone) for phone in (*ODD, r"\x00", "rival", "faint")] == [2, 2, 2, 2, 2, 1, 0]
    assert "Nodes" in texts(replace(lattice, node_seconds=np.zeros(6))._repr_svg_())


def test_a_unit_shows_its_largest_features_as_text():
    unit = su.Unit(7, tuple(ODD), 0.5, {f"p{n}": 0.001 for n in range(500)} | dict.fromkeys(ODD, 0.1))
    shown = texts(unit._repr_svg_())
    assert {*ODD, " ".join(ODD), "p15"} <= set(shown) and "p16" not in shown


def test_a_long_lattice_shows_its_opening():
    svg = su.Lattice.from_phones([f"p{n % 500}" for n in range(100_000)])._repr_svg_()
    assert "Seconds (the first 40 of 100,000 phones of the best path)" in texts(svg) and len(svg) < 100_000


def test_a_learner_shows_its_strongest_units_as_text(tmp_path):
    rng, words = random.Random(0), [ODD, *([f"a{n}", f"b{n}"] for n in range(30))]
    learner = taught(su.Learner(), rng.choices(words, k=900))
    (path := tmp_path / "page.html").write_text(learner_html(learner), "utf-8")
    page = Page(path)
    assert " ".join(ODD) in page.text and "b" not in page.tags and "strongest 20 of 31" in page.text
    assert "with 0 units" in learner_html(su.Learner())


def test_matplotlib_waits_until_something_is_drawn():
    program = "import sys, streamunits.runs; sys.exit(bool({'matplotlib', 'jinja2'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
