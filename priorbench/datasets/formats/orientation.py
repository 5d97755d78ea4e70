"""Recognise tables that have a sample in each column, as is usual for gene expression data."""

import re
from collections import Counter

import pyarrow as pa

from priorbench.common.wording import setting
from priorbench.datasets.formats.numbers import looks_numeric
from priorbench.datasets.formats.options import Options, fold, has_name
from priorbench.errors import InputError

_LABELS_NAME = re.compile(r"class(es)?|labels?|target|group|condition|type|phenotype|y")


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
            f"is a sample, add a row of classes and set {setting('transpose', True)}; otherwise set "
            f"{setting('target', 'COLUMN')}."
        )


def _is_header_under_a_title(rows: list[list[str]], at: int) -> bool:
    return sum(map(bool, rows[0])) < len(rows[at]) - 1
