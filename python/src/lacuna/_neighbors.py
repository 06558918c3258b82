"""scikit-learn's estimators of neighbours, with their searches replaced by an `Index`.

They inherit their arguments and all that follows a search, such as voting, and so cannot drift from
scikit-learn's.
"""

import numbers
from typing import Any, Final, Self

import numpy as np
import scipy.sparse as sp
import sklearn
from sklearn import neighbors
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import validate_data

from ._arrays import Hits, Matrix, Operand, is_sparse_frame, is_torch, matrix_of, split
from ._index import Among, Index
from ._metrics import METRICS, native_metric
from ._native import Array

# As queries, the fitted rows with each in its own list. A search of those can consider each pair once.
_OWN_ROWS: Final = object()

_ROWS_PER_ORTHANT: Final = 1000


def _is_dense_array(X: Matrix) -> bool:
    return not (sp.issparse(X) or is_torch(X) or is_sparse_frame(X))


def _suits_a_tree(rows: Operand, metric: str) -> bool:
    """A k-d tree skips most rows if they far outnumber 2 ** columns (Friedman, Bentley and Finkel, 1977)."""
    count, columns = rows.shape
    return metric in neighbors.VALID_METRICS["kd_tree"] and count >> columns >= _ROWS_PER_ORTHANT


class _RowsOfIndex:
    """The fitted rows, for the few parts of scikit-learn that look at them.

    The model keeps no second copy. Unlike a property, this lets scikit-learn set its own where it fits.
    """

    def __get__(self, model: "_Fitted | None", kind: type) -> Matrix:
        if model is None or model._index is None:
            raise AttributeError("_fit_X")
        return model._index.matrix()


class _Fitted(BaseEstimator):
    """Fits an `Index`, or leaves `_index` None and all the work to scikit-learn."""

    _index: Index | None = None
    _fit_X = _RowsOfIndex()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if rules := getattr(cls, "_parameter_constraints", None):
            cls._parameter_constraints = {**rules, "metric": [StrOptions(set(METRICS)), *rules["metric"]]}

    def _fit(self, X: Matrix, y: Any = None) -> Self:
        if isinstance(X, _Fitted):
            X = X._fit_X
        self._index = None
        self.__dict__.pop("_fit_X", None)
        parameters = dict(self.metric_params or {})
        if self.metric == "minkowski":
            parameters.setdefault("p", self.p)
        metric = native_metric(self.metric, parameters)
        wants_tree = self.algorithm in ("kd_tree", "ball_tree") and _is_dense_array(X)
        if (
            metric is None
            or wants_tree
            or isinstance(X, BaseEstimator | neighbors.KDTree | neighbors.BallTree)
        ):
            super()._fit(X, y)
            return self
        if metric == "dot" and getattr(self, "weights", None) == "distance":
            raise ValueError('weights="distance" does not go with "dot", under which larger is nearer')

        rows = self._rows(X, reset=True)
        if self.algorithm == "auto" and _is_dense_array(X) and _suits_a_tree(rows, metric):
            super()._fit(X, y)
            return self
        if get_tags(self).target_tags.required:
            self._fit_targets(rows.shape[0], y)
        self._index = Index(rows, metric, n_jobs=self.n_jobs)
        # Isomap and others take over a fitted model by these. Under "brute" a classifier would search itself.
        self._fit_method, self._tree = "lacuna" if sklearn.base.is_classifier(self) else "brute", None
        self.n_samples_fit_ = rows.shape[0]
        self.effective_metric_ = metric.partition("(")[0] if self.metric == "minkowski" else self.metric
        self.effective_metric_params_ = {"w": None, **parameters} if "(" in metric else {}
        return self

    def _fit_targets(self, count: int, y: Any) -> None:
        """Has scikit-learn check and encode the targets, beside rows that cost nothing."""
        kind = (
            neighbors.KNeighborsClassifier
            if sklearn.base.is_classifier(self)
            else neighbors.KNeighborsRegressor
        )
        fitted = vars(kind(algorithm="brute").fit(np.zeros((count, 1)), y))
        self.__dict__.update(
            {name: fitted[name] for name in ("_y", "classes_", "outputs_2d_") if name in fitted}
        )

    def _rows(self, X: Matrix, reset: bool) -> Operand:
        if _is_dense_array(X):
            return matrix_of(validate_data(self, X, reset=reset))
        rows = matrix_of(X)
        if rows.shape[0] == 0:
            raise ValueError(
                f"Found array with 0 sample(s) (shape={rows.shape}), but at least 1 is required."
            )
        # scikit-learn's check takes longer than many a query, so it is called only if it has work to do.
        has_names = hasattr(self, "feature_names_in_") or hasattr(X, "columns")
        if reset or has_names or rows.shape[1] != self.n_features_in_:
            validate_data(self, X, reset=reset, skip_check_array=True)
        return rows

    def _queries(self, index: Index, X: Matrix) -> Operand | None:
        index.n_jobs = self.n_jobs
        return None if X is None or X is _OWN_ROWS else self._rows(X, reset=False)

    def __sklearn_is_fitted__(self) -> bool:
        return self._index is not None or hasattr(self, "_fit_X")


