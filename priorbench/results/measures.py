"""Every measure, in one table: how it is computed from a record's raw outputs, and how it is named and ranked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from priorbench.common.wording import suggest
from priorbench.core import metrics
from priorbench.errors import InputError
from priorbench.results.factors import ORDER

SHIFT_TEST_LEVEL = 0.05
_ROUNDING = 1e-12


class Estimates(NamedTuple):
    """A quantifier's raw outputs for the bags of one protocol."""

    true: np.ndarray  # (bags, classes)
    estimated: np.ndarray  # (bags, classes)
    train_prevalence: np.ndarray
    eps: np.ndarray  # (bags, 1): the smoothing of relative errors, 1 / (2 × the bag's size)
    checked: np.ndarray | None = None  # the positions of the bags that have the next three
    bounds: np.ndarray | None = None  # (checked bags, classes, 2): intervals at the suite's level
    shift_p: np.ndarray | None = None  # (checked bags,): p-values of the shift test
    in_region: np.ndarray | None = None  # (checked bags,): whether a region that is no box held the true shares

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], train_prevalence: np.ndarray) -> "Estimates":
        """From the arrays that `evaluate` gives, which a record stores."""
        estimated = arrays["estimated"].clip(0, None)  # optimisers overshoot zero
        optional = {name: arrays.get(name) for name in cls._field_defaults}
        return cls(arrays["true"], estimated, train_prevalence, 1 / (2 * arrays["sizes"][:, None]), **optional)


class Predictions(NamedTuple):
    """A classifier's raw outputs for the test rows."""

    labels: np.ndarray
    predicted: np.ndarray
    posteriors: np.ndarray | None
    scores: np.ndarray | None  # the posteriors, or else the decision function

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Predictions":
        """From the arrays that a record stores."""
        posteriors = arrays.get("posteriors")
        return cls(arrays["labels"], arrays["predicted"], posteriors, arrays.get("scores", posteriors))


@dataclass(frozen=True)
class Measure:
    """A number that describes one method on one split.

    With `of_bags` or `of_predictions` it is computed from the raw outputs, so it applies to stored runs too. The
    others, such as timings, are noted while a task runs.

    Parameters
    ----------
    title : str
        Its name in tables and plots.
    sign : {1, -1, 0}
        1 if less is better, -1 if more is, and 0 if neither.
    decimals : int, optional
        How many to show. By default, three significant digits.
    factor : float
        What it is multiplied by for showing, such as 100 for percent.
    is_time : bool
        Whether it is in seconds.
    is_error : bool
        Whether it is positive and skewed, and so compared by ratios and tested on a log scale.
    is_squared : bool
        Whether it grows with the square of the distance from the truth.
    ceiling : callable
        Its largest possible value, from the number of classes.
    of_bags : callable, optional
        From `Estimates` to a value for each bag, or None where it does not apply.
    over_bags : callable
        From the bags' values to one.
    of_predictions : callable, optional
        From `Predictions` to a value, or None where it does not apply.
    of_rows : callable, optional
        From `Predictions` to a value for each test row, if it is their mean.
    needs : tuple of str
        The outputs that a method and a dataset must have between them, beyond estimates or predictions.
    """

    title: str
    sign: int = 0
    decimals: int | None = None
    factor: float = 1.0
    is_time: bool = False
    is_error: bool = False
    is_squared: bool = False
    ceiling: Callable[[int], float] = lambda n_classes: np.inf
    of_bags: Callable[[Estimates], np.ndarray | None] | None = None
    over_bags: Callable[[np.ndarray], Any] = np.mean
    of_predictions: Callable[[Predictions], float | None] | None = None
    of_rows: Callable[[Predictions], np.ndarray | None] | None = None
    needs: tuple[str, ...] = ()

    @property
    def noun(self) -> str:
        """The title as it reads inside a sentence."""
        title = self.title.removesuffix(" (%)")
        return title[0].lower() + title[1:] if title[1:2].islower() else title

    @property
    def is_quantification_error(self) -> bool:
        """Whether it says how far estimates are from the true shares."""
        return self.of_bags is not None and self.sign != 0

    @property
    def is_a_mean(self) -> bool:
        """Whether it is a mean over bags or test rows, which can then be tested across."""
        return self.of_rows is not None or (self.of_bags is not None and self.over_bags is np.mean)

    def applies_to(self, outputs: set[str]) -> bool:
        """Whether a method and a dataset with these outputs can have a value."""
        return set(self.needs) <= outputs and (self.of_bags is None or "estimates" in outputs)

    def each(self, raw: Estimates | Predictions) -> np.ndarray | None:
        """Its value for each bag or test row, if it has such."""
        if isinstance(raw, Predictions):
            return self.of_rows(raw) if self.of_rows else None
        has_truth = not np.isnan(raw.true).any()  # sample files may come without their shares
        return self.of_bags(raw) if self.of_bags and has_truth else None

    def value(self, raw: Estimates | Predictions) -> float | None:
        """Its value for these raw outputs, or None if they do not give one."""
        if isinstance(raw, Predictions):
            value = self.of_predictions(raw) if self.of_predictions else None
            return None if value is None else float(value)
        values = self.each(raw)
        return None if values is None else float(self.over_bags(values))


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
    of_label = rows[np.arange(len(rows)), answers.labels] / rows.sum(axis=1)
    return -np.log(of_label.clip(eps, 1 - eps))


