"""AdaptiveARDClassifier as a user meets it."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from priorbench import AdaptiveARDClassifier
from priorbench.core.kernels.runtime.threads import thread_limit
from priorbench.datasets import sparse_truth
from priorbench.errors import InputError


def problem(rows=150, features=12, classes=2, density=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, features)) * (rng.random((rows, features)) < density)
    return X, (2.0 * X[:, :classes] + rng.gumbel(size=(rows, classes))).argmax(axis=1)


def fit(X, y, sample_weight=None, **params):
    return AdaptiveARDClassifier(**params).fit(X, y, sample_weight)


SHAPES = {
    "tall": {},
    "wide": {"rows": 50, "features": 300},
    "large and sparse": {"rows": 900, "features": 1500, "density": 0.02},
    "four classes": {"classes": 4},
    "wide, three classes": {"rows": 60, "features": 200, "classes": 3, "density": 0.3},
}
every_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


@parametrize_with_checks([AdaptiveARDClassifier()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@every_shape
def test_units_of_the_columns_change_no_prediction(shape):
    X, y = problem(**shape)
    rng = np.random.default_rng(1)
    scales = 10.0 ** rng.uniform(-8, 8, X.shape[1]) * rng.choice([-1, 1], X.shape[1])
    moved = (X + rng.uniform(-1000, 1000, X.shape[1])) * scales
    plain, other = fit(X, y), fit(moved, y)
    np.testing.assert_allclose(other.predict_proba(moved), plain.predict_proba(X), atol=1e-6)
    np.testing.assert_allclose(other.coef_ * scales, plain.coef_, atol=1e-5)


@every_shape
def test_sparse_input_gives_the_dense_answer(shape):
    X, y = problem(**shape)
    expected = fit(X, y).predict_proba(X)
    model = fit(sparse.csc_array(X), y)
    np.testing.assert_allclose(model.predict_proba(sparse.coo_matrix(X)), expected, atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)


@every_shape
def test_fits_are_identical_whatever_the_threads(shape):
    X, y = problem(**shape)
    with thread_limit(1):
        alone = fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit(X, y))).predict_proba(X), alone.predict_proba(X))


@every_shape
def test_elbo_rises_until_it_converges(shape):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = fit(*problem(**shape))
    histories = model.elbo_history_ if len(model.classes_) > 2 else [model.elbo_history_]
    assert max(map(len, histories)) == model.n_iter_ < model.max_iter
    assert all((np.diff(history) >= 0).all() and history[-1] > history[0] for history in histories)


def test_a_stricter_tolerance_changes_little():
    X, y = problem(rows=300, features=60)
    usual, strict = fit(X, y), fit(X, y, tol=1e-7)
    assert strict.n_iter_ > usual.n_iter_
    np.testing.assert_allclose(usual.predict_proba(X), strict.predict_proba(X), atol=0.02)


def test_running_out_of_iterations_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert fit(*problem(), max_iter=1).n_iter_ == 1


@pytest.mark.parametrize("shape", [SHAPES["tall"], SHAPES["wide"], SHAPES["four classes"]])
def test_a_weight_counts_copies_of_its_row(shape):
    X, y = problem(**shape)
    copies = np.random.default_rng(2).integers(0, 4, len(y))
    repeated = fit(X.repeat(copies, axis=0), y.repeat(copies))
    np.testing.assert_allclose(fit(X, y, copies).predict_proba(X), repeated.predict_proba(X), atol=1e-6)


def test_class_weight_multiplies_the_rows():
    X, y = problem()
    expected = fit(X, y, np.where(y == 1, 3.0, 1.0)).coef_
    np.testing.assert_allclose(fit(X, y, class_weight={1: 3.0}).coef_, expected)


def test_the_intercept_is_not_shrunk_and_balancing_removes_it():
    X, y = np.random.default_rng(0).standard_normal((1000, 5)), np.arange(1000) < 20
    assert fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(0.02, abs=0.002)
    assert fit(X, y, class_weight="balanced").predict_proba(X)[:, 1].mean() == pytest.approx(0.5, abs=0.08)


def test_constant_columns_change_nothing():
    X, y = problem()
    padded = np.column_stack([np.full(len(y), 0.1), X, np.zeros(len(y))])
    model = fit(padded, y)
    np.testing.assert_allclose(model.predict_proba(padded), fit(X, y).predict_proba(X), atol=1e-12)
    assert not model.coef_[[0, -1]].any()
    assert not model.get_support()[[0, -1]].any()


@pytest.mark.parametrize("counts", [(30, 10), (5, 15, 20)])
def test_without_a_varying_column_the_prevalence_is_predicted(counts):
    X, y = np.ones((40, 3)), np.repeat(np.arange(len(counts)), counts)
    model = fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X[:1])[0], np.array(counts) / 40)
    assert not model.credible_interval().any()


def test_duplicated_columns_share_one_weight():
    X, y = problem(rows=400)
    plain, doubled = fit(X, y), fit(np.tile(X, 3), y)
    np.testing.assert_allclose(doubled.coef_.reshape(3, -1).sum(axis=0), plain.coef_, atol=0.15)
    assert set(doubled.get_support(indices=True) % X.shape[1]) == {0, 1}


def test_separable_classes_get_finite_weights():
    X, y = np.arange(20.0)[:, None], np.arange(20) >= 10
    model = fit(X, y)
    assert model.score(X, y) == 1.0
    assert np.isfinite(model.credible_interval()).all()


def test_a_sparse_matrix_is_never_made_dense():
    rng = np.random.default_rng(0)
    X = sparse.random_array((4000, 50_000), density=4e-4, format="csr", rng=rng)
    y = X @ rng.standard_normal(X.shape[1]) > 0
    fit(*problem(**SHAPES["large and sparse"]))  # compiles
    tracemalloc.start()
    try:
        fit(X, y).predict_proba(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * X.shape[0] * X.shape[1] / 30


def test_repeated_sparse_entries_add_up_and_the_input_is_untouched():
    X, y = problem(density=0.3)
    whole = sparse.csr_array(X)
    halves = sparse.csr_array((whole.data.repeat(2) / 2, whole.indices.repeat(2), 2 * whole.indptr), shape=X.shape)
    np.testing.assert_allclose(fit(halves, y).predict_proba(halves), fit(X, y).predict_proba(X), atol=1e-8)
    assert halves.nnz == 2 * whole.nnz


@pytest.mark.parametrize(("classes", "shape"), [(2, (12,)), (4, (4, 12))])
def test_attributes(classes, shape):
    X, y = problem(rows=400, classes=classes)
    frame, names = pd.DataFrame(X, columns=list("abcdefghijkl")), np.array(list("wxyz"))[y]
    model = fit(frame, names)
    for name in ("coef_", "coef_sigma2_", "alpha_", "feature_importances_", "inclusion_probability_"):
        assert getattr(model, name).shape == shape
    assert np.shape(model.intercept_) == shape[:-1]
    assert model.get_posterior_variance() is model.coef_sigma2_
    np.testing.assert_allclose(model.alpha_ * model.feature_importances_, 1.0)
    assert model.get_support()[:classes].all()
    assert np.mean(model.predict(frame) == names) > 0.65
    narrow, wide = model.credible_interval(0.5), model.credible_interval(0.99)
    centre = model.conditional_coef_
    assert wide.shape == (*shape, 2)
    assert (np.diff([wide[..., 0], narrow[..., 0], centre, narrow[..., 1], wide[..., 1]], axis=0) >= 0).all()


def test_probabilities_are_the_average_over_the_posterior():
    X, y = problem(rows=60, features=4)
    model, far = fit(X, y), 3.0 * X
    plugged_in = far @ model.coef_ + model.intercept_
    ratios = model.decision_function(far) / plugged_in
    assert ((ratios > 0) & (ratios < 1)).all()
    draws = np.random.default_rng(0).normal(model.coef_, np.sqrt(model.coef_sigma2_), (4000, 4))
    averaged = expit(far @ draws.T + model.intercept_).mean(axis=1)
    assert np.abs(model.predict_proba(far)[:, 1] - averaged).mean() < np.abs(expit(plugged_in) - averaged).mean()


@pytest.mark.parametrize("classes", [2, 3])
def test_uncertainty_falls_with_more_rows(classes):
    X, y = problem(rows=2000, classes=classes)
    few, many = fit(X[:60], y[:60]), fit(X, y)
    mean, deviation = few.predict_with_uncertainty(X)
    np.testing.assert_allclose(mean, few.predict_proba(X)[:, 1 if classes == 2 else slice(None)])
    assert many.predict_with_uncertainty(X)[1].mean() < deviation.mean() / 3


@pytest.mark.parametrize("load", [load_iris, load_digits])
def test_many_classes_match_multinomial_regression(load):
    X, y = load(return_X_y=True)
    X, X_test, y, y_test = train_test_split(StandardScaler().fit_transform(X), y, stratify=y, random_state=0)
    baseline = log_loss(y_test, LogisticRegression(max_iter=1000).fit(X, y).predict_proba(X_test))
    assert log_loss(y_test, fit(X, y).predict_proba(X_test)) < 1.15 * baseline


@pytest.mark.parametrize("seed", range(4))
def test_a_separable_class_does_not_spoil_the_fit(seed):
    X, y = make_blobs(1500, n_features=6, centers=5, cluster_std=[0.3, 0.3, 2, 4, 4], random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = fit(X[:750], y[:750])
    baseline = LogisticRegression(max_iter=2000).fit(X[:750], y[:750])
    assert log_loss(y[750:], model.predict_proba(X[750:])) < log_loss(y[750:], baseline.predict_proba(X[750:])) + 0.05
    assert all(history[-1] > 750 * np.log(0.5) for history in model.elbo_history_)


def test_a_sparse_truth_is_recovered_with_honest_intervals():
    found, covered = [], []
    for seed in range(30):
        data = sparse_truth(500, 200, 10, correlation=0.5, seed=seed, name="truth")
        model, relevant = fit(data.X, data.y), data.true_coef != 0
        low, high = model.credible_interval().T
        found.append(f1_score(relevant, model.get_support()))
        covered.append(((low <= data.true_coef) & (data.true_coef <= high))[relevant].mean())
    assert np.mean(found) > 0.9
    assert 0.9 <= np.mean(covered) <= 0.99


def test_next_to_nothing_is_selected_from_noise():
    noise = [sparse_truth(200, 1000, 0, seed=seed, name="noise") for seed in range(5)]
    assert np.mean([fit(data.X, data.y).get_support().sum() for data in noise]) <= 1


def test_bad_input_is_refused_with_its_cause():
    X, y = problem()
    with pytest.raises(InputError, match="only one class"):
        fit(X, y, y == 1)
    with pytest.raises(InputError, match="class_weight must be"):
        fit(X, y, class_weight={0: -1.0})
    with pytest.raises(ValueError, match="Negative"):
        fit(X, y, -np.ones(len(y)))
    with pytest.raises(ValueError, match="max_iter"):
        fit(X, y, max_iter=0)
    with pytest.raises(NotFittedError):
        AdaptiveARDClassifier().get_support()
    for level in (0, 1, 95, np.nan, "high"):
        with pytest.raises(InputError, match="level must"):
            fit(X, y).credible_interval(level)


def genes(seed, rows=60):
    """Forty of a thousand features share one signal."""
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((rows + 500, 1000)), np.arange(rows + 500) % 2
    X[:, :40] += (2.0 * y - 1.0 + 0.3 * rng.standard_normal(len(y)))[:, None] * 0.5
    return X[:rows], y[:rows], X[rows:], y[rows:]


def test_a_signal_that_many_features_share_needs_the_focused_part(monkeypatch):
    def loss():
        return np.mean([log_loss(y_new, fit(X, y).predict_proba(X_new)) for X, y, X_new, y_new in map(genes, range(4))])

    whole = loss()
    monkeypatch.setattr(
        "priorbench.core.classifiers.adaptive.model.fit_focused", lambda problem, route, dense, sites: dense
    )
    assert whole < 0.8 * loss()


@pytest.mark.parametrize("cell", [999.0, -999.0, 1e30, -1e300])
@pytest.mark.parametrize("row", [0, 299])
def test_an_outlying_cell_changes_little(cell, row):
    X, y = problem(rows=1300)
    spoilt = X[:300].copy()
    spoilt[row, 0] = cell
    clean, model = fit(X[:300], y[:300]), fit(spoilt, y[:300])
    assert model.score(X[300:], y[300:]) > clean.score(X[300:], y[300:]) - 0.02
    assert model.get_support()[:2].all()
    assert np.argwhere(np.isfinite(model.feature_bounds_)).tolist() == [[0, int(cell > 0)]]


def test_outliers_are_clipped_alike_in_sparse_input_and_in_other_units():
    X, y = problem(rows=300, density=0.25)
    X[:, 2] = np.random.default_rng(1).normal(1000.0, 1.0, 300)
    X[5, 0], X[6, 2] = 999.0, 0.0
    model = fit(X, y)
    assert np.isfinite(model.feature_bounds_).sum() == 2
    for other in (sparse.csr_array(X), 7.0 - 1e-5 * X):
        np.testing.assert_allclose(fit(other, y).predict_proba(other), model.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("data", [genes(0)[:2], *(problem(**shape) for shape in SHAPES.values())])
def test_a_feature_is_selected_exactly_when_its_interval_excludes_zero(data):
    model = fit(*data)
    low, high = np.moveaxis(model.credible_interval(), -1, 0)
    np.testing.assert_array_equal(np.atleast_2d((low > 0) | (high < 0)).any(axis=0), model.get_support())
    assert ((low <= model.conditional_coef_) & (model.conditional_coef_ <= high)).all()


def test_near_copies_stand_in_for_a_selected_feature():
    X, y = problem(rows=400)
    X[:, 5] = 3.0 - X[:, 0] + 0.05 * X[:, 5]
    frame = pd.DataFrame(X, columns=list("abcdefghijkl"))
    found = fit(frame, y).get_stand_ins(frame)
    correlation = pytest.approx(frame.a.corr(frame.f))
    assert found in ({"a": {"f": correlation}, "b": {}}, {"f": {"a": correlation}, "b": {}})
    assert not any(fit(X, y).get_stand_ins(sparse.csr_array(X), min_correlation=0.9999).values())
    with pytest.raises(InputError, match="min_correlation must"):
        fit(X, y).get_stand_ins(X, 80)


@pytest.mark.parametrize("seed", range(8))
def test_a_rare_feature_that_marks_a_rare_class_is_learnt(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 8))
    X[:, 0] = rng.random(2000) < 0.01
    truth = expit(7 * X[:, 0] - 5)
    y = rng.random(2000) < truth
    model = AdaptiveARDClassifier().fit(X[:1000], y[:1000])
    assert log_loss(y[1000:], model.predict_proba(X[1000:])) < 1.3 * log_loss(y[1000:], truth[1000:])
