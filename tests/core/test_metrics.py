import numpy as np
import pytest
import quapy
from hypothesis import given
from hypothesis import strategies as st

from priorbench.core import metrics
from priorbench.core.quantifiers.base.quapy_import import import_quapy


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_errors_equal_quapys(seed, n_classes):
    rng = np.random.default_rng(seed)
    true, estimated = rng.multinomial(10, np.full(n_classes, 1 / n_classes), (2, 6)) / 10
    train = rng.dirichlet(np.full(n_classes, 5.0))
    for name, extra in {"ae": (), "se": (), "nae": (), "rae": (0.05,), "kld": (0.05,), "nkld": (0.05,)}.items():
        expected = getattr(quapy.error, name)(true, estimated, *extra)
        np.testing.assert_allclose(getattr(metrics, name)(true, estimated, *extra), expected, atol=1e-14)
    np.testing.assert_allclose(metrics.weight_mse(true, estimated, train), quapy.error.sre(true, estimated, train))


def test_rae_of_one_bag():
    assert metrics.rae([0, 1], [0.1, 0.9], 1 / 200) == pytest.approx(10.049751243781094, rel=1e-14)


def test_calibration_error_weighs_each_bins_gap_by_its_rows():
    posteriors = [[1.0, 0.0], [0.05, 0.95], [0.6, 0.4], [0.45, 0.55]]
    assert metrics.calibration_error([0, 0, 0, 1], posteriors) == pytest.approx((0.95 + 0.85) / 4)
    assert metrics.calibration_error([0, 0, 0, 1], posteriors, n_bins=1) == pytest.approx(0.1 / 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.ae([[0.5, 0.5]], [0.5, 0.5]), "one shape"),
        (lambda: metrics.kld([0, 1], [1, 0], 0), "eps"),
        (lambda: metrics.weight_mse([0, 1], [1, 0], [0, 1]), "positive training prevalence"),
        (lambda: metrics.calibration_error([0], [[1, 0], [0, 1]]), "a label for each row"),
        (lambda: metrics.calibration_error([1, 2], [[1, 0], [0, 1]]), "column numbers"),
        (lambda: metrics.calibration_error([0], [[np.nan, 0]]), "NaN"),
        (lambda: metrics.calibration_error([0], [[1, 0]], 0), "n_bins"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_nmd_and_nrae_are_quapys():
    quapy = import_quapy()
    true, estimated = np.random.default_rng(0).dirichlet(np.ones(5), (2, 20))
    assert metrics.nmd(true, estimated) == pytest.approx(list(map(quapy.error.nmd, true, estimated)))
    assert metrics.nrae(true, estimated, 0.01) == pytest.approx(quapy.error.nrae(true, estimated, 0.01))
    assert metrics.nmd([1, 0, 0], [0, 0, 1]) == 1


def test_macro_nmd_counts_each_band_of_the_mean_class_alike():
    true = [[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
    errors = np.array([0.1, 0.3, 0.4, 0.9])
    # No bag is in [3, 4), and the last is in no band.
    assert np.mean(metrics.macro_weights(true) * errors) == pytest.approx((0.2 + 0.4 + 0) / 3)
