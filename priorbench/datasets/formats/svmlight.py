"""svmlight, the sparse format of LIBSVM."""

import io
import re
from collections.abc import Iterable

from sklearn.datasets import load_svmlight_file

from priorbench.datasets import limits
from priorbench.datasets.formats.cells import Arrays
from priorbench.datasets.formats.options import Options
from priorbench.datasets.formats.text import TextFile
from priorbench.errors import InputError


def read_svmlight(file: TextFile, options: Options) -> Arrays:
    lines = {}
    for number, line in enumerate(file.lines(), 1):
        text = line.partition("#")[0].strip()
        if text:
            lines[number] = text
    if not lines:
        raise InputError("there are no rows of data.")
    numbers = list(lines)
    has_labels = not all(re.match(r"\d+:", text) for text in lines.values())
    if not has_labels:
        lines = {number: f"0 {text}" for number, text in lines.items()}
    try:
        X, y = _load(lines.values())
    except (ValueError, OverflowError):  # scikit-learn's reader is quick, but needs sorted indices and names no line
        X, y = _load(_in_order(text, number) for number, text in lines.items())
    first = 0 if X.nnz and X.indices.min() == 0 else 1
    shape = (X.shape[0], max(1, X.shape[1] - first))
    return Arrays(
        type(X)((X.data, X.indices - first, X.indptr), shape=shape),
        y if has_labels else None,
        first_index=first,
        where=lambda row: f"line {numbers[row]}",
    )


def _load(lines: Iterable[str]) -> tuple:
    content = io.BytesIO()
    content.writelines(f"{line}\n".encode() for line in lines)
    content.seek(0)
    return load_svmlight_file(content, zero_based=True)


def _in_order(line: str, number: int) -> str:
    """Rewrite a line with its features sorted, or raise an InputError that says what is wrong with it."""
    label, *pairs = line.split()
    entries: dict[int, float] = {}
    piece = label
    try:
        label = repr(float(label))
        for piece in pairs:
            index, value = piece.split(":")
            if index == "qid":
                continue
            if int(index) < 0:
                raise ValueError
            if int(index) in entries:
                raise InputError(f"line {number} has the feature {index} twice. Keep one.")
            entries[int(index)] = float(value)
    except InputError:
        raise
    except ValueError:
        raise InputError(
            f"line {number} is not svmlight, such as '1 3:0.5 7:2', with one number as its label: "
            f"it has {piece[:40]!r}. Correct it."
        ) from None
    limits.check_sparse_width(max(entries, default=0))
    return " ".join([label, *(f"{index}:{value!r}" for index, value in sorted(entries.items()))])
