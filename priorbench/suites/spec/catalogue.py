"""The methods that a suite can ask for by name."""

from dataclasses import dataclass, field
from typing import Any

from priorbench.core.classifiers.calibration import CALIBRATIONS
from priorbench.core.classifiers.order import PENALTY_STRENGTHS, POLYNOMIAL_WEIGHTS


@dataclass(frozen=True)
class MethodEntry:
    """A method of the catalogue: the class to import, its parameters, and those that it tunes by default."""

    import_path: str
    description: str
    params: dict[str, Any] = field(default_factory=dict)
    tune: dict[str, list[Any]] = field(default_factory=dict)
    family: str = ""  # the entry that this is a variant of, by `factors`
    factors: dict[str, Any] = field(default_factory=dict)
    calibrated: dict[str, Any] | None = None  # a soft quantifier's params beside `calib`, for NAME-bcts and the like


def _log_spaced(low: float, high: float) -> list[float]:
    return [10 ** (low + step * (high - low) / 9) for step in range(10)]


DOCUMENTED_ARD: dict[str, Any] = {"learning_rate": 0.02, "max_iter": 200, "tol": 0}
_LOGISTIC = "sklearn.linear_model:LogisticRegression"
_CROSS_VALIDATED = {"cv": 5, "scoring": "neg_log_loss"}

CLASSIFIERS = {
    "ard": MethodEntry("priorbench:ARDClassifier", "ARD logistic regression, as published"),
    "ard-200": MethodEntry(
        "priorbench:ARDClassifier", "ARD with the published 200 steps", DOCUMENTED_ARD, family="ard"
    ),
    "adaptive-ard": MethodEntry("priorbench:AdaptiveARDClassifier", "ARD with a learnt hyperprior"),
    "logreg": MethodEntry(_LOGISTIC, "L2 logistic regression, C = 1", {"max_iter": 1000}),
    "l1": MethodEntry(_LOGISTIC, "L1 logistic regression, C = 0.1", {"l1_ratio": 1, "solver": "liblinear", "C": 0.1}),
    "l1-cv": MethodEntry(
        f"{_LOGISTIC}CV",
        "L1 logistic regression, C by 5-fold log-loss",
        {"l1_ratios": (1,), "solver": "liblinear", "Cs": _log_spaced(-2.5, 1), **_CROSS_VALIDATED},
    ),
    "l2-cv": MethodEntry(
        f"{_LOGISTIC}CV",
        "L2 logistic regression, C by 5-fold log-loss",
        {"l1_ratios": (0,), "max_iter": 1000, "Cs": _log_spaced(-4, 2), **_CROSS_VALIDATED},
    ),
    "majority": MethodEntry("sklearn.dummy:DummyClassifier", "Always the largest training class"),
    "forest": MethodEntry("sklearn.ensemble:RandomForestClassifier", "Random forest of 100 trees"),
    "knn": MethodEntry("sklearn.neighbors:KNeighborsClassifier", "Five nearest neighbours"),
    "boosting": MethodEntry("priorbench.core.classifiers.boosting:Boosting", "Gradient-boosted trees"),
    "mlp": MethodEntry("sklearn.neural_network:MLPClassifier", "A network with one hidden layer of 100 units"),
    "stack": MethodEntry(
        "priorbench.core.classifiers.stack:StackedClassifier", "Unlike learners, blended by out-of-fold log-loss"
    ),
    "cumulative": MethodEntry(
        "priorbench:CumulativeClassifier", "A logistic regression for each cut of ordered classes"
    ),
    "enet-cv": MethodEntry(
        "priorbench.core.classifiers.elastic_net:ElasticNetLogisticCV", "Elastic net, strength by 5-fold log-loss"
    ),
}


def _steadier_emq(variant: str, key: str, values: list[float]) -> MethodEntry:
    description = f"EMQ, {key.replace('_', ' ')} chosen on validation bags"
    return MethodEntry("priorbench:EMQ", description, tune={key: values}, family="emq", factors={"variant": variant})


