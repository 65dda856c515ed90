import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from river import checks, compose, linear_model, metrics

from streamunits import InputError, OnlineNMF, factorize
from streamunits.nmf.batch import descend, random_start
from streamunits.nmf.dictionary import SparseDictionary
from streamunits.nmf.updates import Rows, padded
from tests.oracles import divergence

PARTS = [dict.fromkeys(keys, 1.0) for keys in ("abc", "cde", "fgh", "hij", "klm")]


def mixtures(n, parts=PARTS, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(n):
        vector = {}
        for part in rng.integers(len(parts), size=rng.integers(1, 4)):
            for key, value in parts[part].items():
                vector[key] = vector.get(key, 0) + value
        yield vector


def supports(nmf):
    return {"".join(sorted(np.array(nmf.features)[unit > 0.15])) for unit in nmf.dictionary}


def trained(n=200, **settings):
    nmf = OnlineNMF(**{"n_units": 5, "seed": 0, **settings})
    for vector in mixtures(n):
        nmf.learn_one(vector)
    return nmf


def random_matrix(seed):
    rng = np.random.default_rng(seed)
    return (
        rng.poisson(rng.gamma(0.5, size=(30, 4)) @ rng.gamma(0.3, size=(4, 25))) + np.eye(30, 25)[::-1] + np.eye(30, 25)
    )


class TestBatch:
    @pytest.mark.parametrize("n_units", [1, 4, 19])
    def test_steps_are_equations_3_and_4_and_each_lowers_the_divergence(self, n_units):
        data, sparse = random_matrix(0), scipy.sparse.csr_array(random_matrix(0))
        dictionary, activations = random_start(data.shape, n_units, np.random.default_rng(0))
        w, h, last = dictionary.astype(float), activations.astype(float), np.inf
        for _ in range(20):
            fit = descend(Rows.of(sparse.indptr, sparse.indices, sparse.data), dictionary, activations, 1, 0)
            dictionary, activations = fit.dictionary, fit.activations
            h *= (data / (h @ w)) @ w.T / w.sum(axis=1)
            w *= h.T @ (data / (h @ w)) / h.sum(axis=0)[:, None]
            np.testing.assert_allclose(activations @ dictionary, h @ w, rtol=2e-3, atol=1e-6)
            now = divergence(data, activations.astype(float) @ dictionary)
            assert now < last + 1e-4
            last = now

    @pytest.mark.parametrize("seed", range(4))
    def test_leaps_reach_as_low_in_fewer_iterations(self, seed):
        data = random_matrix(seed)
        quick, plain = (factorize(data, 4, starts=20, leaps=leaps) for leaps in (True, False))
        assert quick.divergence == pytest.approx(divergence(data, quick.activations @ quick.dictionary), rel=1e-4)
        assert quick.divergence <= 1.0001 * plain.divergence
        quick, plain = (factorize(data, 4, 1, 0, 60, 0, leaps) for leaps in (True, False))
        assert quick.divergence < plain.divergence

    def test_it_matches_scikit_learn_and_reports_its_true_divergence(self):
        from sklearn.decomposition import NMF

        data = random_matrix(1)
        fit = factorize(data, 4, starts=50)
        peer = NMF(4, beta_loss="kullback-leibler", solver="mu", init="nndsvda", max_iter=1500, tol=1e-7)
        assert fit.divergence == pytest.approx(divergence(data, fit.activations @ fit.dictionary), rel=1e-4)
        assert fit.divergence <= 1.001 * divergence(data, peer.fit_transform(data) @ peer.components_ + 1e-12)
        np.testing.assert_allclose(fit.dictionary.sum(axis=1), 1, rtol=1e-5)

    def test_sparse_equals_dense_at_any_scale_and_more_starts_never_hurt(self):
        data = random_matrix(2)
        fit = factorize(data, 6)
        np.testing.assert_array_equal(factorize(scipy.sparse.coo_matrix(data), 6).dictionary, fit.dictionary)
        np.testing.assert_array_equal(factorize(data * 2.0**-200, 6).dictionary, fit.dictionary)
        assert fit.divergence <= factorize(data, 6, starts=1).divergence
        assert factorize(data, 6, starts=1, iterations=33, tolerance=0).iterations == 33

    def test_empty_rows_and_columns_stay_empty(self):
        fit = factorize(np.pad(random_matrix(3), 1), 3)
        product = fit.activations @ fit.dictionary
        assert max(product[0].max(), product[:, 0].max()) < 1e-9

    @pytest.mark.parametrize("data", [[[1, -1]], [[np.nan, 1]], [[0, 0]], [1, 2], [], [["a"]], [[1], [1, 2]]])
    def test_bad_matrices_are_refused(self, data):
        with pytest.raises(InputError, match="V must be"):
            factorize(data, 1)


class TestOnline:
    def test_it_passes_rivers_checks(self):
        checks.check_estimator(OnlineNMF(n_units=3))

    def test_it_works_in_a_river_pipeline(self):
        model, accuracy = (
            compose.Pipeline(OnlineNMF(5, seed=0), linear_model.PAClassifier()),
            metrics.Accuracy(),
        )
        for step, vector in enumerate(mixtures(400)):
            if step > 200:
                accuracy.update("k" in vector, model.predict_one(vector))
            model.learn_one(vector, "k" in vector)
        assert accuracy.get() > 0.95

    @pytest.mark.parametrize("buffer_size", [0, 8, 64])
    def test_it_finds_the_parts(self, buffer_size):
        assert supports(trained(400, buffer_size=buffer_size)) == {"abc", "cde", "fgh", "hij", "klm"}

    def test_it_comes_close_to_batch(self):
        nmf = trained(300)
        data = np.array([[vector.get(key, 0) for key in nmf.features] for vector in mixtures(300)])
        activations = np.array([list(nmf.transform_one(vector).values()) for vector in mixtures(300)])
        assert (
            divergence(data, activations @ nmf.dictionary + 1e-12) < factorize(data, 5).divergence + 0.01 * data.sum()
        )

    def test_every_vector_changes_w_and_transforming_changes_nothing(self):
        nmf = trained(70)
        for vector in mixtures(10, seed=1):
            vector["z"] = 0.5
            state, before = pickle.dumps(nmf), nmf.dictionary
            nmf.transform_one(vector)
            assert pickle.dumps(nmf) == state
            nmf.learn_one(vector)
            assert not np.array_equal(nmf.dictionary, before)

    def test_no_count_is_lost_or_made_up(self):
        nmf = trained(300, buffer_size=16)
        expected = np.array([sum(vector.get(key, 0) for vector in mixtures(300)) for key in nmf.features])
        np.testing.assert_allclose(nmf.weights @ nmf.dictionary, expected / expected.sum(), rtol=1e-4)

    def test_memory_is_constant_once_the_buffer_is_full(self):
        nmf, sizes = OnlineNMF(5, buffer_size=32, seed=0), []
        for step, vector in enumerate(mixtures(3000), 1):
            nmf.learn_one({**dict.fromkeys("abcdefghijklm", 0.01), **vector})
            if step % 300 == 0:
                sizes.append(len(pickle.dumps(nmf)))
        assert len(nmf.buffer.episodes) == 32
        assert max(sizes) < 1.05 * sizes[0]

    def test_the_buffer_is_bounded_in_seconds(self):
        nmf = OnlineNMF(2, buffer_size=64, buffer_seconds=10)
        for number in range(1, 21):
            nmf.learn_episode([{"a": number}], seconds=3)
        assert [episode.total for episode in nmf.buffer.episodes] == [18, 19, 20]

    def test_a_reservoir_keeps_early_and_late_vectors_alike(self):
        nmf = OnlineNMF(1, buffer_size=100, buffer_policy="reservoir", seed=0)
        for number in range(1, 1001):
            nmf.learn_one({"a": number})
        assert np.histogram([episode.total for episode in nmf.buffer.episodes], 4, (0, 1000))[0].min() >= 15

    def test_the_surprising_policy_keeps_what_is_worst_explained(self):
        nmf = OnlineNMF(1, buffer_size=3, buffer_policy="surprising", seed=0)
        for number in range(100):
            nmf.learn_one({"odd": 7} if number == 20 else {"a": 1, "b": 1})
        assert 7 in [episode.total for episode in nmf.buffer.episodes]

    def test_a_half_life_halves_the_weight_of_what_came_before(self):
        nmf = OnlineNMF(1, half_life=10, seed=0)
        for key in "abc":
            nmf.learn_episode([{key: 1}], seconds=10)
        np.testing.assert_allclose(nmf.dictionary, [[1 / 7, 2 / 7, 4 / 7]], rtol=1e-5)

    def test_a_part_that_arrives_late_is_learned(self):
        nmf = OnlineNMF(5, seed=0)
        for vector in [*mixtures(1000, PARTS[:4]), *mixtures(200)]:
            nmf.learn_one(vector)
        assert "klm" in supports(nmf)

    def test_empty_and_zero_vectors_do_no_harm(self):
        nmf = OnlineNMF(5, seed=0)
        assert nmf.transform_one({"a": 1}) == dict.fromkeys(range(5), 0)
        for vector in [{"a": 0}, {}, *mixtures(200)]:
            nmf.learn_one(vector)
        np.testing.assert_array_equal(nmf.dictionary, trained().dictionary)

    @pytest.mark.parametrize("scale", [1e-60, 1e60])
    def test_the_units_of_the_data_do_not_matter(self, scale):
        nmf = OnlineNMF(5, seed=0)
        for vector in mixtures(200):
            nmf.learn_one({key: scale * value for key, value in vector.items()})
        assert supports(nmf) == supports(trained())

    def test_vectors_of_wildly_different_sizes_leave_it_finite(self):
        nmf, rng = OnlineNMF(5, seed=0), np.random.default_rng(0)
        for vector in mixtures(200):
            nmf.learn_one({key: 10 ** rng.uniform(-60, 60) * value for key, value in vector.items()})
        assert np.isfinite(nmf.dictionary).all() and nmf.weights.sum() == pytest.approx(1)

    @pytest.mark.parametrize("value", [-1, np.nan, np.inf, "many", None, [1, 2]])
    def test_a_bad_value_is_refused_and_changes_nothing(self, value):
        nmf = trained(10)
        state = pickle.dumps(nmf)
        with pytest.raises(InputError, match="NMF takes"):
            nmf.learn_one({"new": 1, "a": value})
        assert pickle.dumps(nmf) == state

    @pytest.mark.parametrize("settings", [{"n_units": 0}, {"n_units": 10**9}, {"buffer_size": -1}, {"seed": -1}])
    def test_bad_settings_are_refused(self, settings):
        with pytest.raises(InputError, match=next(iter(settings))):
            OnlineNMF(**settings)


@given(st.integers(0, 10**6))
def test_the_sparse_table_behaves_as_a_dense_one(seed):
    rng = np.random.default_rng(seed)
    dense = np.pad(rng.random((7, 3)) * (rng.random((7, 3)) < 0.5), ((0, 0), (0, 27)))
    table, added = SparseDictionary(dense[:, :3].copy()), []
    for n_features in range(4, 30):
        table.reserve(n_features)
        rows = Rows.of(np.array([0, 5]), rng.integers(n_features, size=5), rng.dirichlet(np.ones(5)))
        activations, earlier = padded(np.ones((1, 7))), ()
        if len(added) > 9:
            rows, *earlier = added.pop(0)
            np.add.at(dense.T, rows.features, -2.0 * earlier[0][:, :7].astype(float))
        added.append((rows, table.absorb(rows, activations, 2.0, *earlier)[0]))
        np.add.at(dense.T, rows.features, 2.0 * added[-1][1][:, :7].astype(float))
        np.testing.assert_allclose(table.dense(n_features), dense[:, :n_features], atol=1e-9)
        np.testing.assert_allclose(table.totals, dense.sum(axis=1), atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_late_part_gets_a_unit_when_reviews_search_only_a_sample(seed):
    """Each vector is three of eight parts, of 120 features each. The last part first comes after 250 vectors."""
    rng, nmf = np.random.default_rng(seed), OnlineNMF(8, seed=seed)
    for count in range(700):
        parts = rng.choice(7 + (count >= 250), 3, replace=False)
        nmf.learn_one({120 * int(part) + feature: 1.0 for part in parts for feature in range(120)})
    by_part = nmf.dictionary @ np.eye(8)[np.array(nmf.features) // 120]
    assert by_part.max(axis=0).min() > 0.8


def test_the_vectors_of_an_episode_keep_their_own_values_in_order_of_feature():
    nmf = OnlineNMF(2, seed=0)
    nmf.learn_episode([{"c": 1, "a": 2, "b": 0}, {}, {"d": 0}, {"b": 4, "a": 3}])
    offsets, features, values = nmf.buffer.episodes[0].rows
    assert offsets.tolist() == [0, 2, 4] and [nmf.features[number] for number in features] == [*"acab"]
    assert values == pytest.approx([0.2, 0.1, 0.3, 0.4])
