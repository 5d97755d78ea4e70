"""ARDClassifier as a user meets it."""

import pickle
import tracemalloc
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from priorbench import ARDClassifier
from priorbench.core.classifiers.ard import FeatureScaleWarning
from priorbench.core.classifiers.ard.stopping import has_levelled_off
from priorbench.datasets import Store
from tests.core.classifiers.ard.ard_twin import assert_same_posterior, assert_same_state, fit_twin, make_problem
from tests.logistic import logistic

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def short_fit(X, y, **parameters):
    return ARDClassifier(**{"max_iter": 60, "tol": 0, "random_state": 0, "standardize": False, **parameters}).fit(X, y)


@pytest.fixture(scope="module")
def cancer():
    X, y = load_breast_cancer(return_X_y=True)
    return scale(X), y


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return scale(X), y


def test_scikit_learn_checks():
    warnings.simplefilter("ignore", UserWarning)  # their data is unscaled; a mark would lose to the module's
    check_estimator(ARDClassifier())
    check_dataframe_column_names_consistency("ARDClassifier", ARDClassifier())


def test_works_inside_meta_estimators():
    X, y = load_breast_cancer(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), ARDClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"ardclassifier__lambda_init": [0.5, 2]}, scoring="roc_auc", error_score="raise")
    assert search.fit(X, y).best_score_ > 0.99
    assert CalibratedClassifierCV(pipeline).fit(X, y).score(X, y) > 0.97
    X, y = make_problem(500, 20)
    assert SelectFromModel(ARDClassifier(random_state=0), max_features=1).fit(X, y).get_support(indices=True)[0] < 3


def test_two_class_attributes_and_predictions(cancer):
    X, y = cancer
    labels = np.array(["no", "yes"])[y]
    frame = pd.DataFrame(X).add_prefix("f")
    model = pickle.loads(pickle.dumps(short_fit(frame, labels)))
    assert list(model.feature_names_in_) == list(frame.columns)
    assert model.coef_.shape == model.alpha_.shape == model.get_posterior_variance().shape == (30,)
    assert isinstance(model.intercept_, float)
    assert model.elbo_history_.shape == (model.n_iter_,) == (60,)
    np.testing.assert_allclose(model.feature_importances_ * model.alpha_, 1)
    probability = expit(X @ model.coef_ + model.intercept_)
    np.testing.assert_allclose(model.predict_proba(frame), np.column_stack([1 - probability, probability]), atol=1e-12)
    np.testing.assert_array_equal(model.predict(frame), np.where(probability > 0.5, "yes", "no"))


def test_support_finds_the_features_that_matter():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((600, 12))
    model = ARDClassifier(random_state=0).fit(X, rng.random(600) < expit(2 * X[:, 3] - 2 * X[:, 7]))
    assert model.get_support(indices=True).tolist() == [3, 7]
    model.coef_ = np.sqrt(model.coef_sigma2_) * np.r_[1.99, -2.01, 2.01, np.zeros(9)]
    assert model.get_support().tolist() == [False, True, True] + [False] * 9


def test_uncertainty_matches_quadrature(cancer):
    X, y = cancer
    model = short_fit(X, y)
    mean, deviation = model.predict_with_uncertainty(X[:40], n_samples=4000)
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    spread = np.sqrt(X[:40] ** 2 @ model.coef_sigma2_ + model.intercept_sigma2_)
    values = expit(model.decision_function(X[:40]) + nodes[:, None] * spread)
    expected = np.average(values, axis=0, weights=weights)
    np.testing.assert_allclose(mean, expected, atol=0.015)
    np.testing.assert_allclose(deviation**2, np.average((values - expected) ** 2, axis=0, weights=weights), atol=0.005)
    np.testing.assert_allclose(model.predict_with_uncertainty(X[:2])[1], model.predict_with_uncertainty(X)[1][:2])
    with pytest.raises(ValueError, match="n_samples"):
        model.predict_with_uncertainty(X, n_samples=1)


@pytest.mark.parametrize("parameters", [{}, {"learning_rate": 0.03}, {"tol": 0, "max_iter": 520}])
def test_each_of_several_classes_is_fitted_against_the_rest(parameters):
    X, y = make_problem(300, 4, n_classes=4)
    model = ARDClassifier(random_state=3, standardize=False, **parameters).fit(X, y)
    for k, elbo in enumerate(model.elbo_history_):
        twin = fit_twin(
            X, y == k, np.random.RandomState(3), len(elbo), learning_rate=model.learning_rate, among_many=True
        )
        assert_same_posterior(SimpleNamespace(**{name: getattr(model, name)[k] for name in vars(twin)}), twin)


@pytest.mark.parametrize("name", ["letter", "pendigits", "optdigits", "satellite"])
def test_many_classes_converge_to_the_accuracy_of_one_against_the_rest(data_dir, name):
    dataset = Store(data_dir).load(name)
    X, y = scale(dataset.X[:12_000]), dataset.y[:12_000]
    model = ARDClassifier(random_state=0).fit(X, y)
    assert model.n_iter_ < 700
    assert model.score(X, y) > OneVsRestClassifier(logistic(C=0.5)).fit(X, y).score(X, y) - 0.02


