import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_DATA_DIR = os.environ.get("PRIORBENCH_DATA")

gc.set_threshold(50_000)  # imports and Numba's compiler make many objects and little garbage


def pytest_collection_modifyitems(items):
    """Tracing nearly doubles the time of a fit, and coverage should not depend on having the real datasets."""
    for item in items:
        if "data_dir" in item.fixturenames:
            item.add_marker(pytest.mark.no_cover)


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """No test sees the user's cache, data folder or network unless it asks."""
    root = tmp_path_factory.mktemp("caches")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PRIORBENCH_DATA", raising=False)
        patch.setenv("PRIORBENCH_OFFLINE", "1")
        patch.setenv("PRIORBENCH_CACHE", str(root / "priorbench"))
        patch.setenv("SCIKIT_LEARN_DATA", str(root / "sklearn"))
        patch.setenv("OPENML_CACHE_DIR", str(root / "openml"))
        yield


@pytest.fixture(scope="session")
def data_dir():
    if not _DATA_DIR:
        pytest.skip("needs the real datasets: set PRIORBENCH_DATA to their folder")
    return Path(_DATA_DIR).resolve()


@pytest.fixture
def run(tmp_path):
    """Runs a suite file with this text, always into the same folder."""
    from tests.harness import run_suite, write_suite

    def run_text(text, **options):
        return run_suite(write_suite(tmp_path, text), **{"out": tmp_path / "out"} | options)

    return run_text
