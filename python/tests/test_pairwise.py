import copy

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import entropy

from lacuna import Index, pairwise_distances
from lacuna._metrics import METRICS

DEFINITIONS = {
    "dot": lambda a, b: a @ b,
    "kl": entropy,
    "hellinger": lambda a, b: np.linalg.norm(np.sqrt(a / a.sum()) - np.sqrt(b / b.sum())) / np.sqrt(2),
    "manhattan": "cityblock",
}


@pytest.mark.parametrize("metric", sorted(METRICS))
def test_every_metric_follows_its_definition(metric, rows):
    dense = rows[:12].toarray()
    if metric in ("jaccard", "dice", "russellrao"):
        dense = dense != 0
    order = {"p": 3} if metric == "minkowski" else {}
    want = cdist(dense[:5], dense, DEFINITIONS.get(metric, metric), **order)
    assert_allclose(pairwise_distances(rows[:5], rows[:12], metric, **order), want, atol=1e-7)


def test_keywords_and_other_metrics_are_scikit_learns(rows):
    dense = rows.toarray()
    assert_allclose(pairwise_distances(rows, squared=True), cdist(dense, dense, "sqeuclidean"))
    assert_allclose(pairwise_distances(dense, metric="seuclidean", V=np.ones(40)), cdist(dense, dense))
    with pytest.raises(ValueError, match="cosin"):
        pairwise_distances(rows, metric="cosin")


@pytest.mark.parametrize(
    ("first", "second", "result"), ["fff", "fdd", "ifd", "??d", "eed", (">f8", "B", "d")]
)
def test_the_result_is_float32_only_if_both_are(first, second, result):
    distances = pairwise_distances(np.eye(2, dtype=first), np.eye(2, dtype=second), "manhattan")
    assert distances.dtype == result
    assert distances.tolist() == [[0, 2], [2, 0]]


def wide(m):
    m = m.copy()
    m.indices, m.indptr = m.indices.astype(np.int64), m.indptr.astype(np.int64)
    return m


def jumbled(m):
    """Gives each entry as two halves, in falling order."""
    order = np.concatenate([np.arange(hi - 1, lo - 1, -1) for lo, hi in zip(m.indptr, m.indptr[1:])]).repeat(
        2
    )
    return type(m)((m.data[order] / 2, m.indices[order], 2 * m.indptr), m.shape)


def with_spare_room(m):
    m = m.copy()
    m.data, m.indices = np.append(m.data, 1).repeat(2)[::2], np.append(m.indices, -1)
    return m


FORMS = [
    *(sp.csr_matrix, sp.csc_array, sp.coo_array, sp.lil_array, sp.dok_array, sp.dia_array),
    *(wide, jumbled, with_spare_room),
    lambda m: m.tobsr((2, 2)),
    lambda m: jumbled(m.tocsc()),
    lambda m: jumbled(m).tocoo(),
    lambda m: m.toarray(order="F"),
    lambda m: m.toarray().tolist(),
]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_and_stays_as_it_was(form, rows):
    given = form(rows)
    before = copy.deepcopy(given)
    assert_allclose(pairwise_distances(given, rows), pairwise_distances(rows))
    assert_array_equal(Index(given).matrix().toarray(), rows.toarray())
    for name in ("indices", "coords"):
        assert_array_equal(getattr(given, name, 0), getattr(before, name, 0))


@pytest.mark.filterwarnings("ignore:Sparse")
def test_pytorch_tensors(rows):
    torch = pytest.importorskip("torch")
    dense, coo = torch.tensor(rows.toarray(), requires_grad=True), jumbled(rows).tocoo()
    repeated = torch.sparse_coo_tensor(np.array(coo.coords), coo.data, coo.shape)
    forms = dense, dense.to_sparse_csr(), dense.to_sparse_csc(), dense.to_sparse_bsr((2, 2)), repeated
    for given in forms:
        assert_allclose(pairwise_distances(given), pairwise_distances(rows))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr"])
def test_a_broken_matrix_is_an_error(layout, rows):
    for name in ("row", "col") if layout == "coo" else ("indices", "indptr"):
        for at, value in ((0, -1), (5, 10**6), (-1, 10**6), (-1, -7)):
            broken = rows.asformat(layout).copy()
            getattr(broken, name)[at] = value
            with pytest.raises(ValueError):
                pairwise_distances(broken)
    broken = rows.asformat(layout).copy()
    broken.data = broken.data[:-3]
    with pytest.raises(ValueError):
        pairwise_distances(broken)


def test_bad_values_and_shapes_are_errors(rows):
    for message, operands in {
        "NaN": ([[np.nan]],),
        "Complex": (rows * 1j,),
        "matrix is needed": (np.ones(3),),
        "39": (rows, rows[:, 1:]),
        "negative": (-rows, None, "kl"),
    }.items():
        with pytest.raises(ValueError, match=message):
            pairwise_distances(*operands)


def test_the_width_costs_nothing():
    hashed = sp.csr_array(([3.0, 4], [5, 2**40 - 1], [0, 1, 2]), (2, 2**40))
    assert pairwise_distances(hashed).tolist() == [[0, 5], [5, 0]]


def test_lists_and_diagonals_that_do_not_fit_are_errors(rows):
    lists, diagonals = rows.tolil(), rows.todia()
    lists.data[3] = [1.0] * 100_000
    diagonals.data = diagonals.data[:2]
    for broken in (lists, diagonals):
        with pytest.raises(ValueError):
            pairwise_distances(broken)


def test_true_twice_is_true():
    edges = sp.coo_array(([True, True], ([0, 0], [1, 1])), (2, 2))
    assert pairwise_distances(edges).tolist() == [[0, 1], [1, 0]]
    assert edges.nnz == 2


def test_allowing_nan_costs_no_metric(rows):
    allowing = pairwise_distances(rows, metric="hellinger", ensure_all_finite=False)
    assert_array_equal(allowing, pairwise_distances(rows, metric="hellinger"))
    assert np.isnan(pairwise_distances([[np.nan]], [[1.0]], "sqeuclidean", ensure_all_finite=False)).all()
