"""Checks a folder of samples against its prevalence file, before any work starts."""

import csv
import hashlib
import itertools
from collections import Counter
from pathlib import Path

import numpy as np

from priorbench.common.wording import counted, quoted
from priorbench.datasets import Dataset, read_like
from priorbench.datasets.columns.labels import places
from priorbench.datasets.dataset import file_sha256
from priorbench.datasets.files import faults_of
from priorbench.datasets.formats.folder import files_in
from priorbench.datasets.formats.text import TextFile, without_compression
from priorbench.errors import InputError
from priorbench.suites.experiments.samples import Samples
from priorbench.suites.identity import digest

_SUM_TOLERANCE = 0.001  # LeQua's


def read_samples(folder: Path, prevalences: Path | None, dataset: Dataset) -> Samples:
    """Without a prevalence file, every file of the folder is a sample, and its true shares are NaN."""
    if not folder.is_dir():
        raise InputError(f"There is no folder of samples at {folder}. Check the path.")
    if prevalences and not prevalences.is_file():
        raise InputError(f"There is no prevalence file at {prevalences}. Check the path.")
    if dataset.dropped_classes:
        raise InputError(f"{folder}: samples may hold the classes that min_class_size drops. Remove that key.")
    found = _sample_files(folder, prevalences)
    if prevalences:
        with faults_of(prevalences):
            ids, true = _read_shares(prevalences, dataset.classes)
        files = _files_of(ids, found, folder, prevalences)
    else:
        ids = list(found)
        true = np.full((len(ids), len(dataset.classes)), np.nan)
        files = list(found.values())
    read_like(files[0], dataset.schema, aside=(), labels=False)  # a mistake in one is usually in all
    content = ids, list(map(file_sha256, files)), hashlib.sha256(true.data).hexdigest(), repr(dataset.schema)
    return Samples(digest(*content), ids, files, true, dataset.schema)


def _read_shares(path: Path, classes: tuple[str, ...]) -> tuple[list[str], np.ndarray]:
    lines = list(TextFile(path, None).lines())
    delimiter = next((mark for mark in "\t;" if sum(mark in line for line in lines) > 1), ",")
    cells = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter))
    rows = [(number, row) for number, row in enumerate(cells, 1) if any(row)]
    rows = list(itertools.dropwhile(lambda line: sum(map(bool, line[1])) < 2, rows))  # a title
    filled = sorted({at for _, row in rows for at, cell in enumerate(row) if cell})
    rows = [(number, [row[at] for at in filled if at < len(row)]) for number, row in rows]
    if len(rows) < 2:
        raise InputError("it lists no sample. It needs a header such as id,0,1 and a line for each sample.")
    columns = _class_columns(rows[0][1][1:], classes)
    true = np.empty((len(rows) - 1, len(classes)))
    for shares, (number, row) in zip(true, rows[1:], strict=True):
        where = f"line {number}, sample {row[0]!r},"
        if len(row) != len(classes) + 1:
            raise InputError(f"{where} has {counted(len(row) - 1, 'share')} for {len(classes)} classes. Correct it.")
        try:
            shares[columns] = [float(cell.replace(",", ".")) for cell in row[1:]]
        except ValueError:
            raise InputError(f"{where} has {quoted(row[1:])}, which are not all numbers. Correct it.") from None
        if not (shares >= 0).all():
            raise InputError(f"{where} has {quoted(row[1:])}, but a share is from 0 to 1. Correct it.")
        if abs(shares.sum() - 1) > _SUM_TOLERANCE + 1e-9:
            raise InputError(f"{where} has shares that sum to {shares.sum():.4g}, not 1. Correct it.")
    ids = [row[0] for _, row in rows[1:]]
    twice = [name for name, count in Counter(map(_plain, ids)).items() if count > 1]
    if twice:
        raise InputError(f"it lists {quoted(twice)} more than once. Keep one line for each sample.")
    return ids, true


def _class_columns(header: list[str], classes: tuple[str, ...]) -> np.ndarray:
    """The class of each column: by its name, or by its position where the columns count from 0."""
    positions = np.arange(len(classes))
    named = places(header, classes)
    if np.array_equal(np.sort(named), positions):
        return named
    if header == list(map(str, positions)):
        return positions
    raise InputError(
        f"its header has {quoted(header)} after the id, but the training data's classes are {quoted(classes)}. "
        f"Give it a header with a column for each, named after the class or numbered from 0."
    )


def _plain(name: str) -> str:
    """0007.txt is the sample 7."""
    return name.lstrip("0") or "0" if name.isdecimal() else name


def _sample_files(folder: Path, prevalences: Path | None) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for file in files_in(folder.resolve()):
        if prevalences and file.samefile(prevalences):
            continue
        other = found.setdefault(_plain(Path(without_compression(file.name)).stem), file)
        if other != file:
            raise InputError(f"{folder}: {other.name} and {file.name} are the same sample. Remove one.")
    empty = [file.name for file in found.values() if not file.stat().st_size]
    if empty or not found:
        raise InputError(f"{folder}: There is nothing in {quoted(empty) or 'it'}. Each sample needs a file of rows.")
    return found


def _files_of(ids: list[str], found: dict[str, Path], folder: Path, prevalences: Path) -> list[Path]:
    wanted = dict(zip(map(_plain, ids), ids, strict=True))
    faults = []
    lacking = [name for plain, name in wanted.items() if plain not in found]
    if lacking:
        faults.append(f"{prevalences.name} lists {quoted(lacking)}, but there is no such file, like {lacking[0]}.txt.")
    stray = [file.name for plain, file in found.items() if plain not in wanted]
    if stray:
        faults.append(f"{prevalences.name} has no line for {quoted(stray)}.")
    if faults:
        raise InputError(f"{folder}: {' '.join(faults)} Each sample needs one file and one line.")
    return [found[plain] for plain in wanted]
