"""How each metric is named, shown and ranked."""

from collections.abc import Callable
from dataclasses import dataclass

from priorbench.reports.text import duration, significant


@dataclass(frozen=True)
class Measure:
    title: str
    sign: int = 0  # times the value gives a loss; 0 where neither more nor less is better
    decimals: int | None = None  # None: three significant digits
    factor: float = 1.0
    formatter: Callable[[float], str] | None = None

    @property
    def noun(self) -> str:
        """The title as it reads inside a sentence."""
        title = self.title.removesuffix(" (%)")
        return title[0].lower() + title[1:] if title[1].islower() else title

    def show(self, value: float, half_width: float | None = None) -> str:
        if self.formatter is not None:
            return self.formatter(value)
        scaled = value * self.factor
        text = significant(scaled) if self.decimals is None else f"{scaled:.{self.decimals}f}"
        if half_width is None:
            return text
        width = half_width * self.factor
        return f"{text} ± {width:.1e}" if "e" in text else f"{text} ± {width:.{len(text.partition('.')[2])}f}"


def _percent(title: str, sign: int) -> Measure:
    return Measure(f"{title} (%)", sign, decimals=1, factor=100)


MEASURES = {
    "accuracy": _percent("Accuracy", -1),
    "log_loss": Measure("Log-loss", 1, 3),
    "auc": Measure("AUC", -1, 3),
    "calibration_error": Measure("Calibration error", 1, 3),
    "n_selected": Measure("Selected features", 0, 1),
    "n_false_selected": Measure("Irrelevant features selected", 1, 1),
    "support_f1": Measure("Support F1", -1, 2),
    "weight_coverage": _percent("Non-zero weights inside their 95% interval", 0),
    "fit_seconds": Measure("Fit time", formatter=duration),
    "mae": Measure("MAE", 1, 4),
    "mrae": Measure("MRAE", 1, 3),
    "mse": Measure("MSE", 1),
    "mkld": Measure("Mean KLD", 1),
    "mnkld": Measure("Mean NKLD", 1),
    "mnae": Measure("Mean NAE", 1, 4),
    "weight_mse": Measure("Weight MSE", 1),
    "corrected_accuracy": _percent("Accuracy after prior correction", -1),
    "locked_out": _percent("Bags in which LEIP locked out a class that was present", 0),
    "coverage": _percent("Coverage of 95% intervals", 0),
    "interval_width": Measure("Width of 95% intervals", 0, 4),
    "bag_seconds": Measure("Time per bag", formatter=duration),
}
