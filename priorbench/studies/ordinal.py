"""The chapter of the `ordinal` suite."""

import numpy as np
from scipy import stats

from priorbench.datasets.catalogue_sizes import ORDINAL
from priorbench.reports.pages import quantifiers
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.tables.cells import Strong
from priorbench.reports.tables.numbers import fixed
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table

# The sets on which `auto`'s use of an order was designed. Versions of one source are on one side.
_DESIGN = [name for name in ORDINAL if name.lower().startswith(("era", "lev", "skill", "auto", "cement", "kinematics"))]


def write(scores: Scores, chapter: Chapter) -> None:
    chapter.add(_by_shape(scores), shows_datasets=False)
    quantifiers.write(scores, chapter, "nmd")


def _by_shape(scores: Scores) -> Table | None:
    """Smoothing flatters itself on smooth shares, so each protocol has its own columns."""
    conditions, methods, means = scores.for_ratios("nmd")
    if not methods:
        return None
    designed_on = {f"ordinal-{name}" for name in _DESIGN}
    groups = [f"{one.protocol}, {'design' if one.dataset in designed_on else 'other'}" for one in conditions]
    names = sorted(set(groups))
    errors = np.array([stats.gmean(means[np.array(groups) == name], axis=0) for name in names]).T
    least = errors.min(axis=0)
    rows = [
        [
            methods[at],
            *(Strong(fixed(x, 4)) if x == best else fixed(x, 4) for x, best in zip(errors[at], least, strict=True)),
        ]
        for at in stats.gmean(errors, axis=1).argsort()
    ]
    columns = ["method", *(f"{name} ({groups.count(name)})" for name in names)]
    caption = (
        "Geometric means over the number of datasets in brackets. Bold is the least. auto's use of an order was "
        "designed on the design sets alone."
    )
    return Table("by-shape", "NMD on jagged and on smooth shares", columns, rows, caption)