def _log_loss(answers: Predictions) -> float | None:
    losses = _surprise(answers)
    return None if losses is None else float(losses.mean())


def _auc(answers: Predictions) -> float | None:
    scores = answers.scores
    present = np.unique(answers.labels)
    if scores is None or len(present) < 2:
        return None
    scored = present[1:] if scores.shape[1] == 2 else present
    return float(np.mean([_share_ranked_right(scores[:, k], answers.labels == k) for k in scored]))


def _share_ranked_right(scores: np.ndarray, is_positive: np.ndarray) -> float:
    """Of all pairs of a positive and a negative row. A tie counts half."""
    negatives = np.sort(scores[~is_positive])
    below = negatives.searchsorted(scores[is_positive], "left") + negatives.searchsorted(scores[is_positive], "right")
    return float(below.mean() / (2 * len(negatives)))


def _balanced_accuracy(answers: Predictions) -> float:
    rows = np.bincount(answers.labels)
    hits = np.bincount(answers.labels, _is_right(answers))
    return float(np.mean(hits[rows > 0] / rows[rows > 0]))


def _recall_of(label: int, answers: Predictions) -> float | None:
    """For two classes, of which the second is the positive one."""
    widest = max(answers.labels.max(), answers.predicted.max()) + 1
    n_classes = widest if answers.scores is None else answers.scores.shape[1]
    is_of_class = answers.labels == label
    return float(_is_right(answers)[is_of_class].mean()) if n_classes <= 2 and is_of_class.any() else None


def _calibration_error(answers: Predictions) -> float | None:
    return None if answers.posteriors is None else metrics.calibration_error(answers.labels, answers.posteriors)


def _weight_mse(bags: Estimates) -> np.ndarray:
    return metrics.weight_mse(bags.true, bags.estimated, bags.train_prevalence)


def _nrae(bags: Estimates) -> np.ndarray:
    return metrics.nrae(bags.true, bags.estimated, bags.eps)


def _nmd(bags: Estimates) -> np.ndarray:
    return metrics.nmd(bags.true, bags.estimated)


def _weighted_nmd(bags: Estimates) -> np.ndarray:
    return metrics.macro_weights(bags.true) * _nmd(bags)


def _is_inside(bags: Estimates, bounds: np.ndarray) -> np.ndarray:
    true = bags.true[bags.checked]
    return (bounds[..., 0] - _ROUNDING <= true) & (true <= bounds[..., 1] + _ROUNDING)


def _coverage(bags: Estimates) -> np.ndarray | None:
    return None if bags.bounds is None else _is_inside(bags, bags.bounds).mean(axis=1)


def _joint_coverage(bags: Estimates) -> np.ndarray | None:
    if bags.bounds is None:
        return None
    return (_is_inside(bags, bags.bounds).all(axis=1) if bags.in_region is None else bags.in_region).astype(float)


def _interval_width(bags: Estimates) -> np.ndarray | None:
    return None if bags.bounds is None else (bags.bounds[..., 1] - bags.bounds[..., 0]).mean(axis=1)


def _shift_rejected(bags: Estimates) -> np.ndarray | None:
    return None if bags.shift_p is None else (bags.shift_p < SHIFT_TEST_LEVEL).astype(float)


_PREDICTIONS = ("predictions",)
_TRUTH = ("predictions", "true weights")

