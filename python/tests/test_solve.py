import numpy as np
import pytest
import scipy.sparse as sp
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose

import lacuna

B = np.random.default_rng(0).random((40, 2))


@pytest.fixture
def square(rows):
    return rows[:40] + 3 * sp.eye_array(40, format="csr")


def ring(n):
    return sp.diags_array([-1.0, -1, 2, -1, -1], offsets=[1 - n, -1, 0, 1, n - 1], shape=(n, n))


@pytest.mark.parametrize(
    "keywords", [{}, {"method": "qr"}, {"ordering": "natural"}, {"method": "gmres", "tol": 1e-12}]
)
@pytest.mark.parametrize(("scale", "b"), [(1, B), (1, B[:, 0] * 1j), (1 + 2j, B)])
def test_solutions_are_numpys(scale, b, keywords, square):
    x = lacuna.spsolve(scale * square.tocsc(), b, **keywords)
    assert_allclose(x, np.linalg.solve(scale * square.toarray(), b), atol=1e-10)


def test_shapes_and_types_are_scipys(square, rows):
    single = square.astype(np.float32)
    assert lacuna.spsolve(single, B[:, :1].astype(np.float32)).shape == (40,)
    assert [lacuna.spsolve(single, B.astype(kind)).dtype.char for kind in "fdFi"] == [*"fdFd"]
    assert_allclose(lacuna.spsolve(square, square).toarray(), np.eye(40), atol=1e-12)
    assert_allclose(lacuna.spsolve(rows, np.ones(60)), np.linalg.lstsq(rows.toarray(), np.ones(60))[0])


@pytest.mark.parametrize("is_complex", [False, True])
def test_a_factor_outlives_its_matrix(is_complex, square):
    a = square + 1j * square.T.tocsr() if is_complex else square
    dense, twice, factor = a.toarray(), 2 * a, lacuna.factorize(a)
    a.data[:], a.indices[:] = np.nan, 2**30
    assert (factor.method, factor.shape) == ("lu", (40, 40))
    for b in (B, B[:, 0] + 1j * B[:, 1]):
        for trans, matrix in (("N", dense), ("T", dense.T), ("H", dense.conj().T)):
            assert_allclose(factor.solve(b, trans), np.linalg.solve(matrix, b))
    assert_allclose(factor.slogdet(), np.linalg.slogdet(dense))
    assert 1 / 3 < factor.condition() / np.linalg.cond(dense, 1).real < 1.001
    with factor:
        again = factor.refactor(twice)
    assert_allclose(again.solve(B), np.linalg.solve(2 * dense, B))
    with pytest.raises(ValueError, match="closed"):
        factor.solve(B)
    with pytest.raises(ValueError, match="pattern"):
        again.refactor(sp.eye_array(40))


def test_no_wrong_answer_is_silent(square):
    with pytest.raises(LinAlgError, match="singular"):
        lacuna.spsolve(ring(5), np.ones(5))
    with pytest.raises(LinAlgError, match="positive definite"):
        lacuna.factorize(-sp.eye_array(3), method="cholesky")
    with pytest.raises(LinAlgError):
        lacuna.spsolve(square, B, method="gmres", preconditioner="none", maxiter=1)
    with pytest.warns(lacuna.LacunaWarning):
        assert_allclose(lacuna.spsolve(ring(4), [2, 0, -2, 0]), [1, 0, -1, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("keywords", "key"),
    [
        ({}, lambda w: -abs(w)),
        ({"which": "SM"}, abs),
        ({"which": "LA"}, lambda w: -w),
        ({"which": "SA"}, lambda w: w),
        ({"sigma": -1.01}, lambda w: abs(w + 1.01)),
    ],
)
def test_eigenpairs_are_numpys_and_rise(keywords, key):
    a = sp.block_diag([ring(50)] * 2) - 2.3 * sp.eye_array(100)
    values, vectors = lacuna.eigsh(a, 6, **keywords)
    assert_allclose(values, sorted(sorted(np.linalg.eigvalsh(a.toarray()), key=key)[:6]))
    assert_allclose(a @ vectors, vectors * values, atol=1e-7)
    assert_allclose(lacuna.eigsh(a, 6, return_eigenvectors=False, **keywords), values)


def test_eigsh_refuses_what_it_cannot_do(square):
    for message, (a, keywords) in {
        "symmetric": (square, {}),
        "Complex": (ring(9) * 1j, {}),
        "which": (ring(9), {"sigma": 1, "which": "SA"}),
    }.items():
        with pytest.raises(ValueError, match=message):
            lacuna.eigsh(a, **keywords)


@pytest.mark.parametrize("kind", [sp.csr_matrix, sp.csc_matrix, sp.csr_array, sp.csc_array])
def test_a_sparse_solution_is_of_the_matrixs_class(kind, square):
    assert type(lacuna.spsolve(kind(square), square)) is kind


def test_eigsh_allows_for_the_rounding_of_float32():
    a = ring(20).toarray().astype(np.float32)
    a[0, 1] = np.nextafter(a[0, 1], 0)
    values, vectors = lacuna.eigsh(a, 1)
    assert values.dtype == vectors.dtype == np.float32
    assert_allclose(values, [4], rtol=1e-6)


def test_an_operator_is_refused_by_name(square):
    with pytest.raises(ValueError, match="LinearOperator"):
        lacuna.eigsh(sp.linalg.aslinearoperator(square))


def test_a_warning_points_at_the_caller():
    with pytest.warns(lacuna.LacunaWarning) as caught:
        lacuna.factorize([[1, 1], [1, 1 + 1e-14]], method="lu").solve([1, 2])
    assert caught[0].filename == __file__
