"""The model's numerics, each against a plain computation."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamunits as su
from streamunits.lattice.rows import PhoneRows
from streamunits.lexicon import counting
from streamunits.lexicon.activations import NEW, NOISE, Search, best_tiling
from streamunits.lexicon.model import Model
from streamunits.lexicon.selection import select
from streamunits.lexicon.settings import Settings
from streamunits.lexicon.spelling import spelling_scores
from streamunits.lexicon.updates import add_shares, shares_of
from tests.oracles import noisy_strings, random_lattice

seeds = st.integers(0, 10**6)
EXACT = Search(threshold=1e4, beam=200.0)


def w_of(model):
    return model.dictionary.counts.dense(np.arange(len(model.dictionary.columns)))


def add_to_w(model, counts):
    """Add counts of phones 1, 2 and so on to every unit's columns."""
    columns = model.dictionary.columns_of(model.dictionary.living())
    rows = w_of(model)[columns]
    rows[:, 1 : 1 + counts.shape[-1]] += counts
    model.dictionary.counts.set_rows(columns, rows)


def problem(seed):
    """A noisy model with four units of uncertain columns, and a few uncertain rows."""
    rng, model = np.random.default_rng(seed), Model(known_noise=0.2)
    slots = [dict(zip(rng.choice(list("abcd"), 3, False), rng.dirichlet([1, 1, 1]), strict=True)) for _ in range(5)]
    rows = model.hear(PhoneRows.of(su.Lattice.from_slots(slots, np.arange(6) / 10)))
    for number in range(4):
        model.add_word(list(rng.choice(list("abcd"), rng.integers(1, 4))), float(rng.integers(2, 30)), number)
    add_to_w(model, 3 * rng.random(4, np.float32))
    model.channel.state["continuations"] = 2
    model.search = EXACT
    model.update()
    return model, rows


def alignments(model, unit, rows, t, end, column=-1):
    """Yield the weight of each way through a unit's columns, with the (row, column) pairs that it activates."""
    own, state = model.dictionary.units[unit], model.channel.state[0]
    columns = model.dictionary.columns[own["first"] :][: own["length"]]
    skips, onward = (
        columns["skip"].astype(float),
        1 if column < 0 else 1 - columns["repeat"][column] - state["insertion"],
    )
    if t == end:
        yield onward * skips[column + 1 :].prod(), []
        return
    steps = [(k, onward * skips[column + 1 : k].prod() * (1 - skips[k])) for k in range(column + 1, len(columns))]
    for k, chance in steps + [(column, columns["repeat"][column])] * (column >= 0):
        emissions = model.dictionary.emissions[own["first"] + k, rows["phones"][t]]
        score = float(np.sqrt(rows["posteriors"][t]) @ emissions) ** state["exponent"]
        for weight, cells in alignments(model, unit, rows, t + 1, end, k):
            yield chance * score * weight, [(t, k), *cells]
    for weight, cells in alignments(model, unit, rows, t + 1, end, column) if column >= 0 else ():
        yield state["insertion"] * weight, cells


def words(model, rows, start, end):
    """Yield every word that may span these rows: its unit, its weight and its activations."""
    settings, totals, units = model.settings, model.dictionary.totals[0], model.dictionary.units
    divisor, scores = (
        totals["usage"] + settings.concentration,
        spelling_scores(model.spelling, model.channel, rows, settings),
    )
    odds = [*model.junction_odds(rows, False, False) * (1 - 1 / (totals["usage"] + 2)), 1][end]
    new = (settings.concentration + settings.discount * 4) / divisor + settings.new_word_noisy
    spelled = (
        np.prod([scores[t, min(t - start, 2)] for t in range(start, end)]) * scores[end - 1, 3 + (end - start > 1)]
    )
    yield NEW, new * spelled * odds, []
    if end - start == 1:
        yield NOISE, model.channel.state[0]["insertion"] / 20, []
    for unit in range(4):
        prior = (
            (units["usage"][unit] - settings.discount) / divisor * settings.one_column ** (units["length"][unit] == 1)
        )
        for weight, cells in alignments(model, unit, rows, start, end):
            yield unit, prior * weight * odds, cells


