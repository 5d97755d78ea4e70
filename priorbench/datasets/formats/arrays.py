"""Files that hold matrices: .npz, .npy and .mat. Nothing is ever unpickled."""

import math
import struct
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.io

from priorbench.common.wording import quoted, setting
from priorbench.datasets import limits
from priorbench.datasets.formats.cells import Arrays
from priorbench.datasets.formats.options import Options, find_column, has_name
from priorbench.datasets.formats.text import reporting_damage
from priorbench.errors import InputError

_MAT_COMPRESSED = 15


class _ArrayNames(NamedTuple):
    """The names under which a file holds the matrix, the labels and the arrays to set aside."""

    matrix: str
    labels: str | None
    aside: list[str]

    @property
    def keys(self) -> list[str]:
        return [key for key in (self.matrix, self.labels, *self.aside) if key]

    def select(self, arrays: dict[str, Any], options: Options) -> Arrays:
        X = arrays[self.matrix].T if options.transpose else arrays[self.matrix]
        aside = {key: np.ravel(arrays[key]) for key in self.aside}
        y = arrays[self.labels] if self.labels else None
        return Arrays(X, y, is_posteriors=self.matrix.lower() == "probs", aside=aside)


@reporting_damage()
def read_npz(path: Path, options: Options) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        limits.check_decompressed_size(sum(member.file_size for member in archive.infolist()))
        chosen = _choose_arrays([member.removesuffix(".npy") for member in archive.namelist()], options)
        return chosen.select({key: _read_member(archive, key) for key in chosen.keys}, options)


@reporting_damage()
def read_lone_array(path: Path, options: Options) -> Arrays:
    with path.open("rb") as stream:
        return _ArrayNames("X", None, []).select({"X": read_npy(stream, path.stem)}, options)


def _read_member(archive: zipfile.ZipFile, key: str) -> np.ndarray:
    with archive.open(f"{key}.npy") as stream:
        return read_npy(stream, key)


def read_npy(stream: Any, key: str) -> np.ndarray:
    """Read one array, after checking the size that its header claims."""
    major, _ = np.lib.format.read_magic(stream)
    read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"the array {key!r} holds pickled Python objects, which are not loaded because they can run code. "
            "Save it with .astype(float) or .astype(str); save a sparse matrix as svmlight or .mat."
        )
    limits.check_dense_size(math.prod(shape[:1]), math.prod(shape[1:]))
    limits.check_decompressed_size(math.prod(shape) * dtype.itemsize)
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


@reporting_damage()
def read_mat(path: Path, options: Options) -> Arrays:
    _check_mat_size(path)
    try:
        variables = {key: (shape, kind) for key, shape, kind in scipy.io.whosmat(path)}
    except NotImplementedError:
        raise InputError("MATLAB's v7.3 format is not read. Save it again with save(..., '-v7').") from None
    chosen = _choose_arrays(list(variables), options)
    for key in chosen.keys:
        shape, kind = variables[key]
        if kind != "sparse":
            limits.check_dense_size(math.prod(shape[:1]), math.prod(shape[1:]))
    arrays = scipy.io.loadmat(path, variable_names=chosen.keys, spmatrix=False)
    for key in chosen.keys[1:]:
        if variables[key][1] == "cell":
            arrays[key] = [cell.item() if cell.size == 1 else None for cell in arrays[key].ravel()]
    return chosen.select(arrays, options)._replace(where=lambda row: f"row {row + 1}")


def _check_mat_size(path: Path) -> None:
    """Check the decompressed size of a .mat file, which each compressed variable states in its first bytes."""
    with path.open("rb") as stream:
        header = stream.read(128)
        byte_order = {b"IM": "<", b"MI": ">"}.get(header[126:])
        if byte_order is None:
            return
        total = 0
        while True:
            tag = stream.read(8)
            if len(tag) < 8:
                return
            kind, size = struct.unpack(f"{byte_order}II", tag)
            start = stream.tell()
            if kind == _MAT_COMPRESSED:
                inner_tag = zlib.decompressobj().decompress(stream.read(4096), 8)
                _, decompressed_size = struct.unpack(f"{byte_order}II", inner_tag)
                total += decompressed_size
                limits.check_decompressed_size(total)
            stream.seek(start + size)


def _choose_arrays(keys: Sequence[str], options: Options) -> _ArrayNames:
    """Find the matrix and the labels among the names of a file's arrays."""
    by_lower_case = {key.lower(): key for key in keys}
    matrix = next((by_lower_case[key] for key in ("x", "probs", "fea") if key in by_lower_case), None)
    usual_labels = ("labels", "y", "gnd") if matrix and matrix.lower() == "probs" else ("y", "labels", "gnd")
    labels = next((by_lower_case[key] for key in usual_labels if key in by_lower_case), None)
    is_new = options.expected is not None  # a file that is read like a labelled one may lack labels and other arrays
    if matrix and options.target is not None and (not is_new or has_name(keys, options.target)):
        labels = keys[find_column(keys, options.target, "target")]
    if is_new and len(keys) == 1:
        matrix = keys[0]
        labels = None
    if matrix is None or (labels is None and not is_new):
        advice = f" Name the labels with {setting('target', 'NAME')}." if matrix else ""
        raise InputError(
            "the file must hold the arrays X and y, fea and gnd, or probs and labels; "
            f"it has {quoted(keys) or 'none'}.{advice}"
        )
    aside = [keys[find_column(keys, name, "")] for name in options.aside if not is_new or has_name(keys, name)]
    return _ArrayNames(matrix, labels, aside)
