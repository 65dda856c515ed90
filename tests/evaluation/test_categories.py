"""The recogniser's phones against the true ones."""

from itertools import permutations, product

import numpy as np
import pytest
from sklearn.metrics import homogeneity_score

import streamunits as su
from streamunits.evaluation.categories import PhoneCategories
from streamunits.formats.alignments import Interval
from streamunits.studies import run_study


def test_agreement_and_abx_errors_match_their_definitions():
    rng, categories, tokens = np.random.default_rng(0), PhoneCategories(), {}
    for speaker in "xyz":
        said = rng.permutation(list("aaaabbbccccc" if speaker != "z" else "aaabbbbc"))
        odds = np.array([rng.dirichlet(1 + 3 * np.equal(list("abcd"), phone)) for phone in said])
        seconds = 3 + 0.1 * np.arange(len(said) + 1)
        lattice = su.Lattice.from_slots([dict(zip("pqrs", row, strict=True)) for row in odds], seconds)
        categories.add([lattice], tuple(map(Interval, seconds, seconds[1:], said)), speaker)
        tokens |= {(speaker, phone): odds[said == phone] for phone in "abc"}
    pairs = [(phone, row.argmax()) for (_, phone), rows in tokens.items() for row in rows]
    errors = [
        np.mean([np.sqrt(x * b).sum() > np.sqrt(x * a).sum() for a, b, x in product(*sets)])
        for (one, other), (same, different) in product(permutations("xyz", 2), permutations("abc", 2))
        if min(map(len, sets := [tokens[one, same], tokens[one, different], tokens[other, same]])) >= 3
    ]
    expected = {
        "phone_agreement": 100 * homogeneity_score(*zip(*pairs, strict=True)),
        "abx_error": 100 * np.mean(errors),
    }
    assert categories.values() == pytest.approx(expected) and 0 < expected["abx_error"] < 40


def test_ears_that_hear_one_phone_are_at_chance():
    categories = PhoneCategories()
    for speaker in "xy":
        phones = tuple(Interval(n / 10, (n + 1) / 10, phone) for n, phone in enumerate("ababab"))
        categories.add([su.Lattice.from_phones("pppppp", 10)], phones, speaker)
    assert categories.values() == pytest.approx({"phone_agreement": 0, "abx_error": 50})


def test_a_study_follows_them_against_exposure_if_the_corpus_has_phone_times(tmp_path, synthetic):
    from simulations.categories.align import write_aligned

    speakers = list(dict.fromkeys(said.speaker for said in synthetic))[:2]
    corpus = [said for said in synthetic if said.speaker in speakers][:30]
    write_aligned(corpus, tmp_path / "aligned")
    study = "trials = 1\nmeasure = {{ categories = true, exposures = [20, 30] }}\n"
    study += 'corpus = {{ kind = "recorded", folder = "{}" }}'
    (tmp_path / "a.toml").write_text(study.format(tmp_path / "aligned"))
    summary = run_study(tmp_path / "a.toml", tmp_path / "a", report=False)
    means = {(row.metric, row.condition): row.mean for row in summary}
    for exposure in ("utterances=20", "utterances=30"):
        assert means["phone_agreement", exposure] > 70 and means["abx_error", exposure] < 3
    (tmp_path / "aligned" / "phones.ctm").unlink()
    (tmp_path / "b.toml").write_text(study.format(tmp_path / "aligned"))
    with pytest.raises(su.InputError, match="times of its true phones"):
        run_study(tmp_path / "b.toml", tmp_path / "b")
