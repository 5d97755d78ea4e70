"""`priorbench readme`."""

from pathlib import Path
from typing import Annotated

import typer

from priorbench.cli.shared import DataDir, Jobs, Offline, plain_errors


def readme(
    pages: Annotated[
        list[Path] | None, typer.Argument(metavar="[PAGE]...", help="Only these pages, such as README.md.")
    ] = None,
    suites: Annotated[str, typer.Option(metavar="A,B", help="Only the regions that show these suites.")] = "",
    source: Annotated[Path | None, typer.Option("--from", metavar="DIR", help="Use this run, and run nothing.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Change nothing; exit 1 if a figure is out of date.")] = False,
    root: Annotated[Path, typer.Option(metavar="DIR", help="The folder with README.md and docs/.")] = Path(),
    data_dir: DataDir = None,
    offline: Offline = False,
    jobs: Jobs = None,
) -> None:
    """Regenerate the tables and figures in README.md and docs/."""
    with plain_errors():
        from priorbench.api.regeneration import check_readme, regenerate_readme
        from priorbench.studies.regions import Scope

        scope = Scope(root, pages or (), suites.replace(",", " ").split())
        options = {"data_dir": data_dir, "offline": offline or None, "jobs": jobs}
        if not check:
            changed = regenerate_readme(scope, source, **options)
            typer.echo("\n".join(f"wrote {path}" for path in changed) or "Everything was up to date.")
        elif problems := check_readme(scope, source, **options):
            typer.echo("\n".join([*problems, "Run `priorbench readme` to regenerate."]), err=True)
            raise typer.Exit(1)
        else:
            typer.echo("The figures are up to date.")
