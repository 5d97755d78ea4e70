"""The methods that a suite can ask for by name."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Entry:
    import_path: str
    description: str
    params: dict[str, Any] = field(default_factory=dict)
    tune: dict[str, list[Any]] = field(default_factory=dict)


def _log_spaced(low: float, high: float) -> list[float]:
    return [10 ** (low + step * (high - low) / 9) for step in range(10)]


_LOGISTIC = "sklearn.linear_model:LogisticRegression"
_CROSS_VALIDATED = {"cv": 5, "scoring": "neg_log_loss"}

CLASSIFIERS = {
    "ard": Entry("priorbench:ARDClassifier", "ARD logistic regression, as published"),
    "adaptive-ard": Entry("priorbench:AdaptiveARDClassifier", "ARD with a learnt hyperprior"),
    "logreg": Entry(_LOGISTIC, "L2 logistic regression, C = 1", {"max_iter": 1000}),
    "l1": Entry(_LOGISTIC, "L1 logistic regression, C = 0.1", {"l1_ratio": 1, "solver": "liblinear", "C": 0.1}),
    "l1-cv": Entry(
        f"{_LOGISTIC}CV",
        "L1 logistic regression, C by 5-fold log-loss",
        {"l1_ratios": (1,), "solver": "liblinear", "Cs": _log_spaced(-2.5, 1), **_CROSS_VALIDATED},
    ),
    "l2-cv": Entry(
        f"{_LOGISTIC}CV",
        "L2 logistic regression, C by 5-fold log-loss",
        {"l1_ratios": (0,), "max_iter": 1000, "Cs": _log_spaced(-4, 2), **_CROSS_VALIDATED},
    ),
    "forest": Entry("sklearn.ensemble:RandomForestClassifier", "Random forest of 100 trees"),
    "knn": Entry("sklearn.neighbors:KNeighborsClassifier", "Five nearest neighbours"),
}

_QUAPY = "quapy.method.aggregative"
_UNCALIBRATED = {
    "cc": Entry("priorbench:CC", "Classify and count"),
    "pcc": Entry("priorbench:PCC", "Mean posterior"),
    "acc": Entry("priorbench:ACC", "Adjusted count"),
    "pacc": Entry("priorbench:PACC", "Adjusted mean posterior"),
    "bbse-hard": Entry("priorbench:BBSEhard", "Black-box shift estimation from labels"),
    "bbse-soft": Entry("priorbench:BBSEsoft", "Black-box shift estimation from posteriors"),
    "emq": Entry("priorbench:EMQ", "Expectation maximisation"),
    "leip": Entry("priorbench:LEIP", "Incremental prior update, as published"),
    "leip-smoothed": Entry(
        "priorbench:LEIP",
        "LEIP, count smoothing chosen on validation bags",
        tune={"count_smoothing": [0.0, 1.0, 5.0, 20.0, 100.0]},
    ),
    "kdey-ml": Entry("priorbench:KDEyML", "Mixture of kernel densities, by maximum likelihood"),
    "auto": Entry("priorbench:AutoQuantifier", "A blend chosen on validation data"),
    "hdy": Entry(f"{_QUAPY}:HDy", "QuaPy's Hellinger matching (two classes)"),
    "dys": Entry(f"{_QUAPY}:DyS", "QuaPy's distribution matching (two classes)"),
    "ms": Entry(f"{_QUAPY}:MS", "QuaPy's median sweep (two classes)"),
    "dmy": Entry(f"{_QUAPY}:DMy", "QuaPy's histogram matching (slow)"),
}
CALIBRATIONS = ("ts", "bcts", "nbvs", "vs")


def _calibrated(name: str, calib: str) -> Entry:
    entry = _UNCALIBRATED[name]
    # EM is only consistent with the prior that the calibrated posteriors imply.
    params: dict[str, Any] = {"calib": calib, "exact_train_prev": False} if name == "emq" else {"calib": calib}
    return Entry(entry.import_path, f"{name} after {calib} calibration", params)


QUANTIFIERS = _UNCALIBRATED | {
    f"{name}-{calib}": _calibrated(name, calib)
    for name in ("leip", "emq", "pcc", "pacc", "bbse-soft", "kdey-ml")
    for calib in CALIBRATIONS
}
BY_KIND = {"classification": CLASSIFIERS, "quantification": QUANTIFIERS}
