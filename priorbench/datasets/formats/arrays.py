"""Files that hold matrices: .npz, .mat and svmlight. Nothing is ever unpickled."""

import io
import math
import struct
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from sklearn.datasets import load_svmlight_file

from priorbench.datasets import limits
from priorbench.datasets.formats.cells import Arrays
from priorbench.datasets.formats.options import Options, find_column
from priorbench.datasets.formats.text import TextFile
from priorbench.errors import InputError
from priorbench.wording import quoted

_MAT_COMPRESSED = 15


def read_npz(path: Path, options: Options) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        limits.check_decompressed_size(sum(member.file_size for member in archive.infolist()))
        keys = [member.removesuffix(".npy") for member in archive.namelist()]
        matrix, labels = _choose_arrays(keys, options)
        X, y = (_read_member(archive, key) for key in (matrix, labels))
    return Arrays(X, y, matrix.lower() == "probs")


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


def read_mat(path: Path, options: Options) -> Arrays:
    _check_mat_size(path)
    try:
        variables = {key: (shape, kind) for key, shape, kind in scipy.io.whosmat(path)}
    except NotImplementedError:
        raise InputError("MATLAB's v7.3 format is not read. Save it again with save(..., '-v7').") from None
    matrix, labels = _choose_arrays(list(variables), options)
    for shape, kind in (variables[matrix], variables[labels]):
        if kind != "sparse":
            limits.check_dense_size(math.prod(shape[:1]), math.prod(shape[1:]))
    arrays = scipy.io.loadmat(path, variable_names=[matrix, labels], spmatrix=False)
    y = arrays[labels]
    if variables[labels][1] == "cell":
        y = [cell.item() if cell.size == 1 else None for cell in y.ravel()]
    return Arrays(arrays[matrix], y, matrix.lower() == "probs")


def _check_mat_size(path: Path) -> None:
    """Each compressed variable begins with its own size, so a few bytes of each give the total."""
    with path.open("rb") as stream:
        order = {b"IM": "<", b"MI": ">"}.get(stream.read(128)[126:])
        total = 0
        while order and len(tag := stream.read(8)) == 8:
            kind, size = struct.unpack(f"{order}II", tag)
            start = stream.tell()
            if kind == _MAT_COMPRESSED:
                total += struct.unpack(f"{order}II", zlib.decompressobj().decompress(stream.read(4096), 8))[1]
                limits.check_decompressed_size(total)
            stream.seek(start + size)


def _choose_arrays(keys: Sequence[str], options: Options) -> tuple[str, str]:
    by_lower_case = {key.lower(): key for key in keys}
    matrix = next((by_lower_case[key] for key in ("x", "probs") if key in by_lower_case), None)
    usual_labels = ("labels", "y") if matrix and matrix.lower() == "probs" else ("y", "labels")
    labels = next((by_lower_case[key] for key in usual_labels if key in by_lower_case), None)
    if matrix and options.target is not None:
        labels = keys[find_column(keys, options.target, "target")]
    if matrix is None or labels is None:
        raise InputError(
            f"the file must hold the arrays X and y, or probs and labels; it has {quoted(keys) or 'none'}."
        )
    return matrix, labels


def read_svmlight(file: TextFile, options: Options) -> Arrays:
    content = io.BytesIO()
    content.writelines(line.encode() for line in file.lines())
    content.seek(0)
    try:
        X, y = load_svmlight_file(content)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"the file is not svmlight, with lines such as '1 3:0.5 7:2' and ascending indices: {error}"
        ) from None
    if not len(y):
        raise InputError("there are no rows of data.")
    return Arrays(X, y)
