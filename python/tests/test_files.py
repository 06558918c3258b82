import os

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import lacuna


@pytest.mark.filterwarnings("ignore::lacuna.LacunaWarning")
@pytest.mark.parametrize("extension", ["npz", "mtx.gz", "svm", "tns", "csv", "tsv.zst", "jsonl", "csr"])
def test_a_matrix_reads_back(extension, rows, tmp_path):
    rows = rows.astype(np.float32)
    lacuna.write(tmp_path / f"m.{extension}", rows.tocsc())
    back = lacuna.read(tmp_path / f"m.{extension}", columns=40)
    assert isinstance(back, sp.csr_array)
    assert_array_equal(back.toarray(), rows.toarray())


@pytest.mark.parametrize(("given", "stored"), ["ff", "dd", "ii", "ll", "FF", "DD", "?i", "ef", "Il", "Ll"])
def test_numpy_and_scipy_agree_on_every_type(given, stored, tmp_path):
    dense = (np.arange(24).reshape(2, 3, 4) % 3).astype(given).T
    lacuna.write(tmp_path / "d.npy", dense)
    lacuna.write(tmp_path / "s.npz", sp.coo_array(dense.astype(stored)))
    for back in (
        np.load(tmp_path / "d.npy"),
        lacuna.read(tmp_path / "d.npy"),
        lacuna.read(tmp_path / "s.npz").toarray(),
    ):
        assert back.dtype == stored
        assert_array_equal(back, dense)


def test_names_and_labels_travel(tmp_path):
    path = tmp_path / os.fsdecode(b"\xff.npz")
    names = {
        "row_names": ["Köln", ""],
        "column_names": ["a\0", "\n"],
        "labels": [1, [2, 3]],
        "query_ids": [7, 8],
    }
    lacuna.write(path, sp.eye_array(2), **names)
    lacuna.write(path, lacuna.read(path, names=True))
    back = lacuna.read(path, names=True)
    assert (back.row_names, back.column_names) == (names["row_names"], names["column_names"])
    assert ([row.tolist() for row in back.labels], back.query_ids.tolist()) == ([[1], [2, 3]], [7, 8])
    with pytest.warns(lacuna.LacunaWarning, match="does not keep"):
        lacuna.write(tmp_path / "m.mtx", back)
    assert lacuna.read(tmp_path / "m.mtx", names=True).row_names is None


def test_keywords_settle_a_file(tmp_path):
    path = tmp_path / "ratings.txt"
    path.write_bytes("wer|was|n\nJürgen|7|1,234\n".encode("latin-1"))
    with pytest.raises(ValueError, match="keyword format"):
        lacuna.read(path)
    keywords = {
        "format": "csv",
        "encoding": "windows-1252",
        "fields": ["was", "wer", "n"],
        "ids_as_names": True,
    }
    file = lacuna.read(path, names=True, decimal=".", delimiter="|", dtype=np.int32, **keywords)
    assert (file.row_names, file.column_names, file.array.toarray().tolist()) == (["7"], ["Jürgen"], [[1234]])


def test_a_table_is_read_as_its_keyword_says(tmp_path):
    (tmp_path / "a.csv").write_text("0,2\n1,2\n")
    for keyword, want in {
        "dense": [[0, 2], [1, 2]],
        "graph": [[0, 0, 1], [0, 0, 1], [0, 0, 0]],
        "undirected": [[0, 0, 1], [0, 0, 1], [1, 1, 0]],
    }.items():
        assert sp.csr_array(lacuna.read(tmp_path / "a.csv", **{keyword: True})).toarray().tolist() == want


@pytest.mark.filterwarnings("ignore:the rows. weights")
def test_label_weights(tmp_path):
    (tmp_path / "a.svm").write_text("1:0.5 2:3\n")
    for present, want in {True: [[0, 3]], False: [[0.5, 3]]}.items():
        assert lacuna.read(tmp_path / "a.svm", index_base=1, label_weights=present).toarray().tolist() == want


def test_errors_are_pythons_own(tmp_path):
    (tmp_path / "cut.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 x 1\n")
    with pytest.raises(ValueError, match="line 3"):
        lacuna.read(tmp_path / "cut.mtx")
    with pytest.raises(FileNotFoundError, match="absent.npz"):
        lacuna.read(tmp_path / "absent.npz")
    with pytest.raises(FileNotFoundError):
        lacuna.write(tmp_path / "absent" / "m.npy", np.eye(2))
    with pytest.raises(MemoryError, match="too large"):
        lacuna.Index(sp.coo_array((2**50, 1)))
    with pytest.raises(ValueError, match="uint64"):
        lacuna.write(tmp_path / "m.npy", np.array([2**63], np.uint64))
    with pytest.raises(ValueError, match="names"):
        lacuna.write(tmp_path / "m.npz", sp.eye_array(2), row_names=["a"])


def test_a_frame_keeps_its_names(tmp_path):
    frame = pd.get_dummies(pd.Series([*"aba"], [*"xyz"]), sparse=True)
    lacuna.write(tmp_path / "frame.npz", frame)
    file = lacuna.read(tmp_path / "frame.npz", names=True)
    assert (file.row_names, file.column_names) == ([*"xyz"], [*"ab"])
    assert_array_equal(file.array.toarray(), frame.to_numpy())