class _KNeighbors(_Fitted):
    def kneighbors(
        self, X: Matrix | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Returns the distances and the numbers of each query's nearest rows, nearest first.

        Without `X` the fitted rows are the queries, and none is its own neighbour. Equal distances are
        ordered by row. With `return_distance=False` it returns only the numbers.
        """
        if self._index is None:
            return super().kneighbors(X, n_neighbors, return_distance)
        k: Any = self.n_neighbors if n_neighbors is None else n_neighbors
        if k <= 0:
            raise ValueError(f"Expected n_neighbors > 0. Got {k}")
        if not isinstance(k, int | numbers.Integral):
            raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
        k, queries, fitted = int(k), self._queries(self._index, X), self.n_samples_fit_
        if k + (X is None) > fitted:
            raise ValueError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {fitted}, n_samples = {fitted if queries is None else queries.shape[0]}"
            )
        found = self._index.nearest(queries, k, include_self=X is _OWN_ROWS)
        return found if return_distance else found[1]


class _RadiusNeighbors(_Fitted):
    def radius_neighbors(
        self,
        X: Matrix | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Returns the distances and the numbers of the rows within `radius`, as an array for each query.

        They are ordered by row, or with `sort_results` by distance. The rest is as for `kneighbors`.
        """
        if self._index is None:
            return super().radius_neighbors(X, radius, return_distance, sort_results)
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True.")
        hits = self._within(self._index, X, radius, sort_results)

        def lists(values: Array) -> Array:
            return np.fromiter(split(values, hits.pointers), object, len(hits.pointers) - 1)

        return (lists(hits.scores), lists(hits.rows)) if return_distance else lists(hits.rows)

    def radius_neighbors_graph(
        self,
        X: Matrix | None = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """Returns `radius_neighbors` in CSR, with ones or, where `mode` is "distance", the distances."""
        if self._index is None:
            return super().radius_neighbors_graph(X, radius, mode, sort_results)
        if mode not in ("connectivity", "distance"):
            raise ValueError(f'mode is "connectivity" or "distance", not {mode!r}')
        hits = self._within(self._index, X, radius, sort_results and mode == "distance")
        if mode == "connectivity":
            hits = hits._replace(scores=np.ones(len(hits.rows)))
        kind = sp.csr_array if sklearn.get_config().get("sparse_interface") == "sparray" else sp.csr_matrix
        return kind(tuple(hits), shape=(len(hits.pointers) - 1, self.n_samples_fit_))

    def _within(self, index: Index, X: Matrix, radius: float | None, by_distance: bool) -> Hits:
        radius = self.radius if radius is None else radius
        queries = self._queries(index, X)
        return index._within(queries, radius, Among(include_self=X is _OWN_ROWS), by_row=not by_distance)


class _Transformer(_Fitted):
    def fit_transform(self, X: Matrix, y: Any = None) -> Any:
        """Is `fit(X).transform(X)`, but quicker."""
        self.fit(X)
        return self.transform(X if self._index is None else _OWN_ROWS)


class NearestNeighbors(_KNeighbors, _RadiusNeighbors, neighbors.NearestNeighbors):
    """`sklearn.neighbors.NearestNeighbors`, with all of Lacuna's metrics on sparse or dense input.

    It differs in that `n_jobs=None` uses every core, and that it computes and returns `float32` where it was
    fitted on that type. scikit-learn itself serves a metric that Lacuna lacks, such as a callable or
    "precomputed", and dense input where `algorithm` names a tree, or where very few columns make it
    the better choice.
    """


class KNeighborsTransformer(_Transformer, _KNeighbors, neighbors.KNeighborsTransformer):
    """`sklearn.neighbors.KNeighborsTransformer`, which searches as `lacuna.NearestNeighbors` does."""


class RadiusNeighborsTransformer(_Transformer, _RadiusNeighbors, neighbors.RadiusNeighborsTransformer):
    """`sklearn.neighbors.RadiusNeighborsTransformer`, which searches as `lacuna.NearestNeighbors` does."""


class KNeighborsClassifier(_KNeighbors, neighbors.KNeighborsClassifier):
    """`sklearn.neighbors.KNeighborsClassifier`, which searches as `lacuna.NearestNeighbors` does."""


class KNeighborsRegressor(_KNeighbors, neighbors.KNeighborsRegressor):
    """`sklearn.neighbors.KNeighborsRegressor`, which searches as `lacuna.NearestNeighbors` does."""
