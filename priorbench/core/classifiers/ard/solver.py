"""Drives ARDClassifier's compiled loop: the random stream, the threads and the stopping rule."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from priorbench.core.classifiers.ard.matrix import Matrix
from priorbench.core.classifiers.ard.stopping import CHECK_INTERVAL, has_levelled_off
from priorbench.core.kernels.ard import steps as ard_steps
from priorbench.core.kernels.ard.normals import NormalStream
from priorbench.core.kernels.ard.passes import FEATURES, INTERCEPT
from priorbench.core.kernels.runtime.simd import LANES, aligned_zeros, padded
from priorbench.core.kernels.runtime.threads import for_each_range, thread_count
from priorbench.errors import InputError

_NOISE_PER_CALL = 1 << 17  # stays in cache between being drawn and being used
_COST_PER_CALL = 1 << 29  # a fraction of a second, after which Ctrl-C is seen
_SMALLEST_SHARED_COST = 1 << 22  # a shorter pass is over before another thread has woken
_FEWEST_DRAWN_AHEAD = 256  # weights
_FIRST_BOOST = 10
_LARGEST_BOOSTED_RATE = 0.1


class Settings(NamedTuple):
    alpha_init: float
    ridge: float
    n_draws: int
    learning_rate: float
    max_iter: int
    tol: float
    verbose: bool


class Posterior(NamedTuple):
    """The fitted posterior of one class against the rest. In the first three arrays, entry 0 is the intercept's."""

    mean: np.ndarray
    variance: np.ndarray
    precision: np.ndarray
    elbo: np.ndarray
    converged: bool


class _Noise:
    """Standard normal numbers for a `random_state`."""

    def __init__(self, random_state: Any) -> None:
        if random_state is None:
            random_state = check_random_state(None).randint(2**32, size=4, dtype=np.uint32)
        elif isinstance(random_state, np.random.Generator):
            random_state = random_state.integers(2**32, size=4, dtype=np.uint32)
        is_shared = isinstance(random_state, np.random.RandomState)
        self._source = random_state if is_shared else np.random.RandomState(random_state)
        is_twister = not is_shared or self._source.get_state(legacy=False)["bit_generator"] == "MT19937"
        self._stream = NormalStream(self._source.get_state()) if is_twister else None
        self.is_shared = is_shared

    def fill(self, out: np.ndarray) -> None:
        if self._stream:
            self._stream.fill(out)
        else:
            out[:] = self._source.standard_normal(len(out))

    def hand_back(self) -> None:
        """Leave the caller's RandomState as if it had drawn the numbers itself."""
        if self._stream and self.is_shared:
            self._source.set_state(self._stream.state())


