"""An estimate in plain words and tables, for the terminal and a page."""

import math
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from priorbench.common.wording import counted, quoted
from priorbench.core.quantifiers.uncertainty.labelled_sample import labels_to_halve
from priorbench.estimation.plot import plot_trend
from priorbench.estimation.shares import (
    LABEL_SHIFT,
    LABELS,
    LEVEL,
    UNCONFIRMED,
    BagEstimate,
    Change,
    FitSummary,
    ShareEstimates,
)
from priorbench.reports.pages.chapter import Chapter, Plot
from priorbench.reports.pages.document import Report
from priorbench.reports.pages.writing import as_html
from priorbench.reports.tables.cells import Strong
from priorbench.reports.tables.table import Table

_MOST_PANELS = 6
_MOST_MOVES = 3  # in each direction
_MOST_LINES_ON_THE_PAGE = 500  # of each table
_BASELINES = {"pcc": "the classifier alone", "mlpe": "the labelled data's own shares"}


def findings(fit: FitSummary, estimates: ShareEstimates, sheet: Path | None) -> list[str]:
    """`sheet` is the file with the rows to label, if one was written."""
    said = _on_changes(estimates) + _on_unconfirmed(estimates, sheet) + _on_labels(estimates, sheet)
    said += _on_known_rows(estimates)
    if estimates.failures:
        said.append(f"No estimate for {quoted(estimates.failures)}: see the errors.")
    if len(estimates.resting_on(LABELS)) < len(estimates.bags):
        said += _on_the_method(fit, estimates) + _on_the_test(fit, estimates, sheet)
    return said


def _noun(estimates: ShareEstimates) -> str:
    return "group" if estimates.by else "file"


def _on_changes(estimates: ShareEstimates) -> list[str]:
    """What rose and what fell from the first bag to the last, and in the largest step between."""
    if not estimates.changes:
        return []
    *steps, overall = estimates.changes
    # Among many steps some would be clear by chance, so their margins grow by Bonferroni's rule.
    stretch = ndtri(LEVEL / 2 / max(len(steps), 1)) / ndtri(LEVEL / 2)
    steps = [one._replace(bounds=stretch * one.bounds + (1 - stretch) * one.shares[:, None]) for one in steps]
    clear = [step for step in steps if _clear_classes(step)]
    largest = max(clear, key=lambda step: abs(step.shares[_clear_classes(step)[0]]), default=None)
    said = []
    if not np.isnan(overall.bounds).any():
        said.append(f"From {overall.earlier!r} to {overall.later!r}, {_moves(overall, estimates.classes)}.")
    if largest is not None:
        moves = _moves(largest, estimates.classes)
        said.append(f"The largest clear step is from {largest.earlier!r} to {largest.later!r}, where {moves}.")
    return said


def _clear_classes(change: Change) -> list[int]:
    """Those whose interval leaves out 0, from the largest change down."""
    is_clear = (change.bounds[:, 0] > 0) | (change.bounds[:, 1] < 0)
    return sorted(np.flatnonzero(is_clear).tolist(), key=lambda k: -round(abs(change.shares[k]), 9))


def _moves(change: Change, classes: tuple[str, ...]) -> str:
    clear = _clear_classes(change)
    if not clear:
        return f"no share moved clearly, though a move of up to {np.abs(change.bounds).max():.3f} is possible"
    parts = []
    for verb, sign in (("rose", 1), ("fell", -1)):
        own = [k for k in clear if sign * change.shares[k] > 0]
        moves = [f"{classes[k]!r} {verb} by {abs(change.shares[k]):.3f}" for k in own[:_MOST_MOVES]]
        parts += moves + [f"{len(own) - len(moves)} more {verb}"] * (len(own) > len(moves))
    return " and ".join([", ".join(parts[:-1]), parts[-1]] if len(parts) > 1 else parts)


def _on_known_rows(estimates: ShareEstimates) -> list[str]:
    bags = [bag for bag in estimates.bags if bag.known_rows]
    if not bags:
        return []
    rows = sum(bag.known_rows for bag in bags)
    names = quoted((bag.name for bag in bags), 3)
    return [f"Also in the labelled data: {counted(rows, 'row')} of {names}. Such rows count by their labels."]


def _on_the_test(fit: FitSummary, estimates: ShareEstimates, sheet: Path | None) -> list[str]:
    """What the bags that rest on label shift have passed, if anything."""
    passed = estimates.resting_on(LABEL_SHIFT)
    untested = [bag.name for bag in passed if bag.is_untested]
    noun = _noun(estimates)
    said = []
    if len(untested) < len(passed):
        said.append(
            f'"Shares only" assumes that each class looks as it did. A test of {fit.sight.compares} found no other '
            "change. It cannot see a small one, a new class that looks like a known one, or a new rule for labelling."
        )
    if untested:
        why = f"the test can see nothing in {quoted(untested, 5)}, for want of independent rows"
        if fit.sight.is_blind:
            why = f"no test can check that on {fit.sight.compares}, since other mistakes look just like other shares"
        said.append(f'"Untested" assumes that each class looks as it did, but {why}.')
    if passed and sheet is not None and estimates.asks_of_all:
        said.append(f"To check any {noun}, fill in its rows of {sheet} from the top, and pass that file as --labels.")
    elif passed:
        said.append(f"To check any {noun}, --label-rows 100 draws rows of each for you to label.")
    return said


