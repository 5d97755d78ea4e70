"""Work for ARD, LEIP and EMQ that is large enough to be shared among threads, and ways to run it in a child process."""

import contextlib
import multiprocessing
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numba
import numpy as np
from numba.core import event
from scipy import sparse
from scipy.special import softmax

import priorbench
from priorbench import EMQ, LEIP, ARDClassifier, PrecomputedPosteriors
from priorbench.core.kernels.ard import steps as ard_steps
from priorbench.core.kernels.quantify import emq, leip
from priorbench.core.kernels.runtime.simd import LANES
from priorbench.core.kernels.runtime.threads import thread_limit
from tests.core.classifiers.ard.ard_twin import make_problem


def answers(convert=np.asarray):
    """Every input array goes through `convert`."""
    found = {}
    for name, (X, y) in {
        "ard narrow": make_problem(6000, 20),
        "ard wide": make_problem(1000, 300),
        "ard multiclass": make_problem(300, 10, n_classes=5),
        "ard sparse": make_problem(2000, 100, density=0.2),
    }.items():
        X = sparse.csr_array(X) if name == "ard sparse" else convert(X)
        found[name] = ARDClassifier(max_iter=20, tol=0, random_state=0).fit(X, convert(y)).coef_

    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=2000)
    posteriors = convert(softmax(2 * np.eye(4)[labels] + rng.standard_normal((2000, 4)), axis=1))
    bags = convert(rng.integers(2000, size=(400, 500)))
    for method in (LEIP, EMQ):
        fitted = method(PrecomputedPosteriors()).fit(posteriors, convert(labels))
        found[f"{method.__name__} bags"] = fitted.aggregate_bags(posteriors, bags)
        found[f"{method.__name__} one bag"] = fitted.aggregate(posteriors)
    return found


def answers_and_compilations(convert=np.asarray):
    with event.install_recorder("numba:compile") as recorder:
        return answers(convert), [entry.data["dispatcher"].__name__ for _, entry in recorder.buffer]


def is_interrupted():
    """Whether Ctrl-C ends a fit of a minute or so. Load the kernels first: LLVM's callbacks swallow exceptions."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    model, problem = ARDClassifier(max_iter=10**6, tol=0), make_problem(1000, 300)
    with contextlib.suppress(KeyboardInterrupt):
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        model.fit(*problem)
    return not hasattr(model, "coef_")


def concurrently():
    found = {"all threads": [answers()], "interrupted": is_interrupted()}
    found["helpers"] = sum(thread.name.startswith("priorbench") for thread in threading.enumerate())
    with thread_limit(1):
        found["one thread"] = [answers()]
    with ThreadPoolExecutor(4) as callers:
        found["python threads"] = list(callers.map(answers, [np.asarray] * 8))
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(2) as children:
            found["fork"] = children.map(answers, [np.asarray] * 2)
    in_workers = joblib.Parallel(2)(joblib.delayed(answers_and_compilations)() for _ in range(2))
    found["joblib"], found["compiled in workers"] = zip(*in_workers, strict=True)
    numba.set_num_threads(2)
    found["set_num_threads"] = [answers()]
    return found


def alone():
    caches = [kernel.stats.cache_path for kernel in (ard_steps.advance, leip.label_bags, emq.run_passes)]
    return {"answers": answers(), "package": priorbench.__file__, "caches": caches, "lanes": LANES}


def main():
    _, scenario, out = sys.argv
    Path(out).write_bytes(pickle.dumps(globals()[scenario]()))
