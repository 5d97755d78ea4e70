"""ARDClassifier's compiled parts against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from priorbench import ARDClassifier
from priorbench.core.classifiers.ard import matrix as ard_matrix
from priorbench.core.classifiers.ard import solver as ard_solver
from priorbench.core.kernels.ard import steps as ard_steps
from priorbench.core.kernels.ard.normals import NormalStream
from priorbench.core.kernels.ard.passes import streaming_read
from priorbench.core.kernels.runtime import fast_math
from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.simd import LANES, load, store
from priorbench.core.kernels.runtime.threads import thread_limit
from tests.core.classifiers.ard.ard_twin import assert_same_posterior, assert_same_state, fit_twin, make_problem

pytestmark = pytest.mark.filterwarnings("ignore::priorbench.core.classifiers.ard.FeatureScaleWarning")


def check_against_twin(X, y, seed=0, convert=np.asarray, **parameters):
    rng, twin_rng = np.random.RandomState(seed), np.random.RandomState(seed)
    model = ARDClassifier(tol=0, standardize=False, random_state=rng, **parameters).fit(convert(X), y)
    assert_same_posterior(model, fit_twin(X, y, twin_rng, **parameters))
    assert_same_state(rng, twin_rng)
    return model


@pytest.fixture
def tiny_thresholds(monkeypatch):
    """Small matrices take the paths of large ones."""
    for name in ("_CACHED_VALUES", "_PART_VALUES", "_SMALLEST_WORTH_COMPRESSING"):
        monkeypatch.setattr(ard_matrix, name, 16)


@pytest.fixture
def no_tiles(monkeypatch):
    """Narrow matrices take the paths of wide ones."""
    monkeypatch.setattr(ard_matrix, "_WIDEST_TILE", 0)


@kernel()
def exp_and_log(values, exps, logs):
    for i in range(0, len(values), LANES):
        store(exps, i, fast_math.exp(load(values, i)))
        store(logs, i, fast_math.log(load(exps, i)))


@pytest.mark.interpreted
@pytest.mark.parametrize("reach", [1e-5, 1, 80, 1e30])
def test_exp_and_log_are_as_accurate_as_they_claim(reach):
    values = np.linspace(-reach, reach, 8192, dtype=np.float32)
    exps, logs = np.zeros((2, len(values)), np.float32)
    exp_and_log(values, exps, logs)
    np.testing.assert_allclose(exps, np.exp(values.astype(float).clip(-80, 80)), rtol=3e-7)
    np.testing.assert_allclose(logs, np.log(exps.astype(float)), rtol=3e-7)


def check_stream(seed, skipped_words, skipped_normals, counts):
    rng = np.random.RandomState(seed)
    rng.randint(2**32, size=skipped_words, dtype=np.uint32)
    rng.randn(skipped_normals)
    stream = NormalStream(rng.get_state())
    for count in counts:
        guarded = np.full(count + 2, 99, np.float32)
        stream.fill(guarded[1:-1])
        np.testing.assert_allclose(guarded, np.r_[99, rng.randn(count), 99], rtol=5e-7)
        np.testing.assert_equal(stream.state(), rng.get_state())


@given(st.integers(0, 2**32 - 1), st.integers(0, 700), st.integers(0, 3), st.lists(st.integers(0, 3000), max_size=6))
def test_normals_continue_any_stream(seed, skipped_words, skipped_normals, counts):
    check_stream(seed, skipped_words, skipped_normals, counts)


@pytest.mark.interpreted
def test_normals_in_odd_and_even_amounts():
    check_stream(1, 3, 1, [0, 1, 1, 2, 3, 1500, 7])


def test_millions_of_normals_stay_in_step():
    check_stream(2, 0, 0, [3_000_001])


@pytest.mark.interpreted
@pytest.mark.parametrize(("convert", "n_features"), [(np.asarray, 18), (np.asarray, 130), (sparse.csr_array, 18)])
def test_fit_equals_the_twin(convert, n_features):
    X, y = make_problem(21, n_features, density=0.6)
    check_against_twin(X, y, convert=convert, max_iter=12, n_mc_samples=2, alpha_init=3.0, lambda_init=0.2)


@given(
    n_rows=st.integers(2, 140),
    n_features=st.integers(1, 50) | st.integers(120, 170),
    seed=st.integers(0, 1000),
    density=st.sampled_from([0.0, 0.1, 1.0]),
    convert=st.sampled_from([np.asarray, sparse.csr_array]),
    max_iter=st.integers(1, 110),
    n_mc_samples=st.integers(1, 3),
    lambda_init=st.sampled_from([0.0, 1.0]),
)
def test_any_shape_equals_the_twin(n_rows, n_features, seed, density, **options):
    check_against_twin(*make_problem(n_rows, n_features, seed, density), seed, **options)


@pytest.mark.interpreted
@pytest.mark.parametrize("shape", [(2, 3), (64, 5), (65, 1), (70, 17)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_unpadded_rows_are_never_overrun(tiny_thresholds, no_tiles, shape, dtype):
    X, y = make_problem(*shape)
    followed_by_nan = np.vstack([X, np.full((2 * LANES, shape[1]), np.nan)]).astype(dtype)
    check_against_twin(followed_by_nan[: len(X)], y, max_iter=3)


@pytest.mark.interpreted
def test_standardised_sparse_columns_are_compressed(tiny_thresholds):
    X, y = make_problem(100, 60, density=0.02)
    X += np.linspace(-1, 1, 60)
    assert len(ard_matrix.prepare(X).sparse.values) < X.size / 20
    check_against_twin(X, y, max_iter=4)


@pytest.mark.parametrize(
    ("shape", "density", "convert", "is_sparse"),
    [
        ((1500, 203), 1.0, np.asarray, False),
        ((9001, 301), 1.0, np.float32, False),
        ((12_001, 16), 1.0, np.asarray, False),
        ((30_000, 77), 1.0, np.float32, False),
        ((30_000, 77), 0.01, np.asarray, True),
        ((5, 66_000), 1.0, np.asarray, False),
        ((1200, 700), 0.03, np.asarray, True),
        ((4000, 700), 0.03, np.asfortranarray, True),
        ((4000, 300), 0.1, sparse.csr_array, True),
    ],
)
def test_each_layout_at_its_real_size(shape, density, convert, is_sparse):
    X, y = make_problem(*shape, density=density)
    assert (ard_matrix.prepare(convert(X)).sparse is not None) == is_sparse
    check_against_twin(X, y, convert=convert, max_iter=12)


def test_the_variance_floor_is_reached_and_kept():
    X, y = make_problem(400, 2)
    X = X * 300
    model = ARDClassifier(standardize=False, learning_rate=0.5, max_iter=60, tol=0, random_state=0).fit(
        X * [1, 1000], y
    )
    assert model.coef_sigma2_.min() >= np.exp(-10)
    floored = ARDClassifier(standardize=False, alpha_init=1e10, learning_rate=9, max_iter=1, tol=0, random_state=0).fit(
        X, y
    )
    np.testing.assert_allclose(floored.coef_sigma2_, np.exp(-10))


def test_the_length_of_a_compiled_call_changes_no_bit(monkeypatch):
    X, y = make_problem(80, 6)
    whole = ARDClassifier(random_state=0).fit(X, y)
    monkeypatch.setattr(ard_solver, "_NOISE_PER_CALL", 50)
    np.testing.assert_array_equal(ARDClassifier(random_state=0).fit(X, y).elbo_history_, whole.elbo_history_)


@pytest.mark.interpreted
@pytest.mark.interpreted
def test_sharing_the_rows_among_threads_changes_no_bit(tiny_thresholds, monkeypatch):
    X, y = make_problem(256, 5)
    model = ARDClassifier(standardize=False, max_iter=10, tol=0, n_mc_samples=2, random_state=0)
    alone = model.fit(X, y).elbo_history_
    monkeypatch.setattr(ard_solver, "thread_count", lambda: 2)
    monkeypatch.setattr(ard_solver, "_SMALLEST_SHARED_COST", 0)
    monkeypatch.delattr(ard_steps, "advance")
    np.testing.assert_array_equal(model.fit(X, y).elbo_history_, alone)


@pytest.mark.parametrize("shape", [pytest.param((37, 19), marks=pytest.mark.interpreted), (0, 3), (3001, 1001)])
def test_streaming_read_reads_everything_once(shape):
    X = np.random.default_rng(0).integers(1, 4, shape).astype(np.float32)
    assert streaming_read(X) == X.sum(dtype=float)


def test_streaming_read_refuses_what_it_would_have_to_convert():
    with pytest.raises(ValueError, match="C-ordered float32"):
        streaming_read(np.ones((3, 3)))


@pytest.mark.parametrize("parameters", [{"tol": 0, "max_iter": 73}, {"tol": 0.01, "learning_rate": 0.1}])
def test_drawing_ahead_on_a_second_thread_changes_no_number(parameters):
    X, y = make_problem(40, 2000)
    with thread_limit(2):
        ahead = ARDClassifier(random_state=0, **parameters).fit(X, y)
    in_turn = ARDClassifier(random_state=np.random.RandomState(0), **parameters).fit(X, y)
    np.testing.assert_array_equal(ahead.coef_, in_turn.coef_)
    np.testing.assert_array_equal(ahead.elbo_history_, in_turn.elbo_history_)
