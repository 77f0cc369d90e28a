import numpy as np
import pytest
from numpy.testing import assert_allclose

from widemargin.machine.simd_sums import add_rows


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_width_is_summed_and_nothing_beyond_it_is_touched(dtype):
    rng = np.random.default_rng(0)
    M, rows, factors = rng.random((9, 120)).astype(dtype), np.array([7, 0, 3, 5]), rng.random(3)
    for last in range(3, 121):
        out = np.arange(120.0)
        expected = out.copy()
        expected[3:last] += factors @ M[rows[:3], 3:last]
        add_rows(M, rows, factors, 3, last, out)
        assert_allclose(out, expected, rtol=1e-15)
