"""The table of González, Pérez-Mon and del Coz (LQ 2025), beside ours."""

import numpy as np
from scipy import stats

from priorbench.common.wording import counted
from priorbench.reports.pages import quantifiers
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.tables.cells import Strong
from priorbench.reports.tables.numbers import fixed
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.reports.tables.verdicts import ERROR_FLOOR
from priorbench.studies.published import published

_EM = ("emq", "emq-smoothed", "emq-damped", "emq-map")
_CALIBRATED = "emq-bcts"
_BEST_COLUMN = "emq-smoothed"
_SLACK = 0.00015  # a unit of the last published decimal, and its rounding
_PUBLISHED_SETTINGS = {"seed": 0, "test_size": 0.3}


class _Cells:
    """The MAE of the first split, which is the published one. A value that is not there reads as NaN."""

    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        table = published()["uci"]
        self.theirs = {info.name: table[info.name] for info in scores.section.datasets if info.name in table}

    def ours(self, dataset: str, method: str) -> float:
        first = (one.record.values for one in self.scores.finished(dataset, method) if one.split == 0)
        return next((values["mae"] for by_protocol in first for values in by_protocol.values()), np.nan)

    def is_off(self, dataset: str, method: str) -> bool:
        return bool(abs(self.ours(dataset, method) - self.theirs[dataset][method]) > _SLACK)

    def that_ran(self, *methods: str) -> list[tuple[str, str]]:
        return [(name, method) for name in self.theirs for method in methods if np.isfinite(self.ours(name, method))]


def write(scores: Scores, chapter: Chapter) -> None:
    cells = _Cells(scores)
    chapter.findings += _agreement(cells)
    chapter.add(_beside(cells))
    chapter.add(_misses(cells))
    chapter.add(_against_published(cells))
    chapter.add(_by_half(cells))
    quantifiers.write(scores, chapter)


def _agreement(cells: _Cells) -> list[str]:
    counts = [
        f"{sum(not cells.is_off(*cell) for cell in ran)} of the {len(ran)} of {what}"
        for what, methods in (("EM and its steadier variants", _EM), ("EM after BCTS", [_CALIBRATED]))
        if (ran := cells.that_ran(*methods))
    ]
    if not counts:
        return []
    finding = f"Of the published MAEs that ran, {' and '.join(counts)} are reproduced within {_SLACK:.5f}."
    if any(cells.scores.section.settings.get(key) != value for key, value in _PUBLISHED_SETTINGS.items()):
        finding += " This run's seed or test size is not the published one, so its split is another."
    return [finding]


def _beside(cells: _Cells) -> Table | None:
    methods = [method for method in (*_EM, _CALIBRATED) if method in cells.scores.methods]
    if not methods:
        return None

    def pair(dataset: str, method: str) -> list[str]:
        ours = cells.ours(dataset, method)
        shown = cells.scores.absence(dataset, method) if np.isnan(ours) else fixed(ours, 4)
        return [Strong(shown) if cells.is_off(dataset, method) else shown, fixed(cells.theirs[dataset][method], 4)]

    rows = [[dataset, *(cell for method in methods for cell in pair(dataset, method))] for dataset in cells.theirs]
    columns = ["dataset", *(f"{method} {side}" for method in methods for side in ("ours", "publ."))]
    caption = f"Beside González, Pérez-Mon and del Coz (LQ 2025). Bold is more than {_SLACK:.5f} off."
    return Table("published", "MAE, ours and published", columns, rows, caption)


def _misses(cells: _Cells) -> Table:
    rows = []
    for dataset, method in cells.that_ran(*_EM, _CALIBRATED):
        if cells.is_off(dataset, method):
            ours = cells.ours(dataset, method)
            theirs = cells.theirs[dataset][method]
            rows.append([dataset, method, fixed(ours, 5), fixed(theirs, 4), fixed(100 * (ours / theirs - 1), 1)])
    columns = ["dataset", "method", "ours", "published", "difference (%)"]
    caption = f"All whose MAE is more than {_SLACK:.5f} from the published one."
    return Table("misses", "Cells that are not reproduced", columns, rows, caption, text_columns=2)


def _against_published(cells: _Cells) -> Table | None:
    if not cells.theirs:
        return None
    column, best = (np.array([theirs[key] for theirs in cells.theirs.values()]) for key in (_BEST_COLUMN, "best"))
    rows = []
    for info in sorted(cells.scores.section.methods, key=lambda info: info.chosen_classifier):
        ours = np.array([cells.ours(dataset, info.name) for dataset in cells.theirs]).clip(ERROR_FLOOR)
        if np.isfinite(ours).all():
            ratios = fixed(stats.gmean(ours / column), 2), fixed(np.max(ours / best), 2)
            rows.append([info.name, fixed(ours.mean(), 4), *ratios, fixed(np.sum(ours < best - _SLACK), 0)])
    columns = ["method", "mean MAE", f"over published {_BEST_COLUMN}", "worst over the best cell", "sets won"]
    caption = (
        f"Over {counted(len(best), 'dataset')}. The published {_BEST_COLUMN} has a mean of {column.mean():.4f} there, "
        "and the ratio to it is a geometric mean. A set's best cell is the least of the eight published methods, and "
        f"a win is by more than {_SLACK:.5f}. All published figures are over logistic regression, so a method on "
        "another classifier shows that classifier's gain too."
    )
    return Table("against-published", "Against the published table", columns, rows, caption)


def _by_half(cells: _Cells) -> Table | None:
    """Our own methods flatter themselves on the sets that they were designed on, so each half has its own column."""
    names = sorted(published()["uci"])
    halves = {"design": names[0::2], "other": names[1::2]}
    ran = {half: [name for name in some if name in cells.theirs] for half, some in halves.items()}
    ran = {half: some for half, some in ran.items() if some}
    if not ran:
        return None

    def ratio(method: str, datasets: list[str]) -> float:
        ours = np.array([cells.ours(dataset, method) for dataset in datasets]).clip(ERROR_FLOOR)
        theirs = [cells.theirs[dataset][_BEST_COLUMN] for dataset in datasets]
        return float(stats.gmean(ours / theirs))

    rows = []
    for info in sorted(cells.scores.section.methods, key=lambda info: info.chosen_classifier):
        ratios = [ratio(info.name, some) for some in ran.values()]
        if np.isfinite(ratios).all():
            rows.append([info.name, *(fixed(one, 2) for one in ratios)])
    columns = ["method", *(f"{half} sets ({len(some)})" for half, some in ran.items())]
    caption = (
        f"MAE over the published {_BEST_COLUMN}'s, as a geometric mean over the number of datasets in brackets. auto "
        "and the stack were designed on every second set in alphabetical order, from abalone."
    )
    return Table("by-half", "On the design sets and on the others", columns, rows, caption)
