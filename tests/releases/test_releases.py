"""What earlier releases exported still works, and what they stored still opens. pin.py made the archives."""

import json
import pickle
import pkgutil
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from priorbench.datasets import READER_KEYS, Store
from priorbench.errors import InputError
from tests.harness import run_suite
from tests.releases import pin

ARCHIVES = sorted(Path(__file__).parent.glob("release-*.zip"))


def members(folder, suffix):
    return [
        pytest.param(path, name, id=f"{path.stem}-{Path(name).stem}")
        for path in ARCHIVES
        for name in zipfile.ZipFile(path).namelist()
        if name.startswith(folder) and name.endswith(suffix)
    ]


def read(archive, name):
    with zipfile.ZipFile(archive) as opened:
        return opened.read(name)


@pytest.mark.parametrize("archive", ARCHIVES)
def test_every_name_takes_the_arguments_that_it_took(archive):
    for path, before in json.loads(read(archive, "about.json"))["names"].items():
        if path.partition(":")[0].removeprefix("priorbench") not in (*pin.EXPORTING, *pin.DOCUMENTED):
            continue  # no user doc shows that module
        now = pin.arguments(pkgutil.resolve_name(path))
        if before is None:
            continue
        positional = [[one[0] for one in side if one[1].startswith("POSITIONAL")] for side in (before, now)]
        assert positional[1][: len(positional[0])] == positional[0], path
        defaults = {name: default for name, _, default in now}
        keys = READER_KEYS if path.startswith("priorbench.datasets") and "keys" in defaults else ()
        keys = ["features"] if path.endswith(".fit_posteriors") and "more" in defaults else keys
        for name, _, default in before:
            if name == "call_all" or (name in keys and name not in defaults):  # the first was in no user doc
                continue
            # These two defaults follow the machine and the release.
            is_free = name in ("jobs", "format_version") or default is None or default.startswith("<function")
            assert name in defaults and (is_free or default == defaults[name]), f"{path}: {name}"
        required = {name for name, kind, default in now if default is None and not kind.startswith("VAR")}
        assert required <= {name for name, _, default in before if default is None}, path


@pytest.mark.parametrize("archive", ARCHIVES)
def test_every_command_takes_the_flags_that_it_took(archive):
    now = pin.public_names()[1]
    for command, flags in json.loads(read(archive, "about.json"))["flags"].items():
        assert set(flags) <= set(now[command])


def check_interval(fitted, X):
    """The stored bounds did not count the method's bias. One that kept no validation rows now says how to get some."""
    try:
        low, high = fitted.predict_interval(X).T
    except InputError as error:
        assert "val_split=5" in str(error)
    else:
        assert ((low <= fitted.predict(X)) & (fitted.predict(X) <= high) & (low < high)).all()


@pytest.mark.parametrize(("archive", "name"), members("pickles/", ".pickle"))
def test_a_pickle_answers_as_it_did(archive, name):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Trying to unpickle")
        fitted, calls = pickle.loads(read(archive, name))
    assert calls
    for method, argument, expected in calls:
        if method == "predict_interval":
            check_interval(fitted, argument)
            continue
        answer = pin.answer(fitted, method, argument)
        if method == "estimate":  # the stored intervals did not hold, so only the estimates, rows and PCC must agree
            estimate, low, high, _, shift_p, _ = answer.T
            assert not ((low > estimate) | (high < estimate)).any()
            assert np.isnan(low[shift_p < 0.05]).all()
            answer, expected = answer[:, [0, 3, 5]], expected[:, [0, 3, 5]]
        answer, expected = (one.toarray() if sparse.issparse(one) else one for one in (answer, expected))
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(answer, expected, atol=1e-5, err_msg=method)
        else:
            np.testing.assert_array_equal(answer, expected, err_msg=method)


@pytest.mark.parametrize("archive", ARCHIVES)
def test_a_cache_opens(archive, tmp_path):
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(tmp_path)
    store = Store(offline=True, cache_dir=tmp_path / "cache")
    for name, labels in (("letter", [0, 1, 0]), ("colon", [1, 0, 1])):
        dataset = store.load(name)
        assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1.5], [2.5], [0]], labels)
        assert store.availability(name) == "cache"


@pytest.mark.parametrize(("archive", "name"), members("suites/", ".toml"))
def test_a_suite_file_gives_the_values_that_it_gave(archive, name, tmp_path):
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(tmp_path)
    keys = ["dataset", "method", "protocol", "split", "metric"]
    expected = pd.read_csv((tmp_path / name).with_suffix(".csv")).set_index(keys).value
    expected = expected.drop(["coverage", "interval_width"], level="metric", errors="ignore")  # they left out the bias
    # The releases scaled the features before the folds. On these datasets, this key does that and nothing else.
    (tmp_path / name).write_text(f"prepare_on_all_rows = true\n{(tmp_path / name).read_text()}")
    found = run_suite(tmp_path / name, out=tmp_path / "out").frame.set_index(keys).value
    # Processors round ARD's float32 sums differently. Another split or bag moves a value far more.
    np.testing.assert_allclose(found.reindex(expected.index), expected, rtol=1e-3, atol=1e-6)
