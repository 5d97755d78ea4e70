"""The published tables beside ours."""

from typing import NamedTuple

import numpy as np

from priorbench.datasets.synthetic import GRADE_DRAWS, GRADE_SIZES
from priorbench.reports.pages import quantifiers
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.tables.cells import Strong
from priorbench.reports.tables.numbers import fixed
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.studies.published import published

_STEPS_BETWEEN_GRADES = 4  # the published EMD is this many times the NMD
_BINARY_SPLITS = 40


class _Comparison(NamedTuple):
    """Published values by dataset and method, of `factor` times our `metric` over `splits` splits."""

    theirs: dict[str, dict[str, float]]
    metric: str
    factor: float
    splits: int
    decimals: int
    slack: float

    def ours(self, scores: Scores, dataset: str, method: str) -> float:
        means = (scores.mean(one, method, self.metric) for one in scores.conditions if one.dataset == dataset)
        return self.factor * next(means, np.nan)

    def datasets(self, scores: Scores) -> list[str]:
        return [info.name for info in scores.section.datasets if info.name in self.theirs]

    def methods(self, scores: Scores) -> list[str]:
        return [method for method in next(iter(self.theirs.values())) if method in scores.methods]

    def pair(self, scores: Scores, dataset: str, method: str) -> list[str]:
        ours = self.ours(scores, dataset, method)
        theirs = self.theirs[dataset][method]
        shown = scores.absence(dataset, method) if np.isnan(ours) else fixed(ours, self.decimals)
        return [Strong(shown) if abs(ours - theirs) > self.slack else shown, fixed(theirs, self.decimals)]

    def findings(self, scores: Scores, groups: dict[str, list[str]]) -> list[str]:
        """How many cells agree, for each named group of methods."""
        found = []
        datasets = self.datasets(scores)
        for name, methods in groups.items():
            cells = [(dataset, method) for dataset in datasets for method in methods]
            gaps = np.abs([self.ours(scores, *cell) - self.theirs[cell[0]][cell[1]] for cell in cells])
            gaps = gaps[np.isfinite(gaps)]
            if len(gaps):
                found.append(
                    f"Of {len(gaps)} published cells of {name}, {np.sum(gaps <= self.slack)} are reproduced within "
                    f"{self.slack:.5f}. The largest difference is {gaps.max():.5f}."
                )
        if found and any(scores.n_splits(dataset) != self.splits for dataset in datasets):
            found.append(f"The published cells are means over {self.splits} splits, and this run's are not.")
        return [" ".join(found)] if found else []

    def caption(self, source: str) -> str:
        return f"Beside {source}. Bold is more than {self.slack:.5f} off."


def write_binary(scores: Scores, chapter: Chapter) -> None:
    cells = _Comparison(published()["binary"], "mae", 1, _BINARY_SPLITS, decimals=4, slack=0.00015)
    methods = cells.methods(scores)
    chapter.findings += cells.findings(scores, {method: [method] for method in methods})
    if methods:
        rows = [
            [dataset, *(cell for method in methods for cell in cells.pair(scores, dataset, method))]
            for dataset in cells.datasets(scores)
        ]
        columns = ["dataset", *(f"{method} {side}" for method in methods for side in ("ours", "publ."))]
        caption = cells.caption(
            "Table 4 of Castaño, Morán-Fernández, Alonso, Bolón-Canedo, Alonso-Betanzos and del Coz"
        )
        chapter.add(Table("published", "MAE, ours and published", columns, rows, caption))
    quantifiers.write(scores, chapter)


def write_synthetic(scores: Scores, chapter: Chapter) -> None:
    theirs = {
        f"ordinal-synthetic-{size}": {method: row[at] for method, row in published()["ordinal_synthetic"].items()}
        for at, size in enumerate(GRADE_SIZES)
    }
    cells = _Comparison(theirs, "nmd", _STEPS_BETWEEN_GRADES, GRADE_DRAWS, decimals=5, slack=0.00002)
    datasets = cells.datasets(scores)
    methods = cells.methods(scores)
    chapter.findings += cells.findings(scores, {"the table": methods})
    rows = []
    for method in methods:
        pairs = [cells.pair(scores, dataset, method) for dataset in datasets]
        rows += [[method, side, *(pair[at] for pair in pairs)] for at, side in enumerate(("ours", "publ."))]
    columns = ["method", "source", *(dataset.rpartition("-")[2] for dataset in datasets)]
    caption = "Columns are the training rows of each class. " + cells.caption("Castaño et al. (TNNLS 2022)")
    chapter.add(Table("published", "4 × NMD, ours and published", columns, rows, caption, text_columns=2))
    quantifiers.write(scores, chapter, "nmd")
