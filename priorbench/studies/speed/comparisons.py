"""The speed suite's records, one comparison a row."""

from dataclasses import dataclass
from typing import Any

from priorbench.reports.tables.scores import Scores


@dataclass(frozen=True)
class Timed:
    """One piece of work against one peer. `by_threads` holds the values at each thread count."""

    benchmark: str
    work: str
    subject: str
    details: dict[str, Any]
    by_threads: dict[int, dict[str, float]]

    def ratio(self, threads: int) -> float | None:
        """None when the answers disagree."""
        values = self.by_threads[threads]
        if not values["agrees"]:
            return None
        speed_up = values["peer_seconds"] / values["ours_seconds"]
        return speed_up if self.details["shown_as"] == "speed-up" else 1 / speed_up


def comparisons(scores: Scores, shown_as: str) -> list[Timed]:
    found: dict[tuple[str, str], Timed] = {}
    for method in scores.section.methods:
        for info in scores.section.datasets:
            for outcome in scores.finished(info.name, method.name)[:1]:
                for label, values in outcome.record.values.items():
                    details = outcome.record.details[label]
                    if details.get("shown_as") == shown_as:
                        subject = details["variant"] or ("" if info.name == "none" else info.name)
                        row = Timed(method.name, method.description, subject, details, {})
                        found.setdefault((method.name, subject), row).by_threads[details["threads"]] = values
    return list(found.values())


def thread_counts(rows: list[Timed]) -> list[int]:
    return sorted({threads for row in rows for threads in row.by_threads})


def by_benchmark(rows: list[Timed]) -> list[list[Timed]]:
    return [[row for row in rows if row.benchmark == name] for name in dict.fromkeys(row.benchmark for row in rows)]
