"""The kernels are safe to live with: their cache, threads, processes, array layouts and other machines.

Only one child process compiles ARD, LEIP and EMQ from nothing. The cache's mechanics are tested on a tiny kernel.
"""

import ast
import importlib
import os
import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from numba.core import event
from numba.core.dispatcher import Dispatcher
from numba.core.errors import TypingError

import priorbench
from priorbench.core.kernels.runtime import jit, threads
from tests.core.kernels.kernel_workloads import answers

PACKAGE = Path(priorbench.__file__).parent
KERNELS = PACKAGE / "core" / "kernels"


def python(code, *arguments, cwd=None, **changes):
    """What a new interpreter prints. It imports from `cwd` first. A change to None removes the variable."""
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[3]), **changes}
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env={name: str(value) for name, value in environment.items() if value is not None},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def run_scenario(name, folder, **options):
    python("from tests.core.kernels.kernel_workloads import main; main()", name, folder / "found.pickle", **options)
    return pickle.loads((folder / "found.pickle").read_bytes())


@pytest.fixture(scope="module")
def expected():
    return answers()


@pytest.fixture(scope="module")
def concurrent(expected, tmp_path_factory):
    return run_scenario("concurrently", tmp_path_factory.mktemp("concurrent"), NUMBA_NUM_THREADS=3)


@pytest.mark.parametrize("how", ["one thread", "all threads", "set_num_threads", "python threads", "fork", "joblib"])
def test_threads_and_processes_change_no_bit(concurrent, expected, how):
    if how == "fork" and not hasattr(os, "fork"):
        pytest.skip("this system cannot fork")
    assert concurrent["helpers"] > 0
    assert concurrent[how]
    for found in concurrent[how]:
        np.testing.assert_equal(found, expected)


def test_workers_compile_nothing_again(concurrent):
    assert concurrent["compiled in workers"] == ([], [])


def test_ctrl_c_ends_a_fit(concurrent):
    assert concurrent["interrupted"]


def read_only(array):
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "read-only": read_only,
    "Fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "backwards": lambda array: array[::-1].copy()[::-1],
    "unaligned": unaligned,
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "32-bit integers": lambda array: array.astype(np.int32) if array.dtype.kind == "i" else array,
}


def signature_counts():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("priorbench.core.kernels.")]
    kernels = [value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)]
    return {kernel: len(kernel.signatures) for kernel in kernels}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_answer_from_the_same_code(expected, layout):
    before = signature_counts()
    np.testing.assert_equal(answers(LAYOUTS[layout]), expected)
    assert any(before.values())
    assert signature_counts() == before


