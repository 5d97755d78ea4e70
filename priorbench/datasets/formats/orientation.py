"""Recognise tables that have a sample in each column, as is usual for gene expression data."""

import re
from collections import Counter
from dataclasses import replace

import pyarrow as pa

from priorbench.common.wording import quoted, setting, suggest
from priorbench.datasets.formats.numbers import looks_numeric
from priorbench.datasets.formats.options import Options, fold, fold_name, has_name
from priorbench.errors import InputError

_LABELS_NAME = re.compile(r"class(es)?|labels?|target|group|condition|type|phenotype|y")
# The headings above the features' names and above what is known of them, which no sample has.
_NAMES_OF_FEATURES = re.compile(r"#?(otu|asv|feature|gene|probe(set)?)id|idref")
_ANNOTATION = re.compile(r"taxonomy|description|chr|start|end|strand|length|gene(name|symbol|(bio)?type)")


def samples_in_columns(rows: list[list[str]], options: Options, notes: list[str]) -> list[tuple[int, list[str]]]:
    """Return the numbered columns of a table in which each is a sample, with the row of labels last."""
    annotations = [at for at, heading in enumerate(rows[0]) if at and _ANNOTATION.fullmatch(fold_name(heading))]
    if annotations:
        notes.append(f"skipped {quoted(rows[0][at] for at in annotations)}: no samples, but facts about the features")
    kept = [at for at in range(len(rows[0])) if at not in annotations]
    rows = [[cells[at] for at in kept] for cells in rows] if annotations else rows
    names = [cells[0] for cells in rows]
    if options.expected is None and not has_name(names, options.target or "\0"):
        position = label_row(rows, replace(options, target=None))
        is_coded = len(rows) > 2 and all(map(str.isdecimal, rows[-1][1:])) and "." in "".join(rows[-2][1:])
        if position is None and not is_coded:
            raise InputError(
                _without_labels() + (suggest(options.target, names, or_list=False) if options.target else "")
            )
        if position is not None and options.target is None:
            rows.append(rows.pop(position))  # it becomes the last column, which is the default target
    return [(at + 1, list(cells)) for at, cells in zip(kept, zip(*rows, strict=True), strict=True)]


def names_features(heading: str) -> bool:
    """Return whether a table's first heading, which R and pandas leave empty, stands above its features' names."""
    return not heading.strip() or bool(_NAMES_OF_FEATURES.fullmatch(fold_name(heading)))


def _without_labels() -> str:
    return (
        f"the samples are in columns, and no row holds their labels. Set {setting('transpose', True)}, and give a "
        f"sample sheet or CLS file as {setting('labels_path', 'FILE')}, or name a row with {setting('target', 'ROW')}."
    )


def label_row(rows: list[list[str]], options: Options) -> int | None:
    """Return the position of a row near the top, or the last row, that holds a name and then the classes."""
    for at in [*range(1, min(6, len(rows))), len(rows) - 1]:
        name, *values = rows[at]
        if options.target is not None:
            fits = has_name([name], options.target)
        else:
            fits = bool(_LABELS_NAME.fullmatch(fold(name))) or not looks_numeric(pa.array(values, pa.string())).any()
        if at and fits and len(values) > 3 and 1 < len(set(values) - {""}) <= len(values) / 2:
            return at
    return None


def refuse_if_transposed(rows: list[list[str]], options: Options) -> None:
    """Raise InputError if a table's first `rows` suggest that each column is a sample.

    Only a table of numbers with a distinct name at the start of each row is suspected.
    """
    width = Counter(map(len, rows)).most_common(1)[0][0]
    rows = [cells for cells in rows if len(cells) >= width - 1]
    if len(rows) < 3 or width < 5 or (options.target is not None and has_name(rows[0], options.target)):
        return
    names = [cells[0] for cells in rows[1:]]
    at = label_row(rows, options)
    is_of_features = _NAMES_OF_FEATURES.fullmatch(fold_name(rows[0][0])) or fold(rows[0][-1]) == "taxonomy"
    if is_of_features and at is None:
        raise InputError(f"{_without_labels()} If the rows are the samples, set {setting('transpose', False)}.")
    values = [cell for row, cells in enumerate(rows[:20]) if row not in (0, at) for cell in cells[1:]]
    if len(set(names)) < len(names) or looks_numeric(pa.array(names)).all():
        return
    if looks_numeric(pa.array(values)).mean() < 0.9:
        return
    if at is not None and not (options.target is not None and _is_header_under_a_title(rows, at)):
        raise InputError(
            f"the classes seem to stand in the row {rows[at][0]!r}, with a sample in each column. Set "
            f"{setting('transpose', True)}; or {setting('transpose', False)} if the rows are the samples."
        )
    last = Counter(cells[-1] for cells in rows[1:])
    is_like_the_others = len({re.sub(r"\d", "", heading) for heading in rows[0][-3:]}) == 1
    is_numbers = looks_numeric(pa.array(list(last))).all()
    n_unique_values = list(last.values()).count(1)
    if options.target is None and is_like_the_others and is_numbers and n_unique_values > 2:
        raise InputError(
            f"the last column, {rows[0][-1]!r}, looks like one more sample's values, not like classes. If each column "
            f"is a sample, set {setting('transpose', True)}, and add a row of classes or set "
            f"{setting('labels_path', 'FILE')}; otherwise set {setting('target', 'COLUMN')}."
        )


def _is_header_under_a_title(rows: list[list[str]], at: int) -> bool:
    return sum(map(bool, rows[0])) < len(rows[at]) - 1