def _on_unconfirmed(estimates: ShareEstimates, sheet: Path | None) -> list[str]:
    bags = estimates.resting_on(UNCONFIRMED)
    if not bags:
        return []
    noun = _noun(estimates)
    names = quoted((bag.name for bag in bags), 5)
    said = [
        f"Unconfirmed: {len(bags):,} of {counted(len(estimates.bags), noun)} ({names}). "
        "More than the class shares has changed since the labelled data, so there is no interval, and both figures "
        f"may be far off. By chance alone, up to {LEVEL:.0%} of {noun}s are unconfirmed."
    ]
    columns = dict.fromkeys(column for bag in bags for column in bag.outside)
    if columns:
        names = quoted((bag.name for bag in bags if bag.outside), 3)
        said.append(
            f"In {names}, values of {quoted(columns)} lie outside the labelled range. Check their unit, and "
            "whether a number such as -999 stands for a missing value."
        )
    said.append(
        f"To settle it, open {sheet or 'your file of labels'} and fill in the last column from the top of each {noun}, "
        f"for 30 rows or more. Then repeat the command{f' with --labels {sheet}' if sheet else ''}."
    )
    return said


def _on_labels(estimates: ShareEstimates, sheet: Path | None) -> list[str]:
    bags = estimates.resting_on(LABELS)
    if not bags:
        return []
    said = [f"Your labels settle {counted(len(bags), _noun(estimates))}: those intervals hold whatever has changed."]
    widest = max(bags, key=lambda bag: np.diff(bag.bounds).max())
    if widest.labels < widest.rows:
        needed = labels_to_halve(widest.labels, widest.rows)
        said.append(
            f"About {needed:,} labels, in place of {widest.labels:,}, would halve the widest of them, that of "
            f"{widest.name!r}. --label-rows {needed} draws that many rows, and keeps the labels so far."
        )
    if sheet is not None and not estimates.resting_on(UNCONFIRMED) and widest.labels < widest.rows:
        said.append(f"{sheet} has your labels so far, and more rows. Fill those in, and pass it as --labels.")
    skipped = sum(bag.skipped for bag in bags)
    if skipped:
        said.append(
            f"You skipped {counted(skipped, 'row')}, in the order in which they were drawn. Such a row may be of any "
            "class, so it widens the intervals until you label it."
        )
    others = [bag.name for bag in bags if bag.shares.sum() < 1 - 1e-9]
    if others:
        said.append(f"The shares of {quoted(others, 5)} add up to less than 1, since some rows are of no known class.")
    return said


def _description(fit: FitSummary, method: str) -> str:
    return _BASELINES.get(method, fit.descriptions[method])


def _on_the_method(fit: FitSummary, estimates: ShareEstimates) -> list[str]:
    trial = fit.trial
    if fit.is_chosen:
        least = min(trial.errors, key=trial.mae)
        why = f"It had the least error of {len(trial.errors)} methods in a back-test."
        if trial.mae(least) < trial.mae(fit.method):
            why = (
                f"A back-test of {len(trial.errors)} methods chose it: the lead of {_BASELINES.get(least, least)} was "
            )
            why += "too small to count."
    else:
        why = "It is the default." if fit.method == "auto" and not fit.is_back_tested else "You named it."
    source = f"over the classifier {fit.classifier}" if fit.classifier else "on your probabilities"
    source = f"the same for every {_noun(estimates)}" if fit.method == "mlpe" else source
    said = [f"Method: {fit.method} ({_description(fit, fit.method)}), {source}. {why}"]
    error = f"{trial.mae(fit.method):.3f}"
    if fit.is_back_tested:
        said.append(
            f"Past error: a share was off by {error} on average, on {trial.description}. Later ones may be larger."
        )
    else:
        said.append(f"If only the shares changed, expect each to be off by about {error}, as on {trial.description}.")
    if fit.is_hedged and estimates.resting_on(UNCONFIRMED):
        said.append(
            f"The further an unconfirmed {_noun(estimates)} has drifted, the nearer its best guess is to "
            f"{_BASELINES['pcc']}. If the labelled rows have times or groups, --time or --group can do better."
        )
    passed = estimates.resting_on(LABEL_SHIFT)
    if passed and np.isnan(passed[0].bounds).any():
        said.append(f"{fit.method} has no intervals; --method auto has.")
    return said


