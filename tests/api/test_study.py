"""A run folder's study/ repeats the run, from any folder, without the files that it was made from."""

import runpy
import shutil
import sys
import textwrap
import tomllib
from importlib import metadata

import pytest
from sklearn.datasets import load_wine

from priorbench.errors import InputError
from priorbench.reports import redraw
from priorbench.results.study import Study, study_files
from tests.harness import numbers, run_suite, shortcuts, write_suite

SECRET = "hunter2-secret"
SUITE = """
    kind = "quantification"
    dataset = [{ name = "iris" }, { name = "wine" }]
    protocol = [{ name = "upp", n_bags = 10, bag_size = 20 }, { name = "npp", datasets = ["iris"] }]
    method = [
        { name = "cc" },
        { import = "unused:mean" },
        { import = "mine:powered", params = { power = [1, 2, 3] } },
    ]
    table = [{ methods = ["cc"] }, { metric = "mrae" }]
"""
FILES = {
    "mine.py": """
        import importlib
        import os
        import markdown_it

        def powered(posteriors, power):
            from parts.means import normalised
            os.environ.get("STUDY_TOKEN")
            importlib.import_module("parts." + "late")
            return normalised(posteriors**power)
    """,
    "unused.py": "def mean(posteriors): return posteriors.mean(axis=0)",
    "parts/__init__.py": "",
    "parts/means.py": "from . import sums\ndef normalised(rows): return sums.total(rows) / rows.sum()",
    "parts/sums.py": "def total(rows): return rows.sum(axis=0)",
    "parts/late.py": "",
    "parts/private.py": "KEY = 1",
}
SCRIPT = """
    import functools
    import os
    import numpy as np
    import scipy.special
    from sklearn.datasets import load_wine
    from sklearn.frozen import FrozenEstimator
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler
    import priorbench

    X, y = load_wine(return_X_y=True)
    raw = os.environ["STUDY_TOKEN"]
    TOKEN = raw.strip()
    SETTINGS = {"floor": 0.0}
    SETTINGS["floor"] = 0.01

    def soft(posteriors, heat=1.0):
        # Kept as written.
        assert TOKEN and open("script.py" if os.path.exists("script.py") else os.devnull).close() is None
        return scipy.special.softmax(np.log(posteriors + SETTINGS["floor"]) / heat, axis=1).mean(axis=0)

    def with_heat(heat):
        return lambda posteriors: soft(posteriors, heat)

    class Base:
        def fit(self, X, y):
            self.shares_ = np.bincount(y) + self.prior
            return self

    class Prior(Base):
        def __init__(self, prior=None, token=""):
            self.prior = prior
            self.token = token

        def predict(self, X):
            return self.shares_ / self.shares_.sum()

    methods = {
        "soft": soft,
        "closure": with_heat(2.0),
        "partial": functools.partial(soft, heat=0.5),
        "prior": Prior(np.array([9.0, 0, 0]), token=f"Bearer {TOKEN}"),
        "pacc": priorbench.PACC(make_pipeline(MinMaxScaler(feature_range=(0, 2)), GaussianNB())),
        "emq": priorbench.EMQ(),
    }
    for k in (3, 4):
        methods[f"heat{k}"] = lambda p, k=k: soft(p, k)
    methods["left"], methods["right"] = lambda p: soft(p, 5), lambda p: soft(p, 6)
    suite = {"kind": "quantification", "splits": 1, "dataset": "wine", "protocol": {"name": "upp", "n_bags": 10}}
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    monkeypatch.setenv("STUDY_TOKEN", SECRET)
    yield tmp_path / "home"
    for name in [name for name in sys.modules if name.partition(".")[0] == "parts"]:
        del sys.modules[name]


def texts(results):
    study = results.path / "study"
    return {path.relative_to(study).as_posix(): path.read_text() for path in study.rglob("*") if path.is_file()}


def repeated(results, home, monkeypatch):
    """From a copy of study/, once the code that it was made from is gone."""
    shutil.copytree(results.path / "study", home.parent / "copy")
    for path in home.rglob("*.py"):
        path.unlink()
    monkeypatch.chdir(home.parent)
    return run_suite("copy/suite.toml", out="again", quiet=True)


def run_script(home, ending):
    (home / "script.py").write_text(textwrap.dedent(SCRIPT) + textwrap.dedent(ending))
    with shortcuts():
        return runpy.run_path("script.py", run_name="__main__")["results"]


def test_a_suite_file_with_flags(home, monkeypatch):
    for name, text in FILES.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(textwrap.dedent(text))
    load_wine(as_frame=True).frame.assign(site=lambda rows: rows.index // 4).to_csv("rows.csv", index=False)
    flags = {"data": "rows.csv", "target": "target", "group": "site", "read": {"drop": ["hue"]}, "seed": 7, "splits": 2}
    methods = ["powered[power=1]", "powered[power=3]", "pcc"]
    results = run_suite(write_suite(home, SUITE, "mine"), methods=methods, quiet=True, **flags)
    files = texts(results)
    assert set(files) == {"suite.toml", "requirements.txt", *FILES} - {"unused.py", "parts/private.py"}
    assert f"markdown-it-py=={metadata.version('markdown-it-py')}\n" in files["requirements.txt"]
    assert f"numpy=={metadata.version('numpy')}\n" in files["requirements.txt"]
    assert "STUDY_TOKEN" in files["suite.toml"]
    assert SECRET not in "".join(files.values())
    assert tomllib.loads(files["suite.toml"])["table"] == [{"metric": "mrae"}]
    shutil.rmtree(results.path / "study")
    with shortcuts():
        assert texts(redraw(results.path)) == files
    assert not results.failures
    assert numbers(repeated(results, home, monkeypatch)) == numbers(results)


@pytest.mark.parametrize(
    "call",
    [
        "priorbench.run(suite, methods=methods)",
        """priorbench.run(suite | {"classifier": GaussianNB(var_smoothing=0.1), "method": [
            methods, {"import": Prior, "label": "class", "params": {"prior": (1, 2, 3), "token": TOKEN}}
        ]})""",
    ],
    ids=["keyword", "dict"],
)
def test_the_objects_of_a_script(home, monkeypatch, call):
    results = run_script(home, f"results = {call}")
    files = texts(results)
    assert not results.failures
    assert set(files) == {"suite.toml", "requirements.txt", "study_objects.py"}
    assert "# Kept as written." in files["study_objects.py"]
    assert SECRET not in "".join(files.values())
    assert "load_wine" not in files["study_objects.py"]
    assert numbers(repeated(results, home, monkeypatch)) == numbers(results)


def test_data_and_fitted_models_are_named_but_not_held(home, monkeypatch, capsys):
    ending = """
        def peeking(posteriors):
            return np.bincount(y) / len(y)

        frozen = FrozenEstimator(GaussianNB().fit(X, y))
        keys = {"method": [peeking, {"name": "cc", "classifier": frozen}]}
        results = priorbench.run(suite | keys, data=X[::2], target=y[::2], test=(X[1::2], y[1::2]))
    """
    results = run_script(home, ending)
    files = texts(results)
    assert "study/ will lack y (it holds a large ndarray" in capsys.readouterr().err
    assert "this GaussianNB is more than its constructor's arguments" in files["suite.toml"]
    assert "Save it as data.csv" in files["suite.toml"]
    assert "Save them as data-test.csv" in files["suite.toml"]
    assert sum(map(len, files.values())) < 2500
    with pytest.raises(InputError, match="The study does not hold"):
        repeated(results, home, monkeypatch)


def test_several_suites_have_one_file_that_includes_them(home, monkeypatch):
    results = run_suite("quick", datasets="iris", methods=["logreg", "cc"], splits=1, quiet=True)
    assert len(results.manifest.sections) == 2
    assert numbers(repeated(results, home, monkeypatch)) == numbers(results)


def test_a_manifest_cannot_name_a_file_outside():
    with pytest.raises(InputError, match="outside study/"):
        study_files({"suite": Study(suite="", sources={"../mine.py": ""})}, "3.12")