def test_attributes_and_predictions_with_more_classes(digits):
    X, y = digits
    model = ARDClassifier(random_state=3).fit(X, y)
    assert model.coef_.shape == model.coef_sigma2_.shape == model.feature_importances_.shape == (10, 64)
    assert model.score(X, y) > 0.96
    lengths = [len(elbo) for elbo in model.elbo_history_]
    assert min(lengths) < max(lengths) == model.n_iter_
    np.testing.assert_array_equal(model.get_support(), (model.coef_**2 > 4 * model.coef_sigma2_).any(axis=0))
    sigmoids = expit(X @ model.coef_.T + model.intercept_)
    np.testing.assert_allclose(model.predict_proba(X), sigmoids / sigmoids.sum(axis=1, keepdims=True))
    mean, deviation = model.predict_with_uncertainty(X[:5])
    assert mean.shape == deviation.shape == (5, 10)
    np.testing.assert_allclose(mean.sum(axis=1), 1)

    model.intercept_ -= 1e4  # every sigmoid is now 0 in float64
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_input_gives_the_dense_answer(container):
    X, y = make_problem(90, 25, density=0.3, n_classes=3)
    model, dense = short_fit(container(X), y), short_fit(X, y)
    assert_same_posterior(model, dense)
    np.testing.assert_allclose(model.predict_proba(container(X)), dense.predict_proba(X), atol=1e-4)
    np.testing.assert_allclose(
        model.predict_with_uncertainty(container(X)), dense.predict_with_uncertainty(X), atol=1e-4
    )


def test_repeated_and_unsorted_sparse_entries_add_up_and_are_left_alone():
    X = sparse.csr_array(([1.0, 2.0, -0.5, 1.0], [2, 0, 2, 1], [0, 3, 4, 4]), shape=(3, 3))
    assert_same_posterior(short_fit(X, [0, 1, 1]), short_fit(X.toarray(), [0, 1, 1]))
    assert X.indices.tolist() == [2, 0, 2, 1]


def test_a_sparse_index_outside_the_matrix_is_refused():
    X = sparse.csr_array(np.eye(3))
    X.indices[1] = 7
    with pytest.raises(ValueError, match="must be < 3"):
        short_fit(X, [0, 1, 1])


def peak_bytes(X):
    y = np.arange(X.shape[0]) % 2
    short_fit(X, y, max_iter=1)  # compile first
    tracemalloc.start()
    try:
        short_fit(X, y, max_iter=2)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_sparse_input_is_never_densified():
    assert peak_bytes(sparse.eye_array(50_000, format="csr")) < 20e6


@pytest.mark.parametrize(("dtype", "order", "copies"), [("f4", "C", 0), ("f8", "C", 1), ("f8", "F", 1), ("i1", "C", 1)])
def test_a_large_matrix_is_copied_at_most_once(dtype, order, copies):
    X = np.random.default_rng(0).integers(-2, 3, (10_000, 500)).astype(dtype, order=order)
    assert peak_bytes(X) < (copies + 0.1) * 4 * X.size


def test_a_narrow_matrix_is_tiled_in_one_copy():
    X = np.random.default_rng(0).standard_normal((50_000, 100), np.float32)
    before = X.copy()
    assert peak_bytes(X) < 1.2 * X.nbytes
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize("seed", range(10))
def test_the_defaults_converge(cancer, digits, seed):
    for X, y, accuracy in [(*cancer, 0.97), (digits[0], digits[1] % 2, 0.91)]:
        model = ARDClassifier(random_state=seed).fit(X, y)
        assert model.n_iter_ < model.max_iter
        assert model.score(X, y) > accuracy


def test_stopping_early_equals_asking_for_that_many_steps(cancer):
    rng, twin_rng = np.random.RandomState(5), np.random.RandomState(5)
    model = ARDClassifier(random_state=rng).fit(*cancer)
    assert_same_posterior(model, fit_twin(*cancer, twin_rng, model.n_iter_))
    assert_same_state(rng, twin_rng)


@pytest.mark.parametrize("parameters", [{"max_iter": 20}, {"learning_rate": 1e-5}, {"learning_rate": 1e-3}])
def test_an_unfinished_fit_warns(cancer, parameters):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = ARDClassifier(random_state=0, **parameters).fit(*cancer)
    assert model.n_iter_ == model.max_iter


def test_the_stopping_rule_sees_through_noise():
    rng = np.random.default_rng(0)
    level = -500 + 10 * rng.standard_normal((200, 200))
    rising = level + 0.2 * np.arange(200)
    assert all(has_levelled_off(elbo, 1e-4, 0.01) for elbo in level)
    assert not any(has_levelled_off(elbo, 1e-4, 0.01) for elbo in rising)
    assert all(has_levelled_off(elbo, 1e-3, 0.01) for elbo in rising)


