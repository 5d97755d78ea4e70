"""The commands about what is built in: `list` and `fetch`."""

from enum import StrEnum
from typing import Annotated

import typer

from priorbench.cli.shared import DataDir, Offline, plain_errors


class Topic(StrEnum):
    SUITES = "suites"
    DATASETS = "datasets"
    METHODS = "methods"


def list_(
    topic: Annotated[Topic | None, typer.Argument(help="Default: all three.")] = None,
    data_dir: DataDir = None,
    offline: Offline = False,
) -> None:
    """Show the suites, datasets and methods, and which datasets are at hand."""
    with plain_errors():
        from priorbench.cli.methods import method_tables
        from priorbench.datasets import CATALOGUE, Store
        from priorbench.reports.pages.terminal import print_tables
        from priorbench.reports.tables.table import Table
        from priorbench.studies.kinds import KINDS
        from priorbench.studies.suite_files import SUITES

        store = Store(data_dir, offline or None)
        suites = [[name, title] for name, title in SUITES.titles().items()]
        datasets = [[name, store.availability(name), entry.description] for name, entry in CATALOGUE.items()]
        catalogues = {kind: known.catalogue for kind, known in KINDS.items() if known.is_open}
        tables = [
            Table("suites", "Suites", ["suite", "content"], suites, text_columns=2),
            Table("datasets", "Datasets", ["dataset", "where", "description"], datasets, text_columns=3),
            *method_tables(catalogues),
        ]
        print_tables([table for table in tables if topic in (None, table.name)])


def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Datasets or suites. Default: all.")
    ] = None,
    data_dir: DataDir = None,
    offline: Offline = False,
) -> None:
    """Fill the cache ahead of an offline run."""
    with plain_errors():
        from priorbench.datasets import Store
        from priorbench.studies.fetching import fetch_all

        complete = True
        for name, outcome in fetch_all(names or [], Store(data_dir, offline or None)):
            complete &= isinstance(outcome, str)
            typer.echo(f"{name}: {outcome}", err=not isinstance(outcome, str))
        raise typer.Exit(0 if complete else 1)