MEASURES = {
    "accuracy": _percent("Accuracy", -1, of_predictions=lambda answers: _is_right(answers).mean(), of_rows=_is_right),
    "balanced_accuracy": _percent("Balanced accuracy", -1, of_predictions=_balanced_accuracy, needs=_PREDICTIONS),
    "sensitivity": _percent("Sensitivity", -1, of_predictions=partial(_recall_of, 1), needs=_PREDICTIONS),
    "specificity": _percent("Specificity", -1, of_predictions=partial(_recall_of, 0), needs=_PREDICTIONS),
    "selected_accuracy": _percent("Accuracy of the selected features alone", -1, needs=_PREDICTIONS),
    "log_loss": _error("Log-loss", 3, of_predictions=_log_loss, of_rows=_surprise, needs=_PREDICTIONS),
    "auc": Measure("AUC", -1, 3, ceiling=_one, of_predictions=_auc, needs=_PREDICTIONS),
    "calibration_error": _error(
        "Calibration error", 3, ceiling=_one, of_predictions=_calibration_error, needs=_PREDICTIONS
    ),
    "n_selected": Measure("Selected features", 0, 1, needs=_PREDICTIONS),
    "n_false_selected": Measure("Irrelevant features selected", 1, 1, needs=_TRUTH),
    "n_sets": Measure("Credible sets", 0, 1, needs=_TRUTH),
    "n_true_sets": Measure("Credible sets that hold a true feature", -1, 1, needs=_TRUTH),
    "n_true_in_sets": Measure("True features in a credible set", -1, 1, needs=_TRUTH),
    "support_f1": Measure("Support F1", -1, 2, ceiling=_one, needs=_TRUTH),
    "weight_coverage": _percent("Non-zero weights inside their 95% interval", 0, needs=_TRUTH),
    "fit_seconds": Measure("Fit time", is_time=True),
    "mae": _error("MAE", 4, ceiling=_all_on_a_wrong_class, of_bags=lambda bags: metrics.ae(bags.true, bags.estimated)),
    "mrae": _error("MRAE", 3, of_bags=lambda bags: metrics.rae(bags.true, bags.estimated, bags.eps)),
    "mse": _error(
        "MSE",
        is_squared=True,
        ceiling=_all_on_a_wrong_class,
        of_bags=lambda bags: metrics.se(bags.true, bags.estimated),
    ),
    "mkld": _error("Mean KLD", is_squared=True, of_bags=lambda bags: metrics.kld(bags.true, bags.estimated, bags.eps)),
    "mnkld": _error(
        "Mean NKLD",
        is_squared=True,
        ceiling=_one,
        of_bags=lambda bags: metrics.nkld(bags.true, bags.estimated, bags.eps),
    ),
    "mnae": _error("Mean NAE", 4, ceiling=_one, of_bags=lambda bags: metrics.nae(bags.true, bags.estimated)),
    "csmf_accuracy": Measure(
        "CSMF accuracy", -1, 3, ceiling=_one, of_bags=lambda bags: metrics.csmf_accuracy(bags.true, bags.estimated)
    ),
    "mnrae": _error("Mean NRAE", ceiling=_one, of_bags=_nrae),
    "nmd": _error("NMD", 4, ceiling=_one, of_bags=_nmd, needs=(ORDER,)),
    "macro_nmd": _error("Macro-NMD", 4, ceiling=_one, of_bags=_weighted_nmd, needs=(ORDER,)),
    "weight_mse": _error("Weight MSE", is_squared=True, of_bags=_weight_mse),
    "median_weight_mse": _error("Median weight MSE", is_squared=True, of_bags=_weight_mse, over_bags=np.median),
    "corrected_accuracy": _percent("Accuracy after prior correction", -1, needs=("corrected_labels",)),
    "locked_out": _percent("Bags in which a class that was present was locked out", 0, needs=("lock_out",)),
    "shift_rejected": _percent(
        "Bags on which the shift test fires at 5%", 0, of_bags=_shift_rejected, needs=("shift_test",)
    ),
    "coverage": _percent("Coverage of intervals", 0, of_bags=_coverage, needs=("intervals",)),
    "joint_coverage": _percent("Joint coverage of intervals", 0, of_bags=_joint_coverage, needs=("intervals",)),
    "interval_width": Measure("Width of intervals", 0, 4, ceiling=_one, of_bags=_interval_width, needs=("intervals",)),
    "bag_seconds": Measure("Time per bag", is_time=True, needs=("estimates",)),
    "predict_seconds": Measure("Time per bag, classifier included", is_time=True, needs=("estimates",)),
    "total_fit_seconds": Measure("Fit time, classifier included", is_time=True, needs=("estimates",)),
    "train_rows": Measure("Training rows", 0, 0),
}

ErrorFunction = Callable[[np.ndarray, np.ndarray], Any]  # (true, estimated) -> an error for each bag
Metric = str | Measure  # a name in MEASURES, or a user's own measure


def measure_of(metric: Metric) -> Measure:
    return MEASURES[metric] if isinstance(metric, str) else metric


def as_metric(given: str | ErrorFunction) -> Metric:
    """A measure's name as it is, or the measure that a user's function `(true, estimated)` stands for."""
    if callable(given):
        title = getattr(given, "__name__", "<").strip("_")
        title = "error" if "<" in title or not title else title
        return _error(title, of_bags=lambda bags: _checked_errors(given, title, bags))
    if given not in MEASURES:
        raise InputError(f"there is no metric '{given}'.{suggest(str(given), MEASURES)}")
    return given


def _checked_errors(function: ErrorFunction, title: str, bags: Estimates) -> np.ndarray:
    errors = np.asarray(function(bags.true.copy(), bags.estimated.copy()), dtype=float)
    if errors.shape != (len(bags.true),):
        raise InputError(
            f"The measure '{title}' gave the shape {errors.shape} for {len(bags.true)} bags. It gets the true and the "
            "estimated shares as (bags, classes), and must give one error for each bag: reduce along axis=1."
        )
    if not (np.isfinite(errors) & (errors >= 0)).all():
        raise InputError(
            f"The measure '{title}' gave a negative, infinite or missing value. An error is a finite number from 0 "
            "up, where less is better. A share can be exactly 0, so smooth the shares before dividing by them."
        )
    return errors


def measured(raw: Estimates | Predictions, outputs: set[str]) -> dict[str, float]:
    """The value of every measure that these raw outputs give. `outputs` are the method's and the dataset's."""
    values = {name: measure.value(raw) for name, measure in MEASURES.items() if measure.applies_to(outputs)}
    return {name: value for name, value in values.items() if value is not None}
