"""All distances between the rows of two matrices."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ._arrays import Matrix, float_type, matrix_of
from ._metrics import native_metric
from ._native import Array, Call


def pairwise_distances(
    X: Matrix,
    Y: Matrix | None = None,
    metric: str | Callable[..., float] = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: bool | Literal["allow-nan"] = True,
    **kwds: Any,
) -> Array:
    """Returns the distance from each row of `X` to each row of `Y`, which by default is `X`.

    It is `sklearn.metrics.pairwise_distances`, with all of Lacuna's metrics on sparse input. The result is
    `float32` if both matrices are, and else `float64`. The keyword `p` is the order of "minkowski".
    scikit-learn itself serves a metric that Lacuna lacks, and values that are not finite where
    `ensure_all_finite` allows them.
    """
    name = native_metric(metric, kwds)
    if name is None or (ensure_all_finite is not True and not (_is_finite(X) and _is_finite(Y))):
        from sklearn.metrics import pairwise_distances as theirs

        distances: Array = theirs(X, Y, metric, n_jobs=n_jobs, ensure_all_finite=ensure_all_finite, **kwds)
        return distances
    a = matrix_of(X)
    b = a if Y is None or Y is X else matrix_of(Y)
    dtype = float_type(a, b)
    out = np.empty((a.shape[0], b.shape[0]), dtype)
    arguments = {
        "a": a.argument(dtype),
        "b": None if b is a else b.argument(dtype),
        "metric": name,
        "out": out,
    }
    Call("pairwise", arguments, n_jobs)
    return out


def _is_finite(X: Matrix | None) -> bool:
    return X is None or ((values := matrix_of(X).values).dtype != object and bool(np.isfinite(values).all()))
