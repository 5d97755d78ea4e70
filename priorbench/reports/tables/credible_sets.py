"""The credible sets of one fit on all rows."""

from dataclasses import dataclass

import numpy as np

from priorbench.common.wording import listing
from priorbench.reports.tables.numbers import fixed, significant
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.results import DatasetInfo

_SHOWN_SETS = 25
_NAMED_MEMBERS = 3
_STORED = (
    "set_sizes",
    "set_members",
    "name",
    "inclusion_probability",
    "weight",
    "covariate",
    "is_spread",
    "dense_share",
)


@dataclass(frozen=True)
class Sets:
    """A method's sets, as positions in its `arrays`, which have a value for each feature."""

    method: str
    members: list[np.ndarray]
    arrays: dict[str, np.ndarray]

    def named(self, members: np.ndarray) -> str:
        """A set's best few members, each with its inclusion probability if the method gives one."""
        best = members[:_NAMED_MEMBERS]
        names = self.arrays["name"][best].tolist()
        if "inclusion_probability" in self.arrays:
            chances = self.arrays["inclusion_probability"][best]
            names = [f"{name} ({_probability(chance)})" for name, chance in zip(names, chances, strict=True)]
        return listing(names) + (f" and {len(members) - len(best):,} more" if len(members) > len(best) else "")

    def numbers(self) -> np.ndarray:
        """Each feature's set, counted from 1, or 0. One that is in several has that in which it ranks highest."""
        numbers = np.zeros(len(self.arrays["name"]), dtype=np.int64)
        ranks = np.full(len(numbers), np.inf)
        for number, members in enumerate(self.members, 1):
            own = np.arange(1, len(members) + 1) / len(members) + np.arange(len(members))
            is_higher = own < ranks[members]
            numbers[members[is_higher]] = number
            ranks[members[is_higher]] = own[is_higher]
        return numbers


def _probability(value: float) -> str:
    return ">0.99" if value > 0.99 else "<0.01" if value < 0.01 else fixed(value, 2)


def stored_sets(scores: Scores, dataset: str, method: str) -> Sets | None:
    """None if the method gives no sets."""
    for outcome in scores.finished(dataset, method)[:1]:
        if outcome.arrays("all_rows_set_sizes"):
            stored = outcome.arrays(*(f"all_rows_{name}" for name in _STORED))
            arrays = {name.removeprefix("all_rows_"): array for name, array in stored.items()}
            return Sets(method, np.split(arrays["set_members"], np.cumsum(arrays["set_sizes"]))[:-1], arrays)
    return None


def leading_sets(scores: Scores, info: DatasetInfo) -> Sets | None:
    """Those of the user's own method, or else of the first that gives any."""
    methods = sorted(scores.section.methods, key=lambda method: not method.is_own) if info.informative is None else []
    return next(filter(None, (stored_sets(scores, info.name, method.name) for method in methods)), None)


def sets_table(scores: Scores, info: DatasetInfo) -> Table | None:
    sets = leading_sets(scores, info)
    if sets is None:
        return None
    has_weights = "weight" in sets.arrays and len(info.classes) == 2
    rows: list[list[str]] = []
    for number, members in enumerate(sets.members[:_SHOWN_SETS], 1):
        weight = [significant(sets.arrays["weight"][members[0]])] if has_weights else []
        rows.append([str(number), sets.named(members), f"{len(members):,}", *weight])
    caption = (
        "From one fit on all rows. If the signal is sparse, each set holds a true feature with 95% probability; the "
        "rows cannot tell which. Brackets hold inclusion probabilities, and features.csv lists every member."
    )
    if has_weights:
        caption += (
            f" The weight is the first member's, if it is the true one; a positive one favours {info.classes[1]}."
        )
    return Table(
        f"sets_{info.name}",
        f"Credible sets of {sets.method} on {info.name}",
        ["set", "most probable members", "size", *["weight"] * has_weights],
        rows,
        caption,
        text_columns=2,
        leading=len(scores.section.datasets) == 1,
    )
