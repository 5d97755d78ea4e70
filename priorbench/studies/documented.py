"""The table that ard-classifier published, beside ours."""

import numpy as np

from priorbench.common.wording import counted
from priorbench.reports.pages import classifiers
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.tables.numbers import ratio, signed
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.results import Record
from priorbench.studies import ard_plots
from priorbench.studies.published import published

_PUBLISHED_METHODS = ("ard", "logreg", "l1")
_PUBLISHED_SETTINGS = {"seed": 42, "test_size": 0.3}
_L1_SLACK = 2
_COIN = float(np.log(2))


class _FirstSplit:
    """The publication has one split. A value that is not there reads as NaN."""

    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self.theirs = {
            info.name: published()["documented"][info.name]
            for info in scores.section.datasets
            if info.name in published()["documented"]
        }

    def record(self, dataset: str, method: str) -> Record:
        return next((one.record for one in self.scores.finished(dataset, method) if one.split == 0), Record())

    def value(self, dataset: str, method: str, metric: str) -> float:
        return self.record(dataset, method).values.get("holdout", {}).get(metric, np.nan)

    def column(self, method: str, metric: str) -> np.ndarray:
        return np.array([self.value(dataset, method, metric) for dataset in self.theirs])

    def overheads(self) -> np.ndarray:
        return self.column("ard", "fit_seconds") / self.column("ard", "baseline_fit_seconds")

    def show(self, dataset: str, method: str, value: float, text: str) -> str:
        return self.scores.absence(dataset, method) if np.isnan(value) else text

    def beside(self, dataset: str, method: str, ours: float, theirs: float, decimals: int) -> list[str]:
        difference = signed(round(ours, decimals) - theirs, decimals) if np.isfinite(ours) else ""
        return [self.show(dataset, method, ours, f"{ours:.{decimals}f}"), f"{theirs:.{decimals}f}", difference]


def write(scores: Scores, chapter: Chapter) -> None:
    run = _FirstSplit(scores)
    if not run.theirs:
        ard_plots.write_classifiers(scores, chapter)
        return
    chapter.conclude(*_agreement(run))
    chapter.findings += _beyond_accuracy(run)
    chapter.add(_accuracy(run))
    chapter.add(_features(run))
    chapter.add(_summary(run), shows_datasets=False)
    chapter.add(_beyond(run))
    has_more = scores.splits > 1 or len(run.theirs) < len(scores.section.datasets)
    classifiers.add_metric_tables(scores, chapter, leading=("accuracy",) if has_more else ())
    ard_plots.add_weight_plots(scores, chapter)


def _agreement(run: _FirstSplit) -> list[str]:
    misses = []
    compared = 0
    for dataset, theirs in run.theirs.items():
        for method in _PUBLISHED_METHODS:
            if np.isfinite(ours := 100 * run.value(dataset, method, "accuracy")):
                compared += 1
                one_row = 100 / run.record(dataset, method).details["test_rows"]
                if abs(ours - theirs[method]) > one_row + 0.05:  # the published figures are rounded
                    misses.append(f"{method} on {dataset}")
    gaps = np.abs(run.column("l1", "n_selected") - [theirs["l1_features"] for theirs in run.theirs.values()])
    findings = [
        f"{compared - len(misses)} of the {compared} published accuracies that ran are reproduced within one test row"
        f"{' (not ' + ', '.join(misses) + ')' if misses else ''}, and {np.sum(gaps <= _L1_SLACK)} of "
        f"{counted(int(np.isfinite(gaps).sum()), 'L1 feature count')} within {_L1_SLACK}."
    ]
    if any(run.scores.section.settings[key] != value for key, value in _PUBLISHED_SETTINGS.items()):
        findings.append("This run's seed or test size is not the published one, so its split is another.")
    return findings


def _beyond_accuracy(run: _FirstSplit) -> list[str]:
    findings = []
    losses = run.column("ard", "log_loss")
    if np.isfinite(losses).any():
        findings.append(
            'The published "20% of features selected" is an artefact: it keeps the importances above the 80th '
            "percentile, whatever they are."
        )
    worse = [f"{name} ({loss:.2f})" for name, loss in zip(run.theirs, losses, strict=True) if loss > _COIN]
    if worse:
        findings.append(
            f"Accuracy hides overconfidence: ARD's log-loss is above a coin's {_COIN:.2f} on {', '.join(worse)}."
        )
    return findings