def test_verbose_reports_and_changes_nothing(cancer, capsys):
    quiet = ARDClassifier(random_state=0).fit(*cancer)
    assert capsys.readouterr().out == ""
    loud = ARDClassifier(random_state=0, verbose=1).fit(*cancer)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == f"Step 50: ELBO {quiet.elbo_history_[:49].mean():.4f}"
    assert lines[-1].startswith(f"Converged after {quiet.n_iter_} steps")
    np.testing.assert_array_equal(loud.coef_, quiet.coef_)


def test_every_kind_of_random_state(cancer):
    def coefficients(random_state):
        return short_fit(*cancer, random_state=random_state).coef_.tolist()

    assert coefficients(7) == coefficients(np.random.RandomState(7)) != coefficients(8)
    assert coefficients(None) != coefficients(None)
    generator = np.random.default_rng(7)
    assert coefficients(np.random.default_rng(7)) == coefficients(generator) != coefficients(generator)
    rng, twin_rng = (np.random.RandomState(np.random.PCG64(7)) for _ in range(2))
    assert_same_posterior(short_fit(*cancer, random_state=rng), fit_twin(*cancer, twin_rng, 60))
    assert_same_state(rng, twin_rng)


def test_the_elbo_stays_finite_on_raw_and_on_separable_data():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(FeatureScaleWarning, match="column 23 .* standardize=True") as caught:
        raw = short_fit(X, y, max_iter=1000)
    assert caught[0].filename == __file__
    assert np.isfinite(raw.elbo_history_).all()
    X = np.linspace(-9, 9, 100)[:, None]
    separable = short_fit(X, X[:, 0] > 0, max_iter=5000, lambda_init=0, learning_rate=0.1)
    assert np.isfinite(separable.elbo_history_).all()
    assert separable.score(X, X[:, 0] > 0) == 1


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
class TestScale:
    @pytest.mark.parametrize(
        ("factors", "fault"), [([1, 50, 1], "column 1"), ([1, 1, 1e-5], "column 2"), (1e-60, "all close to 0")]
    )
    def test_a_bad_scale_warns(self, convert, factors, fault):
        X, y = make_problem(50, 3)
        with pytest.warns(FeatureScaleWarning, match=fault):
            short_fit(convert(X * factors), y)

    def test_word_counts_once_prepared_do_not(self, convert):
        rng = np.random.default_rng(0)
        counts = rng.poisson(np.r_[0, 20 / np.arange(1, 500) ** 1.5], (2000, 500))
        for X in (scale(counts), TfidfTransformer().fit_transform(counts).toarray()):
            assert short_fit(convert(X), np.arange(2000) % 2, max_iter=2).n_iter_ == 2

    def test_the_largest_accepted_values_give_the_float64_answer(self, convert):
        X, y = make_problem(50, 3)
        with pytest.warns(FeatureScaleWarning):
            model = short_fit(convert(X * 1e15), y, max_iter=15)
        assert_same_posterior(model, fit_twin(X * 1e15, y, np.random.RandomState(0), 15))

    @pytest.mark.parametrize(
        ("value", "message"), [(1e18, "Column 1 .* too large"), (-1e300, "too large"), (np.nan, "NaN"), (np.inf, "inf")]
    )
    def test_values_that_float32_cannot_handle_are_refused(self, convert, value, message):
        X, y = make_problem(50, 3)
        X[49, 1] = value
        with pytest.raises(ValueError, match=message):
            short_fit(convert(X), y)


def test_divergence_is_an_error(cancer):
    with pytest.raises(ValueError, match="diverged with learning_rate"):
        short_fit(*cancer, learning_rate=1e6)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("alpha_init", 0),
        ("lambda_init", -1),
        ("n_mc_samples", 0),
        ("learning_rate", np.nan),
        ("max_iter", 2.5),
        ("tol", -1),
        ("random_state", "seed"),
    ],
)
def test_a_bad_parameter_is_named(cancer, name, value):
    with pytest.raises(ValueError, match=name):
        short_fit(*cancer, **{name: value})


def test_a_failed_fit_leaves_the_model_unfitted():
    model = ARDClassifier()
    with pytest.raises(ValueError, match="only one class"):
        model.fit(np.eye(3), [1, 1, 1])
    with pytest.raises(NotFittedError):
        model.get_support()


def test_a_subclass_that_passes_its_arguments_on_fits():
    class WithHistory(ARDClassifier):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.elbo_history = []

    X, y = make_problem(60, 4)
    settings = {"max_iter": 20, "tol": 0, "random_state": 0}
    expected = ARDClassifier(2.0, **settings).fit(X, y).predict_proba(X)
    assert np.array_equal(WithHistory(2.0, **settings).fit(X, y).predict_proba(X), expected)
    with pytest.raises(ValueError, match="max_iter"):
        WithHistory(max_iter=0).fit(X, y)
