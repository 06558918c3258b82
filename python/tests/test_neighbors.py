import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import lacuna

NAMES = [name for name in lacuna.__all__ if "Neighbors" in name]


def both(name, **parameters):
    return getattr(lacuna, name)(**parameters), getattr(neighbors, name)(**parameters)


@parametrize_with_checks([getattr(lacuna, name)() for name in NAMES])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_lacuna_does_the_search_with_scikit_learns_defaults(name, rows):
    ours, theirs = both(name)
    assert ours.get_params() == theirs.get_params()
    for X in (rows, rows.toarray()[:, :2]):
        assert isinstance(ours.fit(X, np.arange(60) % 3)._index, lacuna.Index)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"p": 1},
        {"p": 3},
        {"p": np.inf},
        {"metric": "l1"},
        {"metric": "correlation"},
        {"metric": "cosine"},
    ],
    ids=str,
)
def test_neighbours_are_scikit_learns(parameters, rows):
    ours, theirs = both("NearestNeighbors", **parameters)
    ours.fit(rows[:40])
    theirs.fit(rows[:40].toarray())
    assert ours.effective_metric_params_ == theirs.effective_metric_params_
    for queries in (None, rows[40:].toarray()):
        got, want = ours.kneighbors(queries), theirs.kneighbors(queries)
        assert_allclose(got[0], want[0])
        if parameters != {"p": np.inf}:  # It has ties.
            assert_array_equal(got[1], want[1])


@pytest.mark.parametrize("sort_results", [False, True])
def test_lists_within_a_radius_are_scikit_learns(sort_results, rows):
    ours, theirs = (model.fit(rows) for model in both("NearestNeighbors", radius=0.55, metric="cosine"))
    for queries in (None, rows[:1], rows[:7]):
        got, want = (model.radius_neighbors(queries, sort_results=sort_results) for model in (ours, theirs))
        assert got[0].shape == want[0].shape
        assert [found.tolist() for found in got[1]] == [found.tolist() for found in want[1]]
        assert_allclose(np.concatenate(got[0]), np.concatenate(want[0]), atol=1e-12)


@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("name", ["KNeighborsTransformer", "RadiusNeighborsTransformer"])
def test_graphs_are_scikit_learns(name, mode, interface, rows):
    ours, theirs = both(name, mode=mode, metric="cosine", **({"radius": 0.55} if "Radius" in name else {}))
    with sklearn.config_context(sparse_interface=interface):
        want = theirs.fit_transform(rows)
        for got in (ours.fit_transform(rows), ours.transform(rows)):
            assert type(got) is type(want)
            assert_array_equal(got.indptr, want.indptr)
            assert_array_equal(got.indices, want.indices)
            assert_allclose(got.data, want.data, atol=1e-12)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("outputs", [(), (2,)])
def test_predictions_are_scikit_learns(weights, outputs, rows):
    y = np.random.default_rng(1).integers(3, size=(40, *outputs))
    for name, method in (("KNeighborsClassifier", "predict_proba"), ("KNeighborsRegressor", "predict")):
        ours, theirs = (model.fit(rows[:40], y) for model in both(name, weights=weights, metric="cosine"))
        for queries in (None, rows[40:]):
            assert_allclose(getattr(ours, method)(queries), getattr(theirs, method)(queries))


def test_a_grid_search_tries_lacunas_metrics_in_other_processes(rows):
    y = (rows[:, :1].toarray().ravel() > 0).astype(int)
    grid = {"metric": ["hellinger", "jaccard", "dot"]}
    one, two = (
        GridSearchCV(lacuna.KNeighborsClassifier(), grid, cv=2, n_jobs=n, error_score="raise") for n in (1, 2)
    )
    assert_array_equal(*(search.fit(rows, y).cv_results_["mean_test_score"] for search in (one, two)))


@pytest.mark.parametrize(
    "parameters",
    [
        {"metric": "precomputed"},
        {"metric": lambda a, b: abs(a - b).sum()},
        {"metric_params": {"w": np.arange(40.0)}},
        {"algorithm": "kd_tree"},
    ],
)
def test_scikit_learn_serves_what_lacuna_lacks(parameters, rows):
    X = rows[:40].toarray()
    ours, theirs = both("KNeighborsTransformer", **parameters)
    assert_allclose(ours.fit_transform(X).toarray(), theirs.fit_transform(X).toarray())
    assert ours._index is None


def test_a_model_is_fitted_again_and_pickled(rows):
    model = lacuna.NearestNeighbors(algorithm="kd_tree").fit(rows[:9].toarray())
    model = pickle.loads(pickle.dumps(model.set_params(algorithm="auto").fit(rows)))
    assert_array_equal(model.kneighbors(rows, 1, return_distance=False).ravel(), np.arange(60))
    assert neighbors.kneighbors_graph(model, 2, include_self=True).shape == (60, 60)
    assert lacuna.NearestNeighbors().fit(model).n_samples_fit_ == 60


def test_misuse_is_refused(rows):
    model = lacuna.NearestNeighbors().fit(rows)
    for message, misuse in {
        "has 39 features": lambda: model.kneighbors(rows[:1, 1:]),
        "n_neighbors < n_samples_fit": lambda: model.kneighbors(n_neighbors=60),
        "0 sample": lambda: model.kneighbors(sp.csr_array((0, 40))),
        "negative": lambda: model.radius_neighbors(radius=-1),
        "'metric' parameter": lambda: lacuna.NearestNeighbors(metric="cosin").fit(rows),
        "larger is nearer": lambda: lacuna.KNeighborsRegressor(metric="dot", weights="distance").fit(
            rows, [0] * 60
        ),
        "inconsistent numbers": lambda: lacuna.KNeighborsRegressor().fit(rows, [0]),
    }.items():
        with pytest.raises(ValueError, match=message):
            misuse()
    model.fit(pd.DataFrame(rows.toarray()).add_prefix("x"))
    with pytest.warns(UserWarning, match="feature names"):
        model.kneighbors(rows)


def test_a_sparse_frame_is_sparse_input():
    frame = pd.get_dummies(pd.Series([*"abcabd"]), sparse=True)
    ours, theirs = (model.fit(frame) for model in both("NearestNeighbors", n_neighbors=2))
    assert_allclose(ours.kneighbors(frame)[0], theirs.kneighbors(frame)[0])
    assert ours.feature_names_in_.tolist() == [*"abcd"]
    with pytest.raises(ValueError, match="same order"):
        ours.kneighbors(frame[[*"dcba"]])


@pytest.mark.parametrize("metric", ["l1", "l2", "cosine", "minkowski"])
def test_scikit_learn_takes_over_a_fitted_model(metric, rows):
    ours, theirs = (model.fit(rows) for model in both("NearestNeighbors", metric=metric))
    assert ours.effective_metric_ == theirs.effective_metric_
    size = len(pickle.dumps(ours))
    assert_allclose(sklearn.clone(theirs).fit(ours).kneighbors()[0], theirs.kneighbors()[0])
    assert len(pickle.dumps(ours)) == size  # It has kept no second copy of the rows.


def test_many_dense_rows_of_few_columns_keep_their_tree():
    X = np.random.default_rng(0).random((4000, 2))
    assert lacuna.NearestNeighbors().fit(X)._fit_method == "kd_tree"
    for keywords, given in (({"algorithm": "brute"}, X), ({"metric": "cosine"}, X), ({}, sp.csr_array(X))):
        assert isinstance(lacuna.NearestNeighbors(**keywords).fit(given)._index, lacuna.Index)
