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
import sklearn
from packaging.version import Version
from scipy import sparse

from priorbench.datasets import READER_KEYS, Store
from priorbench.errors import InputError
from tests.harness import run_suite
from tests.releases import pin

ARCHIVES = sorted(Path(__file__).parent.glob("release-*.zip"))
MONTE_CARLO = {"BayesianCC": 0.015}  # a tenth of the posterior's spread, for each of two samplers
EARLY = ("release-a401890", "release-ce6228c")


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
        for name, _, default in before:
            if name in ("call_all", "more") or (name in keys and name not in defaults):  # in no user doc
                continue
            # Two defaults follow the machine and the release, and label_rows=None draws what its default did.
            is_free = name in ("jobs", "format_version", "label_rows") or (default or "<function").startswith(
                "<function"
            )
            assert name in defaults and (is_free or default == defaults[name]), f"{path}: {name}"
        required = {name for name, kind, default in now if default is None and not kind.startswith("VAR")}
        assert required <= {name for name, _, default in before if default is None}, path


@pytest.mark.parametrize("archive", ARCHIVES)
def test_every_command_takes_the_flags_that_it_took(archive):
    now = pin.public_names()[1]
    for command, flags in json.loads(read(archive, "about.json"))["flags"].items():
        assert set(flags) <= set(now[command])


def check_interval(fitted, X, stored, release):
    """Before 1ed3482 the bounds left out the method's bias. A fit that kept no validation rows says how to get some."""
    if fitted.validation_labels_ is None:
        assert type(fitted).__name__ == "EMQ"
        with pytest.raises(InputError, match="val_split=5"):
            fitted.predict_interval(X)
    elif release in EARLY:
        low, high = fitted.predict_interval(X).T
        assert ((low <= fitted.predict(X)) & (fitted.predict(X) <= high)).all()
        assert 0.3 < (high - low).mean() / np.diff(stored).mean() < 4
    else:
        is_random = type(fitted).__name__ in ("KDEyHD", "BayesianCC")  # 60 probes without a seed, and a sampler
        np.testing.assert_allclose(fitted.predict_interval(X), stored, atol=0.2 if is_random else 1e-4)


@pytest.mark.parametrize(("archive", "name"), members("pickles/", ".pickle"))
def test_a_pickle_answers_as_it_did(archive, name):
    versions = json.loads(read(archive, "about.json"))["versions"]
    if b"pandas" in read(archive, name) and Version(pd.__version__).major < Version(versions["pandas"]).major:
        pytest.skip(f"pandas cannot open what its later version {versions['pandas']} stored")
    has_other_trees = Version(sklearn.__version__) >= Version("1.10") > Version(versions["scikit-learn"])
    if b"sklearn.tree" in read(archive, name) and has_other_trees:
        pytest.skip("scikit-learn 1.10 cannot open the trees that its earlier versions stored")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Trying to unpickle")
        fitted, calls = pickle.loads(read(archive, name))
    assert calls
    for method, argument, expected in calls:
        if method == "predict_interval":
            check_interval(fitted, argument, expected, archive.stem)
            continue
        answer = pin.answer(fitted, method, argument)
        if method == "estimate":  # the stored intervals did not hold, so only the estimates, rows and PCC must agree
            estimate, low, high, _, shift_p, _ = answer.T
            assert not ((low > estimate) | (high < estimate)).any()
            assert np.isnan(low[shift_p < 0.05]).all()
            answer, expected = answer[:, [0, 3, 5]], expected[:, [0, 3, 5]]
        answer, expected = (one.toarray() if sparse.issparse(one) else one for one in (answer, expected))
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(answer, expected, atol=MONTE_CARLO.get(Path(name).stem, 1e-5), err_msg=method)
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


def stored_and_found(archive, name, folder, first_line=""):
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(folder)
    keys = ["dataset", "method", "protocol", "split", "metric"]
    stored = pd.read_csv((folder / name).with_suffix(".csv")).set_index(keys).value
    if archive.stem in EARLY:  # their intervals left out the bias
        stored = stored.drop(["coverage", "interval_width"], level="metric", errors="ignore")
    (folder / name).write_text(first_line + (folder / name).read_text())
    found = run_suite(folder / name, out=folder / "out").frame.set_index(keys).value
    return stored, found.reindex(stored.index)


# Processors round ARD's float32 sums differently. Another split or bag moves a value far more.
CLOSE = {"rtol": 1e-3, "atol": 1e-6}


@pytest.mark.parametrize(("archive", "name"), members("suites/", ".toml"))
def test_an_unchanged_suite_file_gives_the_values_that_it_gave(archive, name, tmp_path):
    stored, found = stored_and_found(archive, name, tmp_path)
    is_kept = np.full(len(stored), True)
    if archive.stem in EARLY:  # they scaled the validation rows with the others, which was a leak
        is_kept = stored.index.get_level_values("method").str.fullmatch(r"ard|logreg.*|cc|pcc|emq|emq\+knn")
    assert is_kept.sum() > 50
    np.testing.assert_allclose(found[is_kept], stored[is_kept], **CLOSE)


@pytest.mark.parametrize("release", EARLY)
def test_the_upgrade_step_brings_back_the_values_that_rested_on_a_leak(release, tmp_path):
    archive = Path(__file__).with_name(f"{release}.zip")
    stored, found = stored_and_found(archive, "suites/prevalences.toml", tmp_path, "prepare_on_all_rows = true\n")
    np.testing.assert_allclose(found, stored, **CLOSE)
