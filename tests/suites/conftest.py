import pytest

from tests.harness import run_suite, write_suite


@pytest.fixture
def run(tmp_path):
    """Runs a suite file with this text, always into the same folder."""

    def run_text(text, **options):
        return run_suite(write_suite(tmp_path, text), **{"out": tmp_path / "out"} | options)

    return run_text