def _accuracy(run: _FirstSplit) -> Table:
    extra = [method for method in run.scores.methods if method not in _PUBLISHED_METHODS]
    rows = []
    for dataset, theirs in run.theirs.items():
        ours = {method: 100 * run.value(dataset, method, "accuracy") for method in (*_PUBLISHED_METHODS, *extra)}
        compared = [cell for m in _PUBLISHED_METHODS for cell in run.beside(dataset, m, ours[m], theirs[m], 1)]
        rows.append([dataset, *compared, *(run.show(dataset, m, ours[m], f"{ours[m]:.1f}") for m in extra)])
    columns = [f"{method} {part}" for method in _PUBLISHED_METHODS for part in ("ours", "publ.", "diff.")]
    caption = (
        "Accuracy in percent on one stratified split, beside the figures published for ard-classifier 0.1.0. As "
        "published, the vocabulary and the imputation are fitted before the split."
    )
    return Table("published", "Accuracy, ours and published", ["dataset", *columns, *extra], rows, caption)


def _features(run: _FirstSplit) -> Table:
    rows = [
        [
            dataset,
            *run.beside(dataset, "ard", run.value(dataset, "ard", "n_top_fifth"), theirs["ard_features"], 0),
            *run.beside(dataset, "l1", run.value(dataset, "l1", "n_selected"), theirs["l1_features"], 0),
            run.show(dataset, "ard", overhead, ratio(overhead)),
            ratio(theirs["overhead"]),
        ]
        for (dataset, theirs), overhead in zip(run.theirs.items(), run.overheads(), strict=True)
    ]
    columns = [f"{what} {part}" for what in ("ard top fifth", "l1 features") for part in ("ours", "publ.", "diff.")]
    caption = (
        "The top fifth counts ARD's importances above their 80th percentile, as the publication did. Overhead is "
        "ARD's fit time over logistic regression's: interleaved medians on one thread."
    )
    return Table(
        "features",
        "Feature counts and overhead",
        ["dataset", *columns, "overhead ours", "overhead publ."],
        rows,
        caption,
    )


def _summary(run: _FirstSplit) -> Table:
    gain = 100 * (run.column("ard", "accuracy") - run.column("logreg", "accuracy"))
    ran = np.isfinite(gain)
    theirs = published()["summary"]
    rows = []
    if ran.any():
        features = np.array([run.record(dataset, "ard").details.get("features", 1) for dataset in run.theirs])
        share = 100 * np.mean((run.column("ard", "n_top_fifth") / features)[ran])
        rows = [
            ["ours", str(ran.sum()), signed(gain[ran].mean()), f"{share:.0f}", ratio(run.overheads()[ran].mean())],
            [
                "published",
                str(len(published()["documented"])),
                signed(theirs["accuracy_gain"]),
                str(theirs["percent_selected"]),
                ratio(theirs["overhead"]),
            ],
        ]
    columns = ["source", "datasets", "mean accuracy gain (points)", "mean top fifth (%)", "mean overhead"]
    return Table("summary", "ARD against logistic regression", columns, rows, "The published summary line, and ours.")


def _beyond(run: _FirstSplit) -> Table:
    methods = run.scores.methods
    shown = [(method, "log_loss", "log-loss", 2) for method in methods]
    shown += [(method, "n_selected", "selected", 0) for method in methods if method not in ("logreg", "l1")]
    rows = [
        [
            dataset,
            *(
                run.show(dataset, m, v := run.value(dataset, m, metric), f"{v:.{digits}f}")
                for m, metric, _, digits in shown
            ),
        ]
        for dataset in run.theirs
    ]
    caption = (
        f"A coin's log-loss is {_COIN:.2f}. Here ard selects a feature when its posterior mean is over two standard "
        "deviations from zero."
    )
    columns = ["dataset", *(f"{method} {title}" for method, _, title, _ in shown)]
    return Table("beyond", "Log-loss, and our own selection", columns, rows, caption)
