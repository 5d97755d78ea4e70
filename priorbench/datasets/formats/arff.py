"""ARFF files, dense and sparse.

SciPy's reader has no sparse rows or strings, and liac-arff holds every cell as a Python object and refuses some of
OpenML's own files, so the format is read here.
"""

import re
from array import array
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from priorbench.common.wording import counted, quoted, setting
from priorbench.datasets.formats.cells import Arrays, Cells, Column, find_target
from priorbench.datasets.formats.numbers import looks_numeric, mask, plain_floats
from priorbench.datasets.formats.options import Options, find_column, has_name
from priorbench.datasets.formats.rows import Line, gather
from priorbench.datasets.formats.text import TextFile
from priorbench.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
# A quote opens a value only at its start: the apostrophe in O'Hara does not.
_MARKS = re.compile(rf"(?<![^\s,{{])(?:{_QUOTED})(?![^\s,%}}])|[,%]")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class Attribute(NamedTuple):
    name: str
    kind: str  # numeric, nominal, string or date
    levels: tuple[str, ...] = ()

    @property
    def is_number(self) -> bool:
        """Whether it is read as a number. A nominal attribute of 0 and 1 is, since it needs no encoding."""
        return self.kind == "numeric" or (self.kind == "nominal" and set(self.levels) <= {"0", "1"})


class Header(NamedTuple):
    attributes: list[Attribute]
    inputs: list[str]  # KEEL's lists, which may be absent
    outputs: list[str]


def read_arff(file: TextFile, options: Options) -> Cells | Arrays:
    lines = _content_lines(file)
    attributes, inputs, outputs = _read_header(lines)
    names = [attribute.name for attribute in attributes]
    notes = file.notes
    if options.target is None and len(outputs) > 1:
        raise InputError(f"@outputs names {quoted(outputs)}. Choose one, as in {setting('target', outputs[0])}.")
    target = next(iter(outputs), None) if options.target is None else options.target
    wanted = [*inputs, *outputs, target or names[-1], *options.aside, *options.drop, *options.categorical]
    unused = [name for name in names if not has_name(wanted, name)] if inputs else []
    unused += [name for name in outputs if not has_name([target or "", *options.aside, *options.drop], name)]
    if unused:
        notes.append(f"dropped {quoted(unused)}: not among the file's @inputs")
    first = next(lines, None)
    if first is None:
        raise InputError("there are no rows of data after @data.")
    if first[1].startswith("{"):
        options = replace(options, target=target, drop=(*options.drop, *unused))
        return _read_sparse(chain([first], lines), attributes, options, notes)
    file.check_dense_size(",")
    columns, positions = gather(_dense_rows(chain([first], lines), len(names)), len(names))
    table = Cells(names, [], positions, "line", notes, declared_target=target)
    for attribute, column in zip(attributes, columns, strict=True):
        is_target = has_name([attribute.name], target or names[-1])
        table.columns.append(_typed(column, attribute, table, is_target=is_target))
    return table.without(unused)