@pytest.fixture(scope="module")
def austere(tmp_path_factory):
    """A run from a read-only install, without a home, compiled for the plainest processor."""
    folder = tmp_path_factory.mktemp("austere")
    site, blocked = folder / "site", folder / "a file"
    shutil.copytree(PACKAGE, site / "priorbench", ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root. A file in the place of a folder stops everyone.
    blocked.touch()
    folders = [path for path in site.rglob("*") if path.is_dir()]
    for path in folders:
        (path / "__pycache__").touch()
        path.chmod(0o555)
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"], blocked / "home")
    found = run_scenario("alone", folder, cwd=site, NUMBA_CACHE_DIR=None, NUMBA_CPU_NAME="generic", **homes)
    for path in folders:
        path.chmod(0o755)
    assert Path(found["package"]).resolve().is_relative_to(site.resolve())
    return found


def test_a_read_only_install_without_a_home_runs_without_a_cache(austere, expected):
    assert austere["caches"] == [None] * 3
    assert austere["answers"].keys() == expected.keys()


def test_a_generic_processor_gives_the_same_answers(austere, expected):
    assert austere["lanes"] == 8
    for name, found in austere["answers"].items():
        tolerance = {"ard": 1e-4, "EMQ": 1e-9, "LEIP": 0}[name.split()[0]]
        np.testing.assert_allclose(found, expected[name], rtol=0, atol=tolerance, err_msg=name)


def test_ard_loads_no_quantifier_plotting_or_download_library():
    code = """
import sys
from priorbench import ARDClassifier
ARDClassifier(tol=0, max_iter=2).fit([[-1.0], [1.0]], [0, 1]).predict([[1.0]])
print(sorted({"numba", "quapy", "matplotlib", "openml"} & set(sys.modules)))
"""
    assert python(code) == "['numba']"


@pytest.mark.parametrize("family", ["ard", "adaptive", "quantify"])
def test_the_real_kernels_are_keyed_by_their_folder_and_the_runtime(tmp_path, monkeypatch, family):
    copy = shutil.copytree(KERNELS, tmp_path / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(jit, "__file__", str(copy / "runtime" / "jit.py"))
    digests = [jit._source_digest.__wrapped__(copy / family)]
    for edited in (copy / "runtime" / "simd.py", copy / family / "__init__.py"):
        with edited.open("a") as source:
            source.write("EDITED = True\n")
        digests.append(jit._source_digest.__wrapped__(copy / family))
    assert len(set(digests)) == 3


def test_kernels_import_no_code_of_ours_that_their_key_would_miss():
    imported = {
        node.module
        for path in KERNELS.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("priorbench")
    }
    imported.discard("priorbench.common.atomic")  # it writes the cache's files, and nothing of it is compiled
    assert {tuple(name.split(".")[:3]) for name in imported} == {("priorbench", "core", "kernels")}


class Toy:
    """A kernel that calls a helper in a second file, which reads a constant in a third."""

    def __init__(self, folder):
        self.folder = folder
        header = "from priorbench.core.kernels.runtime.jit import kernel, subroutine\n"
        (folder / "toy_constant.py").write_text("FACTOR = 2\n")
        (folder / "toy_helper.py").write_text(
            f"{header}from toy_constant import FACTOR\n@subroutine\ndef scaled(x):\n    return FACTOR * x\n"
        )
        (folder / "toy.py").write_text(
            f"{header}from toy_helper import scaled\n@kernel()\ndef work(x):\n    return scaled(x) + 1\n"
        )

    def load(self):
        """The kernel as a new process would find it."""
        self.forget()
        return importlib.import_module("toy").work

    def forget(self):
        jit._source_digest.cache_clear()
        for name in ("toy", "toy_helper", "toy_constant"):
            sys.modules.pop(name, None)

    def run(self):
        """The answer, and whether it took a compilation."""
        work = self.load()
        return work(10), bool(work.stats.cache_misses)

    def code_files(self):
        return list(Path(self.load().stats.cache_path).glob("*.nbc"))


@pytest.fixture
def toy(tmp_path, monkeypatch):
    made = Toy(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python's own cache misses an edit within the second
    yield made
    made.forget()


def test_an_edit_two_files_away_invalidates_the_cache(toy):
    assert [toy.run(), toy.run()] == [(21, True), (21, False)]
    (toy.folder / "toy_constant.py").write_text("FACTOR = 3\n")
    assert [toy.run(), toy.run()] == [(31, True), (31, False)]


def test_a_damaged_cache_file_is_replaced(toy):
    toy.run()
    (path,) = toy.code_files()
    path.write_bytes(path.read_bytes()[:-100])
    assert [toy.run(), toy.run()] == [(21, True), (21, False)]


def test_recompile_empties_the_cache(toy):
    toy.run()
    toy.load().recompile()
    assert toy.run() == (21, True)


def test_a_cache_folder_that_goes_bad_costs_only_a_compilation(toy):
    work = toy.load()
    shutil.rmtree(work.stats.cache_path)
    Path(work.stats.cache_path).touch()
    assert work(10) == 21


def test_cold_workers_compile_a_kernel_once(toy):
    code = """
import sys, time
from pathlib import Path
from numba.core import event
from toy import work

class Dawdle(event.Listener):
    def on_start(self, event):
        time.sleep(0.5)
    def on_end(self, event):
        pass

event.register("numba:compile", Dawdle())
work.targetctx.refresh()
Path(f"{sys.argv[1]}.ready").touch()
while len(list(Path().glob("*.ready"))) < 2:
    time.sleep(0.01)
print(work(10), len(work.stats.cache_misses))
"""
    with ThreadPoolExecutor(2) as starters:
        assert sorted(starters.map(lambda name: python(code, name, cwd=toy.folder), "ab")) == ["21 0", "21 1"]


def test_a_lock_that_is_never_released_only_delays(toy, monkeypatch):
    toy.run()
    (path,) = toy.code_files()
    path.unlink()
    monkeypatch.setattr(jit, "_PATIENCE_SECONDS", 0.1)
    with FileLock(path.with_suffix(".lock")):
        assert toy.run() == (21, True)


def test_a_failed_compilation_releases_its_lock(toy):
    locks = []

    class FindLock(event.RecordingListener):
        def on_start(self, event):
            locks.extend(Path(work.stats.cache_path).glob("*.lock"))

    work = toy.load()
    with event.install_listener("numba:compile", FindLock()), pytest.raises(TypingError):
        work(None)
    with FileLock(locks[0], timeout=0) as lock:
        assert lock.is_locked


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)


def test_an_error_on_a_helper_thread_reaches_the_caller(two_threads):
    caller, both_working = threading.current_thread(), threading.Barrier(2, timeout=60)

    def work(start, stop):
        both_working.wait()
        if threading.current_thread() is not caller:
            raise MemoryError

    with pytest.raises(MemoryError):
        threads.for_each_range(work, 2, 1)


def test_the_caller_works_alone_once_the_pool_has_closed(two_threads, monkeypatch):
    with ThreadPoolExecutor(1) as closed:
        monkeypatch.setattr(threads, "_pool", lambda: closed)
    ranges = []
    threads.for_each_range(lambda *bounds: ranges.append(bounds), 5, 2)
    assert ranges == [(0, 2), (2, 4), (4, 5)]
