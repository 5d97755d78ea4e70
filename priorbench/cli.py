"""Argument parsing and printing. Everything heavy is imported inside a command, so that --help is instant."""

import gc
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import priorbench
from priorbench.common.wording import advising
from priorbench.errors import DatasetUnavailable, IncompleteRunWarning, InputError
from priorbench.estimation.command import estimate_command

if TYPE_CHECKING:
    from priorbench.results import Results

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

DataDir = Annotated[Path | None, typer.Option(metavar="DIR", help="Folder of dataset files. Also PRIORBENCH_DATA.")]
Offline = Annotated[bool, typer.Option("--offline", help="Never download. Also PRIORBENCH_OFFLINE=1.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Workers. Default: one a core, as memory allows.")]


class Topic(StrEnum):
    SUITES = "suites"
    DATASETS = "datasets"
    METHODS = "methods"


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        # The tables say when a run is incomplete.
        with warnings.catch_warnings(action="ignore", category=IncompleteRunWarning), advising("command line"):
            yield
    except (InputError, DatasetUnavailable) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        typer.echo(f"Error: {error}. Finished tasks are kept: mend that and repeat the command.", err=True)
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        kept = "Finished tasks are kept, and so are earlier records and reports"
        typer.echo(f"Interrupted. {kept}: repeat the command to resume.", err=True)
        raise typer.Exit(130) from None


def _show(results: "Results") -> None:
    from priorbench.reports.terminal import print_report

    print_report(results)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"priorbench {priorbench.__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Benchmarks for ARD logistic regression and prevalence quantifiers.

    Exit status: 0 when everything ran, 1 when a task failed or a dataset was unavailable, 2 for a wrong call.
    """


@app.command()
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
    test: Annotated[Path | None, typer.Option(metavar="FILE", help="Test rows, in place of random splits.")] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="Keep each group on one side of a split.")] = None,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="Train on earlier rows, test on later.")] = None,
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
) -> None:
    """Run suites, print their tables and write a run folder. The same command resumes a broken run."""
    options: dict[str, Any] = {name: value for name, value in locals().items() if name != "suites"}
    with _plain_errors():
        from priorbench.api import Request
        from priorbench.receipt import Receipt

        if read:
            from priorbench.datasets import parse_reader_keys

            options["read"] = parse_reader_keys(read)
        receipt = Receipt(Request(suites or ["quick"], options | {"offline": offline or None, "quiet": False}))
        raise typer.Exit(0 if receipt.replay() or not receipt.earn(_show).failures else 1)


app.command("estimate")(estimate_command)


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    previous: Annotated[bool, typer.Option("--previous", help="Bring back the report that a run replaced.")] = False,
) -> None:
    """Draw a run's tables and figures again from its records."""
    with _plain_errors():
        from priorbench.suites.execution.launching import launching

        with launching() as launcher:
            from priorbench.reports import redraw
            from priorbench.running import drawing_on

            notify = partial(typer.echo, err=True)
            results = redraw(folder, notify, previous=previous, call_all=drawing_on(launcher, None))
        _show(results)
        raise typer.Exit(1 if results.failures else 0)


@app.command("list")
def list_(
    topic: Annotated[Topic | None, typer.Argument(help="Default: all three.")] = None,
    data_dir: DataDir = None,
    offline: Offline = False,
) -> None:
    """Show the suites, datasets and methods, and which datasets are at hand."""
    with _plain_errors():
        from priorbench.datasets import CATALOGUE, Store
        from priorbench.reports.table import Table
        from priorbench.reports.terminal import print_tables
        from priorbench.suites.kinds import KINDS
        from priorbench.suites.spec import files

        store = Store(data_dir, offline or None)
        datasets = [[name, store.availability(name), entry.description] for name, entry in CATALOGUE.items()]
        methods = [
            [name, kind, entry.description]
            for kind, known in KINDS.items()
            for name, entry in known.catalogue.items()
            if known.is_open
        ]
        tables = [
            Table(
                "suites",
                "Suites",
                ["suite", "content"],
                [list(item) for item in files.built_in_suites().items()],
                text_columns=2,
            ),
            Table("datasets", "Datasets", ["dataset", "where", "description"], datasets, text_columns=3),
            Table("methods", "Methods", ["method", "kind", "description"], methods, text_columns=3),
        ]
        print_tables([table for table in tables if topic in (None, table.name)])


@app.command()
def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Datasets or suites. Default: all.")
    ] = None,
    data_dir: DataDir = None,
    offline: Offline = False,
) -> None:
    """Fill the cache ahead of an offline run."""
    with _plain_errors():
        from priorbench.datasets import Store
        from priorbench.suites.planning.fetching import fetch_all

        complete = True
        for name, outcome in fetch_all(names or [], Store(data_dir, offline or None)):
            complete &= isinstance(outcome, str)
            typer.echo(f"{name}: {outcome}", err=not isinstance(outcome, str))
        raise typer.Exit(0 if complete else 1)


@app.command()
def compare(
    before: Annotated[Path, typer.Argument(metavar="DIR_A")], after: Annotated[Path, typer.Argument(metavar="DIR_B")]
) -> None:
    """List what changed between two runs beyond noise, and how their environments differ."""
    with _plain_errors():
        from priorbench.reports.comparison import compare_runs
        from priorbench.reports.terminal import print_tables

        print_tables(compare_runs(priorbench.load_results(before), priorbench.load_results(after)))


@app.command()
def readme(
    source: Annotated[Path | None, typer.Option("--from", metavar="DIR", help="Use this run, and run nothing.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Change nothing; exit 1 if a figure is out of date.")] = False,
    root: Annotated[Path, typer.Option(metavar="DIR", help="The folder with README.md and docs/.")] = Path(),
    data_dir: DataDir = None,
    offline: Offline = False,
    jobs: Jobs = None,
) -> None:
    """Regenerate the tables and figures in README.md and docs/."""
    with _plain_errors():
        from priorbench.regeneration import check_readme, regenerate_readme

        options = {"data_dir": data_dir, "offline": offline or None, "jobs": jobs}
        if not check:
            changed = regenerate_readme(root, source, **options)
            typer.echo("\n".join(f"wrote {path}" for path in changed) or "Everything was up to date.")
        elif problems := check_readme(root, source, **options):
            typer.echo("\n".join([*problems, "Run `priorbench readme` to regenerate."]), err=True)
            raise typer.Exit(1)
        else:
            typer.echo("The figures are up to date.")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # a legacy console must not lose a run's tables to one sign
    # Imports make millions of objects and little garbage. Searching them takes a fifth of a short run, and of its exit.
    gc.set_threshold(100_000, 20, 100)
    try:
        app(prog_name="priorbench")
    finally:
        gc.freeze()
