"""The folder that an estimate is written to."""

import json
import re
from itertools import count
from pathlib import Path

import pandas as pd
from filelock import FileLock

from priorbench.common.atomic import remove_leftovers
from priorbench.common.outputs import Hashes, Outputs, numbered, sha256
from priorbench.errors import InputError
from priorbench.estimation.shares import FitSummary, ShareEstimates
from priorbench.reports.escapes import for_csv

_NAMES = ("estimates.csv", "changes.csv", "report.html")
_TO_LABEL = "to-label.csv"
_LEDGER = ".priorbench-estimate.json"
_REMEDY = "Name another folder for the output, or move that file away."
_HEADER_WITHOUT_LEDGER = b"bag,class,estimate,low,high,rows,shift_p,pcc,warning\n"


def require_free(folder: Path) -> None:
    """Refuse a folder in which an estimate would overwrite somebody else's files. Call it before the fit."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name another folder.")
    if (folder / "manifest.json").is_file() and (folder / "records").is_dir():
        raise InputError(f"{folder} is a run folder, whose report will not be overwritten. Name another folder.")
    _outputs(folder).require_free(_NAMES, _REMEDY)


def write(fit: FitSummary, estimates: ShareEstimates, folder: Path, command: str) -> tuple[Path | None, list[Path]]:
    """Write all files together. Returns the file with the rows to label, if any, and the copies of edited files."""
    from priorbench.estimation.report import page  # Matplotlib is slow to import

    require_free(folder)
    folder.mkdir(parents=True, exist_ok=True)
    files = {"estimates.csv": _csv(estimates.frame()), "changes.csv": _csv(estimates.changes_frame())}
    with FileLock(folder / ".priorbench-lock"):
        remove_leftovers(folder)
        outputs = _outputs(folder)
        sheets = [name for name in outputs.written if name not in _NAMES and (folder / name).is_file()]
        name = None
        if estimates.to_label is not None:
            content = _csv(estimates.to_label)
            if not content.isascii():  # without this mark, Excel garbles other scripts
                content = "\ufeff".encode() + content
            name = _name_for(content, outputs)
            if not (folder / name).exists() or _is_blank(name, outputs):
                files[name] = content
        is_in_use = any(bag.labels for bag in estimates.bags)
        leave = [one for one in sheets if is_in_use or not _is_blank(one, outputs)]
        sheet = None if name is None else folder / name
        files["report.html"] = page(fit, estimates, command, sheet).encode(errors="backslashreplace")

        def ledger(hashes: Hashes, is_done: bool) -> dict[Path, bytes]:
            return {folder / _LEDGER: json.dumps(hashes, indent=1).encode()}

        return sheet, outputs.publish(files, _REMEDY, ledger, leave=leave)


def _name_for(sheet: bytes, outputs: Outputs) -> str:
    """A file that the user has filled in stays. If it has these very rows, it is still the one to fill in."""
    for name, hashes in outputs.written.items():
        if sha256(sheet) in hashes.split() and not outputs.is_foreign(name):
            return name
    names = (numbered(_TO_LABEL, number) for number in count(1))
    return next(name for name in names if _is_blank(name, outputs) or not (outputs.folder / name).exists())


def _is_blank(sheet: str, outputs: Outputs) -> bool:
    """Whether it is as we wrote it, and we did not write it with the user's earlier labels."""
    if not outputs.is_intact(sheet):
        return False
    return not pd.read_csv(outputs.folder / sheet, dtype=object, keep_default_na=False).iloc[:, -1].any()


def _outputs(folder: Path) -> Outputs:
    path = folder / _LEDGER
    if not path.is_file():
        return Outputs(folder, _written_without_ledger(folder))
    try:
        stored = json.loads(path.read_bytes()).items()
    except (ValueError, AttributeError):
        raise InputError(f"{path} is damaged. Name another folder.") from None
    # A ledger can come from anyone, and must not make us remove other files.
    ours = {name: str(known) for name, known in stored if name in _NAMES or re.fullmatch(r"to-label(-\d+)?\.csv", name)}
    return Outputs(folder, ours)


def _written_without_ledger(folder: Path) -> Hashes:
    """The pair of files that an earlier release left. Their hashes are unknown, so they are copied before they go."""
    marks = {"estimates.csv": _HEADER_WITHOUT_LEDGER, "report.html": b"<title>priorbench estimate</title>"}
    is_pair = all((folder / name).is_file() and mark in (folder / name).read_bytes() for name, mark in marks.items())
    return dict.fromkeys(marks, "") if is_pair else {}


def _csv(frame: pd.DataFrame) -> bytes:
    safe = frame.rename(columns=for_csv)
    for heading, column in safe.items():
        if not pd.api.types.is_numeric_dtype(column):
            is_risky = column.str.match(r"[\s=+@]|-(?![\d.]+$)")
            safe.loc[is_risky, heading] = column[is_risky].map(for_csv)
    return safe.to_csv(index=False, lineterminator="\n").encode(errors="backslashreplace")
