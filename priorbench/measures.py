"""Every metric, in one table: how it is computed, named, shown and ranked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from priorbench.core import metrics


class Estimates(NamedTuple):
    """A quantifier's answers. The first two are (bags, classes), and `eps` is (bags, 1)."""

    true: np.ndarray
    estimated: np.ndarray
    train_prevalence: np.ndarray
    eps: np.ndarray

    @classmethod
    def of(cls, true: np.ndarray, estimated: np.ndarray, train: np.ndarray, sizes: np.ndarray) -> "Estimates":
        return cls(true, estimated.clip(0, None), train, 1 / (2 * sizes[:, None]))  # optimisers overshoot zero


class Predictions(NamedTuple):
    """A classifier's answers. `scores` are the posteriors, or else its decision function, where it has either."""

    labels: np.ndarray
    predicted: np.ndarray
    posteriors: np.ndarray | None
    scores: np.ndarray | None


@dataclass(frozen=True)
class Measure:
    """With `of_bags` or `of_predictions`, suites record it and reports show it. The rest come from a fit itself."""

    title: str
    sign: int = 0  # times the value gives a loss; 0 where neither more nor less is better
    decimals: int | None = None  # None: three significant digits
    factor: float = 1.0
    is_time: bool = False
    is_error: bool = False  # positive and skewed, so compared by ratios and tested on a log scale
    ceiling: Callable[[int], float] = lambda n_classes: np.inf  # no value is above it, and none is below 0
    of_bags: Callable[[Estimates], np.ndarray] | None = None  # a value for each bag
    is_smoothed: bool = False  # by each bag's size
    over_bags: Callable[[np.ndarray], Any] = np.mean
    of_predictions: Callable[[Predictions], float | None] | None = None  # None where it does not apply
    of_rows: Callable[[Predictions], np.ndarray | None] | None = None  # where it is a mean over the test rows

    @property
    def noun(self) -> str:
        """The title as it reads inside a sentence."""
        title = self.title.removesuffix(" (%)")
        return title[0].lower() + title[1:] if title[1].islower() else title


def _one(n_classes: int) -> float:
    return 1.0


def _all_on_a_wrong_class(n_classes: int) -> float:
    return 2 / n_classes


def _percent(title: str, sign: int, **more: Any) -> Measure:
    return Measure(f"{title} (%)", sign, decimals=1, factor=100, ceiling=_one, **more)


def _error(title: str, decimals: int | None = None, **more: Any) -> Measure:
    return Measure(title, 1, decimals, is_error=True, **more)


def _is_right(answers: Predictions) -> np.ndarray:
    return (answers.predicted == answers.labels).astype(float)


def _surprise(answers: Predictions) -> np.ndarray | None:
    rows = answers.posteriors
    if rows is None:
        return None
    eps = np.finfo(rows.dtype).eps  # as scikit-learn clips
    return -np.log((rows[np.arange(len(rows)), answers.labels] / rows.sum(axis=1)).clip(eps, 1 - eps))


def _log_loss(answers: Predictions) -> float | None:
    return None if (losses := _surprise(answers)) is None else float(losses.mean())


def _auc(answers: Predictions) -> float | None:
    from sklearn.metrics import roc_auc_score

    scores = answers.scores
    if scores is None or len(present := np.unique(answers.labels)) < 2:
        return None
    scored = present[1:] if scores.shape[1] == 2 else present
    return float(np.mean([roc_auc_score(answers.labels == k, scores[:, k]) for k in scored]))


def _calibration_error(answers: Predictions) -> float | None:
    return None if answers.posteriors is None else metrics.calibration_error(answers.labels, answers.posteriors)


def _weight_mse(bags: Estimates) -> np.ndarray:
    return metrics.weight_mse(bags.true, bags.estimated, bags.train_prevalence)


MEASURES = {
    "accuracy": _percent("Accuracy", -1, of_predictions=lambda answers: _is_right(answers).mean(), of_rows=_is_right),
    "log_loss": _error("Log-loss", 3, of_predictions=_log_loss, of_rows=_surprise),
    "auc": Measure("AUC", -1, 3, ceiling=_one, of_predictions=_auc),
    "calibration_error": _error("Calibration error", 3, ceiling=_one, of_predictions=_calibration_error),
    "n_selected": Measure("Selected features", 0, 1),
    "n_false_selected": Measure("Irrelevant features selected", 1, 1),
    "support_f1": Measure("Support F1", -1, 2, ceiling=_one),
    "weight_coverage": _percent("Non-zero weights inside their 95% interval", 0),
    "fit_seconds": Measure("Fit time", is_time=True),
    "mae": _error("MAE", 4, ceiling=_all_on_a_wrong_class, of_bags=lambda bags: metrics.ae(bags.true, bags.estimated)),
    "mrae": _error("MRAE", 3, is_smoothed=True, of_bags=lambda bags: metrics.rae(bags.true, bags.estimated, bags.eps)),
    "mse": _error("MSE", ceiling=_all_on_a_wrong_class, of_bags=lambda bags: metrics.se(bags.true, bags.estimated)),
    "mkld": _error("Mean KLD", is_smoothed=True, of_bags=lambda bags: metrics.kld(bags.true, bags.estimated, bags.eps)),
    "mnkld": _error(
        "Mean NKLD",
        is_smoothed=True,
        ceiling=_one,
        of_bags=lambda bags: metrics.nkld(bags.true, bags.estimated, bags.eps),
    ),
    "mnae": _error("Mean NAE", 4, ceiling=_one, of_bags=lambda bags: metrics.nae(bags.true, bags.estimated)),
    "weight_mse": _error("Weight MSE", of_bags=_weight_mse),
    "median_weight_mse": _error("Median weight MSE", of_bags=_weight_mse, over_bags=np.median),
    "corrected_accuracy": _percent("Accuracy after prior correction", -1),
    "locked_out": _percent("Bags in which LEIP locked out a class that was present", 0),
    "shift_rejected": _percent("Bags on which the shift test fires at 5%", 0),
    "coverage": _percent("Coverage of 95% intervals", 0),
    "interval_width": Measure("Width of 95% intervals", 0, 4, ceiling=_one),
    "bag_seconds": Measure("Time per bag", is_time=True),
}


def score_bags(bags: Estimates) -> dict[str, float]:
    return {name: float(one.over_bags(one.of_bags(bags))) for name, one in MEASURES.items() if one.of_bags}


def score_predictions(answers: Predictions) -> dict[str, float]:
    values = {name: one.of_predictions(answers) for name, one in MEASURES.items() if one.of_predictions}
    return {name: float(value) for name, value in values.items() if value is not None}
