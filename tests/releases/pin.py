"""Stores what a release wrote and answered: `python tests/releases/pin.py OUT.zip`, with that release imported.

A stored archive is never made again. It stands for users' files.
"""

import hashlib
import inspect
import json
import pickle
import sys
import tempfile
import zipfile
from importlib import import_module, metadata
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import priorbench
from priorbench import datasets

LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "quapy")
EXPORTING = ("", ".datasets", ".reports", ".core.protocols")
DOCUMENTED = {
    ".errors": ["InputError", "DatasetUnavailable", "IncompleteRunWarning"],
    ".core.precomputed": ["PrecomputedPosteriors"],
    ".core.metrics": ["ae", "se", "nae", "rae", "kld", "nkld", "weight_mse", "calibration_error"],
}
SUITES = {
    "classes": """
kind = "classification"
splits = 2
dataset = [
  { name = "breast-cancer" },
  { name = "wine", train_prevalence = [0.5, 0.3, 0.2] },
  { synthetic = { rows = 80, features = 8, informative = 3, test_rows = 50 } },
]
method = [{ name = "ard", params = { max_iter = 50, tol = 0 } }, { name = "logreg", params = { C = [0.1, 1.0] } }]
""",
    "prevalences": """
kind = "quantification"
splits = 2
seed = 3
dataset = [{ name = "breast-cancer" }, { name = "wine" }]
method = [
  { name = "leip" }, { name = "leip-smoothed" }, { name = "emq", intervals = true }, { name = "emq-bcts" },
  { name = "cc" }, { name = "pcc" }, { name = "acc" }, { name = "pacc" }, { name = "bbse-hard" },
  { name = "bbse-soft" }, { name = "kdey-ml", tune = { bandwidth = [0.05, 0.2] } },
  { name = "emq", classifier = "knn" }, { name = "pacc", label = "held-out", params = { val_split = 0.4 } },
]
protocol = [
  { name = "app", classes = "two", bag_size = 30, n_prevalences = 5, repeats = 2 },
  { name = "upp", bag_size = 40, n_bags = 8, min_prevalence = 0 },
  { name = "npp", bag_size = 20, n_bags = 4, replace = false },
  { name = "dirichlet", alpha = 1, bag_size = 30, n_bags = 4 },
  { name = "tweak-one", rho = 1, tweaked_class = 1, bag_size = 30, n_bags = 4 },
]
""",
}


def arguments(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[one.name, one.kind.name, None if one.default is one.empty else repr(one.default)] for one in parameters]


def public_names():
    """Dotted path -> arguments, for every public name and for what our classes define."""
    from typer.main import get_command

    from priorbench.cli import app

    found = {}
    for module, names in (
        {name: import_module(f"priorbench{name}").__all__ for name in EXPORTING} | DOCUMENTED
    ).items():
        for name in names:
            value = getattr(import_module(f"priorbench{module}"), name)
            found[f"priorbench{module}:{name}"] = arguments(value)
            ours = [base for base in getattr(value, "__mro__", ()) if base.__module__.startswith("priorbench")]
            for member in {member for base in ours for member in vars(base) if not member.startswith(("_", "model_"))}:
                if inspect.isroutine(getattr(value, member)):
                    found[f"priorbench{module}:{name}.{member}"] = arguments(getattr(value, member))
    commands = get_command(app).commands
    return found, {name: [flag for one in command.params for flag in one.opts] for name, command in commands.items()}


def answer(fitted, method, argument):
    found = getattr(fitted, method)(argument)
    return found.select_dtypes("number").to_numpy(float) if isinstance(found, pd.DataFrame) else found


