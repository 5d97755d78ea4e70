"""Our kernels beside their peers."""

from scipy import stats

from priorbench.common.wording import counted
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.tables.cells import NO_VALUE, Cell
from priorbench.reports.tables.numbers import duration, ratio, significant
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.studies.speed.comparisons import Timed, by_benchmark, comparisons, thread_counts
from priorbench.studies.speed.plot import plot_speed_ups

_METHOD = "Ratios of medians after a warm-up, interleaved with the peer at equal threads, with the answers checked."
_DISAGREES = Cell("answers differ", float("nan"))


def write(scores: Scores, chapter: Chapter) -> None:
    speed_ups = comparisons(scores, "speed-up")
    costs = comparisons(scores, "cost")
    environment = scores.run.manifest.environment
    method = f"{_METHOD} {environment.get('processor')}, {environment.get('cores')} cores."
    chapter.findings += _findings(speed_ups, costs)
    chapter.add(_headline(speed_ups, method), shows_datasets=False)
    chapter.add(_in_full("speed-ups", "The peer's time over ours", speed_ups, method))
    chapter.add(_in_full("costs", "Our time over a yardstick's", costs, method))
    chapter.add(_memory(costs), shows_datasets=False)
    chapter.add(_start_up(scores), shows_datasets=False)
    chapter.add(_checks(speed_ups + costs))
    chapter.plot("speed-ups", "The peer's time over ours, on all threads.", plot_speed_ups, scores, leading=True)


def _ratios(group: list[Timed], threads: int) -> list[float]:
    """Empty when any row disagrees, since a mean over the others would hide it."""
    ratios = [row.ratio(threads) for row in group]
    return [] if None in ratios else [value for value in ratios if value is not None]


def _findings(speed_ups: list[Timed], costs: list[Timed]) -> list[str]:
    findings = []
    said = []
    for group in by_benchmark(speed_ups):
        ratios = _ratios(group, max(group[0].by_threads))
        if ratios:
            said.append(f"{group[0].work} {ratio(stats.gmean(ratios))} ({group[0].details['peer']})")
    if said:
        findings.append(f"The peer's time over ours, as geometric means on all threads: {'; '.join(said)}.")
    overhead = [row for row in costs if row.benchmark == "ard-overhead"]
    if overhead:
        means = [
            f"{ratio(sum(r) / len(r))} on {counted(n, 'thread')}"
            for n in thread_counts(overhead)
            if (r := _ratios(overhead, n))
        ]
        findings += [f"ARD's mean overhead over logistic regression is {' and '.join(means)}."] if means else []
    differing = [
        f"{row.work} {row.subject}".strip() for row in speed_ups + costs if None in map(row.ratio, row.by_threads)
    ]
    if differing:
        findings.append(f"No ratio is shown where our answer and the peer's differ: {', '.join(differing)}.")
    return findings


def _headline(rows: list[Timed], method: str) -> Table:
    counts = thread_counts(rows)
    lines = []
    for group in by_benchmark(rows):
        by_threads = [_ratios(group, threads) for threads in counts if threads in group[0].by_threads]
        cells: list[str] = [NO_VALUE] * (len(counts) - len(by_threads))  # a whole command runs on all threads alone
        cells += [ratio(stats.gmean(ratios)) if ratios else _DISAGREES for ratios in by_threads]
        least = ratio(min(by_threads[-1])) if by_threads[-1] else _DISAGREES
        lines.append([group[0].work, group[0].details["peer"], str(len(group)), *cells, least])
    columns = ["work", "peer", "inputs", *(counted(threads, "thread") for threads in counts), "least, all threads"]
    caption = f"The peer's time over ours, as a geometric mean over inputs. {method}"
    return Table("headline", "Speed-ups", columns, lines, caption, text_columns=2)


def _in_full(name: str, title: str, rows: list[Timed], method: str) -> Table:
    counts = thread_counts(rows)
    lines = []
    for row in rows:
        line: list[str] = [", ".join(filter(None, [row.work, row.subject])), row.details["peer"]]
        for threads in counts:
            if threads not in row.by_threads:
                line += [NO_VALUE] * 3
                continue
            values = row.by_threads[threads]
            value = row.ratio(threads)
            line += [
                duration(values["ours_seconds"]),
                duration(values["peer_seconds"]),
                _DISAGREES if value is None else ratio(value),
            ]
        lines.append(line)
    columns = [f"{what}, {counted(threads, 'thread')}" for threads in counts for what in ("ours", "peer", "ratio")]
    notes = dict.fromkeys(
        row.details["note"] for row in rows if "ours_bytes" not in row.by_threads[max(row.by_threads)]
    )
    return Table(name, title, ["work", "peer", *columns], lines, " ".join([method, *notes]).strip(), text_columns=2)


def _memory(rows: list[Timed]) -> Table:
    measured = [(row, values) for row in rows if "ours_bytes" in (values := row.by_threads[max(row.by_threads)])]
    lines = [
        [
            row.work,
            *(significant(values[side] / 1e6) for side in ("ours_bytes", "peer_bytes")),
            ratio(values["ours_bytes"] / values["peer_bytes"]),
        ]
        for row, values in measured
    ]
    notes = [f"{row.work}: {row.details['note']}" for row, _ in measured if row.details["note"]]
    caption = " ".join(
        ["Peak of the allocations that Python traces, beside the same work at a tenth of the size.", *notes]
    )
    return Table("memory", "Memory", ["work", "ours (MB)", "yardstick (MB)", "ratio"], lines, caption)


def _start_up(scores: Scores) -> Table:
    rows = [
        [
            label,
            duration(values["ours_seconds"]),
            duration(values["compile_seconds"]) if "compile_seconds" in values else NO_VALUE,
        ]
        for outcome in scores.finished("none", "start-up")[:1]
        for label, values in outcome.record.values.items()
    ]
    caption = "The first run starts with an empty kernel cache. Compiling is summed over the workers."
    return Table("start-up", "Whole commands", ["command", "in all", "compiling or loading kernels"], rows, caption)


def _checks(rows: list[Timed]) -> Table:
    lines = [
        [
            ", ".join(filter(None, [row.work, row.subject])),
            row.details["peer"],
            row.details["of"],
            f"{row.details['difference']:.1e}",
            f"{row.details['tolerance']:.0e}",
        ]
        for row in rows
    ]
    columns = ["work", "peer", "compared in", "largest difference", "allowed"]
    return Table("agreement", "Agreement with the peers", columns, lines, text_columns=3, leading=False)
