"""Lets the command line answer a repeated command without planning it, which takes seconds of imports.

A receipt holds what the command printed, and the state of every file that it read or left. Only a run without faults,
and without code of the user's, gets one.
"""

import contextlib
import io
import json
import os
import shutil
import sys
from collections.abc import Callable
from importlib import metadata
from typing import TYPE_CHECKING, Any

from priorbench.api import Request
from priorbench.suites import inputs
from priorbench.suites.environment import library_versions, machine
from priorbench.suites.identity import digest, source_digest

if TYPE_CHECKING:
    from priorbench.results import Results

_VARIABLES = ("PRIORBENCH_", "SCIKIT_LEARN_", "HOME", "XDG_", "TERM", "COLORTERM", "NO_COLOR")


class _Copying(io.StringIO):
    """Standard output, keeping a copy."""

    def __init__(self) -> None:
        super().__init__()
        self.stream = sys.stdout

    encoding = property(lambda self: self.stream.encoding)

    def write(self, text: str) -> int:
        self.stream.write(text)
        return super().write(text)

    def flush(self) -> None:
        self.stream.flush()

    def isatty(self) -> bool:
        return self.stream.isatty()

    def fileno(self) -> int:
        return self.stream.fileno()


class Receipt:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.path = request.out / "priorbench-cache" / "receipt.json"

    def _circumstances(self) -> str:
        variables = {name: value for name, value in os.environ.items() if name.startswith(_VARIABLES)}
        terminal = sys.stdout.isatty() and shutil.get_terminal_size().columns, sys.stdout.encoding
        code = source_digest(of_reports=False), source_digest(of_reports=True), metadata.version("matplotlib")
        return digest(self.request.command, os.getcwd(), variables, terminal, code, library_versions(), machine())  # noqa: PTH109

    def replay(self) -> bool:
        """Prints what the same command printed, if nothing has changed since."""
        try:
            stored = json.loads(self.path.read_bytes())
            holds = stored["circumstances"] == self._circumstances() and inputs.are_unchanged(stored["inputs"])
            notes = stored["notes"]
            printed = stored["printed"]
        except (OSError, ValueError, LookupError, TypeError):
            return False
        if holds and not self.request.options["fresh"]:
            print(*notes, sep="\n", file=sys.stderr)
            print(printed, end="", flush=True)
            return True
        return False

    def earn(self, show: Callable[["Results"], Any]) -> "Results":
        """Carries the request out, and shows its results."""
        watch = inputs.DataWatch()
        with watch.watching():
            results = self.request.carry_out()
        with contextlib.redirect_stdout(printed := _Copying()):
            show(results)
        if results.failures or inputs.UNKNOWN in watch.inputs:
            return results
        from priorbench.results import RunFolder, write_atomically

        folder = RunFolder(results.path)
        records = {outcome.path for outcome in results.outcomes if outcome.path}
        with contextlib.suppress(OSError), folder.locked(lambda message: None):
            manifest = folder.read_manifest()
            if manifest.sections == results.manifest.sections and manifest.started == results.manifest.started:
                left = [f"file:{path}" for path in (*records, *(folder.path / one for one in manifest.outputs))]
                left.append(f"file:{folder.path / 'manifest.json'}")
                stored = {
                    "circumstances": self._circumstances(),
                    "inputs": watch.inputs | {name: inputs.state_of(name) for name in left},
                    "notes": [*self.request.notes, f"0 tasks to run, {len(records)} reused from {folder.path}"],
                    "printed": printed.getvalue(),
                }
                write_atomically(self.path, json.dumps(stored).encode())
        return results
