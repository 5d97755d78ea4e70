"""Recalibration, alone and under the soft quantifiers."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from priorbench import EMQ, LEIP, PACC, PCC, BBSEsoft, KDEyML
from priorbench.core.classifiers import calibration
from priorbench.core.classifiers.calibration import CALIBRATIONS, CalibrationError, fit_calibration
from priorbench.errors import InputError
from tests.core.quantifiers.quantifier_twins import Sample, classified_digits, fitted, generated, peer, stored

SOFT = [LEIP, EMQ, PCC, PACC, KDEyML, BBSEsoft]


def log_loss(posteriors, labels):
    return -np.log(posteriors[np.arange(len(labels)), labels]).mean()


def distorted(sample, power=2.5):
    """The sample as an overconfident, biased classifier would see it."""
    bias = np.linspace(-1, 1, sample.pool.shape[1])
    validation, pool = (softmax(power * np.log(rows) + bias, axis=1) for rows in (sample.validation, sample.pool))
    return sample._replace(validation=validation, pool=pool)


def least_loss_twin(method, posteriors, labels):
    logs = np.log(posteriors) - np.log(posteriors).mean(axis=1, keepdims=True)
    n_scales = logs.shape[1] if method in ("nbvs", "vs") else 1
    n_biases = logs.shape[1] if method in ("bcts", "vs") else 0

    def loss(point):
        logits = logs * point[:n_scales] + (point[n_scales:] if n_biases else 0)
        return -log_softmax(logits, axis=1)[np.arange(len(labels)), labels].mean()

    return minimize(loss, np.append(np.full(n_scales, 0.3), np.zeros(n_biases)), method="BFGS").fun


@given(st.sampled_from(CALIBRATIONS), st.integers(2, 5), st.sampled_from([0.2, 1, 6]), st.integers(0, 999))
def test_the_loss_is_the_twins(method, n_classes, power, seed):
    posteriors, labels = distorted(generated(n_classes, seed, separation=1.5), power)[:2]
    loss = log_loss(fit_calibration(method, posteriors, labels)(posteriors), labels)
    assert loss == pytest.approx(least_loss_twin(method, posteriors, labels), abs=1e-6)


def test_a_known_distortion_is_undone():
    sample = generated(3, rows=20_000)
    seen = distorted(sample)
    fit = fit_calibration("bcts", seen.validation, seen.labels)
    assert_allclose(fit.scales, 1 / 2.5, rtol=0.03)
    assert np.abs(fit(seen.pool) - sample.pool).mean() < 0.01


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("method", CALIBRATIONS)
def test_emq_agrees_with_quapy_and_is_calibrated_at_least_as_well(method):
    sample = distorted(generated(4, rows=600))
    ours, theirs = (make(EMQ, sample, calib=method, exact_train_prev=False) for make in (fitted, peer))
    losses = [log_loss(fit(sample.validation), sample.labels) for fit in (ours.calibrate, theirs.calibration_function)]
    assert losses[0] <= losses[1] + 1e-9
    for rows in sample.pool[sample.bags(5, 200)]:
        assert_allclose(ours.aggregate(rows), theirs.aggregate(rows), rtol=0, atol=1e-3)


@pytest.mark.parametrize("kind", SOFT)
def test_a_calibrated_quantifier_is_the_plain_one_on_calibrated_posteriors(kind):
    sample = distorted(generated(3))
    quantifier, bags = pickle.loads(pickle.dumps(fitted(kind, sample, calib="vs"))), sample.bags(4, 60)
    mended = sample._replace(validation=quantifier.calibrate(sample.validation), pool=quantifier.calibrate(sample.pool))
    assert log_loss(mended.pool, sample.pool_labels) < 0.8 * log_loss(sample.pool, sample.pool_labels)
    expected = fitted(kind, mended).aggregate_bags(mended.pool, bags)
    assert_array_equal(quantifier.aggregate_bags(sample.pool, bags), expected)
    assert_allclose(quantifier.predict(sample.pool[bags[0]]), expected[0], atol=1e-9)


def assert_survives_zeros(method, sample):
    assert (sample.validation[np.arange(len(sample.labels)), sample.labels] == 0).any()
    calibrated = fit_calibration(method, sample.validation, sample.labels)(sample.pool)
    assert_allclose(calibrated.sum(axis=1), 1)
    assert log_loss(calibrated, sample.pool_labels) < log_loss(sample.pool.clip(1e-12), sample.pool_labels)
    before, after = ((rows.argmax(axis=1) == sample.pool_labels).mean() for rows in (sample.pool, calibrated))
    assert after > before - 0.02


@pytest.mark.parametrize("method", CALIBRATIONS)
@pytest.mark.parametrize("kind", ["forest", "neighbours"])
def test_zero_posteriors_are_survived(kind, method):
    assert_survives_zeros(method, classified_digits(kind))


@pytest.mark.parametrize("method", ["bcts", "vs"])
def test_the_zeros_of_half_precision_are_survived(data_dir, method):
    assert_survives_zeros(method, stored(data_dir, "cifar100"))


def test_a_zero_stays_below_every_positive_posterior():
    labels = np.arange(40) % 4
    fit = fit_calibration("ts", np.eye(4)[np.where(np.arange(40) < 8, 0, labels)], labels)
    assert fit(np.array([[0.0, 0.45, 0.35, 0.2]]))[0].argsort().tolist() == [0, 3, 2, 1]


@pytest.mark.parametrize("method", CALIBRATIONS)
@pytest.mark.parametrize("validation", [np.eye(3), np.full((3, 3), 1 / 3), np.roll(np.eye(3), 1, axis=1)])
def test_perfect_blind_and_hopeless_classifiers_get_valid_posteriors(method, validation):
    calibrated = fit_calibration(method, validation, np.arange(3))(generated(3).pool)
    assert calibrated.min() >= 0
    assert_allclose(calibrated.sum(axis=1), 1)


def test_bcts_lifts_accuracy_on_the_shifted_vgg_sample(data_dir):
    held_out, shifted = (np.load(data_dir / f"cifar10-{name}-posteriors.npz") for name in ("vgg", "vgg-shifted"))
    sample = Sample(held_out["probs"], held_out["labels"], shifted["probs"], shifted["labels"])
    emq = fitted(EMQ, sample, calib="bcts", exact_train_prev=False)
    assert (sample.pool.argmax(axis=1) == sample.pool_labels).mean() == pytest.approx(0.707)
    assert (emq.predict_proba(sample.pool).argmax(axis=1) == sample.pool_labels).mean() >= 0.98


@pytest.mark.parametrize("quantifier", [EMQ.EMQ_BCTS(LogisticRegression()), PCC(LogisticRegression(), calib="ts")])
def test_calibration_brings_its_own_folds(quantifier):
    sample = generated(3)
    assert quantifier.fit(sample.validation, sample.labels).validation_posteriors_.shape == sample.validation.shape


def test_a_class_without_validation_rows_is_refused_or_left_uncalibrated():
    sample = generated(3)
    sample = sample._replace(validation=sample.validation[sample.labels < 2], labels=sample.labels[sample.labels < 2])
    with pytest.raises(CalibrationError, match="class 2"):
        fitted(EMQ, sample, calib="bcts")
    with pytest.warns(RuntimeWarning, match="uncalibrated"):
        emq = fitted(EMQ, sample, calib="bcts", on_calib_error="backup")
    assert_array_equal(emq.calibrate(sample.pool), sample.pool)


def test_a_fit_that_does_not_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(calibration, "_MAX_ITERATIONS", 1)
    with pytest.raises(CalibrationError, match="did not converge"):
        fit_calibration("vs", *distorted(generated(3))[:2])


@pytest.mark.parametrize("setting", [{"calib": "platt"}, {"on_calib_error": "ignore"}, {"exact_train_prev": "no"}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        fitted(EMQ, generated(3), **setting)
