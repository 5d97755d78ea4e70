"""What an estimate gives: each bag's shares, and all that the user should know about them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from priorbench.estimation.trials import Trial

LEVEL = 0.05
COLUMNS = ("bag", "class", "estimate", "low", "high", "rows", "shift_p", "pcc", "warning")
WARNING = "more than the class shares has changed: the interval does not hold"


class BagEstimate(NamedTuple):
    name: str
    rows: int
    shares: np.ndarray
    bounds: np.ndarray  # (classes, 2)
    shift_p: float
    pcc: np.ndarray

    @property
    def is_shifted(self) -> bool:
        return self.shift_p < LEVEL

    @property
    def warning(self) -> str:
        return WARNING if self.is_shifted else ""


class FitSummary(NamedTuple):
    """What the report says of a fitted ShareEstimator."""

    method: str
    classifier: str | None
    descriptions: dict[str, str]  # of each method in the trial
    trial: Trial
    is_back_tested: bool
    is_chosen: bool  # by the back-test, and not by the caller
    remarks: list[str]  # on the labelled data


@dataclass
class ShareEstimates:
    """Those of all bags of one call, with its notes and failures."""

    classes: tuple[str, ...]
    bags: list[BagEstimate] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)  # the source's name, and what was found in it
    failures: dict[str, str] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        rows = [
            (bag.name, name, bag.shares[k], *bag.bounds[k], bag.rows, bag.shift_p, bag.pcc[k], bag.warning)
            for bag in self.bags
            for k, name in enumerate(self.classes)
        ]
        frame = pd.DataFrame(rows, columns=list(COLUMNS))
        frame.attrs = {"notes": [f"{name}: {note}" for name, note in self.notes], "failures": dict(self.failures)}
        return frame
