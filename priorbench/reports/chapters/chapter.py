"""A part of a report, and the pieces that several kinds of suite share."""

import dataclasses
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from priorbench.reports.measures import MEASURES
from priorbench.reports.scores import Scores, describe_test
from priorbench.reports.statistics import LEVEL, MIN_SPLITS
from priorbench.reports.table import Table
from priorbench.reports.text import counted, for_file_name


@cache
def published() -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parents[1] / "published.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    draw: Callable[[], Figure]


@dataclass
class Chapter:
    name: str
    title: str
    caveats: tuple[str, ...] = ()
    findings: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)

    def add(self, table: Table | None) -> None:
        """Keep a table that has rows, under a name that is safe for a file."""
        if table is not None and table.rows:
            name = for_file_name(f"{self.name}_{table.name}")
            self.tables.append(dataclasses.replace(table, name=name, caveats=self.caveats))

    def plot(self, name: str, caption: str, draw: Callable[..., Figure], scores: Scores, **options: Any) -> None:
        drawing = partial(draw, scores.results, suite=scores.section.name, **options)
        self.plots.append(Plot(for_file_name(f"{self.name}_{name}"), caption, drawing))


def significance(scores: Scores, metric: str, first: str, second: str, methods: Sequence[str]) -> str:
    """Whether `first`, the better on average, beats `second`: across datasets, and on each across splits."""
    ranking = scores.ranking(metric, methods)
    assert ranking is not None
    across = f"{describe_test(ranking)}."
    if ranking.p_value is not None and ranking.critical_difference is not None:
        gap = ranking.average_ranks[second] - ranking.average_ranks[first]
        is_significant = ranking.p_value < LEVEL and gap > ranking.critical_difference
        across = f"Across datasets that lead is {'' if is_significant else 'not '}significant."
    if scores.splits < MIN_SPLITS:
        return f"{across} With {counted(scores.splits, 'split')}, nothing is tested within a dataset."
    conditions = scores.complete(metric, methods)[0]
    better = worse = 0
    for condition in conditions:
        whole, differs = scores.differs(condition, metric, methods)
        if differs[whole.index(first), whole.index(second)]:
            lead = MEASURES[metric].sign * (
                scores.mean(condition, second, metric) - scores.mean(condition, first, metric)
            )
            better, worse = better + (lead > 0), worse + (lead < 0)
    cases = counted(len(conditions), "case")
    return f"{across} Across splits it is significantly better in {better} of {cases}, and worse in {worse}."


def ranking_caption(scores: Scores, metric: str, methods: Sequence[str]) -> str:
    ranking = scores.ranking(metric, methods)
    left_out = [method for method in methods if method not in scores.complete(metric, methods)[1]]
    test = f"Ranks are by {MEASURES[metric].title.removesuffix(' (%)')}. {describe_test(ranking)}." if ranking else ""
    return test + (f" Left out for lack of a value on some split: {', '.join(left_out)}." if left_out else "")
