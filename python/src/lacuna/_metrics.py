"""Turns scikit-learn's ways to name a metric into Lacuna's."""

from collections.abc import Mapping
from typing import Any

METRICS = frozenset(
    {
        *("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "canberra", "braycurtis"),
        *("hamming", "jaccard", "dice", "russellrao"),
        *("dot", "cosine", "correlation", "hellinger", "jensenshannon", "kl"),
    }
)

_ALIASES = {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean", "infinity": "chebyshev"}
_ORDERS = {1: "manhattan", 2: "euclidean", float("inf"): "chebyshev"}


def native_metric(metric: object, parameters: Mapping[str, Any]) -> str | None:
    """Returns the library's name for a metric with its parameters, or None if it has no such metric."""
    if not isinstance(metric, str):
        return None
    name = _ALIASES.get(metric, metric)
    given = {key for key, value in parameters.items() if value is not None}
    if name == "minkowski" and given <= {"p"}:
        order = float(parameters["p"]) if given else 2
        return _ORDERS.get(order, f"minkowski({order!r})")
    if name == "euclidean" and given == {"squared"}:
        return "sqeuclidean" if parameters["squared"] else name
    return name if name in METRICS and not given else None
