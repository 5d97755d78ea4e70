"""What an estimate gives: each bag's shares, and all that the user should know about them."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from priorbench.common.wording import quoted
from priorbench.estimation.sight import Sight
from priorbench.estimation.trials import Trial

LEVEL = 0.05
COLUMNS = ("bag", "class", "estimate", "low", "high", "rows", "shift_p", "pcc", "warning", "basis")
WARNING = "more than the class shares has changed, so there is no interval"

# What a bag's estimate rests on.
LABEL_SHIFT = "label shift"
LABELS = "labels"
UNCONFIRMED = "unconfirmed"


class BagEstimate(NamedTuple):
    key: tuple[str, ...]
    rows: int
    shares: np.ndarray
    bounds: np.ndarray  # (classes, 2), NaN without an interval
    shift_p: float
    pcc: np.ndarray
    basis: str
    outside: tuple[str, ...] = ()  # the columns with values outside the labelled range
    labels: int = 0
    skipped: int = 0
    known: np.ndarray | None = None  # the shares of the bag that rows of the labelled data make up, by class
    repeats: float = 1.0  # how many of its other rows are worth one independent row

    @property
    def known_rows(self) -> int:
        return 0 if self.known is None else round(self.known.sum() * self.rows)

    @property
    def is_untested(self) -> bool:
        """Whether it rests on label shift although no test could have refuted that."""
        return self.basis == LABEL_SHIFT and bool(np.isnan(self.shift_p))

    def with_known(self, counts: np.ndarray) -> Self:
        """Return the estimate of a bag that has these rows, and besides them `counts` rows of known classes."""
        rows = self.rows + round(counts.sum())
        known = counts / rows
        rest = self.rows / rows
        return self._replace(
            rows=rows,
            shares=known + rest * self.shares,
            bounds=known[:, None] + rest * self.bounds,
            pcc=known + rest * self.pcc,
            known=known,
        )

    @property
    def name(self) -> str:
        return " / ".join(self.key)

    @property
    def warning(self) -> str:
        if self.basis != UNCONFIRMED:
            return ""
        return WARNING + (f": values of {quoted(self.outside)} lie outside the labelled range" if self.outside else "")


class Change(NamedTuple):
    """The later bag's shares less the earlier one's."""

    earlier: str
    later: str
    shares: np.ndarray
    bounds: np.ndarray  # (classes, 2), NaN without an interval


class FitSummary(NamedTuple):
    """What the report says of a fitted ShareEstimator."""

    method: str
    classifier: str | None
    descriptions: dict[str, str]  # of each method in the trial
    trial: Trial
    is_back_tested: bool
    is_chosen: bool  # by the back-test, and not by the caller
    remarks: list[str]  # on the labelled data
    sight: Sight
    is_hedged: bool = False  # whether unconfirmed bags are moved towards the classifier alone


@dataclass
class ShareEstimates:
    """Those of all bags of one call, with its notes and failures."""

    classes: tuple[str, ...]
    by: tuple[str, ...] = ()
    bags: list[BagEstimate] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)  # the source's name, and what was found in it
    failures: dict[str, str] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    asks_of_all: bool = False  # whether rows were drawn from every bag, and not from the unconfirmed ones alone
    to_label: pd.DataFrame | None = None  # None if no row is asked for that the user does not have already

    def resting_on(self, basis: str) -> list[BagEstimate]:
        return [bag for bag in self.bags if bag.basis == basis]

    def frame(self) -> pd.DataFrame:
        """The table of estimates.csv."""
        rows = [
            (bag.name, name, bag.shares[k], *bag.bounds[k], bag.rows, bag.shift_p, bag.pcc[k], bag.warning, bag.basis)
            for bag in self.bags
            for k, name in enumerate(self.classes)
        ]
        frame = pd.DataFrame(rows, columns=list(COLUMNS))
        frame.attrs = {"notes": [f"{name}: {note}" for name, note in self.notes], "failures": dict(self.failures)}
        return frame

    def changes_frame(self) -> pd.DataFrame:
        """The table of changes.csv."""
        rows = [
            (change.earlier, change.later, name, change.shares[k], *change.bounds[k])
            for change in self.changes
            for k, name in enumerate(self.classes)
        ]
        return pd.DataFrame(rows, columns=["from", "to", "class", "change", "low", "high"])