def tilings(n, start=0):
    if start == n:
        yield [n]
    for end in range(start + 1, n + 1):
        yield from ([start, *rest] for rest in tilings(n, end))


@pytest.mark.parametrize("seed", range(12))
def test_forward_backward_equals_enumeration(seed):
    model, rows = problem(seed)
    spans = {(a, b): list(words(model, rows, a, b)) for a in range(5) for b in range(a + 1, 6)}
    sums = {span: sum(weight for _, weight, _ in own) for span, own in spans.items()}
    weights = {tuple(cuts): np.prod([sums[span] for span in pairwise(cuts)]) for cuts in tilings(5)}
    total, activations = sum(weights.values()), Counter()
    for cuts, weight in weights.items():
        for span in pairwise(cuts):
            for unit, own, cells in spans[span]:
                activations.update({(unit, *cell): weight / total * own / sums[span] for cell in cells})
    trellis = model.infer(rows)
    assert trellis.forward[-1] == pytest.approx(total, rel=1e-4)
    boundaries = [sum(weight for cuts, weight in weights.items() if t in cuts) / total for t in range(6)]
    np.testing.assert_allclose(trellis.forward * trellis.backward, boundaries, atol=1e-4)
    shares = shares_of(model.dictionary, model.channel, rows, trellis._replace(chart=trellis.chart[:0]), model.settings)
    owners = np.repeat(shares.tokens["unit"], np.diff(shares.tokens["end"], prepend=0))
    found = {
        (unit, row, column): amount for unit, (row, column, amount, _) in zip(owners, shares.activations, strict=True)
    }
    assert {key for key, amount in activations.items() if amount > 0.03} <= found.keys()
    assert found == pytest.approx({key: activations[key] for key in found}, abs=1e-4)


@given(seeds)
def test_the_best_tiling_is_the_best_of_all(seed):
    model, rows = problem(seed)
    chart, sums = model.infer(rows).chart, np.zeros((6, 6))
    np.add.at(sums, (chart["start"], chart["end"]), chart["weight"])
    best = max(tilings(5), key=lambda cuts: sums[cuts[:-1], cuts[1:]].prod())
    assert [0, *best_tiling(chart, model.dictionary.units, model.settings)["end"]] == best


def test_a_batch_pass_of_equation_4_never_lowers_the_likelihood():
    """With the prior held still and no smoothing, eq. 4 on misheard phones is the M step of EM."""
    model, rng = Model(known_noise=0.2), np.random.default_rng(0)
    model.settings, model.search = Settings(column_prior=1e-3, duration_prior=1e9, birth=2.0), EXACT
    heard = [model.hear(PhoneRows.of(lattice)) for lattice, _ in noisy_strings(["k a t", "d o g i", "b e r"], 40, 0.2)]
    for number, guess in enumerate(["kot", "dagu", "ber"]):
        model.add_word(guess, 0.9, number)
    dictionary, likelihoods = model.dictionary, []
    add_to_w(model, 0.1 * rng.random((10, len(model.table.numbers) - 1)))
    model.update()
    for _ in range(10):
        trellises = [model.infer(rows) for rows in heard]
        likelihoods.append(sum(np.log(trellis.forward[-1]) for trellis in trellises))
        parts = (dictionary, model.channel)
        shares = [
            shares_of(*parts, rows, trellis._replace(chart=trellis.chart[:0]), model.settings)
            for rows, trellis in zip(heard, trellises, strict=True)
        ]
        dictionary.counts.scale(0)
        for rows, own in zip(heard, shares, strict=True):
            add_shares(*parts, model.spelling, rows, own, (0.0, 1.0, 0.0), model.settings)
        model.refresh(dictionary.living())
    assert np.diff(likelihoods).min() > -0.01 and likelihoods[-1] > likelihoods[0] + 100


