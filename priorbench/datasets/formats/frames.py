"""The formats that are read through a DataFrame: JSON records, fastText's lines, Stata and SPSS."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from priorbench.common.wording import listing, quoted, setting
from priorbench.datasets.formats.cells import Cells, cells_from_frame
from priorbench.datasets.formats.options import Options, has_name
from priorbench.datasets.formats.text import TextFile, reporting_damage
from priorbench.errors import InputError

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def read_json(file: TextFile, options: Options) -> Cells:
    """Read JSON Lines, or an array of records. pandas' reader would convert dates, and long ids beside a null."""
    text = "".join(file.lines())
    is_array = text.lstrip().startswith("[")
    records: list[Any] = []
    for number, piece in enumerate([text] if is_array else text.split("\n")):
        try:
            if piece.strip():
                value = _parsed(piece)
                records += value if is_array else [value]
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {number + error.lineno} is not JSON ({error.msg}). Save one record a line, or an array of them."
            ) from None
    are_rows = any(all(isinstance(record, kind) for record in records) for kind in (dict, list))
    if not records or not are_rows or (len(records) == 1 and options.expected is None):
        raise InputError("it holds no records of plain values. Save one record a line, with a key for each column.")
    frame = pd.DataFrame([row for record in records for row in _annotated(record)], dtype=object)
    return numbered(frame, options, file.notes, "record")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError:  # people leave a comma after the last item
        return json.loads(re.sub(r'("(?:[^"\\]|\\.)*")|,(?=\s*([}\]]|$))', r"\1", text), strict=False)


def _annotated(record: Any) -> Iterator[Any]:
    """Yield the rows that Label Studio's CSV would have for one of its tasks. Any other record is a row itself."""
    is_task = isinstance(record, dict) and isinstance(record.get("data"), dict)
    if not is_task or not isinstance(record.get("annotations"), list):
        yield record
        return
    for annotation in record["annotations"] or [{}]:
        results = [] if annotation.get("was_cancelled") else annotation.get("result", [])
        answers = {one["from_name"]: one.get("value", {}).get(one.get("type")) for one in results if "from_name" in one}
        yield record["data"] | answers


def read_fasttext(file: TextFile, options: Options) -> Cells:
    lines = [line for line in file.lines() if line.strip()]
    documents = [_FASTTEXT_LABEL.sub("", line).strip() for line in lines]
    frame = pd.DataFrame({"text": documents, "label": map(_FASTTEXT_LABEL.findall, lines)})
    return numbered(frame, replace(options, target="label"), file.notes, "document")


def read_stata(path: Path, options: Options) -> Cells:
    with reporting_damage(), pd.read_stata(path, convert_categoricals=False, iterator=True) as reader:
        frame = reader.read()
        sets = reader.value_labels()
        # pandas does not publish which set of labels a column has.
        labels = {name: sets[key] for name, key in zip(frame, reader._lbllist, strict=True) if key in sets}
    return _with_value_labels(frame, labels, {}, options)  # Stata declares no order


def read_spss(path: Path, options: Options) -> Cells:
    if find_spec("pyreadstat") is None:
        raise InputError("SPSS files need an extra. Run `pip install 'priorbench[spss]'`, or save the file as CSV.")
    import pyreadstat

    with reporting_damage():
        frame, about = pyreadstat.read_sav(str(path))
    return _with_value_labels(frame, about.variable_value_labels, about.variable_measure, options)


def _with_value_labels(
    frame: pd.DataFrame, value_labels: Mapping[str, Mapping[Any, str]], measures: Mapping[str, str], options: Options
) -> Cells:
    """Replace codes with their labels. Where only some have one, the column is read like written cells."""
    notes = []
    for name, labels in value_labels.items():
        codes = sorted(set(frame[name].dropna()) - {""})
        bare = [code for code in codes if code not in labels]
        as_numbers = has_name(options.numeric, name)
        if not bare and not as_numbers:
            levels = list(dict.fromkeys(labels[code] for code in codes))
            frame[name] = pd.Categorical(frame[name].map(labels), levels, ordered=measures.get(name) == "ordinal")
            if len(levels) < len(codes):
                notes.append(f"{name!r}: codes that share a label are one category")
            continue
        values = set(codes) if as_numbers else _scale(labels, bare)
        words = {code: labels[code] for code in codes if code in labels}
        words = {code: word for code, word in words.items() if code not in values or word in options.missing}
        doubtful = {code: word for code, word in words.items() if word not in options.missing}
        is_feature = not has_name([*options.drop, *options.categorical, *options.aside, options.target or ""], name)
        if doubtful and len(bare) >= 5 and is_feature and has_name(options.expected or frame.columns, name):
            raise InputError(
                f"column {name!r} holds numbers, of which some have a label: "
                f"{listing(f'{code} = {word!r}' for code, word in doubtful.items())}. Set "
                f"{setting('missing', list(doubtful.values()))} if those mean no answer, or "
                f"{setting('numeric', [name])} if the numbers are values."
            )
        frame[name] = frame[name].astype(object).map(lambda code, words=words: words.get(code, code))
        if values & labels.keys():
            notes.append(
                f"{name!r}: its numbers are read, not {quoted(labels[code] for code in labels if code in values)}"
            )
    return numbered(frame, options, notes)


def _scale(labels: Mapping[Any, str], bare: list[Any]) -> set[Any]:
    """Return the labelled codes of a scale that has words at both ends, and its `bare` codes between them."""
    if isinstance(bare[0], str):
        return set()
    low = max((code for code in labels if code < bare[0]), default=None)
    high = min((code for code in labels if code > bare[-1]), default=None)
    if low is None or high is None or low not in (0, 1, -high):
        return set()
    is_near = high - bare[-1] <= max(2, high / 10) and high not in (97, 98, 99)  # those are codes for no answer
    return {code for code in labels if is_near and low <= code <= high}


def numbered(frame: pd.DataFrame, options: Options, notes: list[str], unit: str = "row") -> Cells:
    """Return the cells of a file's frame, whose rows count from 1."""
    table = cells_from_frame(frame, options)
    return replace(table, positions=table.positions + 1, unit=unit, notes=[*notes, *table.notes])
