"""`priorbench merge`."""

import os
import shlex
from collections.abc import Callable

from priorbench.api.results import Results, write_report
from priorbench.common.atomic import write_atomically
from priorbench.errors import InputError
from priorbench.results import RunFolder
from priorbench.results.merging.sections import merged


def merge(
    *runs: str | os.PathLike[str], out: str | os.PathLike[str], notify: Callable[[str], None] = lambda message: None
) -> Results:
    """Join runs of other methods or datasets, as from several machines, and write their report. They stay as they are.

    Parameters
    ----------
    *runs : path
        Two run folders or more. Their data, splits and bags must agree, and so must the methods that share a name.
    out : path
        The folder of the joined run.
    notify : callable, optional
        Is told when another run holds that folder.

    Returns
    -------
    Results
    """
    if len(runs) < 2:
        raise InputError("A merge needs two run folders or more.")
    folder = RunFolder(out)
    inputs = list(map(Results.load, runs))
    for run in inputs:
        if folder.path.resolve().is_relative_to(run.path.resolve()):
            raise InputError(f"A merge leaves {run.path} as it is, so it cannot write to {out}. Choose a new folder.")
    manifest, files = merged(inputs)
    manifest.command = shlex.join(["priorbench", "merge", *map(str, runs), "--out", str(out)])
    with folder.locked(notify):
        folder.begin(manifest)
        for key, path in files.items():
            write_atomically(folder.record_path(key), path.read_bytes())
        results = Results.open(folder, manifest)
        write_report(results)
    return results
