"""The sparse table, against a dense array."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamunits.nmf.sparse import SparseTable, copy_row


@given(st.integers(0, 10**6), st.sampled_from([1, 3, 8, 50]))
def test_entries_that_come_in_any_order_stay_sorted_and_fit_in_the_table(seed, width):
    rng, table, dense = np.random.default_rng(seed), SparseTable.empty(5, width, float), np.zeros((5, width))
    for _ in range(rng.integers(1, 200)):
        row, values = rng.integers(4), (1 + rng.random()) * np.eye(width)[rng.integers(width)]
        table.set_rows(np.array([row]), values[None])
        dense[row] = np.where(values, values, dense[row])
    copy_row(table, 0, table, 4, 0.5)
    dense[4] = dense[0] / 2
    np.testing.assert_array_equal(table.dense(np.arange(5)), dense)
    assert table.used[0] <= len(table.keys)
    assert all((np.diff(table.keys[start : start + size].astype(int)) > 0).all() for start, size, _ in table.runs)


def test_the_space_used_follows_the_entries_and_not_the_width():
    assert SparseTable.from_dense(np.eye(500)).used[0] == 500


@given(st.integers(0, 10**6), st.sampled_from([1, 3, 8, 50]))
def test_a_table_made_from_a_dense_array_gives_it_back(seed, width):
    rng = np.random.default_rng(seed)
    dense = rng.random((9, width)) * (rng.random((9, width)) < np.linspace(0, 1, 9)[:, None])
    np.testing.assert_array_equal(SparseTable.from_dense(dense).dense(np.arange(9)), dense)
