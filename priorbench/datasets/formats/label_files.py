"""Labels in a file of their own: a sample sheet, which is joined by name, or a list in the order of the rows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from priorbench.common.wording import counted, quoted, setting
from priorbench.datasets.formats.cells import Arrays, Cells, Column, column_of, find_target, spellings
from priorbench.datasets.formats.known import read_cells, recognise
from priorbench.datasets.formats.options import Options, fold_name, has_name
from priorbench.datasets.formats.text import TextFile
from priorbench.errors import InputError


def with_labels(found: Cells | Arrays, path: Path, target: str | None) -> Cells | Arrays:
    """Give the rows of `found` the labels in the file `path`. In a table they become the declared target."""
    size = len(found.positions) if isinstance(found, Cells) else np.shape(found.X)[0]
    labels = _read_labels(path, target, size)
    if isinstance(labels, Cells):
        if isinstance(found, Arrays):
            raise InputError("a matrix has no names to join a sheet by. List its labels alone, one on each line.")
        return _joined(found, labels, target)
    if isinstance(found, Arrays):
        return found._replace(y=labels)
    if len(labels) != size:
        raise InputError(
            f"it has {counted(len(labels), 'label')} for {counted(size, 'sample')}. Give each sample one. If the "
            f"data has a sample in each column, set {setting('transpose', True)}."
        )
    return _with_columns(found, {target or "label": column_of(np.ravel(labels))}, target or "label")


def _read_labels(path: Path, target: str | None, size: int) -> Any:
    """Return a list or array of labels, or the cells of a sheet."""
    name, file = recognise(path, Options())
    if name == "CSV":
        assert isinstance(file, TextFile)
        lines = [line.strip() for line in file.lines() if line.strip()]
        if file.suffix == ".cls":
            return _cls_labels(lines)
        # Each line of a sheet has a sample's name, and so none repeats.
        if len(set(lines)) <= 0.9 * len(lines) or not any(mark in "".join(lines[-1:]) for mark in ",;|\t "):
            labels = [line.strip('"') for line in lines]
            has_header = len(labels) == size + 1 and labels[0] not in labels[1:]
            return labels[has_header:]
    found = read_cells(path, Options(target=target, expected=()))
    if isinstance(found, Arrays):
        return found.X
    return pd.Series(found.columns[0]) if len(found.names) == 1 else found.with_distinct_names()


def _cls_labels(lines: list[str]) -> list[str]:
    """Read GenePattern's and GSEA's format: a line of counts, the classes' names after a #, and the labels."""
    if len(lines) < 3 or not lines[1].startswith("#"):
        raise InputError("a CLS file has three lines: the counts, # and the classes' names, and each sample's class.")
    names = lines[1][1:].split()
    labels = " ".join(lines[2:]).split()
    codes = list(dict.fromkeys(labels))
    if set(codes) <= set(names) or not all(map(str.isdecimal, codes)):
        return labels
    if len(codes) != len(names) or codes != sorted(codes, key=int):
        raise InputError(
            f"its classes {quoted(names)} may follow the numbers {quoted(codes)} by size or as they first occur, "
            "on which programs differ. Write the names in place of the numbers."
        )
    return [names[codes.index(label)] for label in labels]


def _joined(cells: Cells, sheet: Cells, target: str | None) -> Cells:
    key, sheet_key = _columns_of_names(cells, sheet)
    notes = list(sheet.notes)
    target = sheet.names[find_target(sheet.names, target, notes, {sheet_key})]
    samples = _texts(cells.columns[key])
    listed = pd.Index(_texts(sheet.columns[sheet_key]))
    repeated = listed[listed.duplicated() & listed.isin(samples) & (listed != "")]
    if len(repeated):
        raise InputError(f"it lists {quoted(repeated.unique())} more than once. Keep one row for each sample.")
    place = {name: at for at, name in enumerate(listed) if name}
    rows = np.array([place.get(name, -1) for name in samples])
    notes.append(f"the labels are {target!r} of the sample sheet, joined by {sheet.names[sheet_key]!r}")
    if (rows < 0).any():
        notes.append(f"dropped {counted((rows < 0).sum(), 'row')} that the sheet lacks: {quoted(samples[rows < 0])}")
    added = {
        name: column.take(rows[rows >= 0])
        for name, column in zip(sheet.names, sheet.columns, strict=True)
        if name == target or not has_name(cells.names, name)
    }
    annotations = dict.fromkeys(added, "it describes the samples")
    if len(set(samples)) == len(samples):  # a name that repeats is a group, which the check for leaks must see
        annotations[cells.names[key]] = "it describes the samples"
    cells = replace(cells, notes=cells.notes + notes, annotations=cells.annotations | annotations)
    return _with_columns(cells.take(np.flatnonzero(rows >= 0)), added, target)


def _columns_of_names(cells: Cells, sheet: Cells) -> tuple[int, int]:
    """Return the data's and the sheet's column that name the samples. Words count before numbers, such as an index."""
    headings = set(map(fold_name, sheet.names))
    listed = [set(_texts(column)) - {""} for column in sheet.columns]
    scores = {}
    for key in (at for at, name in enumerate(cells.names) if not at or fold_name(name) in headings):
        samples = set(_texts(cells.columns[key]))
        for at, names in enumerate(listed):
            shared = samples & names
            if len(names) > len(sheet.positions) / 2 and len(shared) > min(len(samples), len(names)) / 2:
                is_named_alike = has_name([cells.names[key]], sheet.names[at])
                has_words = any(letter.isalpha() for letter in "".join(shared))
                is_index = cells.names[key] == "" and not has_words
                scores[key, at] = (has_words, not is_index, is_named_alike, len(shared))
    if not scores:
        is_across = any(len(names.intersection(cells.names)) > len(names) / 2 for names in listed)
        advice = f"The data has a sample in each column: set {setting('transpose', True)}."
        raise InputError(
            f"none of its columns has the names of the data's rows, such as {quoted(_texts(cells.columns[0])[:3])}. "
            + (advice if is_across else f"Spell them alike: it has {quoted(_texts(sheet.columns[0])[:3])}.")
        )
    return max(scores, key=scores.__getitem__)


def _texts(column: Column) -> np.ndarray:
    rows, texts = spellings(column)
    return np.array([text.strip() for text in texts], dtype=object)[rows]


def _with_columns(cells: Cells, added: dict[str, Column], target: str) -> Cells:
    if has_name(cells.names, target):
        raise InputError(f"the data has a column {target!r} too. Remove one of them, or rename it.")
    names = [*cells.names, *added]
    return replace(cells, names=names, columns=[*cells.columns, *added.values()], declared_target=target)
