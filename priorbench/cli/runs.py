"""The commands that make and read run folders: `run`, `report`, `merge` and `compare`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import priorbench
from priorbench.cli.shared import DataDir, EncoderName, Jobs, Offline, plain_errors

Details = Annotated[bool, typer.Option("--details", help="Print all findings and leading tables.")]


def run(
    suites: Annotated[
        list[str] | None, typer.Argument(metavar="[SUITE or FILE.toml]...", help="Default: quick.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. Default: runs/SUITE.")] = None,
    data_dir: DataDir = None,
    offline: Offline = False,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, tcp://HOST:PORT.")] = None,
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="Your data, in place of the suite's.")] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The labels in --data. Default: last.")] = None,
    text_column: Annotated[str | None, typer.Option(metavar="COLUMN", help="Free text in --data, for TF-IDF.")] = None,
    encoder: EncoderName = None,
    test: Annotated[Path | None, typer.Option(metavar="FILE", help="Test rows, or new rows to classify.")] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="Keep each group on one side of a split.")] = None,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="Train on earlier rows, test on later.")] = None,
    adjust: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Covariates to select features beside.")
    ] = None,
    order: Annotated[str | None, typer.Option(metavar="A,B,C", help="The classes, lowest first.")] = None,
    read: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A reader key, such as header=false. Repeatable.")
    ] = None,
    keep_copies_together: Annotated[
        bool, typer.Option("--keep-copies-together", help="Keep identical rows on one side of a split.")
    ] = False,
    datasets: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only these datasets.")] = None,
    methods: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only these methods.")] = None,
    splits: Annotated[int | None, typer.Option(metavar="N", help="Train and test splits of each dataset.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The seed that all others derive from.")] = None,
    min_class_size: Annotated[int | None, typer.Option(metavar="N", help="Drop classes with fewer rows.")] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="Time limit for each task.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Redo tasks that the folder already has.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Run in this process, and stop at the first error.")] = False,
    details: Details = False,
) -> None:
    """Run suites, print their conclusions and write a run folder. The same command resumes a broken run."""
    options: dict[str, Any] = {
        name: value for name, value in locals().items() if name not in ("suites", "order", "details")
    }
    with plain_errors(tracebacks=debug):
        if read or order:
            from priorbench.datasets import parse_reader_keys

            options["read"] = parse_reader_keys(read or ()) | ({"order": order} if order else {})
        options["offline"] = offline or None
        results = priorbench.run(suites or [], **options)
        results.show(details=details)
        raise typer.Exit(1 if results.failures else 0)


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    previous: Annotated[bool, typer.Option("--previous", help="Bring back the report that a run replaced.")] = False,
    vector: Annotated[bool, typer.Option("--vector", help="Write every figure as SVG and PDF too.")] = False,
    details: Details = False,
) -> None:
    """Draw a run's tables and figures again from its records."""
    with plain_errors():
        from priorbench.api.results import redraw

        results = redraw(folder, partial(typer.echo, err=True), previous=previous, vector=vector)
        results.show(details=details)
        raise typer.Exit(1 if results.failures else 0)


def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR_A DIR_B...")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of the joined run.")],
    details: Details = False,
) -> None:
    """Join runs of other methods or datasets, as from several machines. Their data, splits and bags must agree."""
    with plain_errors():
        results = priorbench.merge(*folders, out=out, notify=partial(typer.echo, err=True))
        results.show(details=details)
        raise typer.Exit(1 if results.failures else 0)


def compare(
    before: Annotated[Path, typer.Argument(metavar="DIR_A")], after: Annotated[Path, typer.Argument(metavar="DIR_B")]
) -> None:
    """List what changed between two runs beyond noise, and how their environments differ."""
    with plain_errors():
        from priorbench.reports.pages.terminal import print_tables
        from priorbench.reports.tables.comparison import compare_runs

        print_tables(compare_runs(priorbench.load_results(before), priorbench.load_results(after)))
