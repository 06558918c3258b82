import gc
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from lacuna import Index, pairwise_distances

LINE = np.array([[0.0, 0], [1, 0], [3, 0], [0, 7]])


def test_searches_take_filters():
    index = Index(LINE, "euclidean")
    assert index.nearest(k=1)[1].tolist() == [[1], [0], [1], [0]]
    assert index.nearest(k=1, include_self=True)[1].tolist() == [[0], [1], [2], [3]]
    for filters, rows in [
        ({}, [2, 1, 0]),
        ({"radius": 2}, [2, 1, -1]),
        ({"radius": np.inf}, [2, 1, 0]),
        ({"overlapping": True}, [2, 1, -1]),
        ({"only": {3, 0}}, [0, 3, -1]),
        ({"only": np.array([False, True, False, False])}, [1, -1, -1]),
        ({"only": []}, [-1, -1, -1]),
    ]:
        distances, found = index.nearest(sp.csr_array([[3.0, 0]]), 3, **filters)
        assert found.tolist() == [rows]
        assert_array_equal(np.isinf(distances), found < 0)
    distances, found = index.within([[3, 0], [9, 9]], 2)
    assert [d.tolist() for d in distances] == [[0, 2], []]
    assert [f.tolist() for f in found] == [[2, 1], []]
    assert Index(LINE, "dot").nearest([1, 1], 5)[0].tolist() == [[7, 3, 1, 0, -np.inf]]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_single_query_has_the_bits_of_a_batch(dtype, rows):
    index = Index(rows.astype(dtype), "minkowski", p=3)
    assert (index.metric, index.dtype) == ("minkowski(3)", dtype)
    want = index.nearest(rows, 4)
    row = rows[5:6]
    repeated = sp.csr_array((row.data.repeat(2) / 2, row.indices.repeat(2), 2 * row.indptr), row.shape)
    for query in (row, rows[5], sp.csr_array(rows[5]), row.toarray().ravel(), repeated):
        assert_array_equal(index.nearest(query, 4), (want[0][5:6], want[1][5:6]))
    assert index.nearest(sp.csr_array((1, 40)), 4)[1].min() >= 0


def test_a_bad_single_query_says_why(rows):
    index, outside = Index(rows), rows[:1]
    outside.indices[-1] = 40
    for message, query in {
        "NaN": rows[:1] * np.nan,
        "39": rows[:1, 1:],
        "40": outside,
        "Complex": rows[:1] * 1j,
    }.items():
        with pytest.raises(ValueError, match=message):
            index.nearest(query)


def test_rows_come_and_go_and_survive_a_pickle(rows):
    index = Index(rows[:50])
    assert index.add(rows[50:]) == range(50, 60)
    index.delete([55, 3])
    with pytest.raises(ValueError, match="60"):
        index.delete([4, 60])
    with pytest.raises(ValueError, match="integers"):
        index.delete([4.5])
    with pytest.raises(ValueError, match="mask"):
        index.delete([True])
    distances = pairwise_distances(rows, metric="cosine")
    distances[:, [3, 55]] = np.inf
    for each in (index, pickle.loads(pickle.dumps(index))):
        assert (each.shape, each.deleted.tolist()) == ((60, 40), [3, 55])
        assert_array_equal(each.nearest(rows, 3)[1], distances.argsort(kind="stable")[:, :3])


def test_an_index_shares_no_memory_with_its_user(rows):
    given = rows.copy()
    index = Index(given[:0])
    index.add(given)
    for m in (given, index.matrix()):
        m.indices[:], m.data[:] = 2**30, np.nan
    kept = index.matrix()
    del index
    gc.collect()
    assert_array_equal(kept.toarray(), rows.toarray())


def test_closing_while_threads_search_is_safe():
    rows = sp.random_array((2000, 200), density=0.05, rng=0, format="csr")
    index, searching = Index(rows), threading.Barrier(4)
    want = index.nearest(rows, 3)[1]

    def search(count):
        searching.wait()
        with pytest.raises(ValueError, match="closed|freed"):
            while True:
                assert_array_equal(index.nearest(rows[:count], 3)[1], want[:count])

    with ThreadPoolExecutor() as pool:
        searches = [pool.submit(search, count) for count in (1, 20, 2000)]
        searching.wait()
        index.nearest(rows, 3)
        index.close()
        index.close()
    for ended in searches:
        ended.result()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_an_index_is_saved_with_its_names(dtype, rows, tmp_path):
    path, index = tmp_path / "a.lacuna", Index(rows.astype(dtype), "manhattan")
    assert index.row_names([0]) is index.column_names() is None
    index.delete([2])
    index.set_names(["a", "é"], map(str, range(40)))
    index.save(path)
    for opened in (Index.open(path), pickle.loads(pickle.dumps(Index.open(path)))):
        opened.verify()
        assert (opened.metric, opened.dtype, opened.deleted.tolist()) == ("manhattan", dtype, [2])
        assert (opened.row_names([1, 5]), opened.column_names()[7]) == (["é", ""], "7")
        opened.matrix().indices[:] = -1
        assert_array_equal(opened.nearest(rows), index.nearest(rows))
    (tmp_path / "cut.lacuna").write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="cut.lacuna"):
        Index.open(tmp_path / "cut.lacuna").verify()
    with pytest.raises(FileNotFoundError):
        Index.open(tmp_path / "absent.lacuna")


@pytest.mark.parametrize("count", [0, 1023, 1024, 1025])
def test_a_single_query_gets_all_rows_within_its_radius(count):
    index = Index(np.arange(1.0, 2000)[:, None], "manhattan")
    (distances,), (rows,) = index.within(sp.csr_array((1, 1)), count)
    assert (distances - 1).tolist() == rows.tolist() == list(range(count))
    with pytest.raises(ValueError, match="NaN"):
        index.within(sp.csr_array((1, 1)), np.nan)


def test_a_file_that_was_written_into_is_an_error_and_one_that_was_replaced_is_not(rows, tmp_path):
    path = tmp_path / "rows.lacuna"
    Index(rows).save(path)
    replaced = Index.open(path)
    replaced.save(path)
    overwritten = Index.open(path)
    path.write_bytes(b"")
    for queries in (None, rows[:1]):
        assert_array_equal(replaced.nearest(queries), Index(rows).nearest(queries))
        with pytest.raises(OSError, match="written into"):
            overwritten.nearest(queries)


def test_an_unpickled_index_is_passed_on_without_being_built(rows):
    index = pickle.loads(pickle.dumps(Index(rows)))
    again = pickle.loads(pickle.dumps(index))
    assert "_made" not in vars(index)
    assert_array_equal(again.nearest(), Index(rows).nearest())