def _content_lines(file: TextFile) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is neither blank nor a comment."""
    for number, line in enumerate(file.lines(), 1):
        text = line.strip()
        if text and not text.startswith("%"):
            yield number, text


def _read_header(lines: Iterator[tuple[int, str]]) -> Header:
    header = Header([], [], [])
    for number, line in lines:
        keyword, rest = [*_uncommented(line).split(None, 1), ""][:2]
        keyword = keyword.lower()
        if keyword.startswith("@data") and header.attributes:
            return header
        match = _ATTRIBUTE.fullmatch(line)
        if match:
            header.attributes.append(_attribute(_unquote(match[1]), _uncommented(match[2]), number))
        elif keyword in ("@inputs", "@input", "@outputs", "@output"):
            listed = [_unquote(cell) for cell in _split(rest)]
            known = [one.name for one in header.attributes]
            unknown = [name for name in listed if not has_name(known, name)]
            if unknown:
                raise InputError(f"line {number} names {quoted(unknown)}, which is no @attribute above. Correct it.")
            if keyword.startswith("@in"):
                header.inputs.extend(listed)
            else:
                header.outputs.extend(listed)
        elif not keyword.startswith("@relation"):
            raise InputError(f"line {number} should be an ARFF @attribute line, but is {line[:60]!r}.")
    raise InputError("the ARFF header does not end in @data. Is the file complete?")


def _attribute(name: str, declaration: str, number: int) -> Attribute:
    if declaration.startswith("{"):
        inside, brace, _ = declaration[1:].rpartition("}")
        if not brace or not inside.strip():
            raise InputError(f"line {number}: list the values in braces on one line, and quote any that holds a %.")
        return Attribute(name, "nominal", tuple(_unquote(cell) for cell in _split(inside)))
    kind = re.split(r"[\s\[(]", declaration.lower())[0]  # a range may follow
    if kind not in ("numeric", "real", "integer", "string", "date"):
        raise InputError(f"line {number}: the type {kind!r} is not read. Use numeric, string, date or {{a,b}}.")
    return Attribute(name, kind if kind in ("string", "date") else "numeric")


def _uncommented(line: str) -> str:
    if "%" not in line:
        return line
    end = next((mark.start() for mark in _MARKS.finditer(line) if mark[0] == "%"), len(line))
    return line[:end].rstrip()


def _split(line: str) -> list[str]:
    """Split a line at the commas outside quotes. A line without any is split at tabs, or else at spaces."""
    if "'" not in line and '"' not in line:
        if "," in line:
            return line.split(",")
        return line.split("\t") if "\t" in line.strip() else line.split()
    commas = [mark.start() for mark in _MARKS.finditer(line) if mark[0] == ","]
    if not commas:
        return re.findall(rf"{_QUOTED}|\S+", line)
    return [line[start + 1 : end] for start, end in pairwise([-1, *commas, len(line)])]


def _unquote(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
    return cell


def _dense_rows(lines: Iterator[tuple[int, str]], width: int) -> Iterator[Line]:
    for number, line in lines:
        cells = _split(_uncommented(line))
        if len(cells) == width + 1 and not cells[-1].strip():
            cells.pop()
        elif len(cells) != width and "," not in line and "\t" in line:  # tabs and spaces together
            cells = _split(_uncommented(line).replace("\t", " "))
        if len(cells) != width:
            raise InputError(
                f"line {number} has {counted(len(cells), 'value')} for {counted(width, 'attribute')}. "
                "Complete or remove it; row weights are not read."
            )
        if "'" in line or '"' in line:
            cells = [_unquote(cell) for cell in cells]
        yield number, cells


def _typed(cells: pa.Array, attribute: Attribute, table: Cells, *, is_target: bool) -> Column:
    """Convert a column to the type that its attribute declares, and check nominal values against their list."""
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(["?", "<null>"], cells.type)), None, cells)
    if attribute.kind == "nominal":
        declared = pa.array([level.strip() for level in attribute.levels], cells.type)
        bad_rows = np.flatnonzero(mask(cells.is_valid()) & ~mask(pc.is_in(cells, declared)))
        if len(bad_rows):
            raise _undeclared(cells[bad_rows[0]].as_py(), attribute, table.where(bad_rows[0]))
        if is_target or not attribute.is_number:
            return pd.Categorical(cells.to_numpy(zero_copy_only=False))
    if attribute.kind == "string" and not is_target and looks_numeric(cells.unique()).any():
        return pd.Categorical(cells.to_numpy(zero_copy_only=False))  # or it would be taken for numbers
    floats = plain_floats(cells) if attribute.is_number else None
    return cells if floats is None else floats


def _undeclared(value: str, attribute: Attribute, where: str) -> InputError:
    expected = f"one of {quoted(attribute.levels)}" if attribute.levels else "a number"
    return InputError(
        f"{where} has {value!r} for {attribute.name!r}, which must be {expected}. Correct it, or write ?."
    )


def _read_sparse(
    lines: Iterator[tuple[int, str]], attributes: list[Attribute], options: Options, notes: list[str]
) -> Arrays:
    """Read rows such as {0 1.5, 3 yes} into a CSR matrix and its labels."""
    names = [attribute.name for attribute in attributes]
    if options.aside:
        raise InputError(
            f"sparse ARFF rows cannot give the column {options.aside[0]!r}. Save the file with dense rows."
        )
    is_unlabelled = options.expected is not None and options.target is not None and not has_name(names, options.target)
    if is_unlabelled:
        attributes = [*attributes, Attribute("", "numeric")]
        names = [*names, str(options.target)]
    target = find_target(names, options.target, notes)
    dropped = {find_column(names, column, "drop") for column in options.drop} - {target}
    categorical = {find_column(names, column, "categorical") for column in options.categorical}
    if options.text_column is not None or categorical - {target}:
        raise InputError("text_column and categorical do not apply to the features of a sparse ARFF file. Remove them.")
    words = {j for j, attribute in enumerate(attributes) if attribute.kind in ("string", "date")} - dropped - {target}
    if dropped | words:
        notes.append(
            f"dropped {quoted(names[j] for j in sorted(dropped | words))}: as asked, or strings in sparse rows"
        )
    # An omitted nominal value is the first level. Each other level gets a column, so that rows stay sparse.
    features: list[str] = []
    column_of: dict[int, int] = {}
    for j, attribute in enumerate(attributes):
        if j != target and j not in dropped and j not in words:
            column_of[j] = len(features)
            one_column = attribute.kind == "numeric" or attribute.levels == ("0", "1")
            features += [attribute.name] if one_column else [f"{attribute.name}_{v}" for v in attribute.levels[1:]]
    data = array("d")
    indices = array("q")
    indptr = [0]
    labels = []
    numbers = []
    classes = attributes[target].levels
    omitted_label = classes[0] if classes else "0"
    for number, line in lines:
        numbers.append(number)
        entries = _sparse_entries(line, number, len(attributes))
        label = entries.pop(target, omitted_label)
        if classes and label != "?" and label not in classes:
            raise _undeclared(label, attributes[target], f"line {number}")
        labels.append(label)
        for j, value in entries.items():
            if j in column_of:
                for offset, amount in _sparse_values(value, attributes[j], number):
                    indices.append(column_of[j] + offset)
                    data.append(amount)
        indptr.append(len(data))
    X = sparse.csr_matrix((np.array(data), np.array(indices), indptr), shape=(len(labels), len(features)))
    y = pd.Series([None if label == "?" else label for label in labels], name=names[target], dtype=object)
    if classes or options.categorical:
        y = y.astype("category")
    return Arrays(
        X,
        None if is_unlabelled else y,
        feature_names=tuple(features),
        notes=tuple(notes),
        where=lambda row: f"line {numbers[row]}",
    )


def _sparse_entries(line: str, number: int, width: int) -> dict[int, str]:
    """Parse a sparse row into a mapping from each attribute's index to its value."""
    inside, brace, rest = _uncommented(line)[1:].rpartition("}")
    pairs = [cell.split(None, 1) for cell in _split(inside + ",") if cell.strip()]
    if line[0] == "{" and brace and "}" not in inside.split("'")[-1] and not rest:
        entries = {int(pair[0]): _unquote(pair[1]) for pair in pairs if len(pair) == 2 and pair[0].isdecimal()}
        if len(entries) == len(pairs) and max(entries, default=0) < width:
            return entries
    raise InputError(
        f"line {number} is not a sparse row such as {{0 1.5, 3 yes}}, with distinct indices below {width}."
    )


def _sparse_values(value: str, attribute: Attribute, line: int) -> list[tuple[int, float]]:
    """Return the entries that a value sets, as pairs of an offset within the attribute's columns and a number."""
    if value == "?":
        return [(offset, np.nan) for offset in range(len(attribute.levels) - 1 if attribute.levels else 1)]
    try:
        if not attribute.levels:
            return [(0, float(value))]
        level = attribute.levels.index(value)
    except ValueError:
        raise _undeclared(value, attribute, f"line {line}") from None
    return [(level - 1, 1.0)] if level else []
