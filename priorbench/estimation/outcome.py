"""What an estimate gives: each bag's shares, and all that the user should know about them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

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


@dataclass
class Outcome:
    classes: tuple[str, ...]
    bags: list[BagEstimate] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)  # the source's name, and what was found in it
    failures: dict[str, str] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        rows = [
            (bag.name, name, bag.shares[k], *bag.bounds[k], bag.rows, bag.shift_p, bag.pcc[k], WARNING * bag.is_shifted)
            for bag in self.bags
            for k, name in enumerate(self.classes)
        ]
        frame = pd.DataFrame(rows, columns=list(COLUMNS))
        frame.attrs = {"notes": [f"{name}: {note}" for name, note in self.notes], "failures": dict(self.failures)}
        return frame