def tables(fit: FitSummary, estimates: ShareEstimates, most_bags: int, most_changes: int) -> list[Table]:
    """Those that have rows, each with a line for a bag and a class."""
    found = [
        _shares_table(estimates, most_bags),
        _unconfirmed_table(fit, estimates, most_bags),
        _changes_table(estimates, most_changes),
        _back_test_table(fit),
    ]
    return [table for table in found if table.rows]


def _interval(bounds: np.ndarray, sign: str = "") -> str:
    return "none" if math.isnan(bounds[0]) else f"{bounds[0]:{sign}.3f} to {bounds[1]:{sign}.3f}"


def _heading(estimates: ShareEstimates) -> str:
    return " / ".join(estimates.by) or "file"


def _more(estimates: ShareEstimates, bags: list[BagEstimate], shown: int) -> str:
    return f"estimates.csv has {counted(len(bags) - shown, f'more {_noun(estimates)}')}." if len(bags) > shown else ""


def _shares_table(estimates: ShareEstimates, most: int) -> Table:
    bags = [bag for bag in estimates.bags if bag.basis != UNCONFIRMED]
    rows = [
        [bag.name, name, f"{bag.shares[k]:.3f}", _interval(bag.bounds[k]), f"{bag.rows:,}", _basis(bag)]
        for bag in bags[:most]
        for k, name in enumerate(estimates.classes)
    ]
    columns = [_heading(estimates), "class", "share", "95% interval", "rows", "rests on"]
    return Table("shares", "Class shares", columns, rows, _more(estimates, bags, most), text_columns=2)


def _basis(bag: BagEstimate) -> str:
    if bag.labels:
        return counted(bag.labels, "label")
    return "untested" if bag.is_untested else "shares only"


def _unconfirmed_table(fit: FitSummary, estimates: ShareEstimates, most: int) -> Table:
    bags = estimates.resting_on(UNCONFIRMED)
    rows = [
        [bag.name, name, f"{bag.shares[k]:.3f}", f"{bag.pcc[k]:.3f}", f"{bag.rows:,}", UNCONFIRMED]
        for bag in bags[:most]
        for k, name in enumerate(estimates.classes)
    ]
    first = "best guess" if fit.is_hedged else f"by {fit.method}"
    columns = [_heading(estimates), "class", first, "classifier alone", "rows", "status"]
    return Table("unconfirmed", "Unconfirmed shares", columns, rows, _more(estimates, bags, most), text_columns=2)


def _changes_table(estimates: ShareEstimates, most: int) -> Table:
    """The last change is the one from the first bag to the last. Without an interval, none is worth showing."""
    known = [change for change in estimates.changes if not np.isnan(change.bounds).any()]
    rows = [
        [change.earlier, change.later, name, f"{change.shares[k]:+.3f}", _interval(change.bounds[k], "+")]
        for change in known[-most:]
        for k, name in enumerate(estimates.classes)
    ]
    caption = "changes.csv has every change." if len(estimates.changes) > min(most, len(known)) else ""
    return Table("changes", "Changes", ["from", "to", "class", "change", "95% interval"], rows, caption, text_columns=3)


def _back_test_table(fit: FitSummary) -> Table:
    trial = fit.trial
    rows = [
        [(Strong if name == fit.method else str)(name), _description(fit, name), f"{trial.mae(name):.3f}"]
        for name in sorted(trial.errors, key=trial.mae)
        if fit.is_back_tested
    ]
    return Table("back-test", "Back-test", ["method", "what it is", "past error"], rows, text_columns=2)


def page(fit: FitSummary, estimates: ShareEstimates, command: str, sheet: Path | None) -> str:
    """The HTML of report.html."""
    means = np.mean([bag.shares for bag in estimates.bags], axis=0)
    shown = [1] if len(means) == 2 else sorted(np.argsort(-means, kind="stable")[:_MOST_PANELS].tolist())
    which = f"the {len(shown)} largest classes" if len(means) > _MOST_PANELS else "each class"
    which = repr(estimates.classes[1]) if len(means) == 2 else which
    caption = f"The share of {which} in each {_noun(estimates)}, with its 95% interval where it has one."
    plot = Plot("shares", caption, partial(plot_trend, estimates, shown))
    first = Chapter("shares", "Class shares", findings=findings(fit, estimates, sheet), plots=[plot])
    second = Chapter("figures", "The figures behind them")
    most = max(24, _MOST_LINES_ON_THE_PAGE // len(means))
    for table in tables(fit, estimates, most, most):
        second.add(table)
    second.add(Table("errors", "Errors", ["message"], [[message] for message in estimates.failures.values()]))
    remarks = [("labelled", line.strip()) for line in fit.remarks]
    notes = [list(note) for note in (*estimates.notes, *remarks)]
    second.add(
        Table("notes", "Notes on the data", ["source", "note"], notes, text_columns=2, leading=bool(estimates.notes))
    )
    return as_html(Report("priorbench estimate", [first, second], command))
