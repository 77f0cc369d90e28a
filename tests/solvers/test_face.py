import numpy as np
from numpy.testing import assert_allclose

from widemargin.solvers.gram import face as faces
from widemargin.solvers.gram.state import State


def test_an_updated_factor_equals_a_fresh_one():
    rng, n = np.random.default_rng(0), 40
    X, blank = rng.standard_normal((n, 60)), np.zeros((9, n))
    state, face = State(X @ X.T, 2.0, *blank[:2], np.full(n, 0.1), *blank[2:]), faces.Face.empty(n)
    face.free[::2] = True
    assert faces.refactor(state, face)
    for _ in range(200):
        if rng.random() < 0.5 and face.size[0] < n:
            faces.add(state, face, rng.choice(np.flatnonzero(~face.free)))
        elif face.size[0] > 1:
            faces.remove(face, rng.integers(face.size[0]))
        members = face.members[: face.size[0]]
        R = np.triu(face.R[: len(members), : len(members)])
        assert sorted(members) == np.flatnonzero(face.free).tolist()
        assert_allclose(R.T @ R, X[members] @ X[members].T + 2 + 0.1 * np.eye(len(R)), atol=1e-10)
