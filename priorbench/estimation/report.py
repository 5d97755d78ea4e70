"""An estimate in words, tables and a figure: for the terminal, estimates.csv and a page."""

import math
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from priorbench.common.wording import counted, quoted
from priorbench.estimation.shares import LEVEL, BagEstimate, FitSummary, ShareEstimates
from priorbench.reports.escapes import for_csv, for_plot
from priorbench.reports.pages.chapter import Chapter, Plot
from priorbench.reports.pages.document import Report
from priorbench.reports.pages.writing import as_html
from priorbench.reports.plots.canvas import finished
from priorbench.reports.plots.style import BLUE, GREY, VERMILION
from priorbench.reports.tables.cells import Strong
from priorbench.reports.tables.table import Table

_MOST_PANELS = 6
_MOST_TICKS = 24
_MOST_BAGS_ON_THE_PAGE = 500


def findings(fit: FitSummary, estimates: ShareEstimates) -> list[str]:
    trial = fit.trial
    said = []
    shifted = [bag.name for bag in estimates.bags if bag.is_shifted]
    if shifted:
        unless = ", unless the change is like those in the back-test" if fit.is_back_tested else ""
        said.append(
            f"WARNING for {len(shifted):,} of {counted(len(estimates.bags), 'bag')} ({quoted(shifted, 5)}): more than "
            f"the class shares has changed since the labelled data, so the interval does not hold{unless}. PCC's "
            "estimate stands beside it; where the two differ, label a sample of that bag. "
            f"By chance alone, {LEVEL:.0%} of bags are marked."
        )
    if estimates.failures:
        said.append(f"No estimate for {quoted(estimates.failures)}: see the errors.")
    if fit.is_chosen:
        why = f"It had the least error of {len(trial.errors)} methods in a back-test"
        is_first = trial.mae(fit.method) <= trial.mae("mlpe")
        why += "." if is_first else ", but for the training shares, whose lead was within chance."
    else:
        why = "It is the default." if fit.method == "auto" and not fit.is_back_tested else "You named it."
    source = f"over the classifier {fit.classifier}" if fit.classifier else "on your posteriors"
    source = "the same for every bag" if fit.method == "mlpe" else source
    said.append(f"Method: {fit.method} ({fit.descriptions[fit.method]}), {source}. {why}")
    said.append(
        f"Expect a share to be off by about {trial.mae(fit.method):.3f}: the mean error on {trial.description}."
    )
    if fit.is_back_tested:
        said.append("The 95% intervals take their width from the errors in that back-test.")
    elif np.isnan(estimates.bags[0].bounds).any():
        said.append(f"{fit.method} has no intervals.")
    else:
        said.append("That error and the 95% intervals assume that only the class shares have changed.")
    return said


def shares_table(estimates: ShareEstimates, most_bags: int) -> Table:
    def cell(bag: BagEstimate, k: int) -> str:
        low, high = bag.bounds[k]
        return f"{bag.shares[k]:.3f}" + ("" if math.isnan(low) else f" ({low:.3f}–{high:.3f})")

    rows = []
    classes = range(len(estimates.classes))
    for bag in estimates.bags[:most_bags]:
        check = "the interval does not hold" if bag.is_shifted else "passed"
        rows.append([bag.name, check, f"{bag.rows:,}", *(cell(bag, k) for k in classes)])
        if bag.is_shifted:
            rows.append(["", "PCC says", "", *(f"{share:.3f}" for share in bag.pcc)])
    more = len(estimates.bags) - most_bags
    caption = f"estimates.csv has {counted(more, 'more bag')}." if more > 0 else ""
    columns = ["bag", "shift test", "rows", *estimates.classes]
    return Table("shares", "Class shares, with 95% intervals", columns, rows, caption, text_columns=2)


def back_test_table(fit: FitSummary) -> Table:
    trial = fit.trial
    rows = [
        [(Strong if name == fit.method else str)(name), fit.descriptions[name], f"{trial.mae(name):.3f}"]
        for name in sorted(trial.errors, key=trial.mae)
    ]
    return Table("back-test", "Back-test", ["method", "", "MAE"], rows if fit.is_back_tested else [], text_columns=2)


def _plot(estimates: ShareEstimates, classes: list[int]) -> Figure:
    bags = estimates.bags
    figure = Figure(figsize=(8.5, 1.2 + 1.4 * len(classes)), layout="constrained")
    x = np.arange(len(bags))
    is_shifted = np.array([bag.is_shifted for bag in bags])
    for k, ax in zip(classes, figure.subplots(len(classes), sharex=True, squeeze=False).ravel(), strict=True):
        shares, low, high, pcc = np.array([(bag.shares[k], *bag.bounds[k], bag.pcc[k]) for bag in bags]).T
        for shown, colour, face, line, label in (
            (~is_shifted, BLUE, BLUE, "solid", "estimate"),
            (is_shifted, VERMILION, "white", "dotted", "the interval does not hold"),
        ):
            if shown.any():
                ax.vlines(x[shown], low[shown], high[shown], colour, line)
                ax.plot(x[shown], shares[shown], "o", color=colour, markerfacecolor=face, markersize=4, label=label)
        if is_shifted.any():
            ax.plot(x[is_shifted], pcc[is_shifted], "x", color=GREY, label="PCC")
        ticks = x[:: math.ceil(len(x) / _MOST_TICKS)]
        ax.set_xticks(ticks, [for_plot(bags[at].name, 22) for at in ticks], rotation=35, ha="right")
        ax.set(xlim=(-0.6, len(x) - 0.4), ylim=(0, None))
        finished(ax, for_plot(estimates.classes[k]), "", "share", legend=k == classes[0])
    return figure


def write(fit: FitSummary, estimates: ShareEstimates, folder: Path, command: str) -> None:
    """The figures are written first, so that no fault in drawing can lose them."""
    folder.mkdir(parents=True, exist_ok=True)
    frame = estimates.frame()
    frame[["bag", "class"]] = frame[["bag", "class"]].map(for_csv)
    frame.to_csv(folder / "estimates.csv", index=False, lineterminator="\n", errors="backslashreplace")

    means = np.mean([bag.shares for bag in estimates.bags], axis=0)
    shown = [1] if len(means) == 2 else sorted(np.argsort(-means, kind="stable")[:_MOST_PANELS].tolist())
    which = f"the {len(shown)} largest classes" if len(means) > _MOST_PANELS else "each class"
    caption = (
        f"The share of {repr(estimates.classes[1]) if len(means) == 2 else which} in each bag, with 95% intervals."
    )
    plot = Plot("shares", caption, partial(_plot, estimates, shown))
    first = Chapter("shares", "Shares across bags", findings=findings(fit, estimates), plots=[plot])
    second = Chapter("figures", "The figures behind them")
    second.add(shares_table(estimates, _MOST_BAGS_ON_THE_PAGE))
    second.add(back_test_table(fit))
    second.add(Table("errors", "Errors", ["message"], [[message] for message in estimates.failures.values()]))
    remarks = [("labelled", line.strip()) for line in fit.remarks]
    notes = [list(note) for note in (*estimates.notes, *remarks)]
    second.add(
        Table("notes", "Notes on the data", ["source", "note"], notes, text_columns=2, leading=bool(estimates.notes))
    )
    page = as_html(Report("priorbench estimate", [first, second], command))
    (folder / "report.html").write_text(page, encoding="utf-8", errors="backslashreplace")
