"""How often the quantifiers' intervals held the truth."""

from priorbench.common.wording import listing
from priorbench.reports.tables.cells import NO_VALUE
from priorbench.reports.tables.numbers import fixed
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table


def findings(scores: Scores) -> list[str]:
    _, methods, coverage = scores.complete("coverage")
    if not methods:
        return []
    covered = [f"{method} {share:.0%}" for method, share in zip(methods, coverage.mean(axis=0), strict=True)]
    return [f"Coverage of {scores.level} intervals, averaged over datasets: {listing(covered, 12)}."]


def table(scores: Scores) -> Table:
    rows = []
    _, methods, coverage = scores.complete("coverage")
    for at, method in enumerate(methods):
        joint, width = (scores.complete(name, [method])[2] for name in ("joint_coverage", "interval_width"))
        shares = [fixed(100 * share, 1) for share in (coverage[:, at].mean(), coverage[:, at].min())]
        at_once = fixed(100 * joint.mean(), 1) if joint.size else NO_VALUE  # early run folders kept no bounds
        rows.append([method, *shares, at_once, fixed(width.mean(), 4)])
    columns = ["method", "coverage (%)", "on the worst dataset (%)", "all classes at once (%)", "mean width"]
    caption = "Means over classes, bags, splits and datasets."
    return Table("intervals", f"{scores.level} intervals", columns, rows, caption)
