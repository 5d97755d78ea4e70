"""`priorbench estimate`. Everything heavy is imported inside it, so that --help is instant."""

import csv
import shlex
import sys
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from priorbench.cli.shared import EncoderName, Offline
from priorbench.common.wording import advising
from priorbench.errors import InputError

_MOST_BAGS_SHOWN = 24
_MOST_CHANGES_SHOWN = 6
_MOST_NOTES_SHOWN = 20
_WIDTH = 100


def _column(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=text)


def estimate(
    labelled: Annotated[Path, typer.Argument(metavar="LABELLED", help="The file with labels.")],
    new: Annotated[list[Path], typer.Argument(metavar="NEW...", help="Files, or folders of files.")],
    target: Annotated[str | None, _column("The labels. Default: the last column.")] = None,
    by: Annotated[list[str] | None, _column("Estimate each value's rows, not each file. Takes A,B too.")] = None,
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="The to-label.csv that you filled in.")] = None,
    label_rows: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Rows to draw from every bag. Default: 100 of unconfirmed ones."),
    ] = None,
    order: Annotated[str | None, typer.Option(metavar="A,B,C", help="The classes, lowest first.")] = None,
    text_column: Annotated[str | None, _column("Free text, for TF-IDF.")] = None,
    encoder: EncoderName = None,
    offline: Offline = False,
    group: Annotated[
        str | None,
        _column("Rows that belong together. Large groups give a back-test, and the sites of --method contexts."),
    ] = None,
    time: Annotated[str | None, _column("Choose the method by a back-test on later labelled times.")] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="A quantifier or grid point. Default: auto.")
    ] = None,
    classifier: Annotated[str | None, typer.Option(metavar="NAME", help="Default: stack.")] = None,
    read: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A key of the file reader.")] = None,
    min_class_size: Annotated[int | None, typer.Option(metavar="N", help="Drop classes with fewer rows.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed that all others derive from.")] = 0,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the tables and the report.")] = Path("runs/estimate"),
) -> None:
    """Estimate the class shares of unlabelled files, and ask for labels where they cannot be trusted."""
    options = {key: value for key, value in locals().items() if key not in ("labelled", "new", "read", "out")}
    try:
        with advising("command line"):
            is_complete = _run(labelled, new, read or [], out, options)
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    raise typer.Exit(0 if is_complete else 1)


def _run(labelled: Path, new: list[Path], read: list[str], out: Path, options: dict[str, Any]) -> bool:
    if not any(path.exists() for path in new):  # before the fit, which takes a while
        raise InputError(f"there is no such file or folder: {new[0]}.")
    if out.is_file() or out.resolve() in {path.resolve() for path in new}:
        raise InputError(f"--out {out} is a file, or holds the new data. Name another folder.")
    labels = options.pop("labels")
    label_rows = options.pop("label_rows")
    if labels is not None and not labels.is_file():
        raise InputError(f"--labels {labels}: there is no such file. Name the to-label.csv that you filled in.")

    from priorbench.common.outputs import kept_notice
    from priorbench.datasets import parse_reader_keys
    from priorbench.estimation import folder, report
    from priorbench.estimation.model import ShareEstimator
    from priorbench.reports.escapes import one_line
    from priorbench.reports.pages.terminal import print_tables

    def say(text: str, indent: str = "", *, err: bool = False) -> None:
        lines = textwrap.fill(
            one_line(text), _WIDTH, initial_indent=indent, subsequent_indent="  ", break_on_hyphens=False
        )
        typer.echo(lines, err=err)

    folder.require_free(out)
    options["by"] = [name for text in options["by"] or () for name in _columns_in(text)]
    options["offline"] = options["offline"] or None
    given = {key: value for key, value in options.items() if value is not None}
    model = ShareEstimator(labelled, **parse_reader_keys(read) | given)
    for line in model.description.splitlines():
        say(line, err=True)
    estimates = model.apply(new, labels=labels, label_rows=label_rows)
    sheet, copies = folder.write(model.summary, estimates, out, shlex.join(["priorbench", *sys.argv[1:]]))
    notes = [*model.warnings, *(f"{name}: {note}" for name, note in estimates.notes)]
    if len(notes) > _MOST_NOTES_SHOWN:
        notes[_MOST_NOTES_SHOWN:] = ["The report has more notes."]
    for note in notes:
        say(note, err=True)
    if copies:
        say(kept_notice(copies), err=True)
    print_tables(report.tables(model.summary, estimates, _MOST_BAGS_SHOWN, _MOST_CHANGES_SHOWN))
    typer.echo()
    for finding in report.findings(model.summary, estimates, sheet):
        say(finding, "- ")
    typer.echo(f"\n{out / 'estimates.csv'}\n{out / 'report.html'}")
    for message in estimates.failures.values():
        typer.echo(f"Error: {one_line(message)}", err=True)
    return not estimates.failures


def _columns_in(text: str) -> list[str]:
    """month,region is two columns. A comma is part of the name if a space follows, or inside double quotes."""
    return [text] if ", " in text else next(csv.reader([text]))