def share_estimators():
    """Name -> a fitted ShareEstimator, and new data for it."""
    X, y = load_wine(return_X_y=True, as_frame=True)
    words = np.array(["dry red wine", "sweet red wine", "dry white wine"])
    rng = np.random.default_rng(0)
    frame = X.iloc[:, :3].assign(cellar=rng.choice(list("ab"), len(y)), text=words[y], label=y)
    frame.iloc[::9, 0] = np.nan
    new = frame.drop(columns="label")[::2]
    dated = pd.concat([frame] * 3).sample(frac=1, random_state=0).assign(week=np.arange(3 * len(y)) // 50)
    rows = X.to_numpy()[:, :3]
    options = {"target": "label", "text_column": "text", "classifier": "logreg"}
    return {
        "ShareEstimator": (priorbench.ShareEstimator(frame, method="emq", **options), new),
        "ShareEstimator-time": (priorbench.ShareEstimator(dated, time="week", **options), new),
        "ShareEstimator-default": (
            priorbench.ShareEstimator((rows[::6], y.to_numpy()[::6])),
            rows[::2],
        ),
    }


def fitted_objects():
    """Name -> the object, and its calls as (method, argument, answer)."""
    X, y = load_wine(return_X_y=True)
    X = scale(X)
    found = {}

    def keep(name, fitted, argument, *methods):
        calls = [(one, argument, answer(fitted, one, argument)) for one in methods if hasattr(fitted, one)]
        found[name] = fitted, calls  # after the calls, so that what they cache is stored too

    for name in ("ARDClassifier", "AdaptiveARDClassifier"):
        for classes, labels in (("two", y == 1), ("three", y)):
            keep(f"{name}-{classes}", getattr(priorbench, name)().fit(X[::2], labels[::2]), X[1::6], "predict_proba")
    quantifiers = {name: {} for name in import_module("priorbench.core.quantifiers").__all__}
    del quantifiers["SoftQuantifier"]
    for name, options in (quantifiers | {"EMQ-bcts": {"calib": "bcts"}, "KDEyHD": {"montecarlo_trials": 60}}).items():
        kind = getattr(priorbench, name.partition("-")[0], None)
        if kind is None:
            continue
        if "classifier" in inspect.signature(kind).parameters:
            options["classifier"] = LogisticRegression()
        if name == "OneVsAll":
            options["binary_quantifier"] = priorbench.DyS(LogisticRegression())
        labels = y == 1 if hasattr(kind, "pos_label") else y
        fitted = kind(**options).fit(X[::2, :3], labels[::2])
        offered = ["predict_interval"] if hasattr(fitted, "predict_interval") else []
        keep(name, fitted, X[1::2, :3], "predict", "predict_proba", *offered)
    for name, (fitted, new) in share_estimators().items():
        keep(name, fitted, new, "estimate")
    keep("PrecomputedPosteriors", priorbench.PrecomputedPosteriors().fit(np.eye(3), list("abc")), np.eye(3), "predict")
    for name in ("APP", "UPP", "NPP", "Dirichlet", "TweakOne"):
        few = {"n_prevalences": 3, "repeats": 1} if name == "APP" else {"n_bags": 3}
        keep(name, getattr(priorbench, name)(10, **few), y, "bags")
    frame = pd.DataFrame({"x": X[:20, 0], "town": list("ab") * 10, "text": ["red wine", "white wine"] * 10})
    for name, data in {
        "table": datasets.from_memory(frame, y[50:70], name="table", text_column="text"),
        "numbers": datasets.from_memory(frame[["x"]], y[50:70], name="numbers"),
    }.items():
        keep(f"preprocessor-{name}", datasets.make_preprocessor(data).fit(data.X), data.X, "transform")
    return found


def cache_entries():
    """Files as a download leaves them, with made-up content."""
    arff = b"@relation r\n@attribute class {a,b}\n@attribute x real\n@data\na,1.5\nb,2.5\na,0\n"
    about = {"origin": "OpenML 6", "target": "class", "ignore": [], "citation": "OpenML 6: toy, version 1"}
    manifest = json.dumps({"sha256": hashlib.sha256(arff).hexdigest(), "about": about})
    return {
        f"cache/datasets-v1/openml-{name}.arff{end}": content
        for name in ("6", "colon")
        for end, content in (("", arff), (".manifest.json", manifest))
    }


def main(out):
    names, flags = public_names()
    about = {"versions": {name: metadata.version(name) for name in LIBRARIES}, "names": names, "flags": flags}
    with zipfile.ZipFile(out, "x", zipfile.ZIP_LZMA) as archive, tempfile.TemporaryDirectory() as scratch:
        archive.writestr("about.json", json.dumps(about))
        for name, stored in fitted_objects().items():
            archive.writestr(f"pickles/{name}.pickle", pickle.dumps(stored))
        for name, content in cache_entries().items():
            archive.writestr(name, content)
        for name, text in SUITES.items():
            (suite := Path(scratch, f"{name}.toml")).write_text(text)
            frame = priorbench.run(suite, out=Path(scratch, name), quiet=True).frame
            archive.write(suite, f"suites/{suite.name}")
            archive.writestr(f"suites/{name}.csv", frame[~frame.metric.str.endswith("_seconds")].to_csv(index=False))


if __name__ == "__main__":
    main(sys.argv[1])