@given(seeds)
def test_shares_that_are_taken_back_leave_w_as_it_was(seed):
    model, rows = problem(seed)
    parts, before = (model.dictionary, model.channel), w_of(model)
    shares = shares_of(*parts, rows, model.infer(rows), model.settings)
    add_shares(*parts, model.spelling, rows, shares, (1.0, 1.0, 1.0), model.settings)
    assert (w_of(model) - before).sum() == pytest.approx(shares.activations["amount"].sum(), rel=1e-3)
    add_shares(*parts, model.spelling, rows, shares, (-1.0, -1.0, -1.0), model.settings)
    np.testing.assert_allclose(w_of(model), before, atol=1e-4)
    np.testing.assert_allclose(model.spelling.pairs, 0, atol=1e-5)


def test_selection_removes_a_phrase_and_a_twin_and_keeps_the_words():
    model, said = Model(), ["kat", "dogi", "ber"]
    heard = [model.hear(PhoneRows.of(lattice)) for lattice, _ in noisy_strings(list(map(" ".join, said)), 40, 0)]
    for number, (word, tokens) in enumerate(zip([*said, "katber", "dogi"], [40, 40, 40, 15, 15], strict=True)):
        model.add_word(word, float(tokens), number)
    model.update()
    charts = [model.infer(rows).chart for rows in heard]
    spans, offsets = np.concatenate(charts, dtype=charts[0].dtype), np.cumsum([0, *map(len, charts)])
    going = select(model.dictionary, spans, offsets, 2.0, 0.0, model.settings)
    assert sorted(going) in ([3, 4], [1, 3]) and model.dictionary.units["margin"][[0, 2]].min() > 0


@given(seeds)
def test_rows_hold_the_best_path_and_the_posteriors_that_overlap_them(seed):
    lattice = random_lattice(np.random.default_rng(seed))
    table = PhoneRows.of(lattice).table
    onsets = [lattice.phones[phone] for phone in table["best"][table["onset"]]]
    assert [phone for phone in onsets if phone != "SIL"] == lattice.best_path()
    starts, ends = lattice.node_seconds[lattice.sources], lattice.node_seconds[lattice.targets]
    for row in table:
        overlaps = np.clip(np.minimum(ends, row["end"]) - np.maximum(starts, row["start"]), 0, None)
        expected = np.bincount(lattice.labels, lattice.posteriors * overlaps, len(lattice.phones))
        found = np.bincount(row["phones"], row["posteriors"], len(lattice.phones))
        np.testing.assert_allclose(found, expected / expected.sum(), atol=0.02)


def test_the_table_of_counts_agrees_with_a_counter_and_stays_bounded(monkeypatch):
    monkeypatch.setattr(counting, "_LARGEST", 1 << 14)
    rng, table, expected = np.random.default_rng(0), counting.CountTable.empty(), Counter()
    for _ in range(40):
        table = table.with_room()
        for key in [*range(1, 200), *rng.integers(-(2**60), 2**60, 600).tolist()]:
            table.entries["count"][counting.claim(table, key)] += 1
            expected[key] += 1
    assert len(table.entries) <= 1 << 14 and table.used[0] == np.count_nonzero(table.entries["key"]) < len(expected)
    assert all(table.entries["count"][counting.find(table.entries, key)] == expected[key] for key in range(1, 200))


def test_junction_cues_stay_finite_once_the_n_grams_have_filled_their_table(monkeypatch):
    monkeypatch.setattr(counting, "_LARGEST", 1 << 13)
    model = Model()
    for lattice, _ in noisy_strings(["k a t", "d o g i", "b e r", "m a m i"], 1500, 0.5):
        odds = model.junction_odds(model.hear(PhoneRows.of(lattice)), False, False, learning=True)
        assert 1e-9 < odds.min() <= odds.max() < 1e9
