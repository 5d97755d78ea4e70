"""CC, PCC and their adjusted forms: ACC, PACC and BBSE."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from priorbench import ACC, CC, PACC, PCC, BBSEhard, BBSEsoft
from priorbench.core.quantifiers.methods.linear_system import LinearSystem, normalise
from priorbench.errors import InputError
from tests.core.quantifiers.quantifier_twins import (
    classified_digits,
    fitted,
    generated,
    least_squares_twin,
    peer,
    quapy,
    stored,
)

ADJUSTED = [ACC, PACC, BBSEhard, BBSEsoft]


def observed(kind, rows):
    crisp = kind in (CC, ACC, BBSEhard)
    return (np.eye(rows.shape[1])[rows.argmax(axis=1)] if crisp else rows / rows.sum(axis=1).mean()).mean(axis=0)


def assert_least_squares(matrix, targets, on_simplex):
    solutions = LinearSystem(matrix, np.full(len(matrix), 1 / len(matrix)), on_simplex).least_squares(targets)
    assert solutions.min() >= 0
    if on_simplex:
        assert_allclose(solutions.sum(axis=1), 1, atol=1e-9)
    errors = ((solutions @ matrix.T - targets) ** 2).sum(axis=1)
    assert_allclose(errors, [least_squares_twin(matrix, target, on_simplex) for target in targets], atol=1e-9)


def assert_at_least_as_good_as_quapy(kind, sample, bags):
    ours, theirs = fitted(kind, sample), peer(kind, sample)
    for rows, estimate in zip(sample.pool[bags], ours.aggregate_bags(sample.pool, bags), strict=True):
        assert_allclose(ours.predict(rows), estimate, rtol=0, atol=1e-12)
        assert_allclose(estimate, theirs.predict(rows), rtol=0, atol=2e-3)
        if kind in (ACC, PACC):
            matrix, solutions = theirs.Pte_cond_estim_, [estimate, theirs.predict(rows)]
            assert_allclose(ours.Pte_cond_estim_, matrix, atol=1e-12)
        else:
            matrix, solutions = theirs.confusion, [one.get_importance_weights(rows) for one in (ours, theirs)]
        errors = [np.linalg.norm(matrix @ solution - observed(kind, rows)) for solution in solutions]
        assert errors[0] <= errors[1] + 1e-10


@pytest.mark.interpreted
@pytest.mark.parametrize("kind", [CC, PCC])
@pytest.mark.parametrize("bag_size", [1, 4, 23])
def test_counts_equal_the_twin_and_quapy(kind, bag_size):
    sample = generated(5, rows=50)
    ours, theirs, bags = fitted(kind, sample), peer(kind, sample), sample.bags(3, bag_size)
    for rows, estimate in zip(sample.pool[bags], ours.aggregate_bags(sample.pool, bags), strict=True):
        for other in observed(kind, rows), ours.aggregate(rows), ours.predict(rows), theirs.predict(rows):
            assert_allclose(estimate, other, rtol=0, atol=1e-14)


@pytest.mark.interpreted
@pytest.mark.parametrize("on_simplex", [True, False])
def test_least_squares_equals_the_twin(on_simplex):
    rng = np.random.default_rng(0)
    assert_least_squares(rng.dirichlet(np.ones(5), 5).T, rng.dirichlet(np.ones(5), 12), on_simplex)


@given(st.integers(2, 6), st.booleans(), st.integers(0, 3), st.integers(0, 999))
def test_least_squares_equals_the_twin_also_when_singular(n_classes, on_simplex, copies, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.dirichlet(np.full(n_classes, 0.5), n_classes).T
    matrix[:, 1 : 1 + copies] = matrix[:, :1]
    assert_least_squares(matrix, rng.dirichlet(np.full(n_classes, 0.5), 4), on_simplex)


@pytest.mark.parametrize("kind", ADJUSTED)
@pytest.mark.parametrize("source", ["binary", "logistic", "neighbours"])
def test_the_objective_is_at_least_as_good_as_quapys(kind, source):
    sample = generated(2) if source == "binary" else classified_digits(source)
    assert_at_least_as_good_as_quapy(kind, sample, sample.bags(4, 100))


@pytest.mark.parametrize("kind", ADJUSTED)
def test_a_hundred_classes_meet_the_conditions_of_an_optimum(data_dir, kind):
    sample = stored(data_dir, "cifar100")
    ours, theirs = fitted(kind, sample), peer(kind, sample)
    for rows in sample.pool[sample.bags(3, 500)]:
        on_simplex = kind in (ACC, PACC)
        matrix = theirs.Pte_cond_estim_ if on_simplex else theirs.confusion
        solution = ours.predict(rows) if on_simplex else ours.get_importance_weights(rows)
        slopes = matrix.T @ (matrix @ solution - observed(kind, rows))
        slopes -= slopes @ solution if on_simplex else 0
        assert slopes.min() > -1e-10
        assert np.abs(slopes[solution > 0]).max() < 1e-10


@pytest.mark.parametrize("norm", ["clip", "mapsimplex", "condsoftmax", None])
@pytest.mark.parametrize(
    ("kind", "settings"), [(kind, {}) for kind in ADJUSTED] + [(PACC, {"method": "invariant-ratio"})]
)
def test_the_exact_solver_equals_quapy(kind, settings, norm):
    sample = generated(4)
    ours, theirs = (make(kind, sample, solver="exact-raise", norm=norm, **settings) for make in (fitted, peer))
    bags = sample.bags(10, 60)
    expected = [theirs.predict(rows) for rows in sample.pool[bags]]
    assert_allclose(ours.aggregate_bags(sample.pool, bags), expected, rtol=0, atol=1e-12)


def test_the_invariant_ratio_constructor_has_quapys_settings():
    ours, theirs = (kind.newInvariantRatioEstimation(None) for kind in (ACC, quapy.method.aggregative.ACC))
    assert (ours.method, ours.norm, ours.solver) == (theirs.method, theirs.norm, theirs.solver)


def test_clipping_everything_away_leaves_the_uniform_distribution():
    assert normalise(np.array([[-1.0, 0.0]]), "clip").tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("kind", ADJUSTED)
def test_a_singular_confusion_matrix_gives_a_warning_and_a_valid_estimate(kind):
    sample = generated(3)
    blind = sample.validation @ np.array([[1.0, 0, 0], [0, 1, 0], [0, 1, 0]])
    sample, bags = sample._replace(validation=blind), sample.bags(20, 50)
    with pytest.warns(RuntimeWarning, match="singular.*predicted as class 2"):
        quantifier = fitted(kind, sample)
    estimates = quantifier.aggregate_bags(sample.pool, bags)
    assert estimates.min() >= 0
    assert_allclose(estimates.sum(axis=1), 1)
    fallback = peer(kind, sample, solver="exact-cc").predict(sample.pool)
    assert_allclose(quantifier.set_params(solver="exact-cc").predict(sample.pool), fallback)
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        quantifier.set_params(solver="exact-raise").predict(sample.pool)


@pytest.mark.parametrize("kind", ADJUSTED)
def test_a_class_without_validation_rows_is_named(kind):
    sample = generated(3)
    sample = sample._replace(validation=sample.validation[sample.labels != 1], labels=sample.labels[sample.labels != 1])
    with pytest.warns(RuntimeWarning, match="no row of class 1"):
        quantifier = fitted(kind, sample)
    assert_allclose(quantifier.predict(sample.pool), peer(kind, sample).predict(sample.pool), atol=2e-3)


@pytest.mark.interpreted
@pytest.mark.parametrize("kind", [BBSEhard, BBSEsoft])
def test_bbse_corrects_rows_with_its_weights(kind):
    sample = generated(4, rows=100)
    bbse, bags = fitted(kind, sample), sample.bags(3, 40)
    for bag, estimate, labels in zip(bags, *bbse.aggregate_bags(sample.pool, bags, return_labels=True), strict=True):
        prevalence, weights = bbse.quantify_and_weigh(sample.pool[bag])
        assert_allclose(estimate, prevalence, atol=1e-12)
        assert_array_equal(labels, (sample.pool[bag] * weights).argmax(axis=1))


def test_bbse_cannot_correct_predicted_labels():
    sample = generated(3)
    with pytest.raises(InputError, match="needs posteriors"):
        fitted(BBSEhard, sample).aggregate_bags(sample.pool_labels, [[0, 1]], return_labels=True)


@pytest.mark.parametrize("setting", [{"solver": "exact"}, {"norm": "l2"}, {"method": "inverse"}])
def test_bad_settings_are_refused_also_after_set_params(setting):
    sample, (name,) = generated(3), setting
    with pytest.raises(InputError, match=name):
        fitted(PACC, sample, **setting)
    with pytest.raises(InputError, match=name):
        fitted(PACC, sample).set_params(**setting).aggregate(sample.pool)