class _Fit:
    """The optimisation of one class against the rest."""

    def __init__(
        self, matrix: Matrix, is_positive: np.ndarray, start: np.ndarray, intercept: float, settings: Settings
    ) -> None:
        self.matrix = matrix
        self.settings = settings
        self.is_stopping = False
        self.converged = False
        self.is_finished = False
        self.estimates: list[float] = []  # of the ELBO; the first is from before any step
        self.weight_lanes = slice(INTERCEPT, INTERCEPT + len(start))

        width = FEATURES + padded(len(start) - 1)
        n_parts = len(matrix.bounds) - 1
        signs = np.zeros(matrix.bounds[-1], np.float32)
        signs[: len(is_positive)] = 2.0 * is_positive - 1.0
        block = aligned_zeros(ard_steps.STATE_ROWS + 2 + n_parts, width)
        state = block[: ard_steps.STATE_ROWS]
        weights = block[-n_parts - 2 : -n_parts]
        gradients = block[-n_parts:]
        state[ard_steps.MEAN, self.weight_lanes] = 0.01 * start
        state[ard_steps.MEAN, INTERCEPT] += intercept
        state[ard_steps.LOG_VARIANCE] = -2.3
        state[ard_steps.PRECISION] = settings.alpha_init
        state[ard_steps.PRECISION, INTERCEPT] = ard_steps.INTERCEPT_PRECISION
        state[ard_steps.IS_WEIGHT, self.weight_lanes] = 1.0
        state[ard_steps.OFFSET, FEATURES : self.weight_lanes.stop] = matrix.offsets
        tile_sums = aligned_zeros(n_parts, LANES * (width if matrix.dense and matrix.dense.is_tiled else 1))
        self.work = ard_steps.Workspace(signs, state, weights, gradients, np.zeros(n_parts), tile_sums)

    def advance(self, steps: ard_steps.Steps, count: int, n_threads: int) -> None:
        """Take `count` steps or, if it is time to stop, estimate the last step's ELBO."""
        if self.is_stopping:
            steps = steps._replace(update=False)
            count = 1
            self.is_finished = True
        matrix = self.matrix
        elbo = np.zeros(count)
        rows = matrix.dense, matrix.sparse, matrix.bounds, self.work
        if n_threads == 1 or matrix.cost < _SMALLEST_SHARED_COST:
            ard_steps.advance(*rows, steps, elbo)
        else:
            n_parts = len(matrix.bounds) - 1
            for number in range(count * steps.n_draws):
                ard_steps.begin_pass(self.work, steps, elbo, number)
                for_each_range(partial(ard_steps.pass_parts, *rows), n_parts, max(1, n_parts // (4 * n_threads)))
                ard_steps.end_pass(self.work, steps, elbo, number)
        self.estimates += elbo.tolist()

    def review(self, n_steps: int) -> None:
        """Decide whether to stop after `n_steps` steps."""
        if self.settings.tol > 0 and n_steps % CHECK_INTERVAL == 0:
            self.converged = has_levelled_off(self.estimates, self.settings.tol, self.settings.learning_rate)
        self.is_stopping = self.converged or n_steps == self.settings.max_iter

    def posterior(self) -> Posterior:
        state = self.work.state[:, self.weight_lanes]
        elbo = np.array(self.estimates[1:])
        if not (np.isfinite(state).all() and np.isfinite(elbo).all()):
            raise InputError(f"ARDClassifier diverged with learning_rate={self.settings.learning_rate}. Lower it.")
        rows = [ard_steps.MEAN, ard_steps.LOG_VARIANCE, ard_steps.PRECISION]
        mean, log_variance, precision = state[rows].astype(float)
        return Posterior(mean, np.exp(log_variance), precision, elbo, self.converged)


def fit_posteriors(matrix: Matrix, labels: np.ndarray, settings: Settings, random_state: Any) -> list[Posterior]:
    """Fit label 1 against 0 or, if there are more, each against the rest. All use the same draws, made once."""
    sizes = np.bincount(labels)
    # Two classes are fitted as published. One class among many has an intercept far from 0, which the default number
    # of steps would not reach, so it starts at its own log-odds and takes longer steps at first.
    is_binary = len(sizes) == 2
    intercepts = {1: 0.0} if is_binary else dict(enumerate(np.log(sizes / (len(labels) - sizes))))
    n_weights = len(matrix.offsets) + 1
    half = settings.n_draws * n_weights  # an iteration's draws for the ELBO, which precede those for its gradient
    steps_by_noise = _NOISE_PER_CALL // (2 * half)
    steps_by_cost = _COST_PER_CALL // (settings.n_draws * matrix.cost)
    most_steps = max(1, min(CHECK_INTERVAL, steps_by_noise, steps_by_cost))
    buffer, spare = np.zeros((2, padded(INTERCEPT + most_steps * 2 * half + LANES)), np.float32)
    noise = _Noise(random_state)
    # On wide data the draws take as long as the steps, so a second thread makes the next call's meanwhile.
    draws_ahead = is_binary and thread_count() > 1 and not noise.is_shared
    draws_ahead = draws_ahead and n_weights >= _FEWEST_DRAWN_AHEAD and matrix.cost < _SMALLEST_SHARED_COST

    def steps_from(step: int) -> int:
        return min(most_steps, CHECK_INTERVAL - step % CHECK_INTERVAL, settings.max_iter - step)

    def draw(into: np.ndarray, step: int, count: int) -> None:
        """The first step has no ELBO to estimate, and a call without steps has nothing else."""
        noise.fill(into[INTERCEPT:][0 if step else half : max(count * 2 * half, half)])

    start = buffer[INTERCEPT : INTERCEPT + n_weights]
    noise.fill(start)
    fits = [_Fit(matrix, labels == k, start, intercept, settings) for k, intercept in intercepts.items()]
    running = fits
    step = 0
    while running:
        count = 0 if all(fit.is_stopping for fit in running) else steps_from(step)
        if step and draws_ahead:
            buffer, spare = spare, buffer
        else:
            draw(buffer, step, count)
        rate = settings.learning_rate if is_binary else _boosted(settings.learning_rate, step)
        steps = ard_steps.Steps(step, True, buffer, settings.n_draws, n_weights, rate, settings.ridge)
        if count and draws_ahead:
            following = step + count
            _side_by_side(
                partial(fits[0].advance, steps, count, 1), partial(draw, spare, following, steps_from(following))
            )
        else:
            _advance_all(running, steps, count)
        step += count
        running = [fit for fit in running if not fit.is_finished]
        for fit in running:
            fit.review(step)
        if settings.verbose and running and step % CHECK_INTERVAL == 0:
            print(f"Step {step}: ELBO {_recent_elbo(fits):.4f}", flush=True)
    noise.hand_back()

    posteriors = [fit.posterior() for fit in fits]
    if settings.verbose:
        outcome = "Converged" if all(fit.converged for fit in fits) else "Stopped"
        print(f"{outcome} after {step} steps: ELBO {_recent_elbo(fits):.4f}")
    return posteriors


def _side_by_side(*jobs: Callable[[], None]) -> None:
    for_each_range(lambda index, _: jobs[index](), len(jobs), 1)


def _recent_elbo(fits: list[_Fit]) -> float:
    return sum(float(np.mean(fit.estimates[1:][-CHECK_INTERVAL:])) for fit in fits)


def _boosted(learning_rate: float, step: int) -> float:
    """Return the rate at `step`: ten times `learning_rate`, then nine times, and so on down to the rate itself.

    It changes every CHECK_INTERVAL steps, so it is constant within a kernel call.
    """
    return max(learning_rate, min(learning_rate * (_FIRST_BOOST - step // CHECK_INTERVAL), _LARGEST_BOOSTED_RATE))


def _advance_all(fits: list[_Fit], steps: ard_steps.Steps, count: int) -> None:
    """On a small matrix each thread takes whole fits; on a large one the threads share each fit's rows."""
    n_threads = thread_count()
    if fits[0].matrix.cost < _SMALLEST_SHARED_COST:
        for_each_range(lambda index, _: fits[index].advance(steps, count, 1), len(fits), 1)
    else:
        for fit in fits:
            fit.advance(steps, count, n_threads)
