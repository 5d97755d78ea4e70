"""One task's outcome, stored as a zip of NumPy arrays and one JSON document. Nothing is pickled.

`records/KEY.npz` holds `record.json`, which has the fields of `Record`, and those of these arrays that apply.

test_rows, labels, predicted, posteriors, scores
    A classifier's test rows and its answers. Labels are positions in the manifest's `classes`.
coef, variance, importance, interval, elbo
    What a two-class model has of these, for up to 200,000 features.
support, selected_ids, true_coef
    The selection as a mask and as hashes of the features' names, and a synthetic truth.
named, names, stand_ins
    The positions and names of the selected and the weightiest features, and pairs of a selected one and a near-copy.
all_rows_*
    In the first split, the columns of features.csv from one fit on all rows. Its credible sets are `set_members`, one
    set after another, and `set_sizes`.
new_id_name, new_ids, new_predicted, new_posteriors
    In the first split, that fit's answers for rows without labels.
true_N, estimated_N, sizes_N, train_prevalence
    The shares, as bags by classes, and the bags' sizes, under the Nth protocol in `values`.
checked_N, bounds_N, in_region_N, shift_p_N
    The positions of the bags that got the costly checks, their bounds at the suite's level, whether a region such as
    an ellipse held the true shares, and their shift test's p-values.
reliability
    For ten bins of confidence: the rows, their summed confidence, and how many are right.

`Record.seconds` divides a task's time into importing, compiling, data, classifier, tuning, method, bags, measures and
other. Shared work counts for the first task that needs it. A failed task's traceback is in `Record.details`.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from priorbench.errors import InputError

FORMAT_VERSION = 3
_DOCUMENT = "record.json"


class Status(StrEnum):
    OK = "ok"
    NOT_APPLICABLE = "not applicable"
    FAILED = "failed"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    UNAVAILABLE = "unavailable"
    MISSING = "missing"

    @property
    def is_fault(self) -> bool:
        return self not in (Status.OK, Status.NOT_APPLICABLE)


class DamagedRecord(Exception):
    """A record file that cannot be read whole."""


class Record(BaseModel):
    """How a task ended. Its raw outputs are the arrays that are stored beside this."""

    format_version: int = FORMAT_VERSION
    key: str = ""
    dataset: str = ""
    method: str = ""
    split: int = 0
    data_source: str = ""
    data_sha256: str = ""
    status: Status = Status.OK
    reason: str = ""
    warnings: list[str] = []
    values: dict[str, dict[str, float]] = {}  # protocol -> metric -> value, as known when the task ran
    factors: dict[str, dict[str, Any]] = {}  # protocol -> factor -> value, of the bags and of the method
    details: dict[str, Any] = {}
    inputs: dict[str, str] = {}  # the user's files and modules that the task read, with their hashes
    seconds: dict[str, float] = {}  # all of the task's time, by what it went on
    compile_seconds: float = 0.0
    versions: dict[str, str] = {}


def require_known_format(document: Mapping[str, Any], path: Path) -> None:
    version = document["format_version"]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, which is newer than this priorbench reads ({FORMAT_VERSION}). "
            "Upgrade priorbench, or choose another folder."
        )


def encode_record(record: Record, arrays: Mapping[str, np.ndarray]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_DOCUMENT, json.dumps(record.model_dump(), indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def read_record(path: Path) -> Record:
    """The record at `path`, after a check of every member's CRC."""
    try:
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read(_DOCUMENT))
            require_known_format(document, path)
            member = archive.testzip()
            if member is not None:
                raise ValueError(f"wrong checksum in {member}")
        record = Record.model_validate(document)
    except (InputError, FileNotFoundError):
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError, EOFError, RuntimeError, OSError) as bad:
        first_line = str(bad).partition("\n")[0]
        raise DamagedRecord(f"record {path.name} is damaged ({first_line})") from bad
    if record.key != path.stem:
        raise DamagedRecord(f"record {path.name} is damaged (it belongs to another task)")
    return record


def read_arrays(path: Path, names: Sequence[str] = ()) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as archive:
        return {name: archive[name] for name in names or archive.files if name in archive and name != _DOCUMENT}