_TWO_CLASSES = {
    "hdy": MethodEntry("priorbench:HDy", "Hellinger matching at eleven numbers of bins (two classes)", calibrated={}),
    "dys": MethodEntry("priorbench:DyS", "Matching of one histogram (two classes)", calibrated={}),
    "smm": MethodEntry("priorbench:SMM", "Matching of the mean posterior (two classes)", calibrated={}),
    "sord": MethodEntry("priorbench:SORD", "Matching of posteriors without bins (two classes)", calibrated={}),
    "t50": MethodEntry("priorbench:T50", "Adjusted count where half the positives pass (two classes)"),
    "max": MethodEntry("priorbench:MAX", "Adjusted count where the two rates differ most (two classes)"),
    "x": MethodEntry("priorbench:X", "Adjusted count where the two error rates cross (two classes)"),
    "ms": MethodEntry("priorbench:MS", "Median of the adjusted counts at all thresholds (two classes)"),
    "ms2": MethodEntry("priorbench:MS2", "Median sweep over the reliable thresholds (two classes)"),
}
_ORDINAL = {
    "o-pacc": MethodEntry(
        "priorbench:OPACC", "PACC with smooth shares (ordered classes)", tune={"smoothness": PENALTY_STRENGTHS}
    ),
    "o-emq": MethodEntry(
        "priorbench:OEMQ",
        "EMQ with smooth priors (ordered classes)",
        tune={"smoothness": POLYNOMIAL_WEIGHTS, "degree": [0, 1]},
    ),
    "o-edy": MethodEntry(
        "priorbench:OEDy",
        "EDy by the earth mover's distance, with smooth shares (ordered classes)",
        tune={"smoothness": PENALTY_STRENGTHS},
    ),
    "pdf": MethodEntry("priorbench:PDF", "Histograms of the expected class (ordered classes)"),
}
_UNCALIBRATED = {
    "cc": MethodEntry("priorbench:CC", "Classify and count"),
    "pcc": MethodEntry("priorbench:PCC", "Mean posterior", calibrated={}),
    "acc": MethodEntry("priorbench:ACC", "Adjusted count"),
    "pacc": MethodEntry("priorbench:PACC", "Adjusted mean posterior", calibrated={}),
    "bbse-hard": MethodEntry("priorbench:BBSEhard", "Black-box shift estimation from labels"),
    "bbse-soft": MethodEntry("priorbench:BBSEsoft", "Black-box shift estimation from posteriors", calibrated={}),
    "rlls": MethodEntry("priorbench:RLLS", "BBSE with class weights shrunk towards 1", calibrated={}),
    "bayes-cc": MethodEntry("priorbench:BayesianCC", "Posterior mean, from the counts of predicted labels"),
    "fm": MethodEntry("priorbench:FM", "Friedman's adjusted count of posteriors above the prior", calibrated={}),
    # EM is only consistent with the prior that the calibrated posteriors imply.
    "emq": MethodEntry("priorbench:EMQ", "Expectation maximisation", calibrated={"exact_train_prev": False}),
    "emq-smoothed": _steadier_emq("smoothed", "smoothing", [0.0, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2]),
    "emq-damped": _steadier_emq("damped", "damping", [step / 10 for step in range(1, 11)]),
    "emq-map": _steadier_emq("map", "prior_count", [1.0, 2.0, 5.0, 10.0]),
    "leip": MethodEntry("priorbench:LEIP", "Incremental prior update, as published", calibrated={}),
    "leip-smoothed": MethodEntry(
        "priorbench:LEIP",
        "LEIP, count smoothing chosen on validation bags",
        tune={"count_smoothing": [0.0, 1.0, 5.0, 20.0, 100.0]},
        family="leip",
        factors={"variant": "smoothed"},
    ),
    "kdey-ml": MethodEntry("priorbench:KDEyML", "Mixture of kernel densities, by maximum likelihood", calibrated={}),
    "auto": MethodEntry("priorbench:AutoQuantifier", "A blend chosen on validation data"),
    "bag-trained": MethodEntry("priorbench:BagTrained", "Learns from labelled bags how far to adjust"),
    "contexts": MethodEntry("priorbench:RecurringContexts", "Finds which known site or device a bag is from"),
    "dmy": MethodEntry("priorbench:DMy", "Histograms of all posteriors, by Hellinger distance", calibrated={}),
    "edy": MethodEntry("priorbench:EDy", "Posteriors matched by energy distance", calibrated={}),
    "kdey-hd": MethodEntry("priorbench:KDEyHD", "Kernel densities, by Hellinger distance", calibrated={}),
    "kdey-cs": MethodEntry("priorbench:KDEyCS", "Kernel densities, by Cauchy-Schwarz divergence", calibrated={}),
    "hdx": MethodEntry("priorbench:DMx", "Histograms of the features, by Hellinger distance"),
    "edx": MethodEntry("priorbench:EDx", "Features matched by energy distance"),
    "mlpe": MethodEntry("priorbench:MLPE", "The training shares"),
    **_ORDINAL,
    **_TWO_CLASSES,
    **{
        f"{name}-ova": MethodEntry(
            "priorbench:OneVsAll", f"{name} for each class against the others", {"binary_quantifier": name}
        )
        for name in _TWO_CLASSES
    },
}
QUANTIFIERS = _UNCALIBRATED | {
    f"{name}-{calib}": MethodEntry(
        entry.import_path,
        f"{name} after {calib} calibration",
        params={"calib": calib} | entry.calibrated,
        family=name,
        factors={"calib": calib},
    )
    for name, entry in _UNCALIBRATED.items()
    if entry.calibrated is not None
    for calib in CALIBRATIONS
}
