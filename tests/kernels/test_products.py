import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from streamunits.kernels.integer_products import as_panels, as_rows, multiply


def product(values, step, weights):
    size = weights.shape[1]
    rows, panels = as_rows(values, step, size), as_panels(as_rows(weights.ravel(), size, size))
    out = np.empty((len(rows.pairs), len(panels.scales)), np.float32)
    multiply(rows, panels, out, 0, len(panels.pairs))
    return out


@given(st.integers(1, 40), st.integers(1, 70), st.integers(1, 40), st.integers(1, 70), st.integers(-9, 9))
def test_a_product_of_windows_is_within_its_rounding(n_rows, size, n_columns, step, power):
    rng = np.random.default_rng(size)
    values = rng.standard_normal((n_rows - 1) * step + size, np.float32) * np.float32(10.0**power)
    weights, windows = rng.standard_normal((n_columns, size), np.float32), sliding_window_view(values, size)[::step]
    errors = product(values, step, weights)[:n_rows, :n_columns] - windows.astype(float) @ weights.T
    assert (abs(errors) < 1e-4 * np.outer(np.linalg.norm(windows, axis=1), np.linalg.norm(weights, axis=1))).all()


@pytest.mark.parametrize("size", [1, 2, 6144, 100_001])
def test_the_largest_sums_do_not_overflow_and_zeros_stay_zero(size):
    weights = np.array([np.ones(size), -np.ones(size), np.eye(1, size)[0], np.zeros(size)], np.float32)
    np.testing.assert_allclose(product(weights.ravel(), size, weights)[:4, :4], weights @ weights.T, rtol=0.01)
