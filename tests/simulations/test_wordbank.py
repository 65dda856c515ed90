"""The comparison with the order in which children learn words."""

import math
import shutil

import numpy as np
import pytest
from scipy.stats import spearmanr

from simulations.wordbank.corpora import CORPORA, Corpus
from simulations.wordbank.run import correlations, exposures, read_ages


def test_only_the_production_of_single_words_counts_and_senses_are_pooled(tmp_path):
    rows = ["fish (food),nouns,24", "fish (animal),nouns,20", "can (object),nouns,26", "can (auxiliary),other,30"]
    rows = [f"produces,{row}" for row in (*rows, "ice cream,nouns,20", "1SG,other,21")] + ["understands,fish,nouns,9"]
    (tmp_path / "ages.csv").write_text("\n".join(["measure,uni_lemma,lexical_category,aoa", *rows]))
    assert read_ages(tmp_path / "ages.csv") == {"fish": (22, True), "can": (28, False)}


def test_the_figures_are_rank_correlations_with_words_never_acquired_last():
    rng = np.random.default_rng(0)
    ages, tokens, lengths = rng.normal(size=60), rng.integers(1, 30, 60), rng.integers(2, 7, 60)
    seconds = np.where((late := ages + rng.normal(size=60)) > 0.5, np.inf, late)
    learner, frequency, length = (spearmanr(own, ages)[0] for own in (late.clip(None, 0.5), -tokens, lengths))
    shown = [float(cell.split()[0]) for cell in correlations(seconds[None], tokens, lengths, ages)]
    assert shown == pytest.approx([learner, frequency, length, learner - frequency, learner], abs=1e-3)


def test_a_frequent_word_is_acquired_before_a_rare_one_in_every_order():
    common, rare, once = map(tuple, ("badi", "kulo", "tepgu"))
    corpus = Corpus(100 * [[common]] + 8 * [[rare]] + [[common, once]], {"a": common, "b": rare, "c": once})
    seconds = exposures(corpus, "default", 3)
    assert all(first < second < never == math.inf for first, second, never in seconds) and len(set(seconds[:, 1])) > 1


@pytest.mark.parametrize(
    ("name", "ball"), [("Brent", "b O l"), ("Providence", "B AO L"), ("CHILDES English", "b ɔː l")]
)
def test_each_corpus_pronounces_the_words_that_it_has(corpora, name, ball):
    if name == "CHILDES English" and not shutil.which("espeak-ng"):
        pytest.skip("needs the program espeak-ng")
    assert CORPORA[name](corpora, ["epistemology", "ball"]).pronunciations == {"ball": tuple(ball.split())}
