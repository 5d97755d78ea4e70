import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_DATA_DIR = os.environ.get("PRIORBENCH_DATA")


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
