"""A part of a report, and the pieces that several kinds of suite share."""

import dataclasses
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from priorbench.common.wording import counted, listing
from priorbench.measures import MEASURES
from priorbench.reports.scores import Scores, describe_test
from priorbench.reports.statistics import LEVEL, MIN_DATASETS_FOR_A_LEAD, lead_p_value
from priorbench.reports.table import Table
from priorbench.reports.text import for_file_name, significant
from priorbench.reports.verdicts import ERROR_FLOOR

__all__ = ["ERROR_FLOOR", "Chapter", "Plot", "published", "ranking_caption", "significance"]


@cache
def published() -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parents[1] / "published.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    draw: Callable[[], Figure]
    leading: bool = False  # it answers the suite's question, so the HTML report opens with it


@dataclass
class Chapter:
    name: str
    title: str
    caveats: tuple[str, ...] = ()
    findings: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)

    def add(self, table: Table | None, *, shows_datasets: bool = True) -> None:
        """Keep a table that has rows, under a name that is safe for a file."""
        if table is not None and table.rows:
            name = for_file_name(f"{self.name}_{table.name}")
            self.tables.append(dataclasses.replace(table, name=name, caveats=self.caveats if shows_datasets else ()))

    def plot(
        self,
        name: str,
        caption: str,
        draw: Callable[..., Figure],
        scores: Scores,
        *,
        leading: bool = False,
        **options: Any,
    ) -> None:
        drawing = partial(draw, scores.results, suite=scores.section.name, **options)
        self.plots.append(Plot(for_file_name(f"{self.name}_{name}"), caption, drawing, leading))


def significance(scores: Scores, metric: str, first: str, second: str, methods: Sequence[str]) -> str:
    """Whether `first`, the better on average, beats `second`: across datasets, and on each across splits."""
    conditions, whole, means = scores.complete(metric, methods)
    if scores.section.kind == "quantification":
        means = np.log(means.clip(ERROR_FLOOR))
    leads = MEASURES[metric].sign * (means[:, whole.index(second)] - means[:, whole.index(first)])
    datasets = scores.stems(conditions)
    by_dataset = np.array([leads[datasets == name].mean() for name in dict.fromkeys(datasets)])
    across = f"It leads on {np.sum(by_dataset > 1e-12)} of {counted(len(by_dataset), 'dataset')}"
    if len(by_dataset) < MIN_DATASETS_FOR_A_LEAD:
        across += f", too few for a test across datasets, which needs {MIN_DATASETS_FOR_A_LEAD}."
    else:
        p_value = lead_p_value(by_dataset)
        is_significant = p_value < LEVEL and np.median(by_dataset) > 0
        across += f", which is {'' if is_significant else 'not '}significant (Wilcoxon, p = {significant(p_value, 2)})."
    across = f"{across} " * (len(by_dataset) > 1)
    evidence = [scores.evidence(one, metric, whole) for one in conditions]
    tested = [(one, lead) for one, lead in zip(evidence, leads, strict=True) if one.can_test and first in one.values]
    if not tested:
        return f"{across}With {counted(scores.splits, 'split')}, nothing is tested within a dataset."
    sure = np.array([lead for one, lead in tested if one.differs(first).get(second)])
    units = " or ".join(dict.fromkeys(one.unit for one, _ in tested))
    scope = "" if units == "splits" else " (which holds for the given split only)"
    return (
        f"{across}Across {units}{scope} it is significantly better in {np.sum(sure > 0)} of "
        f"{counted(len(tested), 'case')}, and worse in {np.sum(sure < 0)}."
    )


def ranking_caption(scores: Scores, metric: str, methods: Sequence[str]) -> str:
    ranking = scores.ranking(metric, methods)
    whole = scores.complete(metric, methods)[1]
    left_out = [method for method in methods if method not in whole]
    test = f"Ranks are by {MEASURES[metric].noun}. {describe_test(ranking)}." if ranking else ""
    return test + (
        f" Left out for lack of a value on some dataset or split: {listing(left_out, 12)}." if left_out else ""
    )
