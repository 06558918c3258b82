import re

import numpy as np
import pytest


def samples_of(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def beside_the_sample(repository, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(repository / "data")
    monkeypatch.chdir(tmp_path)


def test_the_samples_run(repository):
    names = {}
    for page in ("docs/guides/python.md", "README.md", "python/README.md"):
        samples = samples_of(repository / page)
        assert samples
        exec("".join(samples), names)  # noqa: S102
    assert names["rows"][0, 0] == 2197
    assert names["similar"]["match_row"].tolist() == names["pairs"]["match_row"].tolist() == [9, 7]


def test_scanpy_gets_its_own_graph_and_umap_the_neighbours(repository):
    sc = pytest.importorskip("scanpy")
    sc.AnnData(np.random.default_rng(0).poisson(1, (300, 80)).astype("f4")).write_h5ad("cells.h5ad")
    names = {}
    exec("".join(samples_of(repository / "docs/guides/single-cell.md")), names)  # noqa: S102
    theirs = sc.pp.neighbors(names["adata"], copy=True)
    assert abs(names["adata"].obsp["connectivities"] - theirs.obsp["connectivities"]).max() < 1e-3
    assert names["embedding"].shape == (300, 2)
