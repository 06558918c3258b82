"""The peers of the cases that start from strings."""

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

Runs = Iterator[tuple[str, Callable[[], object]]]


def read(path: Path) -> list[str]:
    content = path.read_bytes() if path.exists() else gzip.decompress(Path(f"{path}.gz").read_bytes())
    return content.decode().splitlines()


def rows(names: list[str]) -> object:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), dtype=np.float32)
    return vectorizer.fit_transform([f" {name} " for name in names])


def vectorize(path: Path, threads: int) -> Runs:
    yield "sklearn", partial(rows, read(path))


def match(path: Path, threads: int) -> Runs:
    from sklearn.neighbors import NearestNeighbors

    def search(jobs: int) -> object:
        model = NearestNeighbors(n_neighbors=5, metric="cosine", algorithm="brute", n_jobs=jobs)
        return model.fit(rows(read(path))).kneighbors()

    for jobs in (1, threads):
        yield f"sklearn-j{jobs}", partial(search, jobs)


OPS = {f.__name__: f for f in (vectorize, match)}
