"""What the commands share: options, and the way from an exception to a message and an exit status."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from priorbench.common.wording import advising
from priorbench.errors import DatasetUnavailable, IncompleteRunWarning, InputError

DataDir = Annotated[Path | None, typer.Option(metavar="DIR", help="Folder of dataset files. Also PRIORBENCH_DATA.")]
EncoderName = Annotated[
    str | None, typer.Option(metavar="NAME", help="A pretrained model or its folder, to embed free text with.")
]
Offline = Annotated[bool, typer.Option("--offline", help="Never download. Also PRIORBENCH_OFFLINE=1.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Workers. Default: one a core, as memory allows.")]


@contextmanager
def plain_errors(*, tracebacks: bool = False) -> Iterator[None]:
    # The tables say when a run is incomplete.
    quiet = warnings.catch_warnings(action="ignore", category=IncompleteRunWarning)
    with nullcontext() if tracebacks else _as_messages(), quiet, advising("command line"):
        yield


@contextmanager
def _as_messages() -> Iterator[None]:
    try:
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
