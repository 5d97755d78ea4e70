"""Argument parsing and printing. Everything heavy is imported inside a command, so that --help is instant."""

import gc
import sys
from typing import Annotated

import typer

import priorbench
from priorbench.cli import catalogue, estimate, readme, runs

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command("run")(runs.run)
app.command("estimate")(estimate.estimate)
app.command("report")(runs.report)
app.command("list")(catalogue.list_)
app.command("fetch")(catalogue.fetch)
app.command("compare")(runs.compare)
app.command("merge")(runs.merge)
app.command("readme")(readme.readme)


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
